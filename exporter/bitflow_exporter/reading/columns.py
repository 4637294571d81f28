"""What the names and the values of a table's columns say about which of them to learn."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from string import ascii_lowercase

from bitflow_exporter.reading.names import Role, is_greeting, is_heading, is_question, meaning, plain, side_of, whose
from bitflow_exporter.reading.options import Ambiguous, Document, not_used, private, quoted
from bitflow_exporter.reading.turns import PHONE, is_aside
from bitflow_host.errors import BitFlowError, Remark

Column = int | str  # a table's columns count from 0, and a record's are its keys
Cells = Mapping[Column, str]  # only those that are filled
Names = Mapping[Column, str]  # of every column, in order. Without a header each is ""

NUMBER = re.compile(r"[-+]?\d[\d.,]*%?")
# A date, an address on the web or for mail, or a long hexadecimal id.
STAMP = re.compile(
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T,].{,25})?|https?://\S+|[^\s@]+@[^\s@]+|(?=\D*\d)[0-9a-f-]{12,}", re.IGNORECASE
)
_MOMENT = re.compile(r".{,30}\d{2,4}.{,4}[ T]\d\d?:\d\d.{,25}")  # a date with a time
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+")
_NAME = re.compile(r"[^\W\d_][\w'’.#-]*(?: [\w'’.()-]+){,3}")
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|[Mm]e|[Oo]ur|[Ww]e|[Jj]e|[Mm]on|[Mm]i|[Ii]ch|[Mm]eine?)\b")
_TO_THE_WRITER = re.compile(
    r"[?？]|\b(?:your?|write|tell|give|describe|answer|response|reply|écris|escribe|schreibe?)\b", re.I
)
_DESCRIBES = re.compile(r"descri|beschreib|defini|meaning|bio|summary|about|detail|info|known|translation", re.I)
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
        if self.quiz and (keys := _quiz_keys(turns[1])) and all(key in self.quiz for key in keys):
            turns[1] = ", ".join(filter(None, (cells.get(self.quiz[key]) for key in keys)))
        while len(turns) > 2 and not any(turns[-2:]):  # a shorter conversation than the table has room for
            del turns[-2:]
        return tuple(turns) if all(turns) else None


class Columns:
    def __init__(self, names: Names, sample: Sequence[Cells]) -> None:
        self.names, self.sample = names, sample
        self.values: dict[Column, list[str]] = {column: [] for column in names}
        for cells in sample:
            for column, cell in cells.items():
                self.values.setdefault(column, []).append(cell)
        self.roles = {column: meaning(name)[0] for column, name in names.items() if self.values[column]}
        self.private = self._find_private()

    def length(self, column: Column) -> float:
        return sum(map(len, self.values[column])) / len(self.values[column])

    def variety(self, column: Column) -> int:
        return sum(map(len, set(self.values[column])))

    def public_names(self) -> Names:
        return {column: name for column, name in self.names.items() if column not in self.private}

    def _find_private(self) -> set[Column]:
        """The columns that only tell who wrote a row, where another holds what they wrote."""
        worded = [column for column in self.roles if _mostly(self.values[column], _is_said)]
        worded = [column for column in worded if self.roles[column] != "about"] or worded
        if len(self.roles) < 2 or not worded:
            return set()
        said = max([each for each in worded if not whose(self.names[each])] or worded, key=self.variety)
        if whose(self.names[said]) in ("writer", "anyone") and _mostly(self.values[said], _NAME.fullmatch):
            return set()  # a list of names
        others = [column for column in self.roles if column != said]
        is_form = any(_mostly(self.values[column], test.fullmatch) for column in others for test in (_MOMENT, _EMAIL))
        names = {column for column in others if self._names_writers(column, said, is_form)}
        if is_form and not names:  # under a heading in another language, or none
            unknown = (each for each in others if self.roles[each] is None and not is_heading(self.names[each]))
            names = {
                each for each in unknown if _mostly(self.values[each], _is_capitalised_name) and not self._is_few(each)
            }
        phones = {
            each for each in others if _mostly(self.values[each], PHONE.fullmatch) and self.roles[each] != "reply"
        }
        groups = {column for column in others if whose(self.names[column]) == "group"}
        return (
            names | phones | groups if names else {each for each in phones if is_form or each == next(iter(self.roles))}
        )

    def _names_writers(self, column: Column, said: Column, is_form: bool) -> bool:
        values, claim = self.values[column], whose(self.names[column])
        if claim not in ("writer", "anyone") or not (are_names(values) or all(map(str.isdigit, values))):
            return False
        if self.roles[column] == "user":  # which may be one side of a chat
            return "bot" not in self.roles.values() and (is_form or _mostly(values, _is_capitalised_name))
        if claim == "writer" or is_form:
            return True
        is_their_own = sum(map(bool, map(_FIRST_PERSON.search, self.values[said]))) >= 0.3 * len(self.values[said])
        return not _DESCRIBES.search(self.names[said]) and (
            is_their_own or bool(_TO_THE_WRITER.search(self.names[said]))
        )

    def _may_name_writers(self, column: Column, said: Column) -> bool:
        """Or else what the row is about."""
        values, heading = self.values[column], self.names[column]
        is_headed = whose(heading) == "anyone" or (not heading and _mostly(values, lambda value: " " in value))
        are_sentences = _mostly(self.values[said], lambda value: value.count(" ") >= 3)
        is_described = _DESCRIBES.search(self.names[said])
        return is_headed and are_sentences and not is_described and _mostly(values, _is_capitalised_name)

    def of_a_chat(self) -> tuple[Column, Column] | None:
        """In a chat program's export, the columns of the writers and of their messages."""

        def named(*names: str) -> Column | None:
            return next((each for name in names for each in self.roles if plain(self.names[each]) == name), None)

        who = named("sender name", "sender", "from", "author", "username", "user name", "user", "name", "phone number")
        said = named("message", "content", "text", "body")
        is_dated = named("timestamp", "timestamp ms", "ts", "date", "time", "datetime", "sent") is not None
        if who is None or said is None or not is_dated or len(set(self.values[who])) > 0.75 * len(self.values[who]):
            return None
        full = {role for column, role in self.roles.items() if len(self.values[column]) > len(self.sample) / 2}
        return None if full & {"reply", "bot", "label"} or named("title") is not None else (who, said)

    def of_few_values(self, line: Column) -> list[Column]:
        few = [
            column for column in self.roles if column != line and column not in self.private and self._is_few(column)
        ]
        return [column for column in few if self.roles[column] != "about"] or few

    def _is_few(self, column: Column) -> bool:
        values = self.values[column]
        is_grouped = self.heads_groups(column) and self.length(column) < 30
        return is_grouped or 2 <= len(set(values)) <= 0.6 * len(values)

    def heads_groups(self, column: Column) -> bool:
        """Whether a value is written once, above the empty cells of the other rows that share it."""
        filled = [column in cells for cells in self.sample]
        heads = sum(is_filled and not following for is_filled, following in pairwise(filled))
        return heads >= max(2, 0.6 * sum(filled)) and filled[0]

    def are_all_jokes(self) -> bool:
        """As on a sheet of cards, where each cell has its own question and its punch line."""
        is_grid = len(self.roles) > 1 and not any(self.names.values())
        return is_grid and all(_mostly(self.values[column], re.compile(r"\?\s+\w").search) for column in self.roles)

    def are_one_for_each_label(self, left: Sequence[Column]) -> bool:
        headings = [self.names[column] for column in left]
        is_pair = len(left) < 3 and not all("_" in heading for heading in headings)
        lengths = list(map(self.length, left))
        return len(left) > 1 and not is_pair and all(headings) and max(lengths) <= 2.5 * min(lengths)

    def of_speakers(self) -> Column | None:
        """In a log of a chat, the column that says who speaks."""

        def says_who(column: Column) -> bool:
            speakers = {cells.get(column, "") for cells in self.sample}
            return len(speakers) <= 4 and {side_of(each) for each in speakers if not is_aside(each)} == {0, 1}

        speaker = next((each for each in self.roles if side_of(self.names[each]) is None and says_who(each)), None)
        return None if speaker is None or len(self.names) < 2 or self.roles[speaker] == "label" else speaker

    def worth_learning(self) -> tuple[list[Column], bool]:
        """Returns those that do more than number or date a row, and whether they were over two at first."""
        roles, values = {each: role for each, role in self.roles.items() if each not in self.private}, self.values
        if not roles:
            raise BitFlowError("it has no text below its names. Add some rows.", "no_text")
        left = [column for column in roles if roles[column] != "about"] or list(roles)
        if len(left) == 1 < len(roles) and (roles[left[0]] == "reply" or not any(map(_has_words, values[left[0]]))):
            left = list(roles)  # as in source,target or comment,stars
        may_count = len(roles) > 2 or any(map(self.names.get, roles))  # or the last of two may be the answers to sums
        left = [
            column
            for column in left
            if roles[column] not in (None, "about")
            or not _only_identifies(values[column], may_count or column == next(iter(roles)))
        ] or left
        if len(left) == 3 and len(values[left[2]]) < 0.9 * min(len(values[left[0]]), len(values[left[1]])):
            left = left if roles[left[2]] else left[:2]  # the last is optional, as a flash card's tags are
        varied = [column for column in left if _varies(values[column])]
        # Two answers on a form belong together only if the first asks something.
        had_more = len(varied) > 2 or bool(self.private and not _mostly(values[left[0]], is_question))
        if len(left) > 2 or self.private:
            left = [column for column in varied if any(map(_has_words, values[column]))] or left
        if len(left) == 1 < len(roles) and len(self.sample) == 1 and side_of(self.names[left[0]]) is not None:
            raise BitFlowError(
                "it has a prompt or a reply, but not both. Give each its other half.", "no_pairs", line=0
            )
        return left, had_more

    def of_text(self, left: Sequence[Column]) -> Column | None:
        """The one that is named as text, if no other is named as a part of a pair."""
        texts = _best({column: self.names[column] for column in left}, "text")
        is_paired = {"prompt", "user", "reply", "bot", "label"} & {self.roles[column] for column in left}
        return texts[0] if len(texts) == 1 and not is_paired else None

    def is_longest(self, text: Column, left: Sequence[Column]) -> bool:
        return all(self.length(text) > self.length(column) for column in left if column != text)

    def are_only_about(self, text: Column, left: Sequence[Column]) -> bool:
        """Beside the text proper, a title or a source is only about it. Beside a name, more may be its reply."""
        other = next(column for column in left if column != text)
        is_plain = len(left) > 2 or self.roles[other] == "text" or not _varies(self.values[other])
        return text == "text" or (is_plain and self.is_longest(text, left))  # in JSON, that key is the usual one

    def in_order(self, pair: Sequence[Column]) -> tuple[Column, Column]:
        first, second = pair
        asks = second in _best({column: self.names[column] for column in pair}, "prompt")
        is_reversed = asks or self.roles[second] == "user" or self.roles[first] in ("reply", "bot", "label")
        return (second, first) if is_reversed else (first, second)

    def make_a_pair(self, prompt: Column, reply: Column, had_more: bool) -> bool:
        first, second = self.roles[prompt], self.roles[reply]
        may_be_reversed = second == "text" or self._look_reversed(prompt, reply)
        return not (
            first == second is not None
            or self._may_name_writers(prompt, reply)
            or self._may_name_writers(reply, prompt)
            or (first, second) == ("user", "text")
            or (second not in ("reply", "bot", "label") and first is None and may_be_reversed)
            or (had_more and not {first, second} - {None, "text"})
        )

    def _look_reversed(self, prompt: Column, reply: Column) -> bool:
        """Whether only the second column has questions, or the first has a few labels for many lines."""
        first, second = self.values[prompt], self.values[reply]
        if len(second) >= 3 and all(value.endswith("?") for value in second) and "?" not in "".join(first):
            return True
        is_few = len(first) >= 6 and len(set(first)) <= min(len(first), len(set(second))) / 3
        return is_few and self.length(prompt) < self.length(reply) and all(len(each.split()) <= 2 for each in first)

    def with_quiz(self, choice: Choice) -> Choice:
        """If each answer is the letter or number of an option, with the options by those."""
        if len(choice.turns) != 2:
            return choice
        found = {each: match[1] for each, name in self.names.items() if (match := _QUIZ_OPTION.fullmatch(plain(name)))}
        options = sorted(found, key=found.__getitem__)
        reply = choice.turns[1][0]
        rows = [cells for cells in self.sample if reply in cells]
        if len(options) < 2 or reply in options or all(cells[reply] in map(cells.get, options) for cells in rows):
            return choice
        answers = {key for cells in rows for key in _quiz_keys(cells[reply])}
        for keys in (ascii_lowercase, "12345678", "01234567"):
            if answers <= set(keys[: len(options)]):
                return replace(choice, quiz=dict(zip(keys, options, strict=False)))
        return choice

    def title(self, column: Column) -> str:
        return quoted(name, 30) if (name := self.names.get(column)) else f"column {_number(column, self.names)}"

    def describe(self, choice: Choice) -> str:
        turns = (" + ".join(map(self.title, turn)) for turn in choice.turns)
        return " -> ".join(turns) + ", as the option that it names" * bool(choice.quiz)

    def unused(self, choice: Choice) -> list[Remark]:
        used = {column for turn in choice.turns for column in turn} | set(choice.quiz.values())
        titles = {each: name or str(_number(each, self.names)) for each, name in self.names.items() if each not in used}
        hidden = ", ".join(quoted(titles.pop(column), 30) for column in list(titles) if column in self.private)
        remarks = [private(f"the column(s) {hidden}, which tell who wrote each row (--columns asks for them)")]
        return remarks * bool(hidden) + not_used("the column(s)", list(titles.values()), "--columns chooses others")

    def argument(self, choice: Choice) -> str:
        """What --columns takes for it."""
        return ",".join("+".join(_argument(column, self.names) for column in turn) for turn in choice.turns)

    def question(self, choices: Sequence[Choice]) -> Ambiguous:
        def offer(choice: Choice) -> tuple[str, str]:
            return " → ".join(self.values[column][0][:30] for [column] in choice.turns), self.argument(choice)

        titles = ", ".join(map(self.title, [column for column in self.roles if column not in self.private][:12]))
        cause = BitFlowError(f"it is not clear which of its columns to learn: {titles}.", "which_columns")
        return Ambiguous(cause, "columns", list(map(offer, choices)))


