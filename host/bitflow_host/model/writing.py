"""Which token may come next, and what it shows. `firmware/kernels/text_rules.py` keeps the same rules on the board."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal

from bitflow_host.model.screen import Screen
from bitflow_host.model.vocabulary import MARKERS, Vocabulary
from bitflow_host.model.weights import Template, Weights

Kind = Literal["text", "chat", "labels", "ids"]

_UNKNOWN, _END, _PROMPT_END = MARKERS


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


class Writer:
    """Follows one text: `read` a prompt, then for each token, draw one that it `allows` and `say` it."""

    def __init__(self, vocabulary: Vocabulary, template: Template, allowed_words: Iterable[str] | None = ()) -> None:
        self._vocabulary, self._template = vocabulary, template
        self._screen = Screen(None if allowed_words is None else frozenset(allowed_words))
        self._place: _Place | None = None

    def read(self, prompt: str) -> list[int]:
        """The ids to feed in, template included. A later prompt goes on from the text so far."""
        is_first, place = self._place is None, self._place or _Place()
        text = prompt.rstrip(" ")
        owed = " " * (place.gap is _Gap.OWED and text[:1] not in ("", " "))
        # Without its implied space, a quotation mark at the start of a line opens nothing.
        after = ("x" + place.spelt.decode("latin-1")).replace('\n"', 'x"')
        ids = [*self._template.start * is_first, *self._vocabulary.encode(owed + text, after)]
        ids += self._template.after_prompt * (is_first or bool(text))

        gap, is_answer = _Gap.NONE if text else place.gap, _answers(self._template)
        if not is_answer and text != prompt and (text or not is_first) and not text.endswith("\n"):
            gap = _Gap.OWED
        for token in ids:
            self._take(token, is_prompt=True)
        if ids or gap is _Gap.OWED:  # an answer does not go on from its question's last word
            self._pass_screen(b"", is_prompt=True, ends_word=is_answer or gap is _Gap.OWED, is_last=True)
        self._place = _Place((self._place or place).spelt, gap)
        return ids

    def allows(self, token: int) -> bool:
        return self._step(token)[2]

    def refused(self) -> list[int]:
        """This is slow, so draw first. Drawing again without these only if `allows` says no gives the same odds."""
        return [token for token in range(len(self._vocabulary)) if not self.allows(token)]

    def shows(self, token: int) -> bytes:
        """What the token would add to the prompt and the text so far."""
        return self._step(token)[1]

    def is_rude(self, token: int) -> bool:
        """Whether a text that ended with this token would lose a word of it."""
        screen = replace(self._screen, has_left_out=False)
        screen.take(self.shows(token), ends_word=True)
        return screen.has_left_out

    def say(self, token: int, is_last: bool = False) -> str:
        """Take a token that the model drew. Returns the text to show now, which never has a rude word."""
        return self._take(token, is_last=is_last)

    def write(self, token: int) -> bytes:
        """Take a token that the user chose, and return what it shows."""
        shown = self.shows(token)
        self._take(token, is_prompt=True, is_last=True)
        return shown

    def _take(self, token: int, **how: bool) -> str:
        self._place, piece, _ = self._step(token)
        return self._pass_screen(piece, ends_word=token == self._vocabulary.end, **how)

    def _pass_screen(self, piece: bytes, **how: bool) -> str:
        self._screen = copy.copy(self._screen)  # a copy of this writer shares the old one
        return self._screen.take(piece, **how)

    def _step(self, token: int) -> tuple[_Place, bytes, bool]:
        """Where the token leads, what it shows, and whether it is allowed."""
        place, piece = self._place or _Place(), self._vocabulary.pieces[token]
        if piece == _END:
            return _Place(), b"", True
        spelt, gap = place.spelt, place.gap
        if piece in MARKERS:
            return _Place(spelt[-1:] + (b"\n" if piece == _PROMPT_END else _UNKNOWN), gap), b"", gap is not _Gap.OWED

        shown, is_allowed = bytearray(), True
        for byte in piece:
            is_space = byte == ord(" ")
            is_implied = self._vocabulary.implies_spaces and (spelt.endswith(b"\n") or spelt == b' "')
            spelt = spelt[-1:] + bytes([byte])
            if gap is _Gap.OWED and is_space:
                gap = _Gap.PAID
                continue
            is_allowed &= gap is _Gap.NONE or (byte == ord("\n") if gap is _Gap.OWED else not is_space)
            gap = _Gap.NONE
            if not (is_space and is_implied):
                shown.append(byte)
        return _Place(spelt, gap), bytes(shown), is_allowed
