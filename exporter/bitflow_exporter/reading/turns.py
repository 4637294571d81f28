"""From who said what, to conversations in which a prompt and a reply take turns, or to messages alone."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from bitflow_exporter.reading.names import plain, side_of
from bitflow_exporter.reading.options import Document, Found, left_out, places, private
from bitflow_host.errors import BitFlowError

Turn = tuple[int, str, str]  # where it stands in the file, who speaks, and what they say

_DATE = (
    r"(?:\d{1,4}[-/.] ?\w{1,3}[-/.] ?\d{1,4}\.?|\d\d? \w{3,9},? \d{4}|\w{3,9} \d\d?,? \d{4}|\d\d?/\d\d?"
    r"|Today|Yesterday)"
)
_MINUTES = r"\d\d(?:[:.]\d\d)?(?:\s?[APap]\.?\s?[Mm]\.?)?"
_HOUR = rf"(?:[上下]午|午[前後]|오[전후] )?\d\d?:{_MINUTES}"
_WHEN = rf"(?:{_DATE}[,;T\s]\s{{,2}}(?:at |à |um )?(?:{_HOUR}|\d\d?\.{_MINUTES})|{_HOUR}(?:, {_DATE})?)"
_WHO = r"(?P<who>[^\s:,\"“<>\[\]][^\t:\"“<>\[\]]{,60}?)"
# How chat programs head a message. Its text follows on that line, or on the next.
_HEADS = [
    re.compile(
        rf"[\[(]?{_WHEN}[\])]?\s+(?:[-–]\s)?(?:From\s+)?<?{_WHO}(?P<to> to [^:]{{1,60}})?\s?[:>](?:\s+(?P<said>.*)|$)"
    ),
    re.compile(rf"{_HOUR}\t{_WHO}\t(?P<said>[^\t]*)$"),
    re.compile(rf"\[{_WHEN}\] {_WHO}(?P<said>)$"),
    re.compile(rf"{_WHO},?\s+[\[(]{_WHEN}[\])](?::\s*|$)(?P<said>.*)"),
    re.compile(rf"{_WHO}(?<! at)(?<! is)(?:\s+[—–-])?\s+{_WHEN}(?P<said>)$"),
]
_TIME_ALONE = re.compile(rf"^ *({_WHEN})(?: \(.*\))? *$")
_WRITTEN_BY_A_PROGRAM = re.compile(r"\[|\d[-/.] ?\d+[-/.]|\d{4}|:\d\d:\d|From |Today|Yesterday")
_NOTICE = re.compile(
    rf"\[{_WHEN}\]|{_WHEN}(?:\s[-–]\s|\t)|(?:\w+, )?{_DATE}(?:\W+\w+\W?)?$|[-=]{{5}}"
)  # such as who has joined
_NO_MESSAGE = re.compile(
    r"\u200e.*|<[^<>]*>|\[(?:Photo|Sticker|Video|File)\]|null|https?://\S+|location: .*|.*\(file attached\)"
    r"|(?:image|video|audio|sticker|GIF|document) omitted|This message was deleted\.?|You deleted this message\.?"
    r"|Missed \w+ call|.* has (?:joined|left) the channel",
    re.DOTALL,
)
PHONE = re.compile(
    r"(?<!\d)(?<!\d[ ,.])(?!\d\d[-/.]\d\d[-/.]\d{4}\b)"  # which would be a part of a large number, or a date
    r"(?:(?:\+\d|\(?0\d|\(\d)(?:[-/.() \xa0]{,2}\d){7,14}|(?:\d{3}[-. ])?\d{3}-\d{4}|\d{3}[. ]\d{3}[. ]\d{4}"
    r"|[6-9]\d\d(?:\d{6,7}|(?: \d\d){3}))(?!\d)"
)
_CONTACT = re.compile(
    r"(?<![\w.+-])[\w.+-]+@[\w.-]+\w|@\u2068[^\u2069]*\u2069|<@!?\w+>|@\w+|\u200e?<This message was edited>"
)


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


def head_of_messages(opening: str) -> re.Pattern[str] | None:
    """If the text is a chat's export, what heads each message."""
    lines = list(filter(None, _lines_of_a_chat(opening)))
    for form in _HEADS:
        heads = [head for line in lines if (head := form.match(line))] if any(map(form.match, lines[:10])) else []
        said = len(lines) - sum(not head["said"] for head in heads)
        if len(heads) >= max(2, len(lines) / 8) and said >= 0.6 * len(heads) and _are_of_a_chat(heads, lines[0]):
            return form
    return None


