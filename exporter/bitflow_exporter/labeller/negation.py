"""The words that stop a line from getting a label, however like one of the table's it is."""

import re

from bitflow_exporter.labeller.dictionary import Dictionary
from bitflow_exporter.labeller.languages import ENGLISH, Language, phrases
from bitflow_exporter.labeller.table import THOUSANDS, Table
from bitflow_exporter.labeller.words import words_of

_QUESTIONS, _HARDLY_ANY = 0.6, 0.05  # shares of its lines that are questions
_OPPOSITES = [("on", "off"), ("start", "stop"), ("open", "close"), ("lock", "unlock")]  # alike, to a dictionary
_MOST_VERBS = 40
_TAUGHT = 1 / 3  # the share of its lines that must be negated, for a label to take other negated lines


class Negation:
    """Each phrase is one token on the board, so the longest that matches says whether a line is negated."""

    def __init__(self, table: Table, language: Language, dictionary: Dictionary) -> None:
        asking, lines = set(phrases(language.question_words)), [line for line, _ in table.rows]
        questions = sum(line.endswith("?") or not asking.isdisjoint(words_of(line)[:1]) for line in lines) / len(lines)
        # A table of thousands shows for itself what "it is not working" means, and which words it can do without.
        is_of_few_requests = questions < _QUESTIONS and len(lines) < THOUSANDS
        self._know(
            dict.fromkeys(phrases(language.negating_statements), is_of_few_requests)
            | dict.fromkeys(phrases(language.negating_requests), True)
            | dict.fromkeys(phrases(language.not_negating), False)
        )
        self.is_taught = [sum(map(self.is_negated, own)) >= _TAUGHT * len(own) for own in table.lines.values()]
        if is_of_few_requests and not any(self.is_taught):
            # "Who invented the light bulb" is no more a request for light than its opposite would be.
            text = _tidied(" ".join(lines))
            inquiring = phrases(language.question_words if questions < _HARDLY_ANY else language.inquiring)
            undoing = _undoing(lines, dictionary) if language is ENGLISH else []
            self._know(
                {word: True for word in inquiring + undoing if not re.search(rf"\b{word}s?\b", text)} | self.phrases
            )

    def is_negated(self, text: str) -> bool:
        return any(self._negates[found] for found in self._pattern.findall(_tidied(text)))

    def _know(self, negates: dict[str, bool]) -> None:
        self.phrases, self._negates = negates, {_tidied(phrase): does for phrase, does in negates.items()}
        longest_first = sorted(self._negates, key=len, reverse=True)
        self._pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first)) or '(?!)'})\b")


def _undoing(lines: list[str], dictionary: Dictionary) -> list[str]:
    """Such as "stop turning" for a table that has "turn left", and "on" for one that has "off"."""
    verbs = dict.fromkeys(word for line in lines for word in words_of(line.lower().removeprefix("please"))[:1])
    forms = (stem + "ing" for verb in verbs for stem in dict.fromkeys((verb, verb.removesuffix("e"), verb + verb[-1])))
    stopping = [f"stop {form}" for form in forms if form in dictionary.rows and "stop" not in form][:_MOST_VERBS]
    words = {word for line in lines for word in words_of(line)}
    return stopping + [word for pair in _OPPOSITES if words.intersection(pair) for word in pair]


def _tidied(text: str) -> str:
    return text.lower().replace("’", "").replace("'", "")
