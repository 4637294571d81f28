"""What each step of reading is given, and what it gives back."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from bitflow_host.errors import BitFlowError, Remark, remark

Split = Literal["lines", "paragraphs", "passages", "pairs"]
Kind = Literal["list", "prose", "pairs", "labels", "conversations"]

# A plain text is one string. A conversation is its turns: a prompt, a reply, and so on.
Document = tuple[str, ...]

_OFFERS = {
    "columns": "{} to learn {!r}",
    "header": "{} to start from {!r}",
    "sheet": "{}",
    "verbatim": "{} to learn it as plain text, just as it is",
}


@dataclass(frozen=True)
class Reading:
    """The user's options, which settle what a file leaves open. None leaves the choice to the reader."""

    split: Split | None = None
    columns: str | None = None  # "text" or "prompt,reply", as names or as numbers from 1. A + joins two
    header: bool | None = None  # whether a table's first row holds the names of its columns
    separator: str | None = None
    sheet: str | None = None
    verbatim: bool = False  # plain text is only cut up: it is neither tidied nor searched for pairs
    labels: bool | None = None  # whether the second of each pair is a label
    kind: Kind | None = None  # what the user wants the text to be

    @property
    def wanted(self) -> Kind | None:
        return "labels" if self.labels else self.kind


@dataclass
class Found:
    """The documents of one text or table."""

    documents: list[Document]
    remarks: list[Remark] = field(default_factory=list)  # one that names an option does so last, in brackets
    how: str = ""
    kind: Kind | None = None  # None if only the documents themselves can tell
    rival: Kind | None = None

    @property
    def is_plain(self) -> bool:
        """Whether it has documents, and they are no pairs."""
        return bool(self.documents) and len(self.documents[0]) == 1


class Ambiguous(BitFlowError):
    """An error that one option settles. `choices` are its values, each after a piece of the file that shows it."""

    def __init__(self, cause: BitFlowError, option: str, choices: Sequence[tuple[str, str | bool]]) -> None:
        self.cause, self.option, self.choices = str(cause), option, list(choices)
        offers = (_OFFERS[option].format(flag(option, value), shown) for shown, value in choices)
        super().__init__(f"{cause} Give {', or '.join(offers)}.", cause.code, **cause.facts)


def flag(option: str, value: str | bool) -> str:
    """As it is typed on the command line."""
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{option}"
    return f"--{option} {shlex.quote(value)}"


def too_large(largest: int) -> BitFlowError:
    message = f"it unpacks to over {largest // 10**6} MB. Save it as plain text or CSV, in UTF-8."
    return BitFlowError(message, "file_too_large", megabytes=largest // 10**6)


def private(what: str) -> Remark:
    return remark(f"Left out {what}.", "left_out_private")


def left_out(what: str, count: int, first: str = "") -> list[Remark]:
    """No remark if the count is 0."""
    return [remark(f"Left out {what}.", "left_out", count=int(count), text=first[:80])] if count else []


def not_used(what: str, names: Sequence[str], advice: str) -> list[Remark]:
    """No remark if there are no names."""
    shown = ", ".join(map(quoted, names[:30]))
    return [remark(f"Did not use {what} {shown} ({advice}).", "not_used", names=", ".join(names[:30]))] if names else []


def quoted(text: str, room: int = 50) -> str:
    """In quotes, so that line breaks and stray marks show, and control characters do nothing."""
    return repr(text[:room]) + "..." * (len(text) > room)


def places(unit: str, numbers: Sequence[int]) -> str:
    """For example "line 4" or "lines 4, 9"."""
    more = f" and {len(numbers) - 10:,} more" if len(numbers) > 10 else ""
    return f"{unit}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:10]))}{more}"
