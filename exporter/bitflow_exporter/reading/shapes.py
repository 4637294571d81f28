"""What the look of a plain text says about how it was meant."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, pairwise, product
from math import inf
from statistics import fmean, median, mode, pstdev, quantiles

from bitflow_exporter.reading.lines import BEFORE_TITLE, BLANK_LINES, BULLET, COMMA, RULE, SAMPLE_CHARACTERS
from bitflow_exporter.reading.names import is_greeting, is_question
from bitflow_exporter.reading.options import Document, Found, Split
from bitflow_exporter.reading.pairs import SIGNATURE, cut_in_two, loose_marks

_SENTENCE_ENDINGS = tuple(".!?:;,\"'”’)。！？，；」।؟")
# How a line begins if it goes on from the one before, in a few languages.
_THEN = re.compile(
    r"(?:Then|But|And|So|Suddenly|Soon|Next|After|Finally|Now|Later|One (?:\w+ )?(?:day|night|morning)|Once|At last"
    r"|The next|That (?:day|night)|Just then|Dann|Aber|Und|Da|Eines|Plötzlich|Puis|Mais|Et|Alors|Ensuite|Un jour"
    r"|Soudain|Entonces|Pero|Y|Luego|Después|Un día|Mas|Então|E|Poi|Maar|Toen|Og|Och|Så|Ale"
    r"|Потом|Но|И|А)\b|于是|然后|但是|そして"
)
_THEY = re.compile(r"(?:He|She|They|His|Her|Their|Er|Sie|Il|Elle|Ils|Él|Ella|Ele|Ela|Han|Hun|Hon|Он|Она|Они)\b|[他她]")
_SPEECH = re.compile(r'["“”«»„「]|^[—–]')
_JOKE = re.compile(
    r"Why\b|Knock|Did you hear|What(?:'s|’s| is) (?:a|an|the difference|\w+ and) "
    r"|What (?:do (?!I|we)|did|has|goes|gets|can|kind|happen)"
    r"|(?:How|Where|When) (?:do|does|did) (?!I|we|you (?:live|get to)|s?he|it|the)"
    r"|Pourquoi|Quel est le comble|Que (?:dit|fait)|Warum|Was (?:ist|macht|sagt)"
    r"|¿(?:Por qué|Qué (?:le dice|hace)|Cuál es el colmo)",
    re.IGNORECASE,
)
_QUESTION_WORD = re.compile(
    r"¿|(?:Wh|How|Can|Could|Do|Did|Is|Are|Will|Would|Should|May|Qu|Où|Com|Est-|Wa|We|Wi|Wo|Kann|Darf|Muss|Gibt|Ist)",
    re.IGNORECASE,
)
# How each tune, recipe, letter, joke, game or day of a diary begins, where a file has many.
_STARTS = [
    re.compile(f"^ *(?={start})", re.MULTILINE | re.IGNORECASE)
    for start in (
        r"X: ?\d+ *$",
        r"(?:Title|Titre|Título|Titel|Name|Recipe|Subject|Date):",
        r"(?:Dear|Cher|Chère|Querid[oa]|Lieber?) .{,30}$",
        r"Knock,? knock",
        r"\[Event ",
        r"(?!Chapter|Part|Page|Act|Scene|Book|Verse|Step|Chapitre|Capítulo|Kapitel)[^\W\d]+ #?\d{1,3}[.:]? *$",
    )
]
# Each sign: the most of it that counts, and its weight for a list, in log-odds. They were fitted to picture books in
# 17 languages, against lists of sentences.
_SIGNS = {
    "words come again": (0.35, -18.5),
    "a name comes again": (0.4, -4.0),
    "then": (0.3, -13.5),
    "he or she": (0.6, -4.0),
    "speech": (0.3, -12.0),
    "runs over": (0.3, -22.0),
    "exclaims": (0.2, -14.0),
    "length": (4.4, -3.5),
    "uneven": (0.6, -3.0),
    "even": (0.22, 9.0),
    "many lines": (1, 4.0),
}
_WITH_NO_SIGN = 8.5
_MOST_EVIDENCE, _LONGEST_ITEM = 10.0, 220  # characters, for nine in ten items of a list of sentences
_JUDGED_LINES, _WINDOW = 240, 24
_FEWEST_ITEMS, _LONGEST_PART = 3, 4000


class Shape:
    """Of a text in which no mark parts the documents."""

    def __init__(self, text: str) -> None:
        self._text = text = text[:SAMPLE_CHARACTERS]
        self.lines = [stripped for line in text.splitlines() if (stripped := line.strip())]
        self.paragraphs = [part for part in BLANK_LINES.split(text) if part.strip()]
        self.heights = [paragraph.strip().count("\n") + 1 for paragraph in self.paragraphs]
        self.words = median(len(line.split()) for line in self.lines or [""])

    def simple_split(self) -> Split:
        """Takes only very short lines for a list. Runs of format 1 were read so, and need that to resume."""
        return "lines" if self.has_names() else "paragraphs" if self._has_many_verses() else "passages"

    def has_names(self) -> bool:
        are_sentences = sum(line.endswith(_SENTENCE_ENDINGS) for line in self.lines) > len(self.lines) / 4
        return len(self.lines) > 1 and not are_sentences and self.words <= 3 and median(map(len, self.lines)) <= 40

    def has_verses(self) -> bool:
        """Or jokes of two lines."""
        heights = self.heights
        if len(heights) < 2 or self.words <= 1:
            return self.simple_split() == "paragraphs"
        is_regular = 2 <= mode(heights) <= 24 and heights.count(mode(heights)) >= 0.7 * len(heights)
        are_short = len(heights) >= 5 and max(heights) <= 8 and fmean(height > 1 for height in heights) >= 0.3
        return is_regular or (not self.has_names() and (self._has_many_verses() or (are_short and self._are_even())))

    def _has_many_verses(self) -> bool:
        return len(self.heights) >= 8 and 2 <= median(self.heights) <= 24 and self._are_even()

    def _are_even(self) -> bool:
        """Poems are much of a length. The speeches of a play and the paragraphs of a novel are not."""
        lengths = list(map(len, self.paragraphs))
        return quantiles(lengths, n=10)[-1] <= 2.5 * median(lengths)

    def has_blocks(self) -> bool:
        return len(self.heights) > 2 and median(self.heights) > 1

    def is_script(self) -> bool:
        """Whether the speakers' names have lines to themselves."""
        return fmean(line.endswith(":") for line in self.lines) > 0.1

    def is_ruled(self) -> bool:
        parts = [part.strip() for part in RULE.split(self._text)[::2] if part.strip()]
        # In Markdown, such a line may underline a heading instead.
        underlined = sum(bool(re.search(r"\n\n[^\n]{,60}\w\Z", part[-70:])) for part in parts)
        is_many = len(parts) >= _FEWEST_ITEMS and underlined < (len(parts) - 1) / 2
        return is_many and median(map(len, parts)) <= _LONGEST_PART

    def is_run_on(self) -> bool:
        """Whether it is only names, with commas between."""
        if self._text.count(",") < 4 * len(self.lines) or re.search(r"[.!?。，]\s*\S", self._text):
            return False
        items = [part for part in COMMA.split(self._text) if part.strip()]
        is_long = len(items) >= max(10, 5 * len(self._text.strip().split("\n")))
        return is_long and all(len(item.split()) <= 3 and len(item) <= 40 for item in items)

    def title(self) -> str:
        """A first line that stands apart, above lines that do not."""
        first = self.lines[0] if len(self.lines) > 5 else ""
        is_apart = self.heights[:1] == [1] and min(self.heights[1:], default=1) > 1
        return first if is_apart and len(first) <= 80 and not first.endswith((".", "?")) else ""

    def has_titled_verses(self) -> bool:
        titles = len(BEFORE_TITLE.findall("\n\n" + self._text))
        return titles >= max(2, len(self.heights) / 5) and titles >= self.heights.count(1) - 1

    def is_signed(self) -> bool:
        """Whether a different person's full name stands before each joke, or before what they say of themselves."""
        signed = {name[0]: line[name.end() :] for line in self.lines[:_JUDGED_LINES] if (name := SIGNATURE.match(line))}
        own = sum(bool(re.search(r"\?.*\w|\b(?:I|[Mm]y|[Oo]ur|[Ww]e)\b", said)) for said in signed.values())
        return len(signed) >= max(_FEWEST_ITEMS, 0.6 * len(self.lines[:_JUDGED_LINES])) and own >= len(signed) / 2

    def begins_alike(self) -> bool:
        """Whether its paragraphs have several lines, and all the same first word."""
        firsts = {paragraph.split(None, 1)[0] for paragraph in self.paragraphs}
        return len(self.heights) >= _FEWEST_ITEMS and min(self.heights) > 1 and len(firsts) == 1

    def evidence_of_a_list(self) -> float:
        """That the lines are items such as names or jokes, and not a story's sentences or a poem's lines."""
        if self.has_names():
            return _MOST_EVIDENCE
        if len(self.lines) < 3 or fmean(line.endswith((",", ";", ":", "，", "、")) for line in self.lines) > 0.1:
            return -inf
        longest = quantiles(map(len, self.lines), n=10, method="inclusive")[-1]
        if longest > 2 * _LONGEST_ITEM:
            return -inf
        start = max(len(self.lines) - _JUDGED_LINES, 0) // 2
        lines = self.lines[start : start + _JUDGED_LINES]
        stops = fmean(line.endswith(_SENTENCE_ENDINGS) or bool(re.search(r"\w\w\w\. |。", line)) for line in lines)
        are_jokes = fmean(bool(re.match(r'[^"“?？]*[?？].*\w', line[:500])) for line in lines) >= 0.6
        begin_alike = len(lines) >= 6 and len({line.partition(" ")[0] for line in lines}) == 1
        if (stops <= 0.1 and longest <= _LONGEST_ITEM) or are_jokes or begin_alike:
            return _MOST_EVIDENCE
        signs = _signs(lines)
        evidence = _WITH_NO_SIGN + sum(weight * min(signs[sign], most) for sign, (most, weight) in _SIGNS.items())
        goes_on = signs["then"] and signs["he or she"] and signs["then"] + signs["he or she"] >= 0.5
        return min(evidence, -1 if goes_on or (len(lines) < 6 and stops > 0.25) else _MOST_EVIDENCE)


