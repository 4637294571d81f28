"""Word documents."""

import io
from typing import Any

from bitflow_exporter.reading.options import Reading, left_out, quoted
from bitflow_exporter.reading.tables import Table, filled_rows, known_header, table_of
from bitflow_host.errors import Remark


def word_content(data: bytes, reading: Reading, remarks: list[Remark]) -> str | Table:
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

    mammoth.convert_to_html(io.BytesIO(data), transform_document=keep, include_embedded_style_map=False)
    texts = [text_of(block).replace("\u00ad", "").rstrip() for block in blocks]
    tables = [block for block in blocks if isinstance(block, documents.Table)]
    rows = [[text_of(cell) for cell in getattr(row, "children", ())] for table in tables for row in table.children]
    outside = [
        text for block, text in zip(blocks, texts, strict=True) if text and not isinstance(block, documents.Table)
    ]
    table = list(filled_rows(enumerate(rows, 1)))
    is_mostly_table = sum(len(cell) for row in rows for cell in row) > sum(map(len, outside)) and len(table) > 1
    if (
        table
        and not (reading.split or reading.verbatim)
        and (is_mostly_table or reading.columns or known_header(table))
    ):
        what = f"{len(outside):,} paragraph(s) outside its table, from {quoted(''.join(outside[:1]))}"
        remarks += left_out(f"{what} (--split passages reads all of it as text)", len(outside), *outside[:1])
        return table_of(table, reading)

    listed = [bool(getattr(block, "numbering", None)) for block in blocks]
    if sum(listed) >= 0.7 * len(outside) and not reading.verbatim:  # Word keeps a list's bullets out of its text
        texts = [f"- {text}" if is_item and text else text for text, is_item in zip(texts, listed, strict=True)]
    in_verses = sum("\n" in text for text in outside) > len(outside) / 2
    return ("\n\n" if in_verses else "\n").join(texts)
