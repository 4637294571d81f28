"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, cycle, islice, pairwise
from typing import Any

from bitflow_exporter.reading.columns import Cells, Column, Columns, Names, named_pair
from bitflow_exporter.reading.names import meaning, side_of
from bitflow_exporter.reading.options import Ambiguous, Reading, not_used
from bitflow_exporter.reading.tables import SAMPLE_ROWS, Row, Table, filled_rows, first_and_rest, table_of
from bitflow_exporter.reading.turns import Turn
from bitflow_host.errors import BitFlowError, Remark

_TURN_LISTS = ("messages", "conversations", "conversation", "dialog", "dialogue", "turns", "chat", "contents")
_SPEAKER_KEYS = ("role", "from", "speaker", "sender")
_SAID_KEYS = ("content", "value", "text", "message", "parts", "utterance")
_LINE_LISTS = ("examples", "phrases", "samples", "sentences")
_ABOUT_THE_FILE = ("meta", "metadata", "info", "settings", "config")
_PARTS_OF_A_DATA_SET = {"train", "test", "validation", "valid", "dev"}
_JSON_START = re.compile(r'\s*(?:\[\s*)?[{\[]\s*"')
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_HALF_A_CHARACTER = re.compile(r"\\u[dD][89a-fA-F]")

Item = tuple[int, Any]  # a line number or a place in a list, and the value there


def is_json(text: str) -> bool:
    return bool(_JSON_START.match(text))


def json_table(text: str, reading: Reading) -> Table:
    values = _values(text)
    items: Iterable[Item] = (top := list(islice(values, 2)))
    unit, remarks = "line", list[Remark]()
    if len(top) > 1:
        items = chain(top, values)
    elif top and (inner := _unwrapped(top[0][1], reading, remarks)) is not None:
        items, unit = enumerate(inner, 1), "item"
    table = _table_of_items(iter(items), reading, unit)
    table.remarks[:0] = remarks
    return table


def _values(text: str) -> Iterator[Item]:
    """Each value at the top level, whether it takes a line or many."""
    decoder = json.JSONDecoder(strict=False)
    may_be_broken = _HALF_A_CHARACTER.search(text)
    line, start, end = 1, 0, 0
    while (following := _BETWEEN_VALUES.match(text, end)) and following.end() < len(text):
        line, start = line + text.count("\n", start, following.end()), following.end()
        try:
            value, end = decoder.raw_decode(text, start)
            if may_be_broken:
                json.dumps(value, ensure_ascii=False).encode()
        except json.JSONDecodeError as error:
            where = (
                f"line {error.lineno}" if error.lineno == line else f"line {error.lineno}, in what line {line} opens,"
            )
            message = f"{where} is not JSON ({error.msg}). Mend it there, or just before."
            raise BitFlowError(message, "bad_line", line=error.lineno) from error
        except UnicodeEncodeError as error:
            message = f"what line {line} opens has half a character, such as \\ud83d. Remove it."
            raise BitFlowError(message, "bad_line", line=line) from error
        except (ValueError, RecursionError) as error:
            message = f"line {line} has too long a number or too many brackets. Mend it."
            raise BitFlowError(message, "bad_line", line=line) from error
        yield line, value


