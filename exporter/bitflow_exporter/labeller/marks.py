"""From a model's scores for some lines to its answers, and how many of them are right."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.labeller.dictionary import Floats
from bitflow_exporter.reading import Document, comparable, quoted
from bitflow_host.errors import Remark, remark
from bitflow_host.model.weights import Weights

_MOST_CONFUSIONS, _MOST_WRONG = 5, 15
Confusion = tuple[str, str, int]  # the right label, the one given, and how often


@dataclass(frozen=True)
class Marks:
    lines: int
    accuracy: float  # of the best label, however unsure the model is
    rejected: float
    right_and_accepted: float
    threshold: float
    confusions: list[Confusion]


def best_labels(scores: Floats, threshold: float) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Each line's best label, and whether the board would give it. The last column of scores stands for no label."""
    odds = np.exp(scores - scores.max(1, keepdims=True))
    best = odds[:, :-1].max(1)
    return scores[:, :-1].argmax(1), (best > odds[:, -1]) & (best >= threshold * odds.sum(1))


def mark(scores: Floats, rows: Sequence[Document], model: Weights) -> Marks:
    best, is_accepted = best_labels(scores, model.threshold)
    answers = [(right, model.labels[given]) for (_, right), given in zip(rows, best, strict=True)]
    is_right = np.array([comparable(right) == comparable(given) for right, given in answers])
    return Marks(
        lines=len(rows),
        accuracy=float(is_right.mean()),
        rejected=float((~is_accepted).mean()),
        right_and_accepted=float((is_right & is_accepted).mean()),
        threshold=model.threshold,
        confusions=commonest_confusions(answers),
    )


def commonest_confusions(answers: Iterable[tuple[str, str]]) -> list[Confusion]:
    mistakes = Counter((right, given) for right, given in answers if comparable(right) != comparable(given))
    return [(*answer, count) for answer, count in mistakes.most_common(_MOST_CONFUSIONS)]


def confusion_remarks(confusions: Iterable[Confusion]) -> list[Remark]:
    return [
        remark(
            f"  {quoted(right)} taken for {quoted(given)}: {count:,}", "confused", right=right, given=given, count=count
        )
        for right, given, count in confusions
    ]


def wrong_answers(scores: Floats, rows: Sequence[Document], model: Weights) -> list[str]:
    """The first lines that the board would not answer rightly, each with what it would say."""
    best, is_accepted = best_labels(scores, model.threshold)
    given = (model.labels[label] if accepted else None for label, accepted in zip(best, is_accepted, strict=True))
    known = set(map(comparable, model.labels))
    return [
        f"  {quoted(line)} gets {quoted(answer) if answer else None}"
        for (line, right), answer in zip(rows, given, strict=True)
        if (comparable(answer) != comparable(right) if answer else comparable(right) in known)
    ][:_MOST_WRONG]
