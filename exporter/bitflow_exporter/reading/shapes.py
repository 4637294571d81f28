"""What the look of a plain text says about how it was meant."""

import re
from itertools import pairwise
from statistics import fmean, median, mode, quantiles

from bitflow_exporter.reading.lines import BLANK_LINES, BULLET, RULE, SAMPLE_CHARACTERS
from bitflow_exporter.reading.options import Split

_SENTENCE_ENDINGS = tuple(".!?:;,\"'”’)。！？，；」।؟")
# How a line begins if it goes on from the one before, in a few languages.
_GOES_ON = re.compile(
    r"(?:He|She|They|It|We|His|Her|Their|Then|But|And|So|Suddenly|Soon|Next|After|Finally|Now|Later|One day|Once"
    r"|Er|Sie|Dann|Aber|Und|Il|Elle|Ils|Puis|Mais|Et|Alors|Él|Ella|Entonces|Pero|Y|Luego|Он|Она|Они|Потом|Но|И)\b"
    r"|[他她]|于是|然后|そして"
)
_HE_OR_SHE = re.compile(r"\b(?:he|she|him|his|her)\b|\b(?:said|asked)\b", re.IGNORECASE)
_LONGEST_ITEM = 220  # characters, for nine in ten items of a list of sentences
_FEWEST_ITEMS, _LONGEST_PART = 3, 4000


class Shape:
    """Of a text in which no mark parts the documents."""

    def __init__(self, text: str) -> None:
        text = text[:SAMPLE_CHARACTERS]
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

    def lines_stand_alone(self) -> bool:
        """Whether the lines are items such as headlines or jokes, and not a story's paragraphs or a poem's lines."""
        lines = self.lines
        if len(lines) < 3 or fmean(line.endswith((",", ";", ":", "，", "、")) for line in lines) > 0.1:
            return False
        lower_case = fmean(line[0].islower() for line in lines)
        ended = fmean(line.endswith(_SENTENCE_ENDINGS) for line in lines)
        longest = quantiles(map(len, lines), n=10, method="inclusive")[-1]
        if ended <= 0.25:  # so are the lines of wrapped prose, but sentences end inside those
            return longest <= _LONGEST_ITEM and fmean(bool(re.search(r"\w\w\w\. |。", line)) for line in lines) <= 0.15
        if fmean(bool(re.search(r"[?？].*\w", line[:500])) for line in lines) >= 0.6 and longest <= 2 * _LONGEST_ITEM:
            return True  # a question and its punch line
        if len({line.partition(" ")[0] for line in lines}) == 1:  # such as "Once upon a time..." on every line
            return len(lines) >= 6 and longest <= 2 * _LONGEST_ITEM
        if fmean(bool(_HE_OR_SHE.search(line)) for line in lines) >= 0.35:  # someone whom an earlier line named
            return False
        speech = fmean(line[0] in "\"'“‘«„—–「" for line in lines)
        goes_on = fmean(bool(_GOES_ON.match(line)) for line in lines) + (speech if speech < 0.8 else 0)
        runs_over = fmean(
            not line.endswith(_SENTENCE_ENDINGS) and after[0].islower() for line, after in pairwise(lines)
        )
        is_whole = runs_over <= 0.1 or lower_case >= 0.9
        return len(lines) >= 6 and longest <= _LONGEST_ITEM and goes_on < 0.15 and is_whole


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


def is_ruled(text: str) -> bool:
    parts = [part.strip() for part in RULE.split(text)[::2] if part.strip()]
    # In Markdown, such a line may underline a heading instead.
    underlined = sum(bool(re.search(r"\n\n[^\n]{,60}\w\Z", part[-70:])) for part in parts)
    return (
        len(parts) >= _FEWEST_ITEMS and median(map(len, parts)) <= _LONGEST_PART and underlined < (len(parts) - 1) / 2
    )


def is_run_on(text: str) -> bool:
    items = [part for part in re.split("[,\n]", text) if part.strip()]
    is_long = len(items) >= 10 and len(items) >= 5 * len(text.strip().split("\n"))
    return (
        is_long
        and not re.search(r"[.!?。，]\s*\S", text)
        and all(len(item.split()) <= 3 and len(item) <= 40 for item in items)
    )