def named_pair(names: Names, wants_labels: bool = False) -> Choice | None:
    """A prompt and a reply, if the names alone settle them."""
    if any(plain(name) == "b" for name in names.values()):  # then A is one of a quiz's options, and no answer
        names = {column: name for column, name in names.items() if plain(name) != "a"}
    reply = (wants_labels and _best(names, "label")) or _best(names, "reply", "bot", "label")
    messages = [column for column, name in names.items() if plain(name) == "message"]  # beside which `user` is a name
    prompt = _best(names, "prompt") or messages or _best(names, "user", "text")
    if len(prompt) != 1 or len(reply) != 1:
        return None
    extra = ("input", "context") if plain(names[prompt[0]]) == "instruction" else ("input",)
    prompt += [column for column, name in names.items() if plain(name) in extra and column not in prompt]
    return Choice([prompt, reply])


def _best(names: Names, *roles: Role) -> list[Column]:
    """The columns with the best claim to the first of these roles that any column has."""
    for role in roles:
        if ranks := {column: meaning(name)[1] for column, name in names.items() if meaning(name)[0] == role}:
            best = min(ranks.values())
            return [column for column, rank in ranks.items() if rank == best]
    return []


def as_asked(names: Names, wanted: str) -> Choice:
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


def _only_identifies(values: Sequence[str], may_count: bool) -> bool:
    if all(STAMP.fullmatch(value) or _MOMENT.fullmatch(value) for value in values):
        return True
    numbers = [int(serial[1]) for value in values if (serial := _SERIAL.fullmatch(value))]
    is_serial = len(numbers) >= 0.9 * len(values) and len(set(numbers)) >= 0.9 * len(numbers)
    return may_count and is_serial and (len(numbers) >= 20 or all(a < b for a, b in pairwise(numbers)))


