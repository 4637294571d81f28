"""Plain text, which may turn out to hold JSON, a table or a dialogue."""

import re

from bitflow_exporter.reading.delimited import read_delimited
from bitflow_exporter.reading.dialogue import read_dialogue
from bitflow_exporter.reading.headers import names_its_columns
from bitflow_exporter.reading.lists import BULLET, list_items
from bitflow_exporter.reading.options import Ambiguous, Found, Reading
from bitflow_exporter.reading.records import read_json
from bitflow_exporter.reading.splitting import END_MARKER, SAMPLE_CHARACTERS, split_text, with_one_marker
from bitflow_exporter.reading.unwrapping import unwrapped, without_gutenberg_wrapper
from bitflow_host.errors import BitFlowError

_JSON_START = re.compile(r'\s*(?:\[\s*)?[{\[]\s*"')
_PAIR_MARKS = ("\t", "|||", "||", "|", "=>", "->", "→", "::")
_TIGHT_MARK = r'^(?:"[^"]*"|[^{0}]*[A-Za-z?!.]){0}"?[A-Za-z]'  # prose has a space after a comma or a semicolon
_SAMPLE_LINES = 300


def read_plain(text: str, reading: Reading) -> Found:
    if reading.verbatim:
        texts, how = split_text(text, reading.split, simply=True)
        return Found([(text,) for text in texts], how)
    text = with_one_marker(text)
    if reading.split is None and (found := _structured(text, reading)):
        return found

    notes = []
    book = without_gutenberg_wrapper(text)
    if book is not None:
        notes.append("Left out Project Gutenberg's header and licence (--verbatim keeps them).")
        text = book
    joined = None if reading.split == "lines" else unwrapped(text, is_book=book is not None)
    if joined:
        notes.append("Joined the lines of paragraphs that were wrapped at a fixed width (--verbatim keeps them apart).")
        text = joined
    is_prose = joined and not END_MARKER.search(text)
    split = reading.split or ("passages" if is_prose and book else None)
    if split != "passages" and (found := list_items(text, split)):
        return Found(found.documents, found.how, notes + found.notes)
    split = split or ("passages" if is_prose else None)
    texts, how = split_text(text, split)
    return Found([(text,) for text in texts], how, notes)


def _structured(text: str, reading: Reading) -> Found | None:
    try:
        if _JSON_START.match(text):
            return read_json(text, reading)
        if reading.separator:
            return read_delimited(text, reading)
        if not reading.columns and (found := read_dialogue(text)):
            return found
        separator = _separator_of_pairs(text)
        if separator or reading.columns:
            return read_delimited(END_MARKER.sub("", text), reading, separator)
    except Ambiguous:
        raise
    except BitFlowError as error:
        raise BitFlowError(f"{error} If it is plain text, give --verbatim.") from error
    return None


def _separator_of_pairs(text: str) -> str | None:
    lines = END_MARKER.sub("", text[:SAMPLE_CHARACTERS]).split("\n")
    lines = [stripped for line in lines if (stripped := line.strip())][:_SAMPLE_LINES]
    for mark in _PAIR_MARKS:
        others = [line for line in lines if mark not in BULLET.sub("", line).strip("|")]
        inside = len(lines) - len(others)
        has_prose = len(others) > 2 and sum(map(len, others)) > 0.2 * sum(map(len, lines))  # around a table
        if inside >= max(2, 0.6 * len(lines)) and not has_prose:
            return mark
    for mark in ";,":
        cells = [cell.strip('" ') for line in lines[:1] for cell in line.split(mark)]
        has_header = len(cells) > 1 and max(map(len, cells)) <= 30 and names_its_columns(dict(enumerate(cells)))
        shown_by = re.escape(mark) if has_header else _TIGHT_MARK.format(mark)
        if sum(bool(re.search(shown_by, line)) for line in lines) >= max(2, 0.9 * len(lines)):
            return mark
    return None
