"""ExampleMaker a table's header and titles from its data."""

import unicodedata
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from bitflow_exporter.reading.columns import NUMBER, STAMP, Cells, named_pair
from bitflow_exporter.reading.names import is_greeting, is_heading
from bitflow_exporter.reading.options import Ambiguous, quoted

MOST_TITLES = 10
_ENDINGS = tuple(".!?。！？؟।")


class Row(NamedTuple):
    number: int  # of its first line
    cells: Cells

    def __str__(self) -> str:
        return quoted(", ".join(self.cells.values()))


def count_titles(rows: Sequence[Row], header: bool | None) -> int:
    """How many rows stand above the table."""
    width = median(len(row.cells) for row in rows)
    top = rows[:MOST_TITLES]
    count = next((at for at, row in enumerate(top) if not _is_title(row, width)), 0)
    if header is False or names_its_columns(rows[count].cells):
        return count
    for at, row in enumerate(top[count + 1 :], count + 1):
        # Single letters such as Q and A may well be data.
        if not names_its_columns(row.cells) or all(len(cell) == 1 for cell in row.cells.values()):
            continue
        is_apart = row.number > rows[at - 1].number + 1 and rows[min(at + 1, len(rows) - 1)].number <= row.number + 1
        if header or is_apart or all(len(above.cells) < len(row.cells) for above in rows[:at]):
            return at
        if named_pair(row.cells):
            raise Ambiguous(
                f"row {row.number}, {row}, looks like the names of the columns, but there are rows above it.",
                "header",
                [("leaving out the rows above it", True), ("reading every row as data", False)],
            )
    return count


def _is_title(row: Row, width: float) -> bool:
    first = next(iter(row.cells.values()))
    is_remark = first.startswith("# ") and not first[2:].isdigit()
    return is_remark or (len(row.cells) == 1 < width and not (0 not in row.cells and names_its_columns(row.cells)))


def names_its_columns(cells: Cells) -> bool:
    """Whether the words alone show that this row is a header."""
    if len(cells) == 1:
        return all(len(cell) > 1 and is_heading(cell) for cell in cells.values())
    is_pair = named_pair(cells) is not None and sum(map(is_heading, cells.values())) >= 2
    return is_pair or all(map(is_heading, cells.values()))


def could_be_names(cells: Cells) -> bool:
    return all(map(_could_be_a_name, cells.values())) and not any(map(is_greeting, cells.values()))


def is_header(first: Cells, below: Sequence[Cells]) -> bool:
    """In a language that we do not know, a header shows by being unlike the rows below it."""
    if names_its_columns(first) or list(first.values()) == [str(number) for number in range(max(len(first), 2))]:
        return True
    others = [cells for cells in below if cells != first]
    columns = [(cell, values) for at, cell in first.items() if (values := [row[at] for row in others if at in row])]
    if not columns or any(cell in values or is_greeting(cell) for cell, values in columns):
        return False
    if any(_could_be_a_name(cell) and all(map(_is_figure, values)) for cell, values in columns):
        return True
    if not could_be_names(first):
        return False
    is_short = all(_words(cell) <= 2 for cell in first.values())
    last_words = [cell.split()[-1] if len(first) == 1 else cell for cell in first.values()]  # as in "Dinosaur names"
    if is_short and any(len(word) > 3 and is_heading(word) for word in last_words):
        return True
    unlike = [_stands_out(cell, values) for cell, values in columns]
    return len(others) >= 2 and (all(unlike) or (is_short and any(unlike)))


def _could_be_a_name(cell: str) -> bool:
    is_prose = cell.endswith(_ENDINGS) or ", " in cell or "\n" in cell
    return len(cell) <= 40 and _words(cell) <= 5 and not is_prose and not _is_figure(cell)


def _words(cell: str) -> float:
    """Chinese and Japanese have no spaces, and about two characters to a word."""
    return max(len(cell.split()), sum("\u3040" <= letter <= "\u9fff" for letter in cell[:200]) / 2)


def _script(cell: str) -> str:
    return next((unicodedata.name(letter, "").partition(" ")[0] for letter in cell if letter.isalpha()), "LATIN")


def _is_figure(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or STAMP.fullmatch(cell))


def _stands_out(cell: str, values: Sequence[str]) -> bool:
    def share(flags: Sequence[bool]) -> float:
        return sum(flags) / len(flags)

    words = _words(cell)
    return (
        share([value.rstrip("\"'”’»)").endswith(_ENDINGS) for value in values]) >= 0.8
        or (words <= 3 and share([_words(value) >= 2 * words + 1 for value in values]) >= 0.9)
        or share([len(value) >= 3 * len(cell) for value in values]) >= 0.9
        or (cell[0].isupper() and share([value[0].islower() for value in values]) >= 0.9)
        or (cell.isupper() and len(cell) > 3 and not any(map(str.isupper, values)))
        or share([_script(value) != _script(cell) for value in values]) >= 0.9
        or (len(values) >= 6 and len(set(values)) <= len(values) / 3)
    )
