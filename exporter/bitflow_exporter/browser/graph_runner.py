"""Running a quantised model on the page, for a task's reports."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.browser.choosing import batch_scores
from bitflow_exporter.browser.graphs import Graphs
from bitflow_exporter.browser.trying import Text
from bitflow_exporter.text.batches import Batch
from bitflow_host.model.weights import Weights


class GraphRunner:
    def __init__(self, graphs: Graphs) -> None:
        self._graphs = graphs

    async def write(self, model: Weights, prompt: str, tokens: int, seed: int) -> tuple[str, bool]:
        text = await Text.of(self._graphs, model, prompt)
        return "".join([piece async for piece in text.written(tokens, seed=seed)]), text.has_ended

    async def label_scores(self, model: Weights, batches: Iterable[Batch]) -> NDArray[np.float32]:
        return await batch_scores(self._graphs, model, batches)
