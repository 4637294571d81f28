"""Making many lines of a few: other ways to type a line, and lines that have no label."""

import re
import string
from collections.abc import Collection, Iterator
from random import Random

import numpy as np

from bitflow_exporter.labeller.languages import phrases
from bitflow_exporter.labeller.meanings import LARGE_TABLE, Meanings
from bitflow_exporter.labeller.words import UNSPACED

Words = list[str]  # each with the space before it, if it has one

_WORD = re.compile(rf" ?(?:[{UNSPACED}]|[^ {UNSPACED}]+)")
_ENDINGS = ("",) * 8 + (".", ".", "?", "?", "!", "!!", " ?", "...")
# The chance of each change: to a line, then to a word.
_SPLICING, _ADDING, _INTRUDING, _OPPOSED = 0.4, 0.5, 0.4, 0.4
_DROPPING, _SWAPPING, _MISSPELLING = 0.2, 0.12, 0.03
# Lines with no label: their share, and the chance of each kind but the unrelated ones.
_UNLABELLED_SHARE, _MOST_LABELS_WORTH = 0.25, 15
_NEGATED, _STRAYING, _EMPTIED, _NONSENSE = 0.15, 0.25, 0.15, 0.05
_NEGATED_OTHERS = 0.35  # or a label that takes some negated lines would take them all
_WEIGHTY, _MAIN_SHARE = 0.75, 0.6  # the length of a word that names a subject, and its share of the longest in a line
_DECIDING = 0.15  # how far a word must move a label's score, to be one that is never added


class Variations:
    """Lines without end, each with the number of its label. No label is the number after the last."""

    def __init__(self, meanings: Meanings, chance: Random, kept_out: Collection[str] = ()) -> None:
        self._meanings, self._chance = meanings, chance
        self._fixed = {
            line for line in meanings.lines if meanings.negation.is_negated(line)
        }  # changes could undo these
        self._of_labels = [
            [_cut(line) for line in own if line not in self._fixed] for own in meanings.table.lines.values()
        ]
        self._is_large, self._synonyms = len(meanings.lines) >= LARGE_TABLE, dict[str, list[str]]()
        # The board spells out the words that it lacks, and a model must learn not to read much into their letters.
        self._rare = meanings.dictionary.words[len(meanings.dictionary.words) // 2 :]
        self._takes_negated = any(meanings.negation.is_taught)
        self._unrelated = [_cut(line) for line in meanings.unrelated if line not in kept_out]
        words = [word for lines in (*self._of_labels, self._unrelated) for line in lines for word in line]
        distinct = sorted(set(words))
        vectors = meanings.sums(distinct)
        self._length = dict(zip(distinct, np.linalg.norm(vectors[:, :-1], axis=1).tolist(), strict=True))
        effect = dict(zip(distinct, np.abs(vectors @ meanings.directions.T).max(1).tolist(), strict=True))
        self._harmless = [word for word in words if effect[word] < _DECIDING]
        self._strange = [
            word
            for line in self._unrelated
            for word in line
            if effect[word] < _DECIDING and self._length[word] > _WEIGHTY
        ]

    def __iter__(self) -> Iterator[tuple[str, int]]:
        chance, nothing, opposites = self._chance, len(self._of_labels), self._meanings.opposites
        numbered = list(zip(self._meanings.lines, self._meanings.numbers.tolist(), strict=True))
        share = min(_UNLABELLED_SHARE, _MOST_LABELS_WORTH / nothing)
        while True:
            for line, label in chance.sample(numbered, len(numbered)):
                yield line if line in self._fixed else self._typed(self._reworded(_cut(line), label)), label
                if label in opposites and line not in self._fixed and chance.random() < _OPPOSED:
                    yield self._typed(self._negated(_cut(line))), opposites[label]
                if chance.random() < share / (1 - share):
                    yield self._typed(self._unlabelled(line)), nothing

    def _reworded(self, words: Words, label: int) -> Words:
        chance = self._chance
        is_loose = not self._meanings.needs_word_order or self._is_large
        if is_loose and chance.random() < _SPLICING:
            other = chance.choice(self._of_labels[label])
            words = words[: chance.randint(len(words) // 2, len(words))] + other[chance.randint(0, len(other) // 2) :]
        words = [word for word in words if not is_loose or chance.random() > _DROPPING] or words
        while self._harmless and chance.random() < _ADDING:
            words.insert(chance.randint(0, len(words)), chance.choice(self._harmless))
        while self._is_large and self._rare and chance.random() < _INTRUDING:
            words.insert(chance.randint(0, len(words)), f" {chance.choice(self._rare)}")
        return [self._synonym(word) if self._is_large and chance.random() < _SWAPPING else word for word in words]

    def _synonym(self, word: str) -> str:
        """A large table moves its own words far, and this takes their neighbours in the dictionary along."""
        if word not in self._synonyms:
            is_weighty = self._length.get(word, 0) > _WEIGHTY
            self._synonyms[word] = self._meanings.dictionary.nearest(word.strip().lower()) if is_weighty else []
        return f" {self._chance.choice(self._synonyms[word])}" if self._synonyms[word] else word

    def _unlabelled(self, like: str) -> Words:
        chance, kind = self._chance, self._chance.random()
        if not self._strange or (kind := kind - _NONSENSE) < 0:
            return [" " + "".join(chance.choices(string.ascii_lowercase + string.digits, k=chance.randint(1, 10)))]
        if (kind := kind - _NEGATED) < 0 and self._meanings.to_refuse:
            return _cut(chance.choice(self._meanings.to_refuse))
        other, words = list(chance.choice(self._unrelated)), _cut(like)
        if like in self._fixed or (self._takes_negated and chance.random() < _NEGATED_OTHERS):
            return self._negated(other[-chance.randint(1, 4) :])
        main = max(words, key=self._length.__getitem__)
        if (kind := kind - _STRAYING) < 0 and len(other) > 4:  # one word of the table's does not make a label
            other[chance.randrange(2, len(other))] = main
        elif kind < _EMPTIED:  # nor does the frame of one of its lines, around other matters
            return [
                chance.choice(self._strange) if self._length[word] > _MAIN_SHARE * self._length[main] else word
                for word in words
            ]
        return other

    def _negated(self, words: Words) -> Words:
        return _cut(self._chance.choice(phrases(self._meanings.language.forbidding))) + words

    def _typed(self, words: Words) -> str:
        chance = self._chance
        line = "".join(
            word[0] + misspelt(word[1:], chance) if chance.random() < _MISSPELLING else word for word in words
        ).strip()
        if chance.random() < 0.2:
            line = line.replace("'", chance.choice(("", "’"))).replace(",", "")
        if not line.isascii():  # the vocabulary only folds A to Z
            line = chance.choice((line, line, line.lower(), line.capitalize(), line.upper()))
        return line + chance.choice(_ENDINGS)


def misspelt(word: str, chance: Random) -> str:
    """With one letter dropped, doubled, swapped or wrong. A word of three letters would become another."""
    if len(word) < 4:
        return word
    at = chance.randrange(1, len(word) - 1)
    this, following, slip = word[at], word[at + 1], chance.choice(string.ascii_lowercase)
    changed = chance.choice((following, this, this * 2 + following, following + this, slip + following))
    return word[:at] + changed + word[at + 2 :]


def _cut(line: str) -> Words:
    return _WORD.findall(f" {line.rstrip('.?! ') or line}")
