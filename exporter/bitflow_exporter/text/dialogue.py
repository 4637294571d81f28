"""Reading conversations from JSON Lines and from two-column tables."""

import csv
import io
import json
from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import Any

from bitflow_host.errors import BitFlowError

_PROMPT_NAMES = {"user", "human", "prompt", "question", "input", "message", "q"}
_REPLY_NAMES = {"assistant", "bot", "reply", "response", "answer", "output", "completion", "a"}
_EXAMPLE = '{"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]}'


def read_json_lines(text: str) -> Iterator[tuple[str, ...]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield _turns(_lower_keys(json.loads(line)))
            except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
                cause = f"it has no {error}" if isinstance(error, KeyError) else error
                raise BitFlowError(f"line {number} is not a conversation ({cause}). Write it as {_EXAMPLE}") from error


def read_table(text: str) -> Iterator[tuple[str, ...]]:
    """Prompts and replies: the two filled cells of each row or, below a row of column names, the two so named."""
    try:
        delimiter = max(",;\t", key=lambda mark: sum(len(cells) > 1 for _, cells in islice(_rows(text, mark), 200)))
        rows = list(dropwhile(lambda row: len(row[1]) == 1, _rows(text, delimiter)))  # titles above the table
    except csv.Error as error:
        raise BitFlowError(f"it is not a table ({error}). Save it again as CSV.") from error
    if not rows and text.strip():
        raise BitFlowError("it has one column. Give each row a prompt and a reply, or rename a plain list to .txt.")

    header = next((cells for _, cells in rows[:5] if len(_named_columns(cells)) == 2), {})
    named = _named_columns(header)
    for number, cells in dropwhile(lambda row: header and row[1] != header, rows):
        turns = [cells[column] for column in named or cells if column in cells]
        if len(turns) != 2 or (header and max(cells) > max(header)):
            raise BitFlowError(
                f"line {number} has {len(cells)} filled cells. Give each row a prompt and a reply, "
                f"and put quotes around any that holds {delimiter!r}."
            )
        if cells != header:
            yield tuple(turns)


def _named_columns(cells: dict[int, str]) -> list[int]:
    columns = {cell.lower().removesuffix("s"): column for column, cell in cells.items()}
    found = [[columns[name] for name in names & columns.keys()] for names in (_PROMPT_NAMES, _REPLY_NAMES)]
    return [min(each) for each in found if each]


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, dict[int, str]]]:
    """Each row's line number, and its filled cells by column."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if cells := {column: cell.strip() for column, cell in enumerate(row) if cell.strip()}:
            yield reader.line_num, cells


def _lower_keys(record: Any) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in record.items()}


def _turns(record: dict[str, Any]) -> tuple[str, ...]:
    if "messages" in record:
        said = [(fields["role"].strip().lower(), fields["content"]) for fields in map(_lower_keys, record["messages"])]
        said = [(role, content) for role, content in said if role != "system"]
    else:
        said = [(role, record[role]) for names in (_PROMPT_NAMES, _REPLY_NAMES) for role in names & record.keys()]
    in_turn = all(role in (_PROMPT_NAMES, _REPLY_NAMES)[place % 2] for place, (role, _) in enumerate(said))
    if not said or len(said) % 2 or not in_turn:
        raise ValueError("the user and the assistant must take turns, the user first and the assistant last")
    if not all(isinstance(content, str) for _, content in said):
        raise ValueError("what is said must be text in quotes")
    turns = tuple(content.strip() for _, content in said)
    "".join(turns).encode()  # JSON can spell half a character
    return turns
