"""A vocabulary of byte strings, and the longest-match rule that turns text into ids."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from bitflow_host.errors import BitFlowError

# UTF-8 never uses these bytes, so no text can be read as a marker, and they sort after every other piece.
MARKERS = (b"\xfd", b"\xfe", b"\xff")
LONGEST_PIECE = 32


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
    def of(cls, pieces: Iterable[bytes]) -> "Vocabulary":
        return cls((*sorted(set(pieces)), *MARKERS))

    @classmethod
    def from_json(cls, pieces: Iterable[str]) -> "Vocabulary":
        return cls(tuple(piece.encode("latin-1") for piece in pieces))

    def to_json(self) -> list[str]:
        """A piece need not be UTF-8, so each byte becomes the character of that number."""
        return [piece.decode("latin-1") for piece in self.pieces]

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

    def encode(self, text: str) -> list[int]:
        lookup, unknown = self._ids.get, self.unknown
        return [lookup(piece, unknown) for piece in self._pattern.findall(text.encode())]

    def decode(self, ids: Iterable[int]) -> bytes:
        return b"".join(self.pieces[token] for token in ids if token < self.unknown)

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
