"""What can honestly be said of a labeller once it is trained."""

from collections.abc import Sequence

import numpy as np

from bitflow_exporter.labeller.dictionary import Floats
from bitflow_exporter.labeller.marks import best_labels, commonest_confusions, confusion_remarks, mark
from bitflow_exporter.labeller.meanings import Meanings
from bitflow_exporter.reading import Document, quoted
from bitflow_host.errors import Remark, remark
from bitflow_host.model.weights import Weights

_FEWEST_TESTED, _MOST_NAMED = 8, 5
_TOO_ALIKE, _FEW_LINES = 0.65, 2  # a cosine, between the lines of labels that have no more than so many


def on_held_out_lines(scores: Floats, rows: Sequence[Document], model: Weights) -> list[Remark]:
    marks = mark(scores, rows, model)
    right = round(marks.accuracy * marks.lines)
    message = f"Of {marks.lines:,} lines that it never saw, {right:,} get the right label ({marks.accuracy:.1%})."
    return [remark(message, "right_on", right=right, lines=marks.lines), *confusion_remarks(marks.confusions)]


def on_new_wordings(meanings: Meanings) -> list[Remark]:
    """A small table can spare no lines, so each is left out in turn, and guessed from the words of the rest."""
    labels, counts = meanings.table.labels, np.bincount(meanings.numbers)
    guesses = zip(meanings.numbers, meanings.left_out_guesses, strict=True)
    answers = [(labels[right], labels[given]) for right, given in guesses if counts[right] > 1]
    if len(answers) < max(_FEWEST_TESTED, len(meanings.lines) / 2) or meanings.needs_word_order:
        message = "The table cannot show how well new wordings are understood. Try some with `bitflow eval`."
        return [remark(message, "cannot_know")]
    right = sum(right == given for right, given in answers)
    message = (
        f"Left out in turn, {right:,} of {len(answers):,} lines are guessed rightly from the words of the others "
        f"({right / len(answers):.0%}). Other people's wordings may do worse."
    )
    tested = remark(message, "right_on", right=right, lines=len(answers))
    return [tested, *confusion_remarks(commonest_confusions(answers))]


def on_own_lines(scores: Floats, rows: Sequence[Document], model: Weights, meanings: Meanings) -> list[Remark]:
    """Names the rows that the model gets wrong though it learnt them, and those that are too alike to be safe."""
    best, is_accepted = best_labels(scores, model.threshold)
    missed = [
        remark(f"It does not get its own line {quoted(line)} right. Add another wording of it.", "missed", line=line)
        for (line, label), given, accepted in zip(rows, best, is_accepted, strict=True)
        if not accepted or model.labels[given] != label
    ]
    few = np.flatnonzero(np.bincount(meanings.numbers)[meanings.numbers] <= _FEW_LINES)
    cosines = np.triu(meanings.of_lines[few] @ meanings.of_lines[few].T, 1)
    cosines *= meanings.numbers[few, None] != meanings.numbers[few]
    pairs = sorted(np.argwhere(cosines > _TOO_ALIKE).tolist(), key=lambda pair: -cosines[*pair])[:_MOST_NAMED]
    alike = [
        remark(
            f"{quoted(line)} and {quoted(other)} are easily mixed up. Add other wordings of each.",
            "too_alike",
            line=line,
            other=other,
        )
        for line, other in ((meanings.lines[few[first]], meanings.lines[few[second]]) for first, second in pairs)
    ]
    return missed[:_MOST_NAMED] + alike