def _unwrapped(value: Any, reading: Reading, remarks: list[Remark]) -> list[Any] | None:
    """The items of a file that is one value, or None if that value is itself the only item."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else None
    record = _lower_keys(value)
    parts = {key: part for key, part in value.items() if part and isinstance(part, list | dict)}
    parts = {key: part for key, part in parts.items() if key.lower() not in _ABOUT_THE_FILE} or parts
    names: Names = {key: key for key in record if isinstance(record[key], str)}
    turns = _turn_list(record)
    if _is_chat_export(record.get("messages")):
        return list(record["messages"])
    if named_pair(names) or "text" in names or (turns and (_is_message(turns[0]) or isinstance(turns[0], str))):
        return None
    if not parts:  # each key is a prompt, or an id
        is_one_record = reading.columns or (any(meaning(key)[0] == "text" for key in record) and len(record) < 4)
        return None if is_one_record else [list(pair) for pair in value.items()]
    if reading.sheet is None and len(parts) > 1:
        columns = [list(part.values()) if isinstance(part, dict) else part for part in parts.values()]
        is_asked = reading.columns and not {"item", "list"} & set(reading.columns.split(","))
        are_columns = is_asked or named_pair({key: key for key in parts}) or "text" in parts
        if are_columns and len(set(map(len, columns))) == 1:
            return [dict(zip(parts, row, strict=True)) for row in zip(*columns, strict=True)]
        if lines := _lists_under_names(value, parts, reading):
            return lines
        if len(parts) == len(value) and all(isinstance(part, dict) for part in parts.values()):
            return list(parts.values())  # records by their ids
    lists = [key for key, part in parts.items() if isinstance(part, list)] or list(parts)
    lists = [key for key in lists if isinstance(_first(parts[key]), list | dict)] or lists
    if reading.sheet in parts:
        lists = [reading.sheet]
    if len(lists) > 1:
        cause = BitFlowError("it holds several lists.", "which_sheet")
        raise Ambiguous(cause, "sheet", [(key, key) for key in lists[:8]])
    remarks += not_used("the key(s)", [key for key in value if key != lists[0]], "--sheet chooses another")
    return _unwrapped(parts[lists[0]], reading, remarks) or [parts[lists[0]]]


def _lists_under_names(value: dict[str, Any], parts: dict[str, Any], reading: Reading) -> list[Any] | None:
    """As records, if each key holds some lines. The keys may be labels, prompts or mere headings."""
    lists = {name: _lines_in(part) for name, part in parts.items()}
    is_all = len(parts) == len(value) or reading.wanted == "labels"
    if not is_all or not all(lists.values()) or not _PARTS_OF_A_DATA_SET.isdisjoint(lists):
        return None
    if reading.columns:
        return [{"list": name, "item": line} for name, lines in lists.items() for line in lines]
    if reading.wanted in ("list", "prose"):
        return [line for lines in lists.values() for line in lines]
    if reading.wanted == "labels" or any(re.fullmatch(r"\w+(?:_|[a-z][A-Z])\w+", name) for name in lists):
        return [{"text": line, "label": name} for name, lines in lists.items() for line in lines]
    if not all(map(_is_strings, parts.values())):
        return None
    name, item = next((name[:30], lines[0][:30]) for name, lines in lists.items())
    cause = BitFlowError("it holds several lists of text, each with a name.", "which_columns")
    raise Ambiguous(
        cause, "columns", [(f"{item} → {name}", "item,list"), (f"{name} → {item}", "list,item"), (item, "item")]
    )


def _lines_in(part: Any) -> list[str]:
    """Of a list of lines, or of a record with one under a key such as "examples"."""
    if isinstance(part, dict):
        part = next((lines for key, lines in _lower_keys(part).items() if _holds_lines(key)), None)
    if not isinstance(part, list) or any(isinstance(each, list) or _is_pair(each) for each in part[:20]):
        return []
    return [text for each in part if (text := _text(each))]


def _is_pair(value: Any) -> bool:
    return isinstance(value, dict) and named_pair({key: key for key in value}) is not None


def _holds_lines(key: str) -> bool:
    return (side_of(key) == 0 and key.endswith("s")) or key.removeprefix("training").strip("_") in _LINE_LISTS


def _is_chat_export(messages: Any) -> bool:
    """Whether these are dated messages between people, and not between a user and an assistant."""
    if not isinstance(messages, list) or not all(isinstance(each, dict) for each in messages):
        return False
    sample = [_lower_keys(message) for message in messages[:100]]
    is_dated = any(not message.keys().isdisjoint(("date", "timestamp", "timestamp_ms", "ts")) for message in sample)
    return is_dated and not any(side_of(speaker) == 1 for _, speaker, _ in _turns(0, list(filter(_is_message, sample))))


def _table_of_items(rest: Iterator[Item], reading: Reading, unit: str) -> Table:
    top = list(islice(rest, SAMPLE_ROWS))
    items, values = chain(top, rest), [value for _, value in top]
    if top and all(map(_is_strings, values)) and (reading.columns or set(map(len, values)) in ({1}, {2}, {3})):
        rows = ((place, map(_text, value if isinstance(value, list) else [value])) for place, value in items)
        return table_of(filled_rows(rows), reading)
    if reading.columns is None and _is_one_log(values):
        log = Row(0, {}, [turn for place, value in items for turn in _turns(place, [value])])
        return Table(Columns({}, []), [log], unit, is_one_log=True)
    remarks: list[Remark] = []
    first, others = first_and_rest(_rows(items, reading), reading, remarks)
    sample = [row.cells for row in first if row.cells or not row.turns]
    names: Names = {key: str(key) for cells in sample for key in cells}
    return Table(Columns(names, sample), chain(first, others), unit, remarks, is_records=True)


def _rows(items: Iterable[Item], reading: Reading) -> Iterator[Row]:
    for place, value in items:
        if messages := _turns_of(value, reading):
            yield Row(place, {}, _turns(place, messages))
            continue
        earlier = _history(place, value["history"]) if isinstance(value, dict) and "history" in value else ()
        for cells in _rows_of(value, reading.wanted == "labels"):
            yield Row(place, cells, earlier)


def _history(place: int, history: Any) -> list[Turn]:
    """In Alpaca's format, the earlier exchanges."""
    pairs = history if isinstance(history, list) else []
    return _turns(place, [pair for pair in pairs if _is_strings(pair) and len(pair) == 2 and all(map(_text, pair))])


