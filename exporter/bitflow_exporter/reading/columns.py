"""Choosing which columns of a table, or keys of JSON records, are the text or the prompt and the reply."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from string import ascii_lowercase

from bitflow_exporter.reading.names import Kind, meaning, plain
from bitflow_exporter.reading.options import Ambiguous, Document, quoted
from bitflow_host.errors import BitFlowError

Column = int | str  # a table's columns count from 0, and a record's are its keys
Cells = Mapping[Column, str]  # only those that are filled
Names = Mapping[Column, str]  # of every column, in order. Without a header each is ""

SAMPLE_ROWS = 1000
NUMBER = re.compile(r"[-+]?\d[\d.,]*%?")
# A date, an address on the web or for mail, or a long hexadecimal id.
STAMP = re.compile(
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T,].{,25})?|https?://\S+|[^\s@]+@[^\s@]+|(?=\D*\d)[0-9a-f-]{12,}", re.IGNORECASE
)
_SERIAL = re.compile(r"[A-Za-z_#-]{,12}(\d{1,18})(?:\.0|[.)])?")
_QUIZ_OPTION = re.compile(r"(?:(?:option|choice|answer)s? )?([a-h1-8])")


@dataclass(frozen=True)
class Choice:
    turns: list[list[Column]]  # for each turn of a document, the columns that are joined to make it
    quiz: dict[str, Column] = field(default_factory=dict)  # the column for which an answer such as "b" stands

    def document(self, cells: Cells) -> Document | None:
        """None if a turn is empty."""
        turns = [
            cells.get(turn[0], "") if len(turn) == 1 else " ".join(cells[column] for column in turn if column in cells)
            for turn in self.turns
        ]
        if self.quiz and (key := _quiz_key(turns[1])) in self.quiz:
            turns[1] = cells.get(self.quiz[key], "")
        while len(turns) > 2 and not any(turns[-2:]):  # a shorter conversation than the table has room for
            del turns[-2:]
        return tuple(turns) if all(turns) else None

    def describe(self, names: Names) -> str:
        turns = (" + ".join(title(column, names) for column in turn) for turn in self.turns)
        return " -> ".join(turns) + ", as the option that it names" * bool(self.quiz)

    def notes(self, names: Names) -> list[str]:
        used = {column for turn in self.turns for column in turn} | set(self.quiz.values())
        unused = [title(column, names) for column in names if column not in used]
        return [f"Did not use {', '.join(unused[:30])} (--columns chooses others)."] if unused else []


def title(column: Column, names: Names) -> str:
    return quoted(names[column], 30) if names[column] else f"column {_number(column, names)}"


def choose_columns(names: Names, sample: Sequence[Cells], wanted: str | None) -> Choice:
    if wanted is not None:
        choice = _as_asked(names, wanted)
    else:
        filled = {column: name for column, name in names.items() if any(column in cells for cells in sample)}
        choice = named_pair(names) or _by_content(filled, sample)
    return replace(choice, quiz=_quiz(choice, names, sample)) if len(choice.turns) == 2 else choice


def named_pair(names: Names) -> Choice | None:
    """A prompt and a reply, if the names alone settle them."""
    if any(plain(name) == "b" for name in names.values()):  # then A is one of a quiz's options, and no answer
        names = {column: name for column, name in names.items() if plain(name) != "a"}
    reply = _best(names, "reply", "bot", "label")
    messages = [column for column, name in names.items() if plain(name) == "message"]  # beside which `user` is a name
    prompt = _best(names, "prompt") or messages or _best(names, "user", "text")
    if len(prompt) != 1 or len(reply) != 1:
        return None
    extra = ("input", "context") if plain(names[prompt[0]]) == "instruction" else ("input",)
    prompt += [column for column, name in names.items() if plain(name) in extra and column not in prompt]
    return Choice([prompt, reply])


def _best(names: Names, *kinds: Kind) -> list[Column]:
    """The columns with the best claim to the first of these kinds that any column has."""
    for kind in kinds:
        if ranks := {column: meaning(name)[1] for column, name in names.items() if meaning(name)[0] == kind}:
            best = min(ranks.values())
            return [column for column, rank in ranks.items() if rank == best]
    return []


def _by_content(names: Names, sample: Sequence[Cells]) -> Choice:
    values = {column: [cells[column] for cells in sample if column in cells] for column in names}
    kinds = {column: meaning(name)[0] for column, name in names.items()}
    left = [column for column in names if kinds[column] != "about"] or list(names)
    if len(left) == 1 < len(names) and (kinds[left[0]] == "reply" or not any(map(_has_words, values[left[0]]))):
        left = list(names)  # as in source,target or comment,stars
    may_count = len(names) > 2 or any(names.values())  # or the last of two columns may be the answers to sums
    left = [
        column
        for column in left
        if kinds[column] not in (None, "about")
        or not _only_identifies(values[column], may_count or column == next(iter(names)))
    ] or left
    if has_more := len(left) > 2:
        left = [column for column in left if any(map(_has_words, values[column])) and _varies(values[column])] or left
    prompts, texts = (_best({column: names[column] for column in left}, kind) for kind in ("prompt", "text"))
    if len(left) == 1:
        if kinds[left[0]] in ("prompt", "reply", "user", "bot") and len(names) > 1 and len(sample) == 1:
            raise BitFlowError("it has a prompt or a reply, but not both. Give each prompt its reply.")
        return Choice([left])
    if len(texts) == 1 and not {"prompt", "user", "reply", "bot", "label"} & {kinds[column] for column in left}:
        # Beside the text proper, a title or a source is only about it. Beside a name or a word, more may be its reply.
        others = [column for column in left if column not in texts]
        is_longest = all(_length(values[texts[0]]) > _length(values[column]) for column in others)
        is_plain = len(left) > 2 or kinds[others[0]] == "text" or not _varies(values[others[0]])
        if texts == ["text"] or (is_longest and is_plain):  # in JSON, that key is how documents are handed round
            return Choice([texts])
        if is_longest:
            raise _which_columns(names, left, values)
    if len(left) == 2:
        first, second = left
        if second in prompts or kinds[second] == "user" or kinds[first] in ("reply", "bot", "label"):
            first, second = second, first
        may_be_reversed = kinds[second] == "text" or _look_reversed(values[first], values[second])
        is_unsure = (
            kinds[first] == kinds[second] is not None
            or (kinds[first], kinds[second]) == ("user", "text")
            or (kinds[second] not in ("reply", "bot", "label") and kinds[first] is None and may_be_reversed)
            or (has_more and not {kinds[first], kinds[second]} - {None, "text"})
        )
        if not is_unsure:
            return Choice([[first], [second]])
    raise _which_columns(names, left, values)


def _only_identifies(values: Sequence[str], may_count: bool) -> bool:
    if all(STAMP.fullmatch(value) for value in values):
        return True
    numbers = [int(serial[1]) for value in values if (serial := _SERIAL.fullmatch(value))]
    is_serial = len(numbers) >= 0.9 * len(values) and len(set(numbers)) >= 0.9 * len(numbers)
    return may_count and is_serial and (len(numbers) >= 20 or all(a < b for a, b in pairwise(numbers)))


def _has_words(value: str) -> bool:
    return not NUMBER.fullmatch(value)


def _varies(values: Sequence[str]) -> bool:
    return len(values) < 3 or len(set(values)) > 1


def _length(values: Sequence[str]) -> float:
    return sum(map(len, values)) / len(values)


def _look_reversed(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether only the second column has questions, or the first has a few labels for many lines."""
    if len(second) >= 3 and all(value.endswith("?") for value in second) and "?" not in "".join(first):
        return True
    is_few = len(first) >= 6 and len(set(first)) <= min(len(first), len(set(second))) / 3
    return is_few and _length(first) < _length(second) and all(len(value.split()) <= 2 for value in first)


