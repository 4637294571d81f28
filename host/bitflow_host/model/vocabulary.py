"""A vocabulary of byte strings, and the longest-match rule that turns text into ids."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from bitflow_host.errors import BitFlowError

# UTF-8 never uses these bytes, so no text can be read as a marker, and they sort after every other piece.
MARKERS = (b"\xfd", b"\xfe", b"\xff")
_MARKER_BYTES = b"".join(MARKERS)
LONGEST_PIECE = 32
# A word that opens a line or a quotation gets a space before it, and so does a real space there, to stay apart from it.
_SPACE_GOES = re.compile(r'(?<=\n)(?=[A-Za-z" ])|(?<=[ \n]")(?=[A-Za-z ])')
_SPACE_IS_SILENT = re.compile(rb'(?<=[\n\xfe\xff]) |(?<= ") ')


class Markers(NamedTuple):
    """The last three ids of a vocabulary."""

    unknown: int  # stands for one character that the model has never seen
    end: int  # ends a document or a reply
    prompt_end: int  # tells the model that it is its turn to write

    @classmethod
    def of(cls, vocabulary_size: int) -> "Markers":
        return cls(*range(vocabulary_size - len(MARKERS), vocabulary_size))


@dataclass(frozen=True)
class Vocabulary:
    """Pieces in byte order, so the board can search them in place. The last three are the markers."""

    pieces: tuple[bytes, ...]
    implies_spaces: bool = False  # so that a name is the same tokens at the start of a line as within one
    folds_case: bool = False  # A to Z are read as a to z

    def __post_init__(self) -> None:
        text_pieces = self.pieces[: -len(MARKERS)]
        if (
            not text_pieces
            or self.pieces[-len(MARKERS) :] != MARKERS
            or any(first >= second for first, second in pairwise(self.pieces))
            or not all(0 < len(piece) <= LONGEST_PIECE and max(piece) < MARKERS[0][0] for piece in text_pieces)
        ):
            raise BitFlowError(
                f"A vocabulary must be distinct pieces of 1 to {LONGEST_PIECE} bytes in order, then the three markers."
            )

    @classmethod
    def of(cls, pieces: Iterable[bytes], implies_spaces: bool = False, folds_case: bool = False) -> "Vocabulary":
        return cls((*sorted(set(pieces)), *MARKERS), implies_spaces, folds_case)

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Vocabulary":
        """From a description or a run, whose other keys are ignored."""
        pieces = tuple(piece.encode("latin-1") for piece in record["vocabulary"])
        return cls(pieces, bool(record.get("implies_spaces")), bool(record.get("folds_case")))

    def to_json(self) -> dict[str, Any]:
        """A piece need not be UTF-8, so each byte becomes the character of that number."""
        switches = {name: True for name in ("implies_spaces", "folds_case") if getattr(self, name)}
        return {"vocabulary": [piece.decode("latin-1") for piece in self.pieces], **switches}

    def with_pieces(self, pieces: Iterable[bytes]) -> "Vocabulary":
        return self.of(pieces, self.implies_spaces, self.folds_case)

    def __len__(self) -> int:
        return len(self.pieces)

    @cached_property
    def unknown(self) -> int:
        return Markers.of(len(self)).unknown

    @cached_property
    def end(self) -> int:
        return Markers.of(len(self)).end

    @cached_property
    def prompt_end(self) -> int:
        return Markers.of(len(self)).prompt_end

    def spelling(self, text: str, after: str = "") -> bytes:
        """The bytes that the pieces of `text` add up to. `after` is the text that it goes on from, if any."""
        if self.implies_spaces:
            before = f"\n{after}"[-2:]
            joined = before + text
            text = _SPACE_GOES.sub(lambda place: " " * (place.start() >= len(before)), joined)[len(before) :]
        return text.encode().lower() if self.folds_case else text.encode()

    def encode(self, text: str, after: str = "") -> list[int]:
        return self.match(self.spelling(text, after))

    def match(self, spelling: bytes) -> list[int]:
        """The longest piece, again and again."""
        lookup, unknown = self._ids.get, self.unknown
        return [lookup(piece, unknown) for piece in self._pattern.findall(spelling)]

    def decode(self, ids: Iterable[int], after: Sequence[int] = ()) -> bytes:
        """The text of `ids`. `after` is the ids that they go on from, if any."""

        def text_of(*runs: Iterable[int]) -> bytes:
            spelt = b"".join(self.pieces[token] for run in ([self.end], *runs) for token in run)
            return (_SPACE_IS_SILENT.sub(b"", spelt) if self.implies_spaces else spelt).translate(None, _MARKER_BYTES)

        return text_of(after[-2:], ids)[len(text_of(after[-2:])) :]

    @cached_property
    def _ids(self) -> dict[bytes, int]:
        return {piece: token for token, piece in enumerate(self.pieces)}

    @cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        any_character = rb".[\x80-\xbf]*"
        return re.compile(_longest_of(self.pieces[: self.unknown]) + b"|" + any_character, re.DOTALL)


def _longest_of(pieces: Sequence[bytes]) -> bytes:
    """A pattern for the longest of some sorted pieces, shaped as a trie so that each byte is looked at once."""
    branches = [
        re.escape(first) + _longest_of([piece[1:] for piece in group]) if first else b""
        for first, group in groupby(pieces, key=lambda piece: piece[:1])
    ]
    branches.sort(key=lambda branch: not branch)  # stopping here is the last resort
    return b"(?:" + b"|".join(branches) + b")" if len(branches) > 1 else branches[0]