def _is_one_log(values: list[Any]) -> bool:
    """Whether each record is one turn of a chat, and not a text with its author."""
    return all(map(_is_message, values)) and {0, 1} <= {side_of(speaker) for _, speaker, _ in _turns(0, values)}


def _rows_of(value: Any, wants_labels: bool = False) -> list[Cells]:
    """A record as filled cells. It makes several rows if it lists prompts or replies, as a file of intents does."""
    if not isinstance(value, dict):
        return [{"text": text} if (text := _text(value)) else {}]
    cells: dict[Column, str] = {}
    several: dict[Column, list[str]] = {}
    for key, part in _lower_keys(value).items():
        if isinstance(part, str):
            if text := part.strip():
                cells[key] = text
        elif isinstance(part, dict) and key in ("author", "sender", "from"):
            cells[key] = _text(part.get("name") or part.get("username")) or "?"
        elif isinstance(part, dict) and meaning(key)[0] != "about" and "text" not in part:
            cells |= {name: text for name, text in _rows_of(part)[0].items() if name not in value}
        elif key in ("options", "choices") and isinstance(part, list):
            cells |= {f"option {number}": _text(option) for number, option in enumerate(part, 1)}
        elif _is_strings(part) and key in ("tokens", "words"):
            cells[key] = " ".join(map(_text, part))
        elif (isinstance(part, list) and _holds_lines(key)) or (_is_strings(part) and side_of(key) is not None):
            several[key] = [text for each in part if (text := _text(each))]
        elif text := _text(part):
            cells[key] = text
    if not several:
        return [cells]
    has_label = wants_labels and any(meaning(str(key))[0] == "label" for key in cells)
    several = {key: texts for key, texts in several.items() if texts and not (has_label and side_of(str(key)) == 1)}
    rows = zip(range(max(map(len, several.values()), default=1)), *map(cycle, several.values()), strict=False)
    return [cells | dict(zip(several, texts, strict=True)) for _, *texts in rows]


def _turns_of(value: Any, reading: Reading) -> list[Any] | None:
    if isinstance(value, dict):
        return None if reading.columns else _turn_list(_lower_keys(value))
    return value if isinstance(value, list) else None


def _turn_list(record: dict[str, Any]) -> list[Any] | None:
    lists = {key: part for key, part in record.items() if isinstance(part, list) and part and key != "rejected"}
    lists = {key: part for key, part in lists.items() if key in _TURN_LISTS or _is_message(part[0])}
    if len(lists) == 2 and {side_of(key) for key in lists} == {0, 1}:  # the last turn is kept apart, as the completion
        return [message for key in sorted(lists, key=lambda key: side_of(key) == 1) for message in lists[key]]
    return next(iter(lists.values()), None)


def _turns(place: int, messages: list[Any]) -> list[Turn]:
    turns: list[Turn] = []
    for message in messages:
        fields = _lower_keys(message) if isinstance(message, dict) else {}
        speaker = next((fields[key] for key in _SPEAKER_KEYS if key in fields), None)
        said = next((fields[key] for key in _SAID_KEYS if key in fields), None)
        if speaker is not None:
            turns.append((place, str(speaker).strip().lower(), _text(said)))
        elif sides := sorted((side, key) for key in fields if (side := side_of(key)) is not None):
            turns += [(place, ("user", "assistant")[side], _text(fields[key])) for side, key in sides]
        else:
            for text in message if _is_strings(message) else [said if fields else message]:
                turns.append((place, ("user", "assistant")[len(turns) % 2], _text(text)))
    return turns


def _text(value: Any) -> str:
    """Of a string, a number, or content in parts, of which only those with text count."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list):
        pieces = [piece for each in value if isinstance(piece := _said(each), str) and piece]
        # The pieces of a sentence bring their own spaces. Parts that do not are paragraphs.
        if any(first[-1] == " " or second[0] == " " for first, second in pairwise(pieces)):
            return "".join(pieces).strip()
        return "\n".join(filter(None, map(_text, value)))
    if isinstance(value, dict):
        return _text(_said(value))
    return "" if value is None or value != value else json.dumps(value)  # pandas writes NaN for an empty cell


def _said(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return next((value[key] for key in (*_SAID_KEYS, "plain_text") if key in value), _pieces(value))


def _pieces(record: dict[str, Any]) -> list[Any] | None:
    """Snips and Dialogflow keep a sentence in pieces, under "data"."""
    return pieces if isinstance(pieces := record.get("data"), list) else None


def _is_message(value: Any) -> bool:
    keys = _lower_keys(value).keys() if isinstance(value, dict) else set[str]()
    return not keys.isdisjoint(_SPEAKER_KEYS) and not keys.isdisjoint(_SAID_KEYS)


def _is_strings(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and not any(isinstance(each, list | dict) for each in value)


def _lower_keys(record: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items()}


def _first(part: list[Any] | dict[str, Any]) -> Any:
    return next(iter(part.values() if isinstance(part, dict) else part))
