"""Word documents, as their pages show them."""

import io
import posixpath
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring

from bitflow_exporter.reading.options import Reading, left_out, quoted, too_large
from bitflow_exporter.reading.tables import Table, filled_rows, known_header, table_of
from bitflow_host.errors import Remark, remark

LARGEST_DOCUMENT = 30_000_000  # bytes of XML. A long novel has about 10 MB
_MARKS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "\u2011"}
_UNSEEN = {"pPr", "rPr", "tcPr", "trPr", "sdtPr", "moveFrom", "instrText"}
_LOST = {
    "del": "deleted text",
    "rt": "readings above characters",
    **dict.fromkeys(("footnoteReference", "endnoteReference"), "footnotes"),
    "commentReference": "comments",
    **dict.fromkeys(("blip", "imagedata", "chart", "relIds"), "pictures and charts"),
    **dict.fromkeys(("object", "altChunk"), "embedded files"),
    "sym": "symbols",
    **dict.fromkeys(("nary", "m", "acc", "bar"), "parts of equations"),
}
_EQUATIONS = {
    "f": "{num}/{den}",
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "rad": "{deg}√{e}",
}
_ONE_TERM = re.compile(r"[\w.]*|\([^()]*\)")
_POWERS = "0123456789+-−nx"
_ON = ("on", "1", "true")
_DEEPEST_STYLE, _MOST_COLUMNS = 10, 63
# What Word puts in place of :) and --> as they are typed, and a tick.
_WINGDINGS = {"F04A": "☺", "F04B": "😐", "F04C": "☹", "F0DF": "←", "F0E0": "→", "F0E7": "←", "F0E8": "→", "F0FC": "✓"}


class _Block(NamedTuple):
    text: str
    mark: str = ""  # as in Markdown, for a heading or an item of a list
    rows: list[list[str]] | None = None  # of a table


def word_content(data: bytes, reading: Reading, remarks: list[Remark]) -> str | Table:
    page = _Page(data)
    blocks = list(page.blocks(page.body))
    if count := (+page.lost).total():
        message = f"Left out its {', '.join(+page.lost)}. Only the text that shows in its body is read."
        remarks.append(remark(message, "left_out_hidden", count=count))

    outside = [block.text for block in blocks if block.text and block.rows is None]
    rows = list(filled_rows(enumerate((row for block in blocks for row in block.rows or ()), 1)))
    inside = sum(len(cell) for row in rows for cell in row.cells.values())
    is_table = (inside > sum(map(len, outside)) and len(rows) > 1) or reading.columns or known_header(rows)
    if rows and is_table and not (reading.split or reading.verbatim):
        what = f"{len(outside):,} paragraph(s) outside its table, from {quoted(''.join(outside[:1]))}"
        remarks += left_out(f"{what} (--split passages reads all of it as text)", len(outside), *outside[:1])
        return table_of(rows, reading)

    # Word keeps a list's bullets out of its text.
    is_list = sum(block.mark == "- " for block in blocks) >= 0.7 * len(outside) and not reading.verbatim
    marks = ("- ", "# ") if reading.wanted == "labels" else ("- ",) * is_list
    texts = [block.mark + block.text if block.text and block.mark in marks else block.text for block in blocks]
    if not (is_list or reading.verbatim) and sum(bool(each.mark) and each.text.endswith("?") for each in blocks) >= 3:
        # Where questions are headings or are numbered, a gap before each, and before each heading, shows its extent.
        starts = (block.mark == "# " or block.text.endswith("?") for block in blocks)
        return "\n".join("\n" * is_start + text for text, is_start in zip(texts, starts, strict=True) if text)
    in_verses = sum("\n" in text for text in outside) > len(outside) / 2
    return ("\n\n" if in_verses else "\n").join(texts)


