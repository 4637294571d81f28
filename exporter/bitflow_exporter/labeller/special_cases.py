"""A table's own lines must get their own labels, even where their words point elsewhere, as in "too slow" for faster.

Such a line gets a token for a phrase of it, which leaves what its words mean in other lines as it was.
"""

import re

import numpy as np

from bitflow_exporter.labeller.dictionary import Floats, unit
from bitflow_exporter.labeller.meanings import Meanings
from bitflow_host.model.vocabulary import LONGEST_PIECE

_MOST_CASES = 150
_OVER_RIVALS, _OVER_NO_LABEL = 0.06, 0.1  # cosines
_PUSHES = (0, 0.25, 0.5, 1, 2, 4)  # times the line's length
_PHRASE = re.compile(rb"(?<![^ ])(?=(.{1,%d})(?![^ ]))" % (LONGEST_PIECE - 3))  # from each word, as many as fit


def special_cases(meanings: Meanings) -> dict[str, Floats]:
    """Each phrase, with what it means."""
    directions, lines = meanings.directions, [_tidied(line) for line in meanings.lines]

    def shortfall(vector: Floats, label: int) -> float:
        scores = directions @ unit(vector)
        rival = np.delete(scores, label).max()
        return float(max(rival + _OVER_RIVALS, meanings.level_of_no_label + _OVER_NO_LABEL) - scores[label])

    cases: dict[str, Floats] = {}
    for line, whole, label in zip(lines, meanings.sums(lines), meanings.numbers.tolist(), strict=True):
        is_refused = whole[-1] > 0 and not meanings.negation.is_taught[label]
        if len(cases) == _MOST_CASES or not (is_refused or (meanings.is_small and shortfall(whole, label) > 0)):
            continue
        others = "\n".join(other for other, of in zip(lines, meanings.numbers, strict=True) if of != label)
        for phrase in (found.decode() for found in _PHRASE.findall(line.encode())):
            if phrase not in others and (not is_refused or meanings.negation.is_negated(phrase)):
                own = meanings.sums([phrase])[0]
                own[-1], whole[-1] = own[-1] * (not is_refused), whole[-1] * (not is_refused)
                rival = np.delete(directions, label, 0)[np.delete(directions @ whole, label).argmax()]
                towards = np.append(2 * directions[label, :-1] - rival[:-1], 0)
                pushes = [push * np.linalg.norm(whole) * unit(towards) for push in _PUSHES]
                cases[phrase] = own + next((each for each in pushes if shortfall(whole + each, label) <= 0), pushes[-1])
                break
    return cases


def _tidied(line: str) -> str:
    return line.lower().replace("’", "'").strip(".?!¿¡ ")
