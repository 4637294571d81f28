"""What `bitflow train` would do with a corpus, fitted to the fixed shapes of the graphs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bitflow_exporter.browser.fetching import fetch
from bitflow_exporter.browser.graphs import MOST_LABELS, with_spare_rows
from bitflow_exporter.labeller.batches import ROWS
from bitflow_exporter.reading import Corpus
from bitflow_exporter.tasks import task_for
from bitflow_exporter.text.batches import Batch
from bitflow_exporter.training.plan import Options, Plan
from bitflow_exporter.training.task import Arrays, Task
from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import Config

_NEVER = -1e4  # the bias of a spare label, which then has no probability and no gradient


class Fitted(NamedTuple):
    task: Task
    corpus: Corpus
    plan: Plan
    graph_config: Config  # the plan's, with any spare rows
    tensors: Arrays

    def batches(self) -> Iterator[Batch]:
        count = self.plan.config.labels
        for batch in self.task.batches(self.plan, self.corpus):  # "none" comes after the last label, spare or not
            yield batch._replace(targets=np.where(batch.targets == count, self.graph_config.labels, batch.targets))


_last: dict[str, Fitted] = {}  # the Text view has usually just planned what Train is then asked for


async def fitted_to_graphs(corpus: Corpus, options: Options) -> Fitted:
    key = repr((corpus.documents, options))
    if key not in _last:
        _last.clear()
        task = task_for(options, corpus)
        for path in task.needed_files(corpus):
            await fetch(path)
        plan, tensors, _, _ = task.prepare(options, corpus)
        assert tensors
        fitted = Fitted(task, corpus, plan, plan.config, tensors)
        _last[key] = _with_spare_labels(fitted) if plan.labels else fitted
    return _last[key]


def _with_spare_labels(fitted: Fitted) -> Fitted:
    plan, count = fitted.plan, len(fitted.plan.labels)
    assert plan.most_steps
    if count > MOST_LABELS:
        message = f"The table has {count} labels, and this page takes {MOST_LABELS}. Use `bitflow train` on a laptop."
        raise BitFlowError(message, "too_many_labels", labels=count, most=MOST_LABELS)
    bias = np.pad(fitted.tensors["label_bias"], (0, MOST_LABELS - count), constant_values=_NEVER)
    return fitted._replace(
        plan=replace(plan, rows=ROWS, most_steps=plan.most_steps * plan.rows // ROWS),
        graph_config=with_spare_rows(plan.config),
        tensors=fitted.tensors | {"label_bias": bias},
    )