def _signs(lines: Sequence[str]) -> dict[str, float]:
    def share(sign: Callable[[str], object]) -> float:
        """What nearly every line has is the form of a list's items, and no sign of a story."""
        found = fmean(bool(sign(line)) for line in lines)
        return 0 if found >= 0.7 and sign(lines[0]) else found

    repeats = []
    for at in range(0, max(len(lines) - _WINDOW // 2, 1), _WINDOW):
        stems = [{word[:5] for word in re.findall(r"\w{4,}", line.lower())} for line in lines[at : at + _WINDOW]]
        counts = Counter(chain(*stems))
        repeats += [fmean([1 < counts[stem] <= max(2, len(stems) / 2) for stem in each] or [0]) for each in stems]
    names = {word for line in lines for word in re.findall(r"(?<=[\w,] )\w{3,}", line) if word.istitle()}
    mentions = Counter(name for line in lines for name in names.intersection(re.findall(r"\w+", line)))
    lengths = list(map(len, lines))
    unevenness = pstdev(lengths) / fmean(lengths)
    runs_over = fmean(not line.endswith(_SENTENCE_ENDINGS) and after[0].islower() for line, after in pairwise(lines))
    return {
        "then": share(_THEN.match),
        "he or she": share(_THEY.match),
        "speech": share(_SPEECH.search),
        "words come again": fmean(repeats),
        "a name comes again": (max(mentions.values(), default=1) - 1) / len(lines),
        "runs over": runs_over * (fmean(line[0].islower() for line in lines) < 0.85),
        "exclaims": share(re.compile(r"!|\.\.\.|…").search),
        "length": median(lengths) / 100,
        "uneven": unevenness,
        "even": max(0.22 - unevenness, 0),
        "many lines": len(lines) / 60,
    }


def are_questions_and_answers(found: Found) -> bool:
    """In a story, a question is speech or comes again as a refrain. In a list, many have no answer."""
    pairs = found.documents
    # A heading is less of a flaw than a question with no answer.
    strays = sum(
        int(each.facts["count"]) / (1 if is_question(str(each.facts["text"])) else 2) for each in found.remarks
    )
    if len(pairs) < _FEWEST_ITEMS or strays > 1 + len(pairs) / 5:
        return False
    asks, asks_back = share_of_questions(pairs), fmean(is_question(reply) for _, reply in pairs)
    # In a list, questions would fall on odd and even lines alike.
    are_answered = asks_back <= 0.35 if asks >= 0.75 else asks >= max(0.4, 4 / len(pairs), 6 * asks_back)
    is_speech = fmean(bool(re.search(r"[\"”’'»]\W{,3}$|^[\"“«—–]", prompt)) for prompt, _ in pairs) > 0.3
    is_short = (
        all(len(prompt) <= _LONGEST_ITEM for prompt, _ in pairs) and median(len(each[1]) for each in pairs) < 1000
    )
    return are_answered and is_short and not is_speech and len({prompt for prompt, _ in pairs}) >= 0.6 * len(pairs)


def may_be_pairs(pairs: Sequence[Document], opening: str) -> bool:
    """Enough for someone who has said that they are: some questions, or blank lines between them."""
    return bool(pairs) and (share_of_questions(pairs) >= 0.3 or opening.strip().count("\n\n") >= len(pairs) - 1)


def share_of_questions(pairs: Sequence[Document]) -> float:
    """A greeting asks for a reply too."""
    return fmean([is_question(prompt) or (len(prompt) < 15 and is_greeting(prompt)) for prompt, *_ in pairs] or [0])


def share_of_plain_questions(pairs: Sequence[Document]) -> float:
    """Those that are not worded as jokes and riddles are."""
    return fmean(bool(_QUESTION_WORD.match(prompt)) and not _JOKE.match(prompt) for prompt, _ in pairs)


def share_of_short_answers(pairs: Sequence[Document]) -> float:
    return fmean("\n" not in reply for _, reply in pairs)


def label_cut(opening: str, is_asked: bool) -> tuple[str, bool, bool] | None:
    """If half of each line is one of a few labels: the mark between, whether to cut at its last place, and whether the
    label is first. Unless labels were asked for, only the plainest form counts."""
    marks = [mark for mark in loose_marks(opening) if is_asked or mark in (", ", "; ")]
    form, lines_a_label = (r".{1,40}", 2) if is_asked else (r"[a-z][\w ]{,30}", 3)
    for mark, is_first in product(marks, (False, True) if is_asked else (False,)):
        labels = [row[not is_first].strip() for _, row in cut_in_two(opening, mark, not is_first) if len(row) == 2]
        is_few = 2 <= len(set(labels)) <= len(labels) / lines_a_label
        if is_few and fmean(bool(re.fullmatch(form, label)) for label in labels) >= 0.9:
            return mark, not is_first, is_first
    return None


def start_of_blocks(opening: str) -> re.Pattern[str] | None:
    """What begins each block, if the text is made of short ones that begin alike."""
    for start in _STARTS:
        title, *blocks = start.split(opening)
        if len(blocks) < (1 if start is _STARTS[0] else _FEWEST_ITEMS) or len(title) > _LONGEST_ITEM:
            continue
        are_short = median(map(len, blocks)) <= _LONGEST_PART / 2
        have_bodies = all("\n" in block.strip() for block in blocks[:-1])
        are_headings = (
            fmean(bool(BULLET.match(line)) for line in opening.split("\n") if line.strip()) > 0.5
        )  # of a list
        if are_short and have_bodies and not are_headings:
            return start
    return None


def is_bulleted(text: str) -> bool:
    lines = [line for line in text.split("\n", 2000)[:2000] if line.strip()]
    bullets = [bullet for line in lines if (bullet := BULLET.match(line))]
    numbers = [int(bullet[1]) for bullet in bullets if bullet[1]]
    if len(bullets) < _FEWEST_ITEMS or not any(map(BULLET.match, lines[:4])):
        return False
    if len(numbers) < len(bullets) / 2:
        paragraphs = re.split(r"\n\s*\n", "\n".join(text.split("\n", 2000)[:2000]).strip())
        opened = sum(bool(BULLET.match(paragraph)) for paragraph in paragraphs)
        return len(bullets) >= 0.7 * len(lines) or opened >= max(_FEWEST_ITEMS, 0.8 * len(paragraphs))
    # Years and scores at the start of a line are part of it. A list counts up, or has 1 throughout as Markdown allows.
    counts_up = sum(b in (a + 1, a - 1, 1) for a, b in pairwise(numbers)) >= 0.7 * (len(numbers) - 1)
    return counts_up and min(numbers) < 1000 and len(bullets) >= len(lines) / 6
