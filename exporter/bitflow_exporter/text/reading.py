"""What every reader of a format is given, and what it gives back."""

from dataclasses import dataclass
from typing import Literal

Split = Literal["lines", "paragraphs", "passages"]

# A plain text is one string. A conversation is its turns: a prompt, a reply, and so on.
Document = tuple[str, ...]


@dataclass(frozen=True)
class Reading:
    """The user's options, which settle what a file leaves open. None leaves the choice to the reader."""

    split: Split | None = None
    columns: str | None = None  # "text" or "prompt,reply", as names or as numbers from 1. A + joins two
    header: bool | None = None  # whether a table's first row holds the names of its columns
    separator: str | None = None
    sheet: str | None = None
    verbatim: bool = False  # plain text is only cut up: it is neither tidied nor searched for pairs
