"""Running the graphs that were generated from the torch model. Weights are inputs, so a graph serves a whole config."""

import json
import lzma
import math
import zlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from bitflow_host.model.config import Config
from bitflow_host.model.tensors import shapes_of
from bitflow_host.model.weights import Weights

Arrays = dict[str, NDArray[Any]]
Job = Literal["step_4_bits", "integers_4_bits", "advance", "label_scores"]

GRAPH_FOLDER = Path(__file__).with_name("generated")
MOST_LABELS, _MOST_TOKENS, _MOST_TOKENS_WITH_LABELS = 128, 1536, 4096
_STORED_LABELLER_ROWS = 3072, 64  # of tokens and labels, for the labellers in projects of format 1
NEXT = "next "  # starts the name of a result that is the next run's input


class Graph(Protocol):
    def zeros(self) -> Arrays:
        """For every input, in its shape and type."""

    async def run(self, inputs: Arrays) -> Arrays: ...


class Graphs:
    """Opens each graph when it is first needed."""

    def __init__(self, open_graph: Callable[[bytes], Awaitable[Graph]]) -> None:
        self._open_graph = open_graph
        self._opened: dict[Path, Graph] = {}

    async def get(self, job: Job, config: Config) -> Graph:
        path = graph_path(job, config)
        if path not in self._opened:
            self._opened[path] = await self._open_graph(read_graph(path))
        return self._opened[path]


def with_spare_rows(config: Config) -> Config:
    """With spare rows, which let one graph serve any count of tokens or labels."""
    with_labels = (_MOST_TOKENS_WITH_LABELS, MOST_LABELS) if config.mean_first else _STORED_LABELLER_ROWS
    tokens, labels = with_labels if config.labels else (_MOST_TOKENS, 0)
    return replace(config, vocabulary_size=max(config.vocabulary_size, tokens), labels=max(config.labels, labels))


def graph_path(job: Job, config: Config) -> Path:
    return GRAPH_FOLDER / f"{job}-{zlib.crc32(json.dumps(config.to_json(), sort_keys=True).encode()):08x}.onnx.xz"


def read_graph(path: Path) -> bytes:
    return lzma.decompress(path.read_bytes())


def flattened(config: Config, tensors: Mapping[str, NDArray[np.float32]]) -> NDArray[np.float32]:
    """All the weights end to end, with spare rows of zeros. One array is far quicker to hand over than sixty."""
    parts = [(tensors[name].ravel(), math.prod(shape)) for name, shape in shapes_of(config).items()]
    return np.concatenate([np.pad(values, (0, size - len(values))) for values, size in parts], dtype=np.float32)


@lru_cache(maxsize=3)
def flat_weights(model: Weights) -> NDArray[np.float32]:
    return flattened(
        with_spare_rows(model.config), {name: tensor.dequantise() for name, tensor in model.tensors.items()}
    )


def carried_over(results: Arrays) -> Arrays:
    return {name.removeprefix(NEXT): array for name, array in results.items() if name.startswith(NEXT)}
