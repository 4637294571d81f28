"""Conversations in plain text, where a label such as Q: or Bot: opens each turn."""

import re

from bitflow_exporter.reading.names import meaning, side_of
from bitflow_exporter.reading.options import Found, places
from bitflow_exporter.reading.splitting import END_MARKER, SAMPLE_CHARACTERS
from bitflow_exporter.reading.turns import Conversations, Turn, is_aside

# Such as "Q:", "3. Question:", "**Bot:**", "### Human:" and "A1.".
_LABEL = re.compile(r"(?:\d+[.)]|[-•]|#+)?\s*\**(?:([^\W\d_]{1,12}) ?\d*\**\s?[:：]|([QA])\d*(?:[.)]| [-–])\s)\**\s*")
_ANSWER_IN_LINE = re.compile(r"\s\**(A|Answer|Bot|Assistant|AI)\**:\**\s")
_CHAT_MARKUP = re.compile(r"<\|im_start\|>(\w+)\s|<\|(user|assistant|system)\|>\s?|\[(/?)INST\]|<\|(?:im_)?end\|>")
_QUIZ_OPTION = re.compile(r"\(?([A-Fa-f])[.)]\s+(.+)")
_MOST_TITLES, _SAMPLE_LINES = 3, 300


def read_dialogue(text: str) -> Found | None:
    """None if the text is anything else, such as a play or a story that has a few such lines."""
    if not _is_dialogue(_lines(text[:SAMPLE_CHARACTERS])[:_SAMPLE_LINES]):
        return None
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
    found = conversations.found("a label opens each turn")
    notes = [f"Left out {places('line', strays)}, which no label opens (--verbatim keeps all as text)."] * bool(strays)
    return Found(found.documents, found.how, notes + found.notes)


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


def _is_dialogue(lines: list[str]) -> bool:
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
