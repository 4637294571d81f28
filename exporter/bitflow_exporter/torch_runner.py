"""Running a quantised model on a laptop, for a task's reports."""

from collections.abc import Coroutine, Iterable
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.labeller.scoring import batch_scores
from bitflow_exporter.notebook import LanguageModel
from bitflow_exporter.text.batches import Batch
from bitflow_host.model.weights import Weights

Result = TypeVar("Result")

_in_torch = lru_cache(maxsize=1)(LanguageModel)


class TorchRunner:
    async def write(self, model: Weights, prompt: str, tokens: int, seed: int) -> tuple[str, bool]:
        text = _in_torch(model).start(prompt)
        return text.write(tokens, seed=seed), text.has_ended

    async def label_scores(self, model: Weights, batches: Iterable[Batch]) -> NDArray[np.float32]:
        return batch_scores(_in_torch(model).network, batches).numpy()


def result_of(coroutine: Coroutine[object, None, Result]) -> Result:
    """Tasks are asynchronous for the browser's sake. Torch never waits, so here they need no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        return finished.value
    raise RuntimeError("A task waited for something other than its runner.")
