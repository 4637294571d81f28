"""Pairs in plain text: a prompt with its reply, or a line with its label."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, compress, groupby, pairwise

from bitflow_exporter.reading.lines import BULLET, END_MARKER, RULE
from bitflow_exporter.reading.names import is_question, meaning, side_of
from bitflow_exporter.reading.options import Document, Found, left_out, places, private, quoted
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
SIGNATURE = re.compile(r"^[A-ZÀ-Þ][\w'’-]+ [A-ZÀ-Þ][\w'’-]*\.?(?::| [-–]) +")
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
    lines = _with_answers_moved_up([line.strip() for line in RULE.sub("", END_MARKER.sub("", text)).split("\n")])
    blocks = [list(block) for is_filled, block in groupby(lines, bool) if is_filled]
    if sum(len(block) > 1 for block in blocks) < len(blocks) / 2:  # a blank line after each, or no pattern
        blocks = [list(chain(*blocks))]
    documents: list[Document] = []
    titles, unanswered = [], []
    for block in blocks:
        said = [_DECORATION.sub("", BULLET.sub("", line)).strip() or line for line in block]
        starts = range(0, len(block), 2) if as_conversations else _prompts(block, said, stands_apart=len(blocks) > 1)
        titles += said[: starts[0] if starts else None]
        turns: list[str] = []
        for start, end in pairwise([*starts, len(block)]):
            reply = [said[at] for at in range(start + 1, end) if not re.match("#+ ", block[at])]
            turns += [said[start], "\n".join(reply)] if reply else []
            unanswered += [said[start]] * (not reply)
        is_one = as_conversations and len(blocks) > 1 and turns
        documents += [tuple(turns)] if is_one else zip(turns[::2], turns[1::2], strict=True)
    remarks = [
        *left_out(f"the heading(s) {', '.join(map(quoted, titles[:10]))}", len(titles), *titles[:1]),
        *left_out(f"{', '.join(map(quoted, unanswered[:10]))}, with no reply", len(unanswered), *unanswered[:1]),
    ]
    return Found(documents, remarks)


def _with_answers_moved_up(lines: list[str]) -> list[str]:
    """A quiz may number its questions, and then their answers in a second list."""
    numbered = [(bullet[1], line) for line in lines if (bullet := BULLET.match(line)) and bullet[1]]
    first, second = numbered[: len(numbered) // 2], numbered[len(numbered) // 2 :]
    is_mostly_those = len(numbered) >= sum(map(bool, lines)) - _MOST_TITLES - 1
    if len(first) < 2 or not is_mostly_those or [each[0] for each in first] != [each[0] for each in second]:
        return lines
    return [line for (_, question), (_, answer) in zip(first, second, strict=True) for line in (question, answer, "")]


def _prompts(block: Sequence[str], said: Sequence[str], stands_apart: bool) -> Sequence[int]:
    """Which lines are prompts. Those up to the next are the reply."""
    asks = list(map(is_question, said))
    if stands_apart and not any(line.endswith(("?", "？")) for line in said[1:]) and (len(said) % 2 or "?" in said[0]):
        return [0] if asks[0] or len(said) > 1 else []
    is_even = len(said) % 2 == 0
    if sum(asks) < len(said) / 6 or (is_even and (all(asks[::2]) or (sum(asks) < len(said) / 3 and not asks[0]))):
        has_title = not is_even and said[0][-1].isalnum() and not said[-1][-1].isalnum()
        return range(has_title, len(said), 2)

    questions: list[int] = []
    for at in compress(range(len(said)), asks):
        asks_back = questions[-1:] == [at - 1] and re.search(r"[.!,] ", said[at])  # as in "Fine, and you?"
        questions += [] if asks_back else [at]
    # Between two questions stands one long reply, or else a reply and some pairs whose prompts ask nothing.
    gaps = [end - start - 1 for start, end in pairwise([*questions, len(said)])]
    long_ones = [gap for gap in gaps if gap > 1]
    has_long_replies = len(long_ones) >= 0.7 * len(gaps) or sum(gap % 2 for gap in long_ones) <= len(long_ones) / 2
    others = [
        at
        for start, gap in zip(questions, gaps, strict=True)
        for at in range(start + 3 - gap % 2, start + gap, 2)
        if not has_long_replies and not block[at].startswith(("- ", "* ", "• "))
    ]
    return sorted([*range(questions[0] % 2, questions[0], 2), *questions, *others])


def without_signatures(text: str) -> Found:
    lines = (SIGNATURE.sub("", line.strip()) for line in text.split("\n"))
    return Found([(line,) for line in lines if line], [private("the name before each line (--split lines keeps it)")])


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
