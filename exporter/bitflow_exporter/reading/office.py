"""Word documents and Excel workbooks. Their libraries are imported only when such a file is met."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Any

from bitflow_exporter.reading.headers import MOST_TITLES, Row, names_its_columns
from bitflow_exporter.reading.options import Ambiguous, Found, Reading, quoted
from bitflow_exporter.reading.plain import read_plain
from bitflow_exporter.reading.tables import filled_rows, read_table
from bitflow_host.errors import BitFlowError

_LARGEST_WORD_XML, _LARGEST_EXCEL_XML = 30_000_000, 200_000_000  # a long novel has about 10 MB


def read_docx(data: bytes, reading: Reading) -> Found:
    import mammoth
    from mammoth import documents

    blocks: list[Any] = []

    def keep(document: Any) -> Any:
        blocks.extend(document.children)
        return document.copy(children=[])  # so that no HTML is made of it

    def text_of(element: Any) -> str:
        if isinstance(element, documents.Text | documents.Tab | documents.Break):
            return getattr(element, "value", "\t" if isinstance(element, documents.Tab) else "\n")
        text = "".join(map(text_of, getattr(element, "children", ())))
        return text + "\n" * isinstance(element, documents.Paragraph)

    with _opened(data, ".docx", _LARGEST_WORD_XML) as file:
        mammoth.convert_to_html(file, transform_document=keep, include_embedded_style_map=False)
    texts = [text_of(block).replace("\u00ad", "").rstrip() for block in blocks]
    tables = [block for block in blocks if isinstance(block, documents.Table)]
    rows = [[text_of(cell) for cell in getattr(row, "children", ())] for table in tables for row in table.children]
    outside = [
        text for block, text in zip(blocks, texts, strict=True) if text and not isinstance(block, documents.Table)
    ]
    table = list(filled_rows(enumerate(rows, 1)))
    is_mostly_table = sum(len(cell) for row in rows for cell in row) > sum(map(len, outside)) and len(table) > 1
    if table and not (reading.split or reading.verbatim) and (is_mostly_table or reading.columns or _header(table)):
        found = read_table(table, reading)
        if outside:
            found.notes.append(
                f"Left out {len(outside):,} paragraph(s) outside its table, from {quoted(outside[0])} "
                "(--split passages reads all of it as text)."
            )
        return found

    listed = [bool(getattr(block, "numbering", None)) for block in blocks]
    if sum(listed) >= 0.7 * len(outside) and not reading.verbatim:  # Word keeps a list's bullets out of its text
        texts = [f"- {text}" if is_item and text else text for text, is_item in zip(texts, listed, strict=True)]
    in_verses = sum("\n" in text for text in outside) > len(outside) / 2
    return read_plain(("\n\n" if in_verses else "\n").join(texts), reading)


def read_xlsx(data: bytes, reading: Reading) -> Found:
    from openpyxl import load_workbook

    with (
        _opened(data, ".xlsx", _LARGEST_EXCEL_XML) as file,
        closing(load_workbook(file, read_only=True, data_only=True)) as workbook,
    ):
        sheets = {sheet.title: rows for sheet in workbook.worksheets if (rows := list(filled_rows(_cells(sheet))))}
        hidden = {sheet.title for sheet in workbook.worksheets if sheet.sheet_state != "visible"}
    if not sheets:
        return Found([], "")
    chosen = _choose_sheets(sheets, hidden, reading.sheet)
    tables = {name: read_table(sheets[name], reading) for name in chosen}
    notes = [f"Sheet {quoted(name)}: " * (len(chosen) > 1) + note for name in chosen for note in tables[name].notes]
    if others := [quoted(name) for name in sheets if name not in chosen]:
        notes.append(f"Did not read the sheet(s) {', '.join(others)} (--sheet chooses another).")
    return Found([document for table in tables.values() for document in table.documents], tables[chosen[0]].how, notes)


def _choose_sheets(sheets: dict[str, list[Row]], hidden: set[str], wanted: str | None) -> list[str]:
    """Sheets with the same header make one table. A few lines of notes on another sheet are no part of it."""
    if wanted is not None:
        names = [name for name in sheets if name.strip().casefold() == wanted.strip().casefold()]
    else:
        names = [name for name in sheets if name not in hidden] or list(sheets)
        names = [name for name in names if _header(sheets[name])] or names
        headers = {_header(sheets[name]) for name in names}
        if len(headers) > 1 or not all(headers):
            total = sum(len(sheets[name]) for name in names)
            names = [name for name in names if len(sheets[name]) >= 0.8 * total]
    if names:
        return names
    cause = (
        "it has several sheets that are not alike."
        if wanted is None
        else f"it has no sheet {quoted(wanted)} with text."
    )
    raise Ambiguous(cause, "sheet", [(f"its {len(rows):,} rows", name) for name, rows in sheets.items()])


def _header(rows: list[Row]) -> frozenset[str]:
    headers = (row.cells for row in rows[:MOST_TITLES] if len(row.cells) > 1 and names_its_columns(row.cells))
    return frozenset(cell.casefold() for cell in next(headers, {}).values())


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


@contextmanager
def _opened(data: bytes, suffix: str, largest: int) -> Iterator[io.BytesIO]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(part.file_size for part in archive.infolist() if part.filename.endswith((".xml", ".rels")))
        if size > largest:
            raise BitFlowError(f"it unpacks to over {largest // 10**6} MB. Save it as plain text or CSV, in UTF-8.")
        with warnings.catch_warnings(action="ignore"):  # of styles and such, which we do not use
            yield io.BytesIO(data)
    except (BitFlowError, MemoryError):
        raise
    except Exception as error:  # the libraries raise whatever their parsers meet
        raise BitFlowError(f"it is damaged, or is no {suffix} file. Open it, and save it again as {suffix}.") from error
