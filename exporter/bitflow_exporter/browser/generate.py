"""Make the graphs in `generated/` agree with torch again: python -m bitflow_exporter.browser.generate"""

import lzma
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from bitflow_exporter.browser import definitions
from bitflow_exporter.browser.graphs import GRAPH_FOLDER, graph_path, read_graph, with_spare_rows
from bitflow_exporter.browser.tracing import Definition, disagreement, to_onnx
from bitflow_exporter.labeller.batches import ROWS, TIME
from bitflow_exporter.labeller.planning import SHAPE
from bitflow_exporter.reading import Corpus
from bitflow_exporter.training.plan import BASE, Options
from bitflow_exporter.writer.planning import LEAST_TEXT
from bitflow_exporter.writer.task import WriterTask
from bitflow_host.files import write_whole
from bitflow_host.model.config import Config
from bitflow_host.model.shipped import load_model, shipped_models

_TOLERANCE, _TRIES = 2e-4, 3
# The shape of the labellers in projects of format 1, which can still be tried.
_STORED_LABELLER = Config(
    vocabulary_size=1024, width=64, layers=1, heads=4, key_width=32, dense_width=64, experts=1, expert_width=8,
    token_shift=True, tied_head=True, squared_relu=True, labels=32,
)  # fmt: skip


def wanted_graphs() -> dict[Path, Callable[[], Definition]]:
    """Their shapes are those that `bitflow train` plans for a small text, and for a small table of labels."""
    plan = WriterTask().prepare(Options(start_from=BASE), Corpus([("a " * LEAST_TEXT,)], "")).plan
    writing, choosing = plan.config, with_spare_rows(SHAPE)
    tried = {with_spare_rows(load_model(name).config) for name in shipped_models()}
    return {
        graph_path("step_4_bits", writing): partial(definitions.step, writing, plan.rows, plan.time),
        graph_path("integers_4_bits", writing): partial(definitions.integers, writing),
        **{graph_path("advance", config): partial(definitions.advance, config) for config in tried},
        graph_path("step_4_bits", choosing): partial(definitions.step, choosing, ROWS, TIME),
        graph_path("integers_4_bits", choosing): partial(definitions.integers, choosing),
        **{
            graph_path("label_scores", config): partial(definitions.label_scores, config, ROWS, TIME)
            for config in (choosing, with_spare_rows(_STORED_LABELLER))
        },
    }


def agrees(define: Callable[[], Definition], graph: bytes) -> bool:
    """A last bit can tip a rounding or a choice of expert, so an example may fail by chance. All three do not."""

    def error(seed: int) -> float:
        torch.manual_seed(seed)
        return disagreement(define(), graph)

    return any(error(seed) < _TOLERANCE for seed in range(_TRIES))


def generate() -> None:
    """A graph that agrees is left as it is, which saves half a minute and a changed file."""
    wanted = wanted_graphs()
    for path in set(GRAPH_FOLDER.glob("*")) - set(wanted):
        path.unlink()
    for path, define in wanted.items():
        if not path.exists() or not agrees(define, read_graph(path)):
            graph = to_onnx(define())
            if not agrees(define, graph):
                raise RuntimeError(f"{path.name} does not agree with the torch code that it was just made from.")
            write_whole(path, lzma.compress(graph))


if __name__ == "__main__":
    generate()
