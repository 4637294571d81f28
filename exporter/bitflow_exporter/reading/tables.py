"""From the rows of a table, whatever file held them, to documents."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice

from bitflow_exporter.reading.columns import SAMPLE_ROWS, Cells, Column, Names, choose_columns, title
from bitflow_exporter.reading.headers import Row, could_be_names, count_titles, is_header, names_its_columns
from bitflow_exporter.reading.names import meaning, plain, side_of
from bitflow_exporter.reading.options import Found, Reading, places
from bitflow_exporter.reading.turns import Conversations, is_aside
from bitflow_host.errors import BitFlowError


def filled_rows(rows: Iterable[tuple[int, Iterable[str]]]) -> Iterator[Row]:
    for number, row in rows:
        cells: Cells = {column: text for column, cell in enumerate(row) if (text := cell.strip())}
        if cells:
            yield Row(number, cells)


def read_table(rows: Iterable[Row], reading: Reading, separator: str | None = None) -> Found:
    """`separator` is what stood between the cells, if they come from text, where one too many can split a cell."""
    rest, unit = iter(rows), "line" if separator else "row"
    top = list(islice(rest, SAMPLE_ROWS))
    if not top:
        return Found([], "")
    header, top, notes = _take_header(top, reading, unit)
    if not top:
        raise BitFlowError("it has the names of its columns, and no rows below them. Add some.")
    sample = [row.cells for row in top if row.cells != header]
    data = _without_repeats_of(header, chain(top, rest), unit, notes)
    columns = sorted({column for cells in (header, *sample) for column in cells}, key=int)
    if separator:
        last = _last_column(header, sample)
        columns = [column for column in columns if int(column) <= last]
        data = _no_wider_than(last, data, separator)
    names = {column: header.get(column, "") for column in columns}
    if reading.columns is None and (found := _one_turn_a_row(names, sample, data, unit)):
        return Found(found.documents, found.how, notes + found.notes)

    choice = choose_columns(names, sample, reading.columns)
    documents, empty = [], []
    for row in data:
        if document := choice.document(row.cells):
            documents.append(document)
        else:
            empty.append(row.number)
    return checked_for_gaps(Found(documents, choice.describe(names), notes + choice.notes(names)), unit, empty)


def checked_for_gaps(found: Found, unit: str, empty: Sequence[int]) -> Found:
    """A few rows with an empty cell are left out, and said to be. If most have one, the columns are the wrong ones."""
    if len(empty) > len(found.documents):
        raise BitFlowError(
            f"most of it lacks a part of {found.how}: see {places(unit, empty)}. "
            "Fill those in, or choose other columns with --columns."
        )
    if empty:
        found.notes.append(f"Left out {places(unit, empty)}, where a part of {found.how} is empty.")
    return found


def _take_header(rows: list[Row], reading: Reading, unit: str) -> tuple[Cells, list[Row], list[str]]:
    """Returns the header, which is empty if there is none, the rows below it, and notes."""
    titles = count_titles(rows, reading.header)
    notes = [f"Left out {unit} {row.number}, {row}, which stands above the table." for row in rows[:titles]]
    first, *below = rows[titles:]
    has_header = reading.header
    if has_header is None:
        asked = (reading.columns or "").casefold().replace("+", ",").split(",")
        is_asked = any(cell.casefold() in asked and not cell.isdigit() for cell in first.cells.values())
        has_header = is_asked or is_header(first.cells, [row.cells for row in below])
        if has_header and not is_asked and not (len(first.cells) > 1 and names_its_columns(first.cells)):
            notes.append(f"Took {unit} {first.number}, {first}, for a header (--no-header reads it as data).")
        elif not has_header and could_be_names(first.cells):
            notes.append(f"Read {unit} {first.number}, {first}, as data (--header leaves it out).")
    return (first.cells, below, notes) if has_header else ({}, [first, *below], notes)


def _without_repeats_of(header: Cells, rows: Iterable[Row], unit: str, notes: list[str]) -> Iterator[Row]:
    repeats = []
    for row in rows:
        if row.cells == header:
            repeats.append(row.number)
        else:
            yield row
    if repeats:
        notes.append(f"Left out {places(unit, repeats)}, where the header comes again.")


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
                "give --separator none."
            )
        yield row


def _one_turn_a_row(names: Names, sample: Sequence[Cells], rows: Iterable[Row], unit: str) -> Found | None:
    """A log of a chat: one column says who speaks, another what they say, and a third may number the conversations."""

    def says_who(column: Column) -> bool:
        roles = {cells.get(column, "") for cells in sample}
        return len(roles) <= 4 and {side_of(role) for role in roles if not is_aside(role)} == {0, 1}

    speaker = next((column for column in names if side_of(names[column]) is None and says_who(column)), None)
    if speaker is None or len(names) < 2 or meaning(names[speaker])[0] == "label":
        return None
    others = [column for column in names if column != speaker]
    said = max(others, key=lambda column: sum(len(cells.get(column, "").split()) for cells in sample))
    groups = [column for column in others if plain(names[column]).startswith(("conv", "dialog", "chat", "session"))]
    conversations = Conversations(unit)
    for _, group in groupby(rows, lambda row: [row.cells.get(column) for column in groups if column != said]):
        turns = [(row.number, row.cells.get(speaker, ""), row.cells.get(said, "")) for row in group]
        conversations.add(turns, as_one=bool(groups))
    return conversations.found(f"the turns in {title(said, names)}")