class _Page:
    def __init__(self, data: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = {name.lower(): name for name in archive.namelist()}
            links = _parsed(archive.read("_rels/.rels"))
            main = next(link.attrib["Target"] for link in links if link.attrib["Type"].endswith("/officeDocument"))
            main = main.lower().lstrip("/")
            [self.body] = _parsed(archive.read(parts[main])).findall("body")
            styles = parts.get(posixpath.join(posixpath.dirname(main), "styles.xml"))
            self._styles = {each.get("styleId"): each for each in _parsed(archive.read(styles))} if styles else {}
        self.lost: Counter[str] = Counter()
        self.lost["page headers and footers"] = sum(name.startswith(("word/header", "word/footer")) for name in parts)
        self._room = LARGEST_DOCUMENT
        self._boxes: list[Element] = []  # of text, which are read after the paragraph that they hang on

    def blocks(self, parent: Element) -> Iterator[_Block]:
        begun = ""
        for element in self._within(parent, "p", "tbl", "altChunk"):
            if element.tag == "tbl":
                rows = self._rows(element)
                yield _Block("\n".join(cell for row in rows for cell in row).rstrip(), rows=rows)
                continue
            style = _value(element, "pPr/pStyle")
            begun += self._text(element, style)
            boxes, self._boxes = self._boxes, []
            ending = element.find("pPr/rPr")
            if ending is None or not any(_value(ending, gone) in _ON for gone in ("del", "moveFrom", "vanish")):
                is_item = (_value(element, "pPr/numPr/numId") or self._of_style(style, "pPr/numPr/numId") or "0") != "0"
                mark = "- " if is_item else "# " if self._of_style(style, "pPr/outlineLvl") else ""
                yield _Block(begun.replace("\u00ad", "").rstrip(), mark)
                begun = ""
            for box in boxes:
                yield from self.blocks(box)
        if begun:
            yield _Block(begun.rstrip())

    def _rows(self, table: Element) -> list[list[str]]:
        rows: list[dict[int, str]] = []  # each cell by the line of the grid at which it starts
        above: dict[int, str] = {}
        for row in self._within(table, "tr"):
            rows.append({})
            at = int(_value(row, "trPr/gridBefore") or 0)
            for cell in self._within(row, "tc"):
                if _value(cell, "tcPr/vMerge") not in (*_ON, "continue"):
                    above[at] = "\n".join(block.text for block in self.blocks(cell))
                rows[-1][at] = above.get(at, "")
                self._room -= len(rows[-1][at])  # a merged cell is stored once, for any number of rows
                if self._room < 0:
                    raise too_large(LARGEST_DOCUMENT)
                at += int(_value(cell, "tcPr/gridSpan") or 1)
        # Cells that are merged sideways leave a gap. Cells whose borders were only dragged apart do not.
        grid = max((row for row in rows if len(row) <= _MOST_COLUMNS), key=len, default={})
        return [[row.get(at, "") for at in grid] if row.keys() <= grid.keys() else [*row.values()] for row in rows]

    def _within(self, parent: Element, *tags: str) -> Iterator[Element]:
        """Word wraps paragraphs, rows and cells in controls and in marks of revision."""
        for child in parent:
            if child.tag == "del" or child.find("trPr/del") is not None:
                self.lost[_LOST["del"]] += 1
            elif _value(child, "trPr/hidden") in _ON:
                self.lost["hidden text"] += 1
            elif child.tag in tags:
                yield child
            elif child.tag not in _UNSEEN:
                yield from self._within(child, *tags)

    def _text(self, element: Element, style: str | None) -> str:
        tag = element.tag
        if tag == "t":
            return element.text or ""
        if tag in _MARKS:
            return _MARKS[tag]
        if tag == "sym" and element.get("font") == "Wingdings" and element.get("char") in _WINGDINGS:
            return _WINGDINGS[element.attrib["char"]]
        if tag in _LOST or (tag == "r" and self._is_hidden(element, style)):
            self.lost[_LOST.get(tag, "hidden text")] += 1
            return ""
        if tag in _UNSEEN or (tag == "sdt" and element.find("sdtPr/showingPlcHdr") is not None):
            return ""
        if tag == "txbxContent":
            self._boxes.append(element)
            return ""
        if tag == "AlternateContent":  # the same thing for new programs and for old ones
            return self._text(element[-1], style)
        if tag in _EQUATIONS:
            parts = {part.tag: self._text(part, style) for part in element}
            bracketed = {name: text if _ONE_TERM.fullmatch(text) else f"({text})" for name, text in parts.items()}
            return _EQUATIONS[tag].format_map(defaultdict(str, bracketed))
        text = "".join([self._text(child, style) for child in element])
        if tag == "r" and _value(element, "rPr/vertAlign") == "superscript" and not text.strip(_POWERS + " "):
            return text.translate(str.maketrans(_POWERS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻ⁿˣ"))  # or 3² would be 32
        return f"({text})" if tag == "d" else text

    def _is_hidden(self, run: Element, paragraph_style: str | None) -> bool:
        path = "rPr/vanish"
        own = _value(run, path) or self._of_style(_value(run, "rPr/rStyle"), path)
        return (own or self._of_style(paragraph_style, path)) in _ON

    def _of_style(self, name: str | None, path: str) -> str | None:
        for _ in range(_DEEPEST_STYLE):
            if name is None or (style := self._styles.get(name)) is None:
                break
            if value := _value(style, path):
                return value
            name = _value(style, "basedOn")
        return None


def _value(element: Element, path: str) -> str | None:
    """A setting that is there with no value is on."""
    for tag in path.split("/"):  # several times as quick as a search by path
        if (found := element.find(tag)) is None:
            return None
        element = found
    return element.get("val", "on")


def _parsed(xml: bytes) -> Element:
    """Without namespaces, which differ between the standard's two forms."""
    root = fromstring(xml)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        if element.attrib:
            element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
    return root
