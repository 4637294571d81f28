"""What every reader of a format is given, and what it gives back."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from bitflow_host.errors import BitFlowError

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


@dataclass
class Found:
    """One file's documents."""

    documents: list[Document]
    how: str
    # What was left out or guessed. A note that names an option does so last, in brackets.
    notes: list[str] = field(default_factory=list)


class Ambiguous(BitFlowError):
    """The file can be read in several ways. `choices` are labelled values for `option`, a field of `Reading`."""

    def __init__(self, cause: str, option: str, choices: Sequence[tuple[str, str | bool]]) -> None:
        self.cause, self.option, self.choices = cause, option, list(choices)
        ways = (f"{self._flag(value)} for {label}" for label, value in choices)
        super().__init__(f"{cause} Give {', or '.join(ways)}.")

    def _flag(self, value: str | bool) -> str:
        if isinstance(value, bool):
            return f"--{'' if value else 'no-'}{self.option}"
        return f"--{self.option} {shlex.quote(value)}"


def quoted(text: str, room: int = 50) -> str:
    """In quotes, so that line breaks and stray marks show, and control characters do nothing."""
    return repr(text[:room]) + "..." * (len(text) > room)


def places(unit: str, numbers: Sequence[int]) -> str:
    """For example "line 4" or "lines 4, 9"."""
    more = f" and {len(numbers) - 10:,} more" if len(numbers) > 10 else ""
    return f"{unit}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:10]))}{more}"
