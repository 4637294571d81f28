"""A table, whatever file held it: telling its header from its data, and making documents of its rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, groupby, islice
from statistics import median
from typing import NamedTuple

from bitflow_exporter.reading.columns import NUMBER, STAMP, Cells, Choice, Column, Columns, are_names, named_pair
from bitflow_exporter.reading.lines import has_markup, without_markers, without_markup
from bitflow_exporter.reading.names import is_greeting, is_heading, plain, whose
from bitflow_exporter.reading.options import Ambiguous, Found, Reading, left_out, places, quoted
from bitflow_exporter.reading.turns import Conversations, Turn, chat_messages
from bitflow_host.errors import BitFlowError, Remark, remark

SAMPLE_ROWS, MOST_TITLES = 1000, 10
_FILLER = re.compile(r"(?:#|Q|No\.? ?|Question )?\d+(?:\.0*|[):])?|FALSE|-", re.IGNORECASE)
_ENDINGS = tuple(".!?。！？؟।")


class Row(NamedTuple):
    number: int  # of its first line
    cells: Cells
    turns: Sequence[Turn] = ()  # a record may hold a conversation, or the part of one that leads up to its cells

    @property
    def text(self) -> str:
        return ", ".join(self.cells.values())[:80]


@dataclass
class Table:
    columns: Columns
    rows: Iterable[Row]  # below the header. They can be gone through once
    unit: str  # what a row is called in a message
    remarks: list[Remark] = field(default_factory=list)
    is_records: bool = False  # which need not all have the same keys
    is_one_log: bool = False  # in which each prompt and its reply stand alone

    def as_text(self) -> str:
        return "\n".join(cell for row in self.rows for cell in row.cells.values())


def filled_rows(rows: Iterable[tuple[int, Iterable[str]]]) -> Iterator[Row]:
    for number, row in rows:
        cells: Cells = {column: text for column, cell in enumerate(row) if (text := cell.strip())}
        if cells:
            yield Row(number, cells)


def table_of(rows: Iterable[Row], reading: Reading, separator: str | None = None, may_be_wider: bool = False) -> Table:
    """`separator` is what stood between the cells, if they come from text, where one too many can split a cell."""
    unit, remarks = "line" if separator else "row", list[Remark]()
    top, rest = first_and_rest(iter(rows), reading, remarks)
    if not top:
        return Table(Columns({}, []), [], unit)
    header, top = _take_header(_without_spare_rows(top), reading, unit, remarks)
    if not top:
        raise BitFlowError("it has the names of its columns, and no rows below them. Add some.", "no_text")
    repeats = list(Counter(header.values()).values())
    if not reading.columns and len(repeats) > 1 and min(repeats) == max(repeats) > 1:
        rest = _stacked(header, chain(top, rest))
        header, top = next(_stacked(header, [Row(0, header)])).cells, list(islice(rest, SAMPLE_ROWS))
    sample = [row.cells for row in top if row.cells != header]
    data = _without_repeats_of(header, chain(top, rest), unit, remarks)
    columns = sorted({column for cells in (header, *sample) for column in cells}, key=int)
    if separator and not may_be_wider:
        last = _last_column(header, sample)
        columns = [column for column in columns if int(column) <= last]
        data = _no_wider_than(last, data, separator)
    return Table(Columns({column: header.get(column, "") for column in columns}, sample), data, unit, remarks)


def first_and_rest(rows: Iterator[Row], reading: Reading, remarks: list[Remark]) -> tuple[list[Row], Iterator[Row]]:
    """Enough rows to judge a table by, and the others. If those show that its cells have markup, it is taken out."""
    first = list(islice(rows, SAMPLE_ROWS))
    if reading.verbatim or not has_markup([cell for row in first for cell in row.cells.values()]):
        return first, rows
    remarks.append(remark("Left out the markup in its cells (--verbatim keeps it).", "tidied"))
    cleaned = (
        row._replace(cells=cells)
        for row in chain(first, rows)
        if (cells := {at: text for at, cell in row.cells.items() if (text := without_markup(cell))}) or row.turns
    )
    return list(islice(cleaned, SAMPLE_ROWS)), cleaned


def _stacked(header: Cells, rows: Iterable[Row]) -> Iterator[Row]:
    """Tables that stand side by side under the same names, as one."""
    columns = {name: [at for at in header if header[at] == name] for name in header.values()}
    for row in rows:
        for part in zip(*columns.values(), strict=False):
            if cells := {
                at[0]: row.cells[own] for at, own in zip(columns.values(), part, strict=True) if own in row.cells
            }:
                yield Row(row.number, cells)


def _without_spare_rows(rows: list[Row]) -> list[Row]:
    """A template numbers its rows, and may give each a setting such as a time limit, before anyone fills them in."""
    width = median([len(row.cells) for row in rows if not _is_spare(row.cells)] or [0])
    return rows[:1] + [row for row in rows[1:] if len(row.cells) >= width or not _is_spare(row.cells)]


def documents(table: Table, choice: Choice, reading: Reading) -> Found:
    conversations, empty, halves = Conversations(table.unit), [], 0
    found, names = conversations.documents, table.columns.names.keys()
    may_differ = table.is_records and not reading.columns
    used = [column for turn in choice.turns for column in turn]
    grouped = [column for column in used if table.columns.heads_groups(column)] if len(used) == 2 else []
    rows = _filled_down(table, grouped[0]) if len(grouped) == 1 and not table.is_records else table.rows
    for number, cells, turns in rows:
        if turns and not cells:
            conversations.add(turns, as_one=not table.is_one_log)
            continue
        document = choice.document(cells)
        if may_differ and not (document and cells.keys() <= names) and (own := _own_pair(tuple(cells))):
            document = own.document(cells)
        if not document:
            empty += [number] * (not (cells and _is_spare(cells)))
            halves += table.is_records or any(column in cells for column in used)
        elif len(document) == 1 and table.is_records:
            found.append((without_markers(document[0]) or document[0],))
        else:
            found.append((*(text for _, _, text in turns), *document) if turns else document)
    if table.is_records and len({len(document) > 1 for document in found}) > 1:
        advice = "Give one kind, or choose with --columns."
        raise BitFlowError(f"it mixes conversations with records of plain text. {advice}", "mixed_kinds")

    remarks = conversations.found().remarks + table.columns.unused(choice)
    where, how = places(table.unit, empty), table.columns.describe(choice) or "its text"
    if empty and (halves > len(found) or not found):  # then the columns are the wrong ones
        advice = "Fill those in, or choose other columns with --columns."
        advice += " If they hold formulas, open the file and save it again." * (table.unit == "row")
        raise BitFlowError(f"most of it lacks a part of {how}: see {where}. {advice}", "no_pairs", line=empty[0])
    return Found(found, table.remarks + remarks + left_out(f"{where}, where a part of {how} is empty", len(empty)))


def _is_spare(cells: Cells) -> bool:
    return all(map(_FILLER.fullmatch, cells.values()))


def _filled_down(table: Table, column: Column) -> Iterator[Row]:
    above, count = "", 0
    for row in table.rows:
        is_empty = column not in row.cells and not _is_spare(row.cells)
        above, count = row.cells.get(column, above), count + is_empty
        yield row._replace(cells={**row.cells, column: above}) if is_empty else row
    message = f"Took {count:,} empty cell(s) of {table.columns.title(column)} to repeat the one above."
    table.remarks.append(remark(message, "filled_down", count=count))


def one_message_a_row(table: Table, who: Column, said: Column, as_pairs: bool) -> Found:
    found = chat_messages(
        ((at, cells.get(who, ""), cells.get(said, "")) for at, cells, _ in table.rows), table.unit, as_pairs
    )
    return replace(found, remarks=table.remarks + found.remarks)


def each_cell(table: Table) -> Found:
    return Found([(cell,) for row in table.rows for cell in row.cells.values()], table.remarks)


def column_a_label(table: Table, columns: Sequence[Column]) -> Found:
    names = table.columns.names
    return Found([(row.cells[at], names[at]) for row in table.rows for at in columns if at in row.cells], table.remarks)


@lru_cache(256)
def _own_pair(keys: tuple[Column, ...]) -> Choice | None:
    return named_pair({key: str(key) for key in keys})


def one_turn_a_row(table: Table, speaker: Column) -> Found:
    """A log of a chat: one column says who speaks, another what they say, and a third may number the conversations."""
    names, values = table.columns.names, table.columns.values
    others = [column for column in names if column != speaker]
    said = max(others, key=lambda column: sum(len(cell.split()) for cell in values[column]))
    groups = [column for column in others if plain(names[column]).startswith(("conv", "dialog", "chat", "session"))]
    conversations = Conversations(table.unit)
    for _, group in groupby(table.rows, lambda row: [row.cells.get(column) for column in groups if column != said]):
        turns = [(row.number, row.cells.get(speaker, ""), row.cells.get(said, "")) for row in group]
        conversations.add(turns, as_one=bool(groups))
    found = conversations.found()
    return Found(found.documents, table.remarks + found.remarks, f"the turns in {table.columns.title(said)}")


def _take_header(rows: list[Row], reading: Reading, unit: str, remarks: list[Remark]) -> tuple[Cells, list[Row]]:
    """Returns the header, which is empty if there is none, and the rows below it."""
    titles = _count_titles(rows, reading.header)
    for row in rows[:titles]:
        remarks += left_out(f"{unit} {row.number}, {quoted(row.text)}, which stands above the table", 1, row.text)
    first, *below = rows[titles:]
    has_header, shown = reading.header, f"{unit} {first.number}, {quoted(first.text)},"
    if has_header is None:
        asked = (reading.columns or "").casefold().replace("+", ",").split(",")
        is_asked = any(cell.casefold() in asked and not cell.isdigit() for cell in first.cells.values())
        has_header = is_asked or _is_header(first.cells, [row.cells for row in below], reading.wanted == "labels")
        if has_header and not is_asked and not (len(first.cells) > 1 and names_its_columns(first.cells)):
            message = f"Took {shown} for a header (--no-header reads it as data)."
            remarks.append(remark(message, "header_guessed", text=first.text))
        elif not has_header and _could_be_names(first.cells) and not _comes_again(first.cells, below):
            remarks.append(remark(f"Read {shown} as data (--header leaves it out).", "data_guessed", text=first.text))
    return (first.cells, below) if has_header else ({}, [first, *below])


def _comes_again(first: Cells, below: Sequence[Row]) -> bool:
    return any(not first.items().isdisjoint(row.cells.items()) for row in below)


def _without_repeats_of(header: Cells, rows: Iterable[Row], unit: str, remarks: list[Remark]) -> Iterator[Row]:
    repeats = []
    for row in rows:
        if row.cells == header:
            repeats.append(row.number)
        else:
            yield row
    remarks += left_out(f"{places(unit, repeats)}, where the header comes again", len(repeats))


def _last_column(header: Cells, sample: Sequence[Cells]) -> int:
    """Without a header, it is where most rows end, not counting those of one cell."""
    ends = sorted(max(map(int, cells)) for cells in [header] * bool(header) or sample if header or len(cells) > 1)
    return ends[(len(ends) - 1) // 2] if ends else max(int(column) for cells in sample for column in cells)


def _no_wider_than(last: int, rows: Iterable[Row], separator: str) -> Iterator[Row]:
    for row in rows:
        if int(max(row.cells)) > last:
            raise BitFlowError(
                f"line {row.number} has {len(row.cells)} filled cells, and runs past the table's last column. "
                f"Put quotes around any cell that holds {separator!r}. If each whole line is one item, "
                "give --separator none.",
                "bad_line",
                line=row.number,
            )
        yield row


def _count_titles(rows: Sequence[Row], header: bool | None) -> int:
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
            message = f"row {row.number}, {quoted(row.text)}, looks like a header, but there are rows above it."
            cause = BitFlowError(message, "which_header", line=row.number, text=row.text)
            raise Ambiguous(cause, "header", [(row.text, True), (rows[count].text, False)])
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


def known_header(rows: Sequence[Row]) -> frozenset[str]:
    """The names in a header that is known by its words, if there is one."""
    headers = (row.cells for row in rows[:MOST_TITLES] if len(row.cells) > 1 and names_its_columns(row.cells))
    return frozenset(cell.casefold() for cell in next(headers, {}).values())


def _could_be_names(cells: Cells) -> bool:
    return all(map(_could_be_a_name, cells.values())) and not any(map(is_greeting, cells.values()))


def _is_header(first: Cells, below: Sequence[Cells], has_labels: bool) -> bool:
    """In a language that we do not know, a header shows by being unlike the rows below it."""
    if names_its_columns(first) or list(first.values()) == [str(number) for number in range(max(len(first), 2))]:
        return True
    others = [cells for cells in below if cells != first]
    columns = [(cell, values) for at, cell in first.items() if (values := [row[at] for row in others if at in row])]
    if not columns or any(cell in values or is_greeting(cell) for cell, values in columns):
        return False
    if any(_could_be_a_name(cell) and all(map(_is_figure, values)) for cell, values in columns):
        return True
    if any(whose(cell) in ("writer", "anyone") and are_names(values) for cell, values in columns):
        return True
    # Above a few labels, each of which comes again, stands something that is none of them.
    has_few = any(len(values) >= 4 and min(Counter(values).values()) >= 2 for _, values in columns)
    if has_few and (has_labels or all(cell[0].isupper() and _could_be_a_name(cell) for cell in first.values())):
        return True
    if not _could_be_names(first):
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
