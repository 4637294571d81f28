"""Pairs in plain text: a prompt with its reply, or a line with its label."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from bitflow_exporter.reading.lines import BULLET, END_MARKER, RULE
from bitflow_exporter.reading.names import is_question, meaning, side_of
from bitflow_exporter.reading.options import Document, Found, left_out, places
from bitflow_exporter.reading.turns import Conversations, Turn, is_aside

# Such as "Q:", "3. Question:", "**Bot:**", "### Human:" and "A1.".
_LABEL = re.compile(r"(?:\d+[.)]|[-•]|#+)?\s*\**(?:([^\W\d_]{1,12}) ?\d*\**\s?[:：]|([QA])\d*(?:[.)]| [-–])\s)\**\s*")
_ANSWER_IN_LINE = re.compile(r"\s\**(A|Answer|Bot|Assistant|AI)\**:\**\s")
_CHAT_MARKUP = re.compile(r"<\|im_start\|>(\w+)\s|<\|(user|assistant|system)\|>\s?|\[(/?)INST\]|<\|(?:im_)?end\|>")
_QUIZ_OPTION = re.compile(r"\(?([A-Fa-f])[.)]\s+(.+)")
_DECORATION = re.compile(r"^#+ |^\*\*|\*\*$")
_MOST_TITLES, _LONGEST_TITLES, _SAMPLE_LINES = 3, 120, 300
# Such as "Mrs Hill:", "**Ada:**", "Ada - ", "[Ada]" and "<Ada>".
_SPEAKER = re.compile(
    r"^ *[*\[<]{,2}([^\W\d][\w.'’]{,20}(?:[ -][\w.'’]{1,20}){,2})(?:[*\]]{,2} ?[:：]\**|[\]>]| [-–—] )", re.MULTILINE
)
_FAST_TEXT = re.compile(r"__label__([^\s,]+)(?: ?, )?")
RASA_INTENT = re.compile(r"^ *(?:##|-) *intent: *\S", re.MULTILINE)
_RASA_HEADING = re.compile(r"(?:##|-) *(intent|synonym|regex|lookup): *(.+)")
_RASA_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\})")
_HEADING = re.compile(r"#+ *(.+?):?|\*\*(.+?):?\*\*:?|\[(.+)\]|(.{1,40}):")
_LOOSE_MARKS = ("? ", " - ", " – ", " = ", ": ", "; ", ", ")  # which prose has too

Rows = Iterator[tuple[int, Sequence[str]]]


def dialogue(text: str) -> Found:
    """From plain text in which a label, such as Q: or Bot:, opens each turn."""
    blocks: list[list[tuple[int, str, list[str]]]] = [[]]
    strays, is_after_gap = [], False
    for number, line in enumerate(_lines(text), 1):
        if not line or END_MARKER.fullmatch(line):
            is_after_gap = True
            continue
        line = END_MARKER.sub("", line)
        speaker, said = _labelled(line)
        if speaker is not None:
            if is_after_gap and side_of(speaker) != 1:
                blocks.append([])
            answer = _ANSWER_IN_LINE.search(said) if side_of(speaker) == 0 else None
            blocks[-1].append((number, speaker, [said[: answer.start()] if answer else said]))
            blocks[-1] += [(number, answer[1], [said[answer.end() :]])] if answer else []
        elif blocks[-1] and not (is_after_gap and _is_heading(line) and any(blocks[-1][-1][2])):
            blocks[-1][-1][2].append(line)
        else:
            strays.append(number)
        is_after_gap = False

    conversations = Conversations("line")
    blocks = [block for block in blocks if block]
    for block in blocks:
        turns: list[Turn] = [(number, speaker, "\n".join(said).strip()) for number, speaker, said in block]
        # Questions stand alone. The turns of a chat belong together, if blank lines show where each chat ends.
        conversations.add(turns, as_one=len(blocks) > 1 and any(meaning(turn[1])[0] == "user" for turn in turns))
    found = conversations.found()
    what = f"{places('line', strays)}, which no label opens (--verbatim keeps all as text)"
    return Found(found.documents, left_out(what, len(strays)) + found.remarks)


def _lines(text: str) -> list[str]:
    def as_label(markup: re.Match[str]) -> str:
        speaker = markup[1] or markup[2] or {"": "user", "/": "assistant"}.get(markup[3])
        return f"\n{speaker}: " if speaker else ""

    if _CHAT_MARKUP.search(text, 0, 1000):
        text = re.sub(r"\n\n(?=\w+: )", "\n", _CHAT_MARKUP.sub(as_label, text))
    return _with_quizzes_answered([line.strip() for line in text.split("\n")])


def _with_quizzes_answered(lines: list[str]) -> list[str]:
    """Where options A, B and so on lead to a line such as "Answer: B", the option moves to that line."""
    options: dict[str, tuple[int, str]] = {}
    for at, line in enumerate(lines):
        if option := _QUIZ_OPTION.fullmatch(line):
            options[option[1].lower()] = at, option[2]
        elif line and options:
            speaker, said = _labelled(line)
            if len(options) > 1 and speaker and side_of(speaker) == 1:
                lines[at] = f"{speaker}: {options.get(said.lower().strip('().'), (at, said))[1]}"
                for place, _ in options.values():
                    lines[place] = ""
            options = {}
    return lines


def _labelled(line: str) -> tuple[str | None, str]:
    label = _LABEL.match(line)
    speaker = label and (label[1] or label[2])
    if label and speaker and (side_of(speaker) is not None or is_aside(speaker)):
        return speaker, line[label.end() :]
    return None, line


def _is_heading(line: str) -> bool:
    return len(line) <= 40 and (line[0] in "#-=*" or line[-1].isalnum() or line[-1] == ":")


def is_dialogue(opening: str) -> bool:
    """A play is not, nor is a story that has a few such lines."""
    lines = _lines(opening)[:_SAMPLE_LINES]
    lines = [rest for line in lines if (rest := END_MARKER.sub("", line))]
    speakers = [_labelled(line)[0] for line in lines]
    sides = [side_of(speaker) for speaker in speakers if speaker]
    prompts = sides.count(0)
    in_line = sum(
        bool(who and side_of(who) == 0 and _ANSWER_IN_LINE.search(line))
        for who, line in zip(speakers, lines, strict=True)
    )
    replies = sides.count(1) + in_line
    strangers = sum(bool(_LABEL.match(line)) for line in lines) - len(sides)
    opens_with_it = any(speakers[: _MOST_TITLES + 1]) and (prompts > 1 or len(lines) <= 6)
    return opens_with_it and 0 < prompts <= 2 * replies <= 4 * prompts and strangers <= len(sides) / 4


def two_speakers(opening: str) -> tuple[str, str] | None:
    """The names of the one who asks and of the one who answers, if the lines are those of two who take turns."""
    lines = [line for line in opening.split("\n") if line.strip()]
    said = [(name[1].casefold(), at) for at, line in enumerate(lines) if (name := _SPEAKER.match(line))]
    counts = dict(Counter(name for name, _ in said).most_common(2))
    turns = [name for name, _ in said if name in counts]
    if len(counts) < 2 or min(counts.values()) < 2 or len("".join(lines[: said[0][1]])) > _LONGEST_TITLES:
        return None
    changes = sum(name != following for name, following in pairwise(turns))
    if len(turns) < max(0.9 * len(said), 0.4 * len(lines)) or changes < 0.6 * len(turns):
        return None
    asks = Counter(name for name, at in said if "?" in "".join(lines[at : at + 1 + lines[at].endswith(":")]))
    first, second = dict.fromkeys(turns)
    is_reversed = asks[second] > 2 * asks[first] + 1 or (side_of(first) == 1 and len(first) > 1)
    return (second, first) if is_reversed else (first, second)


def named_dialogue(text: str, speakers: tuple[str, str]) -> Found:
    labels = dict(zip(speakers, ("User: ", "Bot: "), strict=True))
    return dialogue(_SPEAKER.sub(lambda name: labels.get(name[1].casefold(), name[0]), text))


def alternate_lines(text: str, as_conversations: bool = False) -> Found:
    """A prompt, and its reply below it. Blank lines and question marks keep the pairs in step past a missing line."""
    numbered = enumerate(RULE.sub("", END_MARKER.sub("", text)).split("\n"), 1)
    lines = ((number, _DECORATION.sub("", BULLET.sub("", line)).strip()) for number, line in numbered)
    blocks = [list(block) for is_filled, block in groupby(lines, lambda line: bool(line[1])) if is_filled]
    if sum(len(block) > 1 for block in blocks) < len(blocks) / 2:  # a blank line after each, or no pattern
        blocks = [[line for block in blocks for line in block]]
    conversations = Conversations("line")
    for block in blocks:
        sides = _sides([line for _, line in block], stands_apart=len(blocks) > 1)
        turns = [(number, ("user", "bot")[side], line) for side, (number, line) in zip(sides, block, strict=True)]
        conversations.add(turns, as_one=as_conversations and len(blocks) > 1)
    return conversations.found(may_be_empty=True)


def _sides(lines: Sequence[str], stands_apart: bool) -> list[int]:
    """0 for each prompt, and 1 for each line of a reply."""
    if (
        stands_apart
        and not any(line.endswith(("?", "？")) for line in lines[1:])
        and (len(lines) % 2 or "?" in lines[0])
    ):
        return [0] + [1] * (len(lines) - 1)
    asks = list(map(is_question, lines))
    if len(lines) % 2 and not asks[0] and (any(asks[1:2]) or (lines[0][-1].isalnum() and not lines[-1][-1].isalnum())):
        return [1, *_sides(lines[1:], False)]  # a title, which is left out as a reply to nothing
    out_of_step = [reply and not prompt for prompt, reply in zip(asks[::2], asks[1::2], strict=False)]
    is_in_step = len(lines) % 2 == 0 and not any(map(all, pairwise(out_of_step)))
    has_long_replies = sum(asks[::2]) < 0.8 * len(asks) / 2 and sum(asks[1::2]) > sum(asks) / 4
    if sum(asks) >= len(lines) / 6 and (has_long_replies or not is_in_step):
        return [int(not question) for question in asks]
    return [at % 2 for at in range(len(lines))]


def is_fast_text(opening: str) -> bool:
    return opening.count("__label__") > len(opening.split("\n")) / 3


def fast_text(text: str) -> Found:
    """Each line has its labels, written as __label__name."""
    documents: list[Document] = []
    strays = []
    for number, line in enumerate(text.split("\n"), 1):
        labels, said = _FAST_TEXT.findall(line), _FAST_TEXT.sub("", line).strip()
        documents += [(said, label) for label in labels if said]
        strays += [number] * (bool(labels) != bool(said))
    return Found(documents, left_out(f"{places('line', strays)}, where the line or its label is missing", len(strays)))


def under_headings(text: str) -> Found:
    """Each heading is the label of the lines below it, as in Rasa's files."""
    lines = [(number, stripped) for number, line in enumerate(text.split("\n"), 1) if (stripped := line.strip())]
    is_rasa = bool(RASA_INTENT.search(text))
    in_bullets = is_rasa or sum(bool(BULLET.match(line)) for _, line in lines) > len(lines) / 2
    documents: list[Document] = []
    label, strays = "", []
    for number, line in lines:
        item = BULLET.sub("", line)
        if is_rasa and (heading := _RASA_HEADING.fullmatch(line)):
            label = heading[2].strip("\"' ") if heading[1] == "intent" else ""
        elif item == line and is_rasa:
            continue
        elif item == line and ((heading := _HEADING.fullmatch(line)) or in_bullets):
            label = heading[heading.lastindex or 0].strip() if heading else line
        elif label:
            documents.append((_RASA_ENTITY.sub(r"\1", re.sub(r"<!--.*", "", item)).strip() or item, label))
        else:
            strays.append(number)
    return Found(documents, left_out(f"{places('line', strays)}, with no label above", len(strays)))


def loose_marks(opening: str) -> list[str]:
    """Those that nearly every line has."""
    lines = [BULLET.sub("", line) for line in opening.split("\n") if line.strip()]
    return [mark for mark in _LOOSE_MARKS if sum(mark in line for line in lines) >= max(2, 0.8 * len(lines))]


def cut_in_two(text: str, mark: str, at_last: bool = False) -> Rows:
    """Each line as a row. It is cut once, as the longer half may hold the mark too."""
    for number, line in enumerate(text.split("\n"), 1):
        first, *rest = (str.rsplit if at_last else str.split)(BULLET.sub("", line), mark, 1)
        halves = [first + "?" * (mark == "? " and bool(rest)), *rest]
        yield number, [re.sub(r'^ *"([^"]*)" *$', r"\1", half) for half in halves]
