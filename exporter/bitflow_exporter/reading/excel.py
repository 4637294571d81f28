"""Excel workbooks."""

import io
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from typing import Any

from bitflow_exporter.reading.options import Ambiguous, Reading, not_used, quoted
from bitflow_exporter.reading.tables import Row, Table, filled_rows, known_header, table_of
from bitflow_host.errors import BitFlowError, Remark


def excel_tables(data: bytes, reading: Reading, remarks: list[Remark]) -> dict[str, Table]:
    from openpyxl import load_workbook

    with closing(load_workbook(io.BytesIO(data), read_only=True, data_only=True)) as workbook:
        sheets = {sheet.title: rows for sheet in workbook.worksheets if (rows := list(filled_rows(_cells(sheet))))}
        hidden = {sheet.title for sheet in workbook.worksheets if sheet.sheet_state != "visible"}
    chosen = _choose_sheets(sheets, hidden, reading.sheet) if sheets else []
    remarks += not_used("the sheet(s)", [name for name in sheets if name not in chosen], "--sheet chooses another")
    return {name: table_of(sheets[name], reading) for name in chosen}


def _choose_sheets(sheets: dict[str, list[Row]], hidden: set[str], wanted: str | None) -> list[str]:
    """Sheets with the same header make one table. A few lines of notes on another sheet are no part of it."""
    if wanted is not None:
        names = [name for name in sheets if name.strip().casefold() == wanted.strip().casefold()]
    else:
        names = [name for name in sheets if name not in hidden] or list(sheets)
        names = [name for name in names if known_header(sheets[name])] or names
        headers = {known_header(sheets[name]) for name in names}
        if len(headers) > 1 or not all(headers):
            total = sum(len(sheets[name]) for name in names)
            names = [name for name in names if len(sheets[name]) >= 0.8 * total]
    if names:
        return names
    cause = "several sheets that are not alike" if wanted is None else f"no sheet {quoted(wanted)} with text"
    raise Ambiguous(BitFlowError(f"it has {cause}.", "which_sheet"), "sheet", [(name, name) for name in sheets])


def _cells(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs state the wrong ones, and rows past them would be lost
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield number, ["" if cell.value is None or cell.data_type == "e" else _as_shown(cell) for cell in row]


def _as_shown(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return f"{value * 100:.15g}%" if "%" in cell.number_format else f"{value:.15g}"
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return unescape(str(value)).replace("\r\n", "\n").encode(errors="replace").decode()
