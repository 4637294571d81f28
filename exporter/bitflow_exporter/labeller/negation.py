"""The words that stop a line from getting a label, however like one of the table's it is."""

import re

from bitflow_exporter.labeller.languages import Language, phrases
from bitflow_exporter.labeller.table import Table
from bitflow_exporter.labeller.words import words_of

_QUESTIONS, _HARDLY_ANY = 0.6, 0.05  # shares of its lines that are questions
_TAUGHT = 1 / 3  # the share of its lines that must be negated, for a label to take other negated lines


class Negation:
    """Each phrase is one token on the board, so the longest that matches says whether a line is negated."""

    def __init__(self, table: Table, language: Language) -> None:
        asking, lines = set(phrases(language.question_words)), [line for line, _ in table.rows]
        questions = sum(line.endswith("?") or not asking.isdisjoint(words_of(line)[:1]) for line in lines) / len(lines)
        self._know(
            dict.fromkeys(phrases(language.negating_statements), questions < _QUESTIONS)
            | dict.fromkeys(phrases(language.negating_requests), True)
            | dict.fromkeys(phrases(language.not_negating), False)
        )
        self.is_taught = [sum(map(self.is_negated, own)) >= _TAUGHT * len(own) for own in table.lines.values()]
        if questions < _QUESTIONS and not any(self.is_taught):
            # "Who invented the light bulb" is no more a request for light than its opposite would be.
            text = f" {_tidied(' '.join(lines))}".replace("¿", " ")
            inquiring = phrases(language.question_words if questions < _HARDLY_ANY else language.inquiring)
            self._know({word: True for word in inquiring if f" {word}" not in text} | self.phrases)

    def is_negated(self, text: str) -> bool:
        return any(self._negates[found] for found in self._pattern.findall(_tidied(text)))

    def _know(self, negates: dict[str, bool]) -> None:
        self.phrases, self._negates = negates, {_tidied(phrase): does for phrase, does in negates.items()}
        longest_first = sorted(self._negates, key=len, reverse=True)
        self._pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})\b")


def _tidied(text: str) -> str:
    return text.lower().replace("’", "").replace("'", "")
