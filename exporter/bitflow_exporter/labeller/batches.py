"""Lines as batches. A line's last token is scored, with the number of its label as the target."""

from collections.abc import Iterator, Sequence

from bitflow_exporter.text.batches import Batch, Example, batch_of, full_batches
from bitflow_exporter.training.plan import Plan
from bitflow_host.model.weights import Weights

ROWS, TIME = 4, 128  # of a small table's batches, and of the page's. A longer line is learnt from its first tokens


def training_batches(lines: Iterator[tuple[str, int]], plan: Plan) -> Iterator[Batch]:
    examples = (_example(plan, line, plan.time, label) for line, label in lines)
    for batch in full_batches(examples, plan.rows, plan.time):
        yield batch._replace(targets=batch.targets * batch.scored)


def scoring_batches(lines: Sequence[str], model: Plan | Weights, rows: int = ROWS, time: int = TIME) -> Iterator[Batch]:
    """The lines in order, so that `scores[batch.scored]` gives each one's scores in turn."""
    packed: list[list[Example]] = []
    room = 0
    for line in lines:
        example = _example(model, line, time)
        if example.inputs > room:
            packed.append([])
            room = time
        packed[-1].append(example)
        room -= example.inputs
    packed += [[]] * (-len(packed) % rows)
    return (batch_of(packed[start : start + rows], time) for start in range(0, len(packed), rows))


def _example(model: Plan | Weights, line: str, time: int, label: int = 0) -> Example:
    assert model.vocabulary
    ids = [*model.template.start, *model.vocabulary.encode(line), *model.template.after_prompt][:time]
    return Example([*ids, label], [False] * len(ids) + [True])
