"""New items made of parts of a text's own, from which a model can learn their form well and still not copy them.

An item leaves off at a word, and goes on from the same word in another item, in the same line and about as far along
it. So the new one has the text's words, number of lines and rhythm.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from random import Random
from typing import NamedTuple

from bitflow_exporter.text.batches import SENTENCE_END

WORD = re.compile(r"\w+(?:['’-]\w+)*")
_JOINT = re.compile(rf"{WORD.pattern}|\n|[^\w\s](?!\n|$)")
_LEEWAY = 0.4  # how much a line's length may change, as a share of it
_PARTNERS = 60  # tried for one joint, so that a long list costs no more for each item than a short one
_SAME_BEFORE, _SAME_AFTER = 12, 4  # times as likely: the more that two places have in common, the better the sense
_COMMON = 3  # a word is, if so many items have it
_ANOTHER_JOINT = 0.2  # its chance, in the same line
_EARLY = 0.25  # of an item. To go on from so early in it and stay to its end would teach a copy
_RHYMING_SHARE = 0.3  # of the items. Many a rhyme is spelt in two ways
_IN_A_SERIES = ("and", "or")
_TRIES = 3
_SENTENCES, _SPLICED_SENTENCES = (3, 7), 0.75  # in a passage
_PARAGRAPH_ODDS = 6  # that a passage opens as a paragraph does, and not at some other sentence


class _Joint(NamedTuple):
    item: int
    end: int  # of the word, in the item
    word: str
    word_before: str
    word_after: str
    next_common_word: str  # in its line, after that one
    lines_left: int
    rest_of_line: int  # characters

    @property
    def words(self) -> tuple[str, str, str]:
        return self.word_before, self.word, self.word_after


class Splicer:
    def __init__(self, items: Sequence[str]) -> None:
        self._times_given = Counter(items)
        self._items = list(self._times_given)
        self._numbers = {item: number for number, item in enumerate(self._items)}
        counts = [Counter(WORD.findall(item)) for item in self._items]
        self._items_with = Counter(word for count in counts for word in count)
        self._subjects = self._find_subjects(counts)
        rhymes = Counter(line for item in self._items for line in _within_a_rhyme(item))
        self._rhyming_lines = {line for line, count in rhymes.items() if count > _RHYMING_SHARE * len(self._items)}
        self._rhymes = set().union(*map(self._rhymes_of, self._items))
        self._joints = [list(self._find_joints(number)) for number in range(len(self._items))]
        places = Counter(each for joints in self._joints for each in {joint.words for joint in joints})
        self._alike: dict[tuple[str, int], list[_Joint]] = defaultdict(list)
        for joints in self._joints:
            joints[:] = [joint for joint in joints if 2 * places[joint.words] <= max(len(self._items), 2)]  # no refrain
            for joint in joints:
                self._alike[joint.word, joint.lines_left].append(joint)
        self._known_partners: dict[_Joint, dict[_Joint, int]] = {}

    def document(self, like: str, chance: Random) -> str:
        """An item that joins no other would only ever be copied, so another takes its turn."""
        if chance.randrange(self._times_given[like]):  # whoever repeats an item wants it as it is
            return like
        for item in (like, *chance.choices(self._items, k=_TRIES)):
            if new := self._spliced(item, chance):
                return new
        return like

    def keeps_rhymes(self, written: str) -> bool:
        """Whether its lines end in the text's own pairs of words, wherever the text rhymes."""
        return self._rhymes_of(written) <= self._rhymes

    def _rhymes_of(self, item: str) -> set[tuple[str, str]]:
        pairs = enumerate(pairwise(_last_words(item)))
        return {pair for lines_left, pair in pairs if lines_left in self._rhyming_lines}

    def _spliced(self, item: str, chance: Random) -> str | None:
        """A new item that begins as this one does, or None if what came of it was not new."""
        first = number = self._numbers[item]
        start, text = 0, ""
        for lines_left in reversed(range(item.count("\n") + 1)):
            is_last_chance = not lines_left and not text
            if lines_left in self._rhyming_lines and not is_last_chance:
                continue
            while joint := self._way_out(number, start, lines_left, chance):
                text += self._about(first, number, self._items[number][start : joint.end])
                partners = self._partners(joint)
                number, start, *_ = chance.choices(list(partners), list(partners.values()))[0]
                is_near_its_start = start < _EARLY * len(self._items[number]) and len(text) < len(item)
                if not is_near_its_start and chance.random() > _ANOTHER_JOINT:
                    break
        text += self._about(first, number, self._items[number][start:])
        return None if text in self._numbers else text

    def _way_out(self, number: int, start: int, lines_left: int, chance: Random) -> _Joint | None:
        """None comes after the line's best joint, so a model learns always to have left by then."""
        joints = [joint for joint in self._joints[number] if joint.lines_left == lines_left and joint.end > start]
        merits = [max(self._partners(joint).values(), default=0) for joint in joints]
        if not any(merits):
            return None
        count = merits.index(max(merits)) + 1
        return chance.choices(joints[:count], merits[:count])[0]

    def _partners(self, joint: _Joint) -> dict[_Joint, int]:
        """The places from which to go on, and how well each fits."""
        if joint not in self._known_partners:
            alike = self._alike[joint.word, joint.lines_left]
            leeway = _LEEWAY * len(self._items[joint.item].split("\n")[-1 - joint.lines_left])
            self._known_partners[joint] = {
                other: _SAME_BEFORE ** (other.word_before == joint.word_before)
                * _SAME_AFTER ** (other.next_common_word == joint.next_common_word)
                for other in Random(joint.item).sample(alike, min(len(alike), _PARTNERS))
                if other.item != joint.item
                and other.word_after != joint.word_after
                and abs(other.rest_of_line - joint.rest_of_line) <= leeway
            }
        return self._known_partners[joint]

    def _find_joints(self, number: int) -> Iterator[_Joint]:
        """A title stays with its first line, and a line with its first word."""
        item = self._items[number]
        title, *lines = item.split("\n")
        start = len(title) + 1 if lines and 2 * len(title) < len(lines[0]) else 0
        for before, word in pairwise(_JOINT.finditer(item, start)):
            rest = item[word.end() :]
            line = rest.partition("\n")[0]
            after = WORD.findall(line)
            ends_a_series = word[0] in _IN_A_SERIES and len(after) < 3  # or "warm and still" becomes "warm and spoon"
            if before[0] != "\n" and after and after[0] != self._subjects[number] and not ends_a_series:
                common = next((each for each in after[1:] if self._items_with[each] >= _COMMON), "")
                yield _Joint(number, word.end(), word[0], before[0], after[0], common, rest.count("\n"), len(line))

    def _find_subjects(self, counts: list[Counter[str]]) -> list[str]:
        """Where most items repeat a word of their own, as a chant does its team's name, that word."""
        subjects = [
            next((word for word, uses in count.most_common() if uses > 1 and self._items_with[word] == 1), "")
            for count in counts
        ]
        return subjects if 2 * sum(map(bool, subjects)) > len(subjects) else [""] * len(subjects)

    def _about(self, first: int, number: int, part: str) -> str:
        """A part of one item, with the first item's subject in place of its own."""
        wanted, own = self._subjects[first], self._subjects[number]
        return WORD.sub(lambda word: wanted if word[0] == own else word[0], part) if wanted else part


