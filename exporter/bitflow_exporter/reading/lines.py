"""Tidying plain text, and cutting it into documents."""

import re
from collections.abc import Iterable, Sequence
from html import unescape
from itertools import pairwise

from bitflow_exporter.reading.options import Found, Split, left_out, quoted
from bitflow_host.errors import Remark, remark

PASSAGE_BYTES = 800
SAMPLE_CHARACTERS = 1_000_000  # what is looked at to tell the shape of a text

LINE_BREAK, BLANK_LINES, COMMA = re.compile("\n"), re.compile(r"\n\s*\n"), re.compile("[,\n]")
BEFORE_TITLE = re.compile(r"\n *\n(?=[^\n]{,50}[^\s.,;:] *\n *\n[^\n]+\n *\S)")  # of a verse, with a gap between
RULE = re.compile(r"^ *(?:%|([-*=_~#])(?: ?\1){2,}) *$", re.MULTILINE)
BULLET = re.compile(r"^\s*(?:[-*+–]\s+|[•◦▪●·‣]\s*|[(#]?(\d{1,6})(?:[.):]\s+|\s+[-–]\s+|\t|、|[.)](?=[^\W\d])))(?=\S)")
END_MARKER = re.compile(r"<\|endoftext\|>", re.IGNORECASE)
_OTHER_MARKERS = re.compile(r"<\|(?:(?:start|begin)_?of_?text|end_of_text|[bes]os|start)\|>", re.IGNORECASE)
# These have other uses, so they count only in a text that begins or ends with one.
_SHORT_MARKERS = re.compile(r"</?s>|<(?:[bes]os|start|end)>|\[(?:[BES]OS|START|END)\]", re.IGNORECASE)
_BREAKS = (b"\n\n", b"\n", b". ", "。".encode(), b" ")
_LONGEST_TITLE, _OPENING_LINES = 80, 600
_SPARE_BULLET = re.compile(r"\d{1,6}[.)][ _.]*|[•◦▪●]")  # in a template that was not filled to its end

