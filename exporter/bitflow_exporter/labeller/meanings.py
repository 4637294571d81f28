"""What a table's lines mean before any training: each is the sum of its words, and each label is a direction.

A vector has the dictionary's columns, then some for the spelling of the table's own words, then one for negation.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from random import Random

import numpy as np

from bitflow_exporter.labeller.dictionary import Floats, unit
from bitflow_exporter.labeller.languages import language_of, phrases
from bitflow_exporter.labeller.negation import Negation
from bitflow_exporter.labeller.table import Table
from bitflow_exporter.labeller.words import words_of

LARGE_TABLE = 1000  # lines
TURNED_AWAY = 0.83  # the share of unrelated lines that get no label
_USUAL_LEVEL = 0.25
_GRAM = 4  # letters
_SPELLING_COLUMNS, _SPELLING_COLUMNS_ALONE = 192, 1024  # beside a dictionary, and without one
_SPELLING_SHARE = 0.3  # of the length of a word that the dictionary has
_SHARED_WORD_DECAY, _SHARED_GRAM_DECAY = 0.25, 0.5  # powers of the number of labels that have it
_NEGATION_LENGTH, _VETO = 2.0, -1.5  # a usual word has length 1
_NAME_WEIGHT, _REFUSED_WEIGHT, _MOST_REFUSED, _RIDGE = 0.8, 1.0, 60, 1.2
_MOST_MISFITS, _MOST_NEGATED = 0.2, 2000
_RELATED = 0.6  # the cosine at which a line may well mean the same as one of the table's


class Meanings:
    def __init__(self, table: Table) -> None:
        self.table, self.lines = table, [line for line, _ in table.rows]
        self.numbers = np.repeat(np.arange(len(table.lines)), list(map(len, table.lines.values())))  # of their labels
        self.language, self.dictionary = language_of(self.lines)
        self.negation = Negation(table, self.language, self.dictionary)
        of_labels = [dict.fromkeys(word for line in own for word in words_of(line)) for own in table.lines.values()]
        self._labels_with_word = Counter(word for words in of_labels for word in words)
        self._evidence = _evidence(table)
        grams = Counter(gram for words in of_labels for gram in dict.fromkeys(_grams(*words)))
        columns = min(len(grams), _SPELLING_COLUMNS if self.dictionary.words else _SPELLING_COLUMNS_ALONE)
        first = self.dictionary.vectors.shape[1]
        # Grams that must share a column have either sign, so that on the whole they cancel.
        signs = np.random.default_rng(0).choice([-1, 1], len(grams)).tolist()
        self._grams = {
            gram: (first + place % columns, signs[place] * count**-_SHARED_GRAM_DECAY)
            for place, (gram, count) in enumerate(grams.most_common())
        }
        self.width = first + columns + 1
        self._of_words: dict[str, Floats] = {}

    def of_word(self, word: str) -> Floats:
        if word not in self._of_words:
            vector = self._of_words[word] = np.zeros(self.width, np.float32)
            row, labels, spelling = self.dictionary.rows.get(word), self._labels_with_word[word], 1.0
            if row is not None:
                meaning = self.dictionary.vectors[row]
                vector[: len(meaning)] = meaning * max(labels, 1) ** -_SHARED_WORD_DECAY
                spelling = _SPELLING_SHARE * float(np.linalg.norm(meaning)) if labels else 0.0
            spelling = max(spelling, self._evidence.get(word, 0))
            grams = _grams(word) if spelling else []
            for column, weight in filter(None, map(self._grams.get, grams)):
                vector[column] += spelling * weight / len(grams) ** 0.5
        return self._of_words[word]

    def sums(self, texts: Sequence[str]) -> Floats:
        """(texts, width)"""
        sums = np.zeros((len(texts), self.width), np.float32)
        for total, text in zip(sums, texts, strict=True):
            for word in words_of(text):
                total += self.of_word(word)
            total[-1] = _NEGATION_LENGTH * self.negation.is_negated(text)
        return sums

    @cached_property
    def of_lines(self) -> Floats:
        sums = self.sums(self.lines)
        sums[:, -1] *= np.array(self.negation.is_taught)[self.numbers]  # the other labels' are special cases
        return unit(sums)

    @cached_property
    def directions(self) -> Floats:
        """(labels, width), about 1 long. A line's cosine with one is how well it fits that label."""
        directions = self._regression[0].T
        directions = directions / max(np.linalg.norm(directions, axis=1).mean(), 1e-9)
        directions[~np.array(self.negation.is_taught), -1] = _VETO
        return directions

    @cached_property
    def left_out_guesses(self) -> list[int]:
        """For each line, the label that it would get if the table lacked it."""
        weights, leverages = self._regression
        own = leverages[: len(self.lines), None] * (self.numbers[:, None] == np.arange(weights.shape[1]))
        return list((self.of_lines @ weights - own).argmax(1).tolist())

    @cached_property
    def needs_word_order(self) -> bool:
        """Whether sums of words cannot tell the labels apart, as with "cat chases dog" and "dog chases cat"."""
        orders = [words_of(line) for line in self.lines]
        first: dict[tuple[str, ...], int] = {}
        twins = ((first.setdefault(tuple(sorted(words)), place), place) for place, words in enumerate(orders))
        if any(self.numbers[one] != self.numbers[other] and orders[one] != orders[other] for one, other in twins):
            return True
        if self.opposites:
            return True
        return bool(((self.of_lines @ self.directions.T).argmax(1) != self.numbers).mean() > _MOST_MISFITS)

    @cached_property
    def unrelated(self) -> list[str]:
        """The dictionary's lines about other things, without those that this table is about."""
        lines = self.dictionary.unrelated
        some = self.of_lines[:: 1 + len(self.lines) // 3000]
        nearest = (unit(self.sums(lines)) @ some.T).max(1)
        return [line for line, cosine in zip(lines, nearest, strict=True) if cosine < _RELATED]

    @cached_property
    def to_refuse(self) -> list[str]:
        """The table's lines and some others, negated, unless the table teaches what those would mean."""
        chance, openings = Random(0), phrases(self.language.forbidding)
        is_untaught = [not self.negation.is_taught[each] and each not in self.opposites for each in self.numbers]
        own = list(compress(self.lines, is_untaught))
        plain = [*chance.sample(own, min(len(own), _MOST_NEGATED)), *self.unrelated[1::12]]
        negated = [
            f"{chance.choice(openings)} {line}" for line in plain if openings and not self.negation.is_negated(line)
        ]
        return chance.sample(negated, len(negated))

    @cached_property
    def level_of_no_label(self) -> float:
        """The cosine that a label must pass, which few unrelated lines do."""
        if not self.unrelated:
            return _USUAL_LEVEL
        return float(np.quantile((unit(self.sums(self.unrelated)) @ self.directions.T).max(1), TURNED_AWAY))

    @property
    def is_small(self) -> bool:
        """Whether the sums of its words are nearly all that there is to learn from it."""
        return len(self.lines) < LARGE_TABLE and not self.needs_word_order

    @cached_property
    def opposites(self) -> dict[int, int]:
        """For a label whose lines the table also has negated, as in "don't turn it off", the label of those."""
        is_negated = self.of_lines[:, -1] > 0
        plain, opposed = np.flatnonzero(~is_negated), {}
        for line, label in zip(unit(self.of_lines[is_negated, :-1]), self.numbers[is_negated], strict=True):
            cosines = self.of_lines[plain, :-1] @ line
            if cosines.max(initial=0) > _RELATED and (nearest := self.numbers[plain[cosines.argmax()]]) != label:
                opposed[int(nearest)] = int(label)
        return opposed

    @cached_property
    def _regression(self) -> tuple[Floats, Floats]:
        """Ridge regression from lines to labels: its (width, labels) weights, and each line's hold on its own fit.

        A label's own words count as one more line. A label that takes negated lines is shown some not to take.
        """
        count, weight = len(self.table.lines), _NAME_WEIGHT**0.5
        names = self.sums([label.replace("_", " ") for label in self.table.labels])
        names[:, -1] = 0  # "No, you may not" does not ask for a negated question
        refused = unit(self.sums(self.to_refuse[:_MOST_REFUSED] if any(self.negation.is_taught) else []))
        lines = np.concatenate([self.of_lines, weight * unit(names), _REFUSED_WEIGHT**0.5 * refused])
        targets = np.eye(count, dtype=np.float32)
        targets = np.concatenate(
            [targets[self.numbers], weight * targets, np.zeros_like(targets, shape=(len(refused), count))]
        )
        if len(lines) < self.width:  # the same matrix either way, from the smaller system
            inverse = np.linalg.solve(lines @ lines.T + _RIDGE * np.eye(len(lines), dtype=np.float32), lines).T
        else:
            inverse = np.linalg.inv(lines.T @ lines + _RIDGE * np.eye(self.width, dtype=np.float32)) @ lines.T
        return inverse @ targets, (inverse.T * lines).sum(1)


def _evidence(table: Table) -> dict[str, float]:
    """From 0 to 1, how surely a word points to its labels. "On" means little, until a table sets it against "off"."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for line, label in table.rows:
        for word in dict.fromkeys(words_of(line)):
            counts[word][label] += 1
    agreeing_pairs = {word: sum(count * (count - 1) for count in own.values()) for word, own in counts.items()}
    return {word: pairs / (counts[word].total() ** 2 + 2) for word, pairs in agreeing_pairs.items()}


def _grams(*words: str) -> list[str]:
    return [f" {word} "[at : at + _GRAM] for word in words for at in range(max(len(word) + 3 - _GRAM, 1))]
