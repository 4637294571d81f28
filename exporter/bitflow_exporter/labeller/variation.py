"""Making many lines of a few: other ways to type a line, and lines that have no label."""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from random import Random

from bitflow_exporter.labeller.table import Table

Words = list[str]  # each with the space before it, if it has one

_WORD = re.compile(r" ?(?:[\u2e80-\u9fff]|[^ \u2e80-\u9fff]+)")  # Chinese and Japanese put no spaces between words
STEM_LETTERS = 4
_ENDINGS = ("",) * 8 + (".", ".", "?", "?", "!", "!!", " ?", "...")
_NEVER_SEEN = " \U0010fffd"  # stands for any character that the vocabulary lacks
# The chance of each change: to a line, then to a word.
_REFRAMING, _SPLICING, _ADDING = 0.25, 0.5, 0.6
_DROPPING, _INFLECTING, _MISSPELLING = 0.28, 0.12, 0.04
_LARGE_TABLE, _SMALL_TABLE_BOLDNESS = 2000, 0.7  # a short run would not learn through so much dropping and adding
# Lines with no label: their share, and the chances that a word of the table's strays into one or stays in one.
_UNRELATED_SHARE, _STRAYING, _STAYING = 0.2, 0.35, 0.6
# A word is typical of a label if it is in this share of its lines, and so many times as common as in unrelated ones.
_TYPICAL_SHARE, _TYPICAL_RATIO = 0.15, 8
_DECIDING_SHARE = 0.02  # of all the lines
_MOST_LABELS_WORTH = 15  # among many labels, no label gets as many lines as this many of them


