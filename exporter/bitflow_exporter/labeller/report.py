"""From a model's scores for some lines to its accuracy, its confusions and its threshold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.labeller.table import plain
from bitflow_exporter.reading import Document

_RIGHT_ANSWERS_GIVEN_UP = 0.02
# A few held-out lines say little, so the threshold leans to the usual one, which counts for as many lines as this.
USUAL_THRESHOLD, _USUAL_WEIGHT = 0.2, 100
_MOST_CONFUSIONS = 5


@dataclass(frozen=True)
class Marks:
    lines: int
    accuracy: float  # of the best label, with no threshold
    rejected: float  # the share whose confidence is below the threshold
    right_and_accepted: float
    threshold: float
    confusions: list[tuple[str, str, int]]  # the right label, the one given, and how often; commonest first

    def describe(self, lines_are: str) -> str:
        confused = "".join(f"\n  {right!r} taken for {given!r}: {count:,}" for right, given, count in self.confusions)
        return (
            f"The best label is right for {self.accuracy:.1%} of {self.lines:,} {lines_are}. "
            f"Below a confidence of {self.threshold:.2f} the answer is None, which {self.rejected:.1%} of them get."
            + (f"\nThe labels most confused:{confused}" if confused else "")
        )


def judge(
    scores: NDArray[np.float32], rows: Sequence[Document], labels: Sequence[str], threshold: float | None = None
) -> Marks:
    """`scores` is (rows, labels + 1), and its last column stands for no label. With no threshold, one is chosen."""
    odds = np.exp(scores - scores.max(1, keepdims=True))
    best, confidence = scores[:, :-1].argmax(1), odds[:, :-1].max(1) / odds.sum(1)
    answers = [(right, labels[given]) for (_, right), given in zip(rows, best, strict=True)]
    is_right = np.array([plain(right) == plain(given) for right, given in answers])
    if threshold is None:
        threshold = _threshold(confidence[is_right])
    mistakes = Counter(answer for answer, right in zip(answers, is_right, strict=True) if not right)
    return Marks(
        lines=len(rows),
        accuracy=float(is_right.mean()),
        rejected=float((confidence < threshold).mean()),
        right_and_accepted=float((is_right & (confidence >= threshold)).mean()),
        threshold=threshold,
        confusions=[(*answer, count) for answer, count in mistakes.most_common(_MOST_CONFUSIONS)],
    )


def _threshold(confidence_when_right: NDArray[np.float32]) -> float:
    count = len(confidence_when_right)
    measured = float(np.quantile(confidence_when_right, _RIGHT_ANSWERS_GIVEN_UP)) if count else 0.0
    return round((count * measured + _USUAL_WEIGHT * USUAL_THRESHOLD) / (count + _USUAL_WEIGHT), 3)