class ProseSplicer(Splicer):
    """Its items are the sentences, or lines, of running text."""

    def __init__(self, texts: Sequence[str]) -> None:
        parts = re.split(rf"(\s*\n\s*|{SENTENCE_END.pattern})", "\n".join(texts).strip() + "\n")
        self._sentences = [(each, gap) for each, gap in zip(parts[::2], parts[1::2], strict=False) if each]
        gaps_before = ["\n", *(gap for _, gap in self._sentences[:-1])]
        self._odds = list(accumulate(_PARAGRAPH_ODDS if "\n" in gap else 1 for gap in gaps_before))
        super().__init__([sentence for sentence, _ in self._sentences])

    def document(self, like: str, chance: Random) -> str:
        """A few sentences that follow each other, most of them spliced. It need not be like any one document."""
        (start,) = chance.choices(range(len(self._sentences)), cum_weights=self._odds)
        passage, (fewest, most) = "", _SENTENCES
        wanted = chance.randint(fewest, most)
        for count, (sentence, gap) in enumerate(self._sentences[start : start + 2 * most], 1):
            passage += ((chance.random() < _SPLICED_SENTENCES and self._spliced(sentence, chance)) or sentence) + gap
            if count >= (fewest if "\n" in gap else wanted) and not sentence.endswith((",", ":", ";")):
                break
        return passage.rstrip()


def _within_a_rhyme(item: str) -> set[int]:
    """The lines, counted from the last, in which a joint would part two lines that end in the same letters."""
    endings = [word[-2:] for word in _last_words(item)]
    return {line for line in range(len(endings)) if set(endings[: line + 1]) & set(endings[line + 1 :]) - {""}}


def _last_words(item: str) -> list[str]:
    """Of each line, from the last."""
    return [["", *WORD.findall(line)][-1] for line in reversed(item.split("\n"))]