_INLINE_TAG = re.compile(r"</?(?:[abius]|em|strong|span|font|su[bp]|mark|small|big)(?: [^<>]*)?>", re.IGNORECASE)
_BLOCK_TAG = re.compile(r"</?(?:div|p|[uo]l|li|h[1-6])(?: [^<>]*)?>", re.IGNORECASE)
# A line break, a flash card's gap with its answer, a picture or a sound.
_LONE_MARKUP = re.compile(r"(<br ?/?>)|\{\{c\d+::([^{}:]*)[^{}]*\}\}|<img [^<>]*>|\[sound:[^\[\]]*\]", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#x[0-9a-fA-F]{1,6});")

# Project Gutenberg puts a book inside a header and a licence, and breaks each line at about 70 columns.
_START = re.compile(r"\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{,300}\*\*\*|\*END\*? ?THE SMALL PRINT.*", re.I)
_END = re.compile(r"^ *(?:\*\*\* ?)?END OF (?:TH(?:E|IS) )?PROJECT GUTENBERG", re.I | re.MULTILINE)
_CREDIT = re.compile(r"\s*(?:Produced|E-?text prepared|This e-?(?:book|text) was produced) by.*(?:\n.+)*", re.I)
_ILLUSTRATION = re.compile(r"\[Illustration[^\]]{,500}\]")
_WIDTHS = range(50, 101)
_SLACK = 12  # typists broke lines a little early


def opening(text: str) -> str:
    """Enough of it to tell a pattern in its lines."""
    return "\n".join(text[:SAMPLE_CHARACTERS].lstrip("\n").split("\n", _OPENING_LINES)[:_OPENING_LINES])


def cut_at(mark: re.Pattern[str], text: str, title: str = "") -> Found:
    documents = _found(mark.split(text.lstrip().removeprefix(title) if title else text)[:: mark.groups + 1]).documents
    return Found(documents, left_out(f"the title {quoted(title)} (--verbatim keeps it)", bool(title), title))


def passages(text: str) -> Found:
    data, start, parts = text.strip().encode(), 0, []
    while len(data) - start > PASSAGE_BYTES:
        limit = start + PASSAGE_BYTES
        ends = (data.rfind(mark, limit - PASSAGE_BYTES // 2, limit) for mark in _BREAKS)
        end = next((at + len(mark) for at, mark in zip(ends, _BREAKS, strict=True) if at >= 0), limit)
        while data[end] >> 6 == 0b10:  # never inside a character
            end -= 1
        parts.append(data[start:end].decode())
        start = end
    return _found([*parts, data[start:].decode()])


def blocks(start: re.Pattern[str], text: str) -> Found:
    title, *parts = map(str.strip, start.split(RULE.sub("", text)))
    return Found(_found(parts).documents, left_out(f"{quoted(title)}, above the first block", bool(title), title))


def _found(parts: Iterable[str]) -> Found:
    return Found([(document,) for part in parts if (document := part.strip())])


def bulleted(text: str, split: Split | None) -> Found:
    items: list[list[str]] = []
    headings, is_after_gap = [], False
    for line, following in pairwise([*text.split("\n"), ""]):
        stripped = line.strip()
        if _SPARE_BULLET.fullmatch(stripped):
            continue
        if bullet := BULLET.match(line):
            items.append([line[bullet.end() :].rstrip()])
        elif stripped:
            is_title = not items or (
                is_after_gap and (stripped[0] == "#" or stripped[-1] == ":" or BULLET.match(following))
            )
            if is_title and len(stripped) <= _LONGEST_TITLE:
                headings.append(stripped)
            elif not items or split == "lines":
                items.append([stripped])
            else:
                items[-1].append(stripped)
        is_after_gap = not stripped
    what = f"the heading(s) {', '.join(map(quoted, headings))} (--verbatim keeps them)"
    return Found([("\n".join(item),) for item in items], left_out(what, len(headings), *headings[:1]))


def has_markup(cells: Sequence[str]) -> bool:
    """Whether HTML dresses these cells up, as in exported flash cards, and is not what they are about."""
    marked = [cell for cell in cells if "<" in cell or "&" in cell or "{{" in cell or "[sound:" in cell]
    rest = [without_markup(cell) for cell in marked]
    is_about_it = any(re.search(r"</\w+>|```|(?:^|\s)<\w+>(?:[\s?,.]|$)", cell) for cell in rest)
    return rest != marked and not is_about_it and not any("HTML" in cell for cell in cells)


def without_markup(cell: str) -> str:
    if "</" in cell:
        cell = _BLOCK_TAG.sub("\n", _INLINE_TAG.sub("", cell))
    cell = _ENTITY.sub(lambda entity: unescape(entity[0]).replace("\xa0", " "), _LONE_MARKUP.sub(_as_text, cell))
    return "\n".join(filter(None, map(str.strip, cell.split("\n"))))


def _as_text(markup: re.Match[str]) -> str:
    return markup[2] or "\n" * bool(markup[1])


def with_one_marker(text: str) -> str:
    """With <|endoftext|> in place of every other mark for the start or the end of a document."""
    text = _OTHER_MARKERS.sub("<|endoftext|>", text)
    last = text[-200:].rstrip()
    if _SHORT_MARKERS.match(text[:200].lstrip()) or last.endswith(tuple(_SHORT_MARKERS.findall(last))):
        return _SHORT_MARKERS.sub("<|endoftext|>", text)
    return text


def without_markers(text: str) -> str:
    return END_MARKER.sub("", with_one_marker(text)).strip() if "<" in text else text


def tidied(text: str, may_join: bool, remarks: list[Remark]) -> tuple[str, bool, bool]:
    """Returns the text, whether it was a book of Project Gutenberg's, and whether its lines were wrapped."""
    book = _without_gutenberg_wrapper(text)
    if book is not None:
        remarks.append(remark("Left out Project Gutenberg's header and licence (--verbatim keeps them).", "tidied"))
        text = book
    joined = _unwrapped(text, is_book=book is not None) if may_join else None
    if joined:
        message = "Joined the lines of paragraphs that were wrapped at a fixed width (--verbatim keeps them apart)."
        remarks.append(remark(message, "tidied"))
    return joined or text, book is not None, bool(joined)


def _without_gutenberg_wrapper(text: str) -> str | None:
    """The book, or each of several that were joined into one file. None if the text has no such wrapper."""
    if not (_START.search(text, 0, 50_000) or _END.search(text, max(len(text) - 50_000, 0))):
        return None
    first, *books = _START.split(text)
    books = books or [first]
    books = [book[credit.end() :] if (credit := _CREDIT.match(book)) else book for book in books]
    return _ILLUSTRATION.sub("", "\n\n".join(_END.split(book, maxsplit=1)[0] for book in books))


def _unwrapped(text: str, is_book: bool) -> str | None:
    """With each paragraph on one line, or None if it is not wrapped prose. Verse keeps its lines: they end early."""
    lines = [line.rstrip() for line in text[:SAMPLE_CHARACTERS].split("\n")]
    lengths = sorted(len(line) for line in lines if line)
    if not lengths or (width := lengths[int(0.95 * len(lengths))]) not in _WIDTHS:
        return None
    breaks = [(line, following) for line, following in pairwise(lines) if line and following]
    forced = [(line, following) for line, following in breaks if _is_forced(line, following, width)]
    in_mid_sentence = sum(line[-1] not in ".!?\"'”’" and not after.lstrip()[0].isupper() for line, after in forced)
    if in_mid_sentence < max(0.4 * len(forced), 1):
        return None
    # A list of items in lower case has lines of much the same length too, but no sentence ends inside them.
    has_sentences = sum(bool(re.search(r"[.!?][\"'”’]? ", line)) for line in lines) >= 0.1 * len(breaks)
    if not is_book and not (len(forced) >= max(3, 0.7 * len(breaks)) and has_sentences):
        return None

    lines = [line.rstrip() for line in text.split("\n")]
    parts = [lines[0]]
    for line, following in pairwise(lines):
        is_joined = line and following and _is_forced(line, following, width)
        parts += ["" if line.endswith(("--", "—")) else " ", following.lstrip()] if is_joined else ["\n", following]
    return re.sub(r"\n{3,}", "\n\n", "".join(parts))


def _is_forced(line: str, following: str, width: int) -> bool:
    """Whether the next word would hardly have fitted. A bullet, or a line set further in, begins something new."""
    word = following.split(None, 1)[0]
    is_further_in = len(following) - len(following.lstrip()) > len(line) - len(line.lstrip())
    is_new = is_further_in or END_MARKER.match(word) or BULLET.match(following)
    return len(line) + 1 + len(word) > width - _SLACK and not is_new
