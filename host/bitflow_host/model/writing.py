"""Which token may come next, and what it shows. `firmware/kernels/text_rules.py` keeps the same rules on the board."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from string import ascii_letters
from typing import Literal

from bitflow_host.model.rude_words import rude_words
from bitflow_host.model.vocabulary import MARKERS, Vocabulary
from bitflow_host.model.weights import Template, Weights

Kind = Literal["text", "chat", "labels", "ids"]

_LETTERS = ascii_letters.encode()
_UNKNOWN, _END, _PROMPT_END = MARKERS
_LONGEST_WORD = 64  # no rude word is longer


def kind_of(weights: Weights) -> Kind:
    """Whether a model continues text, answers it, chooses a label for it, or has no vocabulary."""
    if weights.vocabulary is None:
        return "ids"
    return "labels" if weights.labels else "chat" if _answers(weights.template) else "text"


def _answers(template: Template) -> bool:
    return bool(template.start and template.after_prompt)


class _Gap(Enum):
    """A space at the end of a prompt is not fed in, because a piece carries the space before its word."""

    NONE = auto()
    OWED = auto()  # the next piece must bring that space, or end the line or the text
    PAID = auto()  # it has, and a second space would be doubled


@dataclass(frozen=True)
class _Place:
    """All that the rules need to know of the text so far."""

    spelt: bytes = b"\n"  # its last two bytes, with implied spaces
    gap: _Gap = _Gap.NONE
    word: str = ""
    must_go_on: bool = False  # the model has written a rude word, which may yet become an innocent one
    bytes_to_come: int = 0  # of a character


class Writer:
    """Follows one text: `read` a prompt, then for each token, draw one that is not `refused` and `write` it."""

    def __init__(self, vocabulary: Vocabulary, template: Template, allowed_words: Iterable[str] = ()) -> None:
        self._vocabulary, self._template = vocabulary, template
        self._rude = rude_words(tuple(allowed_words))
        self._place: _Place | None = None

    def read(self, prompt: str) -> list[int]:
        """The ids to feed in, template included. A later prompt goes on from the text so far."""
        is_first, place = self._place is None, self._place or _Place()
        text = prompt.rstrip(" ")
        owed = " " * (place.gap is _Gap.OWED and text[:1] not in ("", " "))
        after = ("x" + place.spelt.decode("latin-1")).replace(
            '\n"', 'x"'
        )  # without its implied space, it opens nothing
        ids = [*self._template.start * is_first, *self._vocabulary.encode(owed + text, after)]
        ids += self._template.after_prompt * (is_first or bool(text))

        gap = _Gap.NONE if text else place.gap
        for token in ids:
            place = self._step(place, token)[0]
        if _answers(self._template):
            place = _Place(place.spelt) if ids else place  # an answer does not go on from its question's last word
        elif text != prompt and (text or not is_first) and not text.endswith("\n"):
            gap = _Gap.OWED
        self._place = _Place(place.spelt, gap, place.word, False, place.bytes_to_come)
        return ids

    def allows(self, token: int, is_last: bool = False) -> bool:
        """`is_last` says that the text will be cut after this token."""
        place, _, is_allowed = self._step(self._place or _Place(), token)
        return is_allowed and not (is_last and place.must_go_on)

    def refused(self, is_last: bool = False) -> list[int]:
        """This is slow, so draw first. Drawing again without these only if `allows` says no gives the same odds."""
        return [token for token in range(len(self._vocabulary)) if not self.allows(token, is_last)]

    def shows(self, token: int) -> bytes:
        """What the token would add to the prompt and the text so far."""
        return self._step(self._place or _Place(), token)[1]

    def write(self, token: int) -> bytes:
        """Take the token as written, and return what it shows."""
        self._place, shown, _ = self._step(self._place or _Place(), token)
        return shown

    def _step(self, place: _Place, token: int) -> tuple[_Place, bytes, bool]:
        piece = self._vocabulary.pieces[token]
        if piece == _END:
            return _Place(), b"", not place.must_go_on
        spelt, gap, word, must_go_on, to_come = (
            place.spelt,
            place.gap,
            place.word,
            place.must_go_on,
            place.bytes_to_come,
        )
        if piece in MARKERS:
            spelt = spelt[-1:] + (b"\n" if piece == _PROMPT_END else _UNKNOWN)
            return _Place(spelt, gap, word, must_go_on, to_come), b"", gap is not _Gap.OWED

        shown, is_allowed = bytearray(), True
        for byte in piece:
            is_space = byte == ord(" ")
            is_implied = self._vocabulary.implies_spaces and (spelt.endswith(b"\n") or spelt == b' "')
            spelt = spelt[-1:] + bytes([byte])
            if gap is _Gap.OWED and is_space:
                gap, word = _Gap.PAID, ""
                continue
            is_allowed &= gap is _Gap.NONE or (byte == ord("\n") if gap is _Gap.OWED else not is_space)
            gap = _Gap.NONE
            if is_space and is_implied:
                continue
            shown.append(byte)
            if byte in _LETTERS:
                word, to_come = (word + chr(byte).lower())[:_LONGEST_WORD], 0
                must_go_on = word in self._rude.words
                is_allowed &= not self._rude.has_stem(word)
                continue
            is_allowed &= not must_go_on
            # Bytes that make no character are not shown, so only a whole one ends a word.
            to_come = 8 - (byte ^ 0xFF).bit_length() - 1 if byte >= 0xC0 else to_come - 1 if byte >= 0x80 else 0
            if not to_come:
                word = ""
        return _Place(spelt, gap, word, must_go_on, to_come), bytes(shown), is_allowed
