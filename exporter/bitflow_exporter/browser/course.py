"""What `bitflow train` would do with a corpus, fitted to the fixed shapes of the graphs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bitflow_exporter.browser.graphs import MOST_LABELS, roomy
from bitflow_exporter.labels import planning as label_planning
from bitflow_exporter.reading import Corpus
from bitflow_exporter.text.batches import Batch
from bitflow_exporter.training.fine_tuning import Arrays
from bitflow_exporter.training.plan import Options, Plan
from bitflow_exporter.training.planning import make_plan, training_batches
from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import Config
from bitflow_host.model.tensors import tensors_of

_NEVER = -1e4  # the bias of a spare label, which then has no probability and no gradient


class Course(NamedTuple):
    plan: Plan
    graph_config: Config  # the plan's, with any spare rows
    tensors: Arrays
    batches: Callable[[], Iterator[Batch]]


_last: dict[str, Course] = {}  # the Text view has usually just planned what Train is then asked for


def course_for(corpus: Corpus) -> Course:
    key = repr(corpus.documents)
    if key not in _last:
        _last.clear()
        _last[key] = (_for_labels if label_planning.wants_labels(Options(), corpus) else _from_base)(corpus)
    return _last[key]


def _from_base(corpus: Corpus) -> Course:
    plan, tensors, _ = make_plan(Options(), corpus)
    assert tensors
    return Course(plan, plan.config, tensors, lambda: training_batches(plan, corpus))


def _for_labels(corpus: Corpus) -> Course:
    planned, _, _ = label_planning.make_plan(Options(), corpus)
    assert planned.most_steps
    count, rows = len(planned.labels), label_planning.SMALL_TABLE_ROWS
    if roomy(planned.config) != roomy(label_planning.SHAPE):
        raise BitFlowError(
            f"The table has {count} labels, and this page takes {MOST_LABELS}. Use `bitflow train` on a laptop."
        )
    plan = replace(planned, rows=rows, most_steps=planned.most_steps * planned.rows // rows)

    chance, tensors = np.random.default_rng(0), {}
    for name, declared in tensors_of(plan.config).items():
        tensors[name] = chance.normal(*declared.first_values, declared.shape).astype(np.float32)
    tensors["label_bias"] = np.pad(tensors["label_bias"], (0, MOST_LABELS - count), constant_values=_NEVER)

    def batches() -> Iterator[Batch]:
        for batch in label_planning.training_batches(plan, corpus):  # "none" comes after the last label, spare or not
            yield batch._replace(targets=np.where(batch.targets == count, MOST_LABELS, batch.targets))

    return Course(plan, roomy(plan.config), tensors, batches)
