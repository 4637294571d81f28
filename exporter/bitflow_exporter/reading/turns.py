"""From who said what, to conversations in which a prompt and a reply take turns."""

import re
from collections.abc import Sequence
from functools import lru_cache

from bitflow_exporter.reading.lines import END_MARKER, SAMPLE_CHARACTERS
from bitflow_exporter.reading.names import meaning, plain, side_of
from bitflow_exporter.reading.options import Document, Found, left_out, places
from bitflow_host.errors import BitFlowError

Turn = tuple[int, str, str]  # where it stands in the file, who speaks, and what they say

# Such as "Q:", "3. Question:", "**Bot:**", "### Human:" and "A1.".
_LABEL = re.compile(r"(?:\d+[.)]|[-•]|#+)?\s*\**(?:([^\W\d_]{1,12}) ?\d*\**\s?[:：]|([QA])\d*(?:[.)]| [-–])\s)\**\s*")
_ANSWER_IN_LINE = re.compile(r"\s\**(A|Answer|Bot|Assistant|AI)\**:\**\s")
_CHAT_MARKUP = re.compile(r"<\|im_start\|>(\w+)\s|<\|(user|assistant|system)\|>\s?|\[(/?)INST\]|<\|(?:im_)?end\|>")
_QUIZ_OPTION = re.compile(r"\(?([A-Fa-f])[.)]\s+(.+)")
_MOST_TITLES, _SAMPLE_LINES = 3, 300


@lru_cache(256)
def is_aside(speaker: str) -> bool:
    """Whether this speaker is no side of the conversation."""
    return plain(speaker) in ("system", "developer", "tool", "function", "function call", "observation")


class Conversations:
    """Gathers a file's conversations, and where something had to be left out."""

    def __init__(self, unit: str) -> None:
        self.documents: list[Document] = []
        self._unit = unit
        self._asides = 0
        self._unpaired: list[int] = []

    def add(self, turns: Sequence[Turn], as_one: bool = True) -> None:
        """Unless `as_one`, each prompt and its reply make a conversation of their own."""
        spoken = [turn for turn in turns if not is_aside(turn[1])]
        self._asides += len(turns) - len(spoken)
        sides = self._sides(spoken)
        said: list[list[str]] = []  # what one side says in a row is one turn
        prompt_at = 0
        for place, speaker, text in spoken:
            side = sides[speaker]
            if not side and (not as_one or not text) and len(said) % 2:
                self._unpaired.append(prompt_at)
                said.pop()
            if not text:
                continue
            if side == len(said) % 2:
                said.append([text])
                prompt_at = place
            elif said:
                said[-1].append(text)
            else:
                self._unpaired.append(place)
        if len(said) % 2 or (turns and not said and not self._unpaired):
            self._unpaired.append(prompt_at or turns[0][0])
            del said[-1:]
        texts = tuple(map("\n".join, said))
        if not as_one:
            self.documents += zip(texts[::2], texts[1::2], strict=True)
        elif texts:
            self.documents.append(texts)

    def found(self) -> Found:
        unpaired = sorted(set(self._unpaired))
        where = places(self._unit, unpaired)
        if unpaired and not self.documents:
            advice = "The user and the assistant must take turns, the user first."
            raise BitFlowError(f"no prompt in it has a reply: see {where}. {advice}", "no_pairs", line=unpaired[0])
        asides = left_out(f"{self._asides:,} system or tool message(s)", self._asides)
        strays = left_out(f"a prompt with no reply, or a reply with no prompt, at {where}", len(unpaired))
        return Found(self.documents, asides + strays)

    def _sides(self, turns: Sequence[Turn]) -> dict[str, int]:
        speakers = list(dict.fromkeys(speaker for _, speaker, _ in turns))
        known = {speaker: side for speaker in speakers if (side := side_of(speaker)) is not None}
        if len(known) == len(speakers):
            return known
        if len(speakers) > 2:
            raise BitFlowError(
                f"{self._unit} {turns[0][0]} has {len(speakers)} speakers, such as {speakers[-1]!r}, and a model "
                "learns two sides. Call each of them user or assistant.",
                "no_pairs",
                line=turns[0][0],
            )
        # Two people by name: whoever begins is the user. A, as against B, is such a name.
        answers_first = known.get(speakers[-1]) == 0 or (known.get(speakers[0]) == 1 and len(speakers[0]) > 1)
        return {speaker: place ^ (answers_first and len(speakers) > 1) for place, speaker in enumerate(speakers)}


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


def is_dialogue(text: str) -> bool:
    """A play is not, nor is a story that has a few such lines."""
    lines = _lines(text[:SAMPLE_CHARACTERS])[:_SAMPLE_LINES]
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