class Variations:
    """Lines without end, each with the number of its label. No label is the number after the last."""

    def __init__(self, table: Table, chance: Random) -> None:
        self._chance = chance
        self._lines = [[words_of(line.rstrip(".?! ") or line) for line in lines] for lines in table.lines.values()]
        self._numbered = [(words, label) for label, lines in enumerate(self._lines) for words in lines]
        of_labels = [_typical_words(lines) for lines in self._lines]
        labels_of_word = Counter(word for words in of_labels for word in words)
        self._own_main_words = [{word for word in words if labels_of_word[word] == 1} for words in of_labels]
        self._main_words = typical = set(labels_of_word)
        self._typical = typical - _common_words()
        # A line that has one of a label's typical words may well belong to that label.
        unrelated = list(map(words_of, unrelated_lines()))
        self._unrelated = [words for words in unrelated if self._typical.isdisjoint(map(_bare, words))] or [[]]
        self._strange_words = [word for words in self._unrelated for word in words] + [_NEVER_SEEN] * 10
        self._own_words = [word for words, _ in self._numbered for word in words]
        # Adding a word like "off" to a line would change its label.
        shares = _shares([words for words, _ in self._numbered])
        deciding = {word for word in typical if shares[word] > _DECIDING_SHARE}
        self._harmless_words = [
            word for word in self._own_words + self._strange_words * 2 if _bare(word) not in deciding
        ]
        self._boldness = 1 if len(self._numbered) >= _LARGE_TABLE else _SMALL_TABLE_BOLDNESS
        self._with_stem: dict[str, list[str]] = defaultdict(list)
        for word in sorted(set(self._own_words)):
            self._with_stem[word[: STEM_LETTERS + 1]].append(word)

    def __iter__(self) -> Iterator[tuple[str, int]]:
        chance, nothing = self._chance, len(self._lines)
        unrelated_share = min(_UNRELATED_SHARE, _MOST_LABELS_WORTH / nothing)
        while True:
            for words, label in chance.sample(self._numbered, len(self._numbered)):
                yield self._typed(self._reworded(words, label)), label
                if chance.random() < unrelated_share / (1 - unrelated_share):
                    yield self._typed(self._unlabelled(words)), nothing

    def _reworded(self, words: Words, label: int) -> Words:
        chance = self._chance
        if self._boldness < 1 and chance.random() < _REFRAMING:
            # In a small table, "I want" may turn up under one label only. It must not outweigh "heart" or "off".
            main = [word for word in words if _bare(word) in self._main_words]
            if any(_bare(word) in self._own_main_words[label] for word in main):
                frame = [word for word in chance.choice(self._numbered)[0] if _bare(word) not in self._main_words]
                cut = chance.randint(len(frame) // 2, len(frame))
                return frame[:cut] + main + frame[cut:]
        if chance.random() < _SPLICING:
            other = chance.choice(self._lines[label])
            words = words[: chance.randint(len(words) // 2, len(words))] + other[chance.randint(0, len(other) // 2) :]
        words = [word for word in words if chance.random() > _DROPPING * self._boldness] or list(words)
        while chance.random() < _ADDING * self._boldness:
            words.insert(chance.randint(0, len(words)), chance.choice(self._harmless_words))
        return words

    def _unlabelled(self, like: Words) -> Words:
        chance, kind = self._chance, self._chance.random()
        if kind < 0.5:
            words = list(chance.choice(self._unrelated))
            while len(words) > 3 and chance.random() < _STRAYING:  # a word or two of the table's do not make a label
                words[chance.randrange(len(words))] = chance.choice(self._own_words)
            return words
        if kind < 0.6:
            return chance.choices(self._strange_words, k=chance.randrange(8))
        if kind < 0.65:
            return [" " + "".join(chance.choices(string.ascii_lowercase + string.digits, k=chance.randint(1, 10)))]
        if self._typical.isdisjoint(map(_bare, like)):
            return chance.choice(self._unrelated)
        # The frame of a real line, around other matters.
        return [word if self._stays(_bare(word)) else chance.choice(self._strange_words) for word in like]

    def _stays(self, word: str) -> bool:
        return word in _common_words() or (word not in self._typical and self._chance.random() < _STAYING)

    def _typed(self, words: Words) -> str:
        chance = self._chance
        line = "".join(map(self._typed_word, words)).strip()
        if chance.random() < 0.2:
            line = line.replace("'", chance.choice(("", "’"))).replace(",", "")
        if not line.isascii():  # the vocabulary only folds A to Z
            line = chance.choice((line, line, line.lower(), line.capitalize(), line.upper()))
        return line + chance.choice(_ENDINGS)

    def _typed_word(self, word: str) -> str:
        draw = self._chance.random()
        if draw < _MISSPELLING:
            return word[0] + misspelt(word[1:], self._chance)
        if draw < _MISSPELLING + _INFLECTING and len(word) > STEM_LETTERS:
            alike = self._with_stem.get(word[: STEM_LETTERS + 1], ())
            relatives = [other for other in alike if other.startswith(word[:-3])]
            return self._chance.choice([*relatives, f"{word}s", f"{word}ed", f"{word[:-1]}ing", word[:-1]])
        return word


def misspelt(word: str, chance: Random) -> str:
    """With one letter dropped, doubled, swapped or wrong. A word of three letters would become another."""
    if len(word) < 4:
        return word
    at = chance.randrange(1, len(word) - 1)
    this, following, slip = word[at], word[at + 1], chance.choice(string.ascii_lowercase)
    changed = chance.choice((following, this, this * 2 + following, following + this, slip + following))
    return word[:at] + changed + word[at + 2 :]


def words_of(line: str) -> Words:
    return _WORD.findall(f" {line}")


@cache
def unrelated_lines() -> list[str]:
    """Model-written lines about many things."""
    return files(__package__).joinpath("unrelated.txt").read_text(encoding="utf-8").splitlines()


def _bare(word: str) -> str:
    return word.strip(" ,.?!").lower()


def _shares(lines: list[Words]) -> dict[str, float]:
    """The share of the lines that each word is in."""
    counts = Counter(word for words in lines for word in set(map(_bare, words)))
    return {word: count / len(lines) for word, count in counts.items()}


@cache
def _unrelated_shares() -> dict[str, float]:
    return _shares(list(map(words_of, unrelated_lines())))


@cache
def _common_words() -> set[str]:
    return {word for word, share in _unrelated_shares().items() if share > 0.01}


def _typical_words(lines: list[Words]) -> set[str]:
    return {
        word
        for word, share in _shares(lines).items()
        if share >= max(_TYPICAL_SHARE, _TYPICAL_RATIO * _unrelated_shares().get(word, 0))
    }
