"""Excel workbooks, as their sheets show them."""

import io
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser

from bitflow_exporter.reading.columns import Column
from bitflow_exporter.reading.options import Ambiguous, Reading, not_used, quoted, too_large
from bitflow_exporter.reading.tables import Row, Table, known_header, table_of
from bitflow_host.errors import BitFlowError, Remark, remark

_LAST_ROW = 1_048_576
LARGEST_WORKBOOK = 200_000_000  # bytes of XML, or characters: a text is stored once for any number of cells
_LEAST_COST = 20  # of a cell, in characters


def excel_tables(data: bytes, reading: Reading, remarks: list[Remark]) -> dict[str, Table]:
    cells = _Cells(reading)
    with closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)) as workbook:
        sheets = {sheet.title: rows for sheet in workbook.worksheets if (rows := cells.rows_of(sheet))}
        shown = [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    if reading.sheet is None:
        chosen = _alike({name: rows for name, rows in sheets.items() if name in shown}, reading)
    elif not (chosen := [name for name in sheets if name.strip().casefold() == reading.sheet.strip().casefold()]):
        raise _which_sheet(f"no sheet {quoted(reading.sheet)} with text", sheets)
    if sheets and not chosen:
        raise _which_sheet("no one sheet that shows its table", sheets)
    unused = [name for name in sheets if name not in chosen]
    remarks += not_used("the sheet(s)", [name for name in unused if name in shown], "--sheet chooses another")
    hidden = [f"sheet {quoted(name)}" for name in unused if name not in shown]
    if hidden := hidden + [place for name in chosen for place in cells.hidden[name]]:
        named = ", ".join(hidden[:10]) + f" and {len(hidden) - 10:,} more" * (len(hidden) > 10)
        message = f"Left out what is hidden: {named}. To learn it, unhide it and clear any filter."
        remarks.append(remark(message, "left_out_hidden", count=len(hidden)))
    return {name: table_of(sheets[name], reading) for name in chosen}


def _alike(sheets: Mapping[str, list[Row]], reading: Reading) -> list[str]:
    """Sheets with the same header make one table. A few lines of notes on another sheet are no part of it."""
    if reading.wanted == "labels" and all(len(row.cells) == 1 for rows in sheets.values() for row in rows):
        return list(sheets)  # one for each label
    names = [name for name in sheets if known_header(sheets[name])] or list(sheets)
    headers = {known_header(sheets[name]) for name in names}
    if len(headers) == 1 and all(headers):
        return names
    total = sum(len(sheets[name]) for name in names)
    return [name for name in names if len(sheets[name]) >= 0.8 * total]


def _which_sheet(has: str, sheets: Mapping[str, list[Row]]) -> Ambiguous:
    return Ambiguous(BitFlowError(f"it has {has}.", "which_sheet"), "sheet", [(name, name) for name in sheets])


class _Cells:
    def __init__(self, reading: Reading) -> None:
        self.hidden: dict[str, list[str]] = {}  # the rows and columns of each sheet
        self._keeps_hidden_columns = bool(reading.columns)
        self._room = LARGEST_WORKBOOK

    def rows_of(self, sheet: Any) -> list[Row]:
        # openpyxl's quick way through a sheet makes up each empty row and cell, and tells nothing of what is hidden.
        rows: dict[int, dict[Column, str]] = {}
        with sheet._get_source() as source:
            parser = WorkSheetParser(source, sheet._shared_strings, data_only=True)
            for number, row in parser.parse():
                if number > _LAST_ROW:
                    message = f"it has a row {number:,}, past a sheet's last. Copy its table to a new workbook."
                    raise BitFlowError(message, "damaged_file")
                cells: dict[Column, str] = {cell["column"] - 1: text for cell in row if (text := _text(sheet, cell))}
                self._spend(_LEAST_COST * (len(row) + 1) + sum(map(len, cells.values())))
                if cells:
                    rows[number] = cells
        self._fill_merged(rows, parser.merged_cells.mergeCell if parser.merged_cells else ())

        hidden_rows = {int(number) for number, row in parser.row_dimensions.items() if _is_hidden(row, "ht")}
        spans = [span for span in parser.column_dimensions.values() if _is_hidden(span, "width")]
        used = set().union(*rows.values()) if spans and not self._keeps_hidden_columns else ()
        hidden = {at for at in used if any(int(span["min"]) <= int(at) + 1 <= int(span["max"]) for span in spans)}
        self.hidden[sheet.title] = [f"column {get_column_letter(int(at) + 1)}" for at in sorted(hidden)]
        self.hidden[sheet.title] += [f"row {number}" for number in rows if number in hidden_rows]
        return [
            Row(number, shown)
            for number, cells in rows.items()
            if number not in hidden_rows and (shown := {at: text for at, text in cells.items() if at not in hidden})
        ]

    def _fill_merged(self, rows: dict[int, dict[Column, str]], merges: Any) -> None:
        """A cell that is merged downwards belongs to each of those rows."""
        numbers = sorted(rows)
        for merge in merges:
            if text := rows.get(merge.min_row, {}).get(column := merge.min_col - 1):
                covered = numbers[bisect_left(numbers, merge.min_row) : bisect_right(numbers, merge.max_row)]
                self._spend(len(covered) * (_LEAST_COST + len(text)))
                for number in covered[1:]:
                    rows[number] = dict(sorted((rows[number] | {column: text}).items()))

    def _spend(self, characters: int) -> None:
        self._room -= characters
        if self._room < 0:
            raise too_large(LARGEST_WORKBOOK)


def _is_hidden(row_or_column: Mapping[str, str], size: str) -> bool:
    return row_or_column.get("hidden") in ("1", "true") or float(row_or_column.get(size, 1)) == 0


def _text(sheet: Any, cell: dict[str, Any]) -> str:
    value = cell["value"]
    if value is None or cell["data_type"] == "e":  # an error, such as #DIV/0!
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        value = unescape(str(value)).replace("\r\n", "\n").encode(errors="replace").decode()
    code = ReadOnlyCell(sheet, **cell).number_format if cell["style_id"] else "General"
    if code == "General" and not isinstance(value, float):
        return str(value).strip()
    from bitflow_exporter.reading.number_formats import as_shown  # Babel is slow to import

    return as_shown(value, code or "General", sheet.parent.epoch).strip()