def _which_columns(names: Names, left: Sequence[Column], values: Mapping[Column, Sequence[str]]) -> BitFlowError:
    if not left:
        return BitFlowError("it has no text below its names. Add some rows.")
    shown = "; ".join(f"{title(column, names)} holds {quoted(values[column][0], 30)}" for column in left[:8])
    longest = max(left, key=lambda column: _length(values[column]))
    pairs = [left[:2], [left[0], left[-1]] if len(left) > 2 else left[::-1]]
    ways = [Choice([[column] for column in columns]) for columns in (*pairs, [longest])]
    choices = [
        (
            way.describe(names) + (" as prompt and reply" if len(way.turns) == 2 else " alone"),
            ",".join(_argument(column, names) for [column] in way.turns),
        )
        for way in ways
    ]
    return Ambiguous(f"it is not clear which columns to learn from: {shown}.", "columns", choices)


def _number(column: Column, names: Names) -> int:
    return (column if isinstance(column, int) else list(names).index(column)) + 1


def _argument(column: Column, names: Names) -> str:
    name = names[column]
    is_usable = re.fullmatch(r"[^\W\d][\w .]{,30}", name) and list(names.values()).count(name) == 1
    return name if is_usable else str(_number(column, names))


def _as_asked(names: Names, wanted: str) -> Choice:
    def find(word: str) -> Column:
        word = word.strip().casefold()
        by_name = (column for column, name in names.items() if word and name.casefold() == word)
        by_number = (column for column in names if word == str(_number(column, names)))
        for column in (*by_name, *by_number):
            return column
        there = ", ".join(
            f"{_number(column, names)} {quoted(name) if name else ''}".strip() for column, name in names.items()
        )
        raise BitFlowError(f"it has no column {quoted(word)}. Give --columns names or numbers from these: {there}.")

    turns = [[find(word) for word in turn.split("+")] for turn in wanted.split(",")]
    if len(turns) > 1 and len(turns) % 2:
        raise BitFlowError("--columns takes one column of text, or a prompt and a reply. Join two with +, as in 1+2,3.")
    return Choice(turns)


def _quiz(choice: Choice, names: Names, sample: Sequence[Cells]) -> dict[str, Column]:
    """If each answer is the letter or number of an option, the options by those."""
    found = {column: match[1] for column, name in names.items() if (match := _QUIZ_OPTION.fullmatch(plain(name)))}
    options = sorted(found, key=found.__getitem__)
    reply = choice.turns[1][0]
    rows = [cells for cells in sample if reply in cells]
    if len(options) < 2 or reply in options or all(cells[reply] in map(cells.get, options) for cells in rows):
        return {}
    answers = {_quiz_key(cells[reply]) for cells in rows}
    for keys in (ascii_lowercase, "12345678", "01234567"):
        if answers <= set(keys[: len(options)]):
            return dict(zip(keys, options, strict=False))
    return {}


def _quiz_key(answer: str) -> str:
    return answer.casefold().removeprefix("option").strip(" ().")