def _has_words(value: str) -> bool:
    return not NUMBER.fullmatch(value)


def _is_said(value: str) -> bool:
    return _has_words(value) and not (STAMP.fullmatch(value) or _MOMENT.fullmatch(value) or PHONE.fullmatch(value))


def _varies(values: Sequence[str]) -> bool:
    return len(values) < 3 or len(set(values)) > 1


def _number(column: Column, names: Names) -> int:
    return (column if isinstance(column, int) else list(names).index(column)) + 1


def _argument(column: Column, names: Names) -> str:
    name = names[column]
    is_usable = re.fullmatch(r"[^\W\d][\w .]{,30}", name) and list(names.values()).count(name) == 1
    return name if is_usable else str(_number(column, names))


def _quiz_keys(answer: str) -> list[str]:
    return [key.strip().removeprefix("option").strip(" ().") for key in answer.casefold().split(",")]


def are_names(values: Sequence[str]) -> bool:
    return _mostly(values, _NAME.fullmatch) and not any(map(is_question, values))


def _mostly(values: Sequence[str], test: Callable[[str], object]) -> bool:
    return sum(bool(test(value)) for value in values) >= 0.7 * len(values)


def _is_capitalised_name(value: str) -> bool:
    return (
        bool(_NAME.fullmatch(value))
        and value[0].isupper()
        and value.split()[-1][0].isupper()
        and not is_greeting(value)
    )
