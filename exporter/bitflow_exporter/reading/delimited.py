"""Tables that are saved as text: CSV and its like."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, islice

from bitflow_exporter.reading.lines import BULLET
from bitflow_exporter.reading.options import Reading
from bitflow_exporter.reading.tables import MOST_TITLES, Table, filled_rows, names_its_columns, table_of
from bitflow_host.errors import BitFlowError

_NONE = "\0"  # as a separator. No text has it, so each line is one cell
_SPELT = {"tab": "\t", "\\t": "\t", "none": _NONE, "comma": ",", "semicolon": ";", "pipe": "|", "colon": ":"}
_PAIR_MARKS = ("\t", "|||", "||", "|", "=>", "->", "→", "::")
_TIGHT_MARK = r'^(?:"[^"]*"|[^{0}]*[A-Za-z?!.]){0}"?[A-Za-z]'  # prose has a space after a comma or a semicolon
_SAMPLE_LINES = 300
_MARKDOWN_RULE = re.compile(r"^[ |:]*---[-| :]*$", re.MULTILINE)
_MARKDOWN_BOLD = re.compile(r"(?<![\w*])\*\*(\w[^*\n]*)\*\*(?![\w*])")
_ANKI_SETTINGS = re.compile(r"\s*(?:#(?:separator|html|tags|columns|notetype|deck|\w+ column):.*\n)+")

csv.field_size_limit(2**31 - 1)  # a cell may hold a whole story


def delimited_table(text: str, reading: Reading, separator: str | None = None) -> Table:
    """`separator` is what the file's name or its look suggests. The user's comes first."""
    if declared := re.match(r'\s*"?sep=(.)"?.*', text, re.IGNORECASE):  # for Excel
        separator, text = declared[1], "\n" * declared[0].count("\n") + text[declared.end() :]
    unwanted: set[int] = set()
    if settings := _ANKI_SETTINGS.match(text):
        named = re.search(r"#separator:(.+)", settings[0])
        separator = _SPELT.get(named[1].strip().lower(), named[1]) if named else separator
        unwanted = {int(number) - 1 for number in re.findall(r"#\w+ column:(\d+)", settings[0])}
        text = "\n" * settings[0].count("\n") + text[settings.end() :]
    if reading.separator:
        separator = _SPELT.get(reading.separator.lower(), reading.separator)
    separator = separator or _find_separator(text)
    if separator == "|":
        text = _MARKDOWN_RULE.sub("", text)
    if "**" in text and not reading.verbatim:
        text = _MARKDOWN_BOLD.sub(r"\1", text)
    mark = separator
    if len(separator) > 1 or separator in '"\n\r':
        text, mark = text.replace(separator, "\x1f"), "\x1f"  # the csv module takes only one ordinary character
    lines = text.split("\n")
    rows = _rows(lines, mark)
    if unwanted and not reading.columns:
        rows = ((number, ["" if at in unwanted else cell for at, cell in enumerate(cells)]) for number, cells in rows)
    return table_of(filled_rows(rows), reading, separator, _has_an_optional_cell(lines[:_SAMPLE_LINES], mark))


def _has_an_optional_cell(lines: Sequence[str], mark: str) -> bool:
    """Whether rows with a cell more than the others are meant so, and are not a sentence cut at its comma."""
    rows: list[tuple[int, list[str]]] = []
    with suppress(BitFlowError):  # the sample may end inside a quote
        rows.extend(row for row in _rows(lines, mark) if sum(map(bool, row[1])) > 1)
    widths = [len(cells) for _, cells in rows]
    if len(set(widths)) == 1:  # a program wrote each cell, empty or not
        return not all(cells[-1] for _, cells in rows)
    wider = [(lines[number - 1], cells[-1]) for number, cells in rows if len(cells) > min(widths)]
    are_tags = all(re.fullmatch(r"[^\W\d][\w:-]*|", last) and f"{mark} {last}" not in line for line, last in wider)
    return len(wider) >= 2 and max(widths) == min(widths) + 1 and (mark == "\t" or are_tags)


def separator_of_pairs(text: str) -> str | None:
    """What parts the cells, if a file of plain text turns out to be a table."""
    if _ANKI_SETTINGS.match(text):
        return "\t"
    lines = [stripped for line in text.split("\n") if (stripped := line.strip())][:_SAMPLE_LINES]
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


def _find_separator(text: str) -> str:
    lines = [line for line in text.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES] if line.strip() and line[:2] != "# "]
    marks = [mark for mark in "\t;|," if any(mark in line for line in lines)]
    if not marks or (not any(mark in lines[0] for mark in marks) and _is_list_under_its_name(lines, marks)):
        return _NONE
    scores = {mark: score for mark in marks if (score := _score(lines, mark))}
    return max(scores, key=scores.__getitem__, default=_NONE)


def _is_list_under_its_name(lines: Sequence[str], marks: Sequence[str]) -> bool:
    is_prose = not any(re.search(_tight(mark), line) for mark in marks for line in lines[1:MOST_TITLES])
    has_header = any(_is_header(line, mark) for mark in marks for line in lines[1:MOST_TITLES])
    return names_its_columns({0: lines[0].strip('" ')}) and is_prose and not has_header


def _score(lines: Sequence[str], mark: str) -> tuple[bool, bool, bool, float] | None:
    """How like a table the lines are when they are cut at `mark`, or None if they are unlike one."""
    widths: list[int] = []
    with suppress(BitFlowError):  # an open quote is reported later, and the sample may end inside a quote
        widths.extend(len(cells) for _, cells in _rows(lines, mark))
    widths = widths or [line.count(mark) + 1 for line in lines]
    has_header = any(_is_header(line, mark) for line in lines[:MOST_TITLES])
    # In prose, a space follows each comma and semicolon.
    is_tight = sum(bool(re.search(_tight(mark), line)) for line in lines) >= len(widths) / 2
    if is_tight:
        widths = [*dropwhile((1).__eq__, islice(widths, MOST_TITLES)), *widths[MOST_TITLES:]]
    cut = Counter(width for width in widths if width > 1)
    if not cut or not (has_header or cut.total() >= len(widths) * (0.5 if is_tight else 0.75)):
        return None
    return has_header, mark == "\t", is_tight, max(cut.values()) / len(widths)


def _tight(mark: str) -> str:
    return f"{mark}(?![\"'”’]? )" if mark in ",;" else re.escape(mark)


def _is_header(line: str, mark: str) -> bool:
    cells = [text for cell in line.split(mark) if (text := cell.strip('" '))]
    return len(cells) > 1 and names_its_columns(dict(enumerate(cells)))


def _rows(lines: Sequence[str], mark: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line number, and its cells."""
    done = 0
    while done < len(lines):
        start = done
        unread = (lines[at].rstrip(" ") + "\n" for at in range(start, len(lines)))
        reader = csv.reader(unread, delimiter=mark, skipinitialspace=mark != " ", strict=True)
        try:
            for cells in reader:
                yield done + 1, cells
                done = start + reader.line_num
        except csv.Error as error:
            if lines[done].count('"') % 2:
                raise BitFlowError(
                    f'line {done + 1} opens a quote (") that is not closed where its cell ends. Close or remove it.',
                    "bad_line",
                    line=done + 1,
                ) from error
            done += 1
            yield done, _cells_with_speech(lines[done - 1], mark)


def _cells_with_speech(line: str, mark: str) -> list[str]:
    """Of a line that was typed by hand, in which a cell may begin with quoted words and go on after them."""
    mark = re.escape(mark)
    cells = re.finditer(f'(?:^|{mark}) *(?:"((?:[^"]|"")*)" *(?={mark}|$)|((?:"[^"]*")?[^{mark}]*))', line)
    return [cell[2] if cell[1] is None else cell[1].replace('""', '"') for cell in cells]
