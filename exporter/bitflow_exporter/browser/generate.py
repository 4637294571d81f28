"""Make the graphs in `generated/` agree with torch again: python -m bitflow_exporter.browser.generate"""

import lzma
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from bitflow_exporter.browser import definitions
from bitflow_exporter.browser.graphs import GRAPH_FOLDER, graph_path, read_graph, with_spare_rows
from bitflow_exporter.browser.tracing import Definition, disagreement, to_onnx
from bitflow_exporter.labeller.planning import SHAPE, SMALL_TABLE_ROWS, TIME
from bitflow_exporter.reading import Corpus
from bitflow_exporter.training.plan import BASE, Options
from bitflow_exporter.writer.planning import LEAST_TEXT
from bitflow_exporter.writer.task import WriterTask
from bitflow_host.files import write_whole
from bitflow_host.model.shipped import load_model, shipped_models

_TOLERANCE, _TRIES = 2e-4, 3


def wanted_graphs() -> dict[Path, Callable[[], Definition]]:
    """Their shapes are those that `bitflow train` plans for a small text, and for a small table of labels."""
    plan = WriterTask().prepare(Options(start_from=BASE), Corpus([("a " * LEAST_TEXT,)], "")).plan
    writing, choosing = plan.config, with_spare_rows(SHAPE)
    tried = {with_spare_rows(load_model(name).config) for name in shipped_models()}
    return {
        graph_path("step_4_bits", writing): partial(definitions.step, writing, plan.rows, plan.time, 4),
        graph_path("integers_4_bits", writing): partial(definitions.integers, writing, 4),
        **{graph_path("advance", config): partial(definitions.advance, config) for config in tried},
        graph_path("step", choosing): partial(definitions.step, choosing, SMALL_TABLE_ROWS, TIME, 8),
        graph_path("step_4_bits", choosing): partial(definitions.step, choosing, SMALL_TABLE_ROWS, TIME, 4),
        graph_path("integers", choosing): partial(definitions.integers, choosing, 8),
        graph_path("integers_4_bits", choosing): partial(definitions.integers, choosing, 4),
        graph_path("label_scores", choosing): partial(definitions.label_scores, choosing, SMALL_TABLE_ROWS, TIME),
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