def _are_of_a_chat(heads: Sequence[re.Match[str]], first_line: str) -> bool:
    """A timetable has hours too, as in "9:30 Maths: fractions", and so may an answer, as in "About 9:30"."""
    names = [head["who"] for head in heads]
    if all(_WRITTEN_BY_A_PROGRAM.search(head[0][: max(head.start("said"), 0) or None]) for head in heads):
        return True
    if not heads[0]["said"]:
        return heads[0][0] == first_line and (" " not in names[0] or names[0].istitle())
    return 1 < len(set(names)) <= 0.75 * len(names) or all(" " in name and name.istitle() for name in names)


def exported(text: str, form: re.Pattern[str]) -> list[Turn]:
    said: list[tuple[int, str, list[str]]] = []
    lines: list[str] = []  # of the latest message
    for number, line in enumerate(_lines_of_a_chat(text), 1):
        if head := form.match(line):
            is_to_one_person = re.search("direct message|privately", head.groupdict().get("to") or "", re.IGNORECASE)
            said.append((number, head["who"], [] if is_to_one_person else [head["said"] or ""]))
            lines = [] if is_to_one_person else said[-1][2]
        elif _NOTICE.match(line):
            lines = []
        elif not re.match('Replying to "|Reacted to "', line):
            lines.append(line)
    return [(number, who, "\n".join(lines).strip()) for number, who, lines in said]


def _lines_of_a_chat(text: str) -> list[str]:
    """Where the time has a line to itself, above or below the writer's name, the two are put on one."""
    lines = [line.lstrip("\u200e").strip() for line in text.split("\n")]
    first = next((at for at, line in enumerate(filter(None, lines[:6])) if _TIME_ALONE.match(line)), None)
    for at in range(len(lines) - 1) if first in (0, 1) else ():
        when, who = (lines[at + 1], lines[at]) if first else (lines[at], lines[at + 1])
        if who and (time := _TIME_ALONE.match(when)):
            lines[at : at + 2] = "", f"[{time[1]}] {who}"
    return lines


def chat_messages(turns: Iterable[Turn], unit: str, as_pairs: bool) -> Found:
    """A chat between people, without what tells who they are."""
    turns = list(turns)
    writers = {who for _, who, _ in turns}
    mentions = sorted((f"@{who}" for who in writers if " " in who), key=len, reverse=True)[:100]
    spoken = [(place, who, text) for place, who, said in turns if (text := _without_contacts(said, mentions))]
    remarks = [private("the writers' names, the times, and whatever looks like a telephone number or an address")]
    remarks += left_out(
        f"{len(turns) - len(spoken):,} private message(s), pictures or notices", len(turns) - len(spoken)
    )
    if not (as_pairs or set(map(side_of, writers)) == {0, 1}):
        return Found([(text,) for _, _, text in spoken], remarks, "the messages of a chat", "list")
    conversations = Conversations(unit)
    conversations.add(spoken, as_one=False)
    found = conversations.found()
    return Found(found.documents, remarks + found.remarks, "each message of a chat, with its reply")


def _without_contacts(text: str, mentions: Sequence[str]) -> str:
    if _NO_MESSAGE.fullmatch(text):
        return ""
    for mention in mentions if "@" in text else ():
        text = text.replace(mention, "")
    text = PHONE.sub("", _CONTACT.sub("", text))
    return re.sub(" +(?=[ \n])", "", text).strip()
