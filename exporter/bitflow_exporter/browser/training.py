"""The page's training run: the plan and the batches of `bitflow train`, through the graph of its step."""

import math
from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.browser.fitting import Fitted, fitted_to_graphs
from bitflow_exporter.browser.graph_runner import GraphRunner
from bitflow_exporter.browser.graphs import Arrays, Graphs, carried_over, flattened
from bitflow_exporter.browser.reading import Source, options_of, read_source
from bitflow_exporter.browser.request import Request
from bitflow_exporter.text.batches import Batch
from bitflow_exporter.training.task import Report
from bitflow_host.errors import BitFlowError
from bitflow_host.model.tensors import shapes_of
from bitflow_host.model.weights import Quantised, Weights, pack

_GLIMPSES = 4  # in a round


async def train(request: Request, source: Source) -> dict[str, Any]:
    """Each step's loss goes to the page as news, and now and then a sample."""
    corpus = read_source(source)
    fitted = await fitted_to_graphs(corpus, options_of(source))
    task, plan, graphs = fitted.task, fitted.plan, request.graphs
    runner, batches = GraphRunner(graphs), fitted.batches()
    state, done = {"weights": flattened(fitted.graph_config, fitted.tensors)}, 0

    while steps := plan.steps_in_round(done):
        last = done + steps
        for step in range(steps):
            if request.is_stopped:
                break
            if task.has_glimpses and step % (steps // _GLIMPSES + 1) == 0:
                glimpse = await task.glimpse(runner, plan, corpus, await _quantised(graphs, fitted, state["weights"]))
                for sample in _for_the_page(glimpse)["samples"]:
                    request.report({"step": done, "steps": last, "sample": sample})
            done += 1
            state, bits = await _after_a_step(graphs, fitted, state, next(batches), done, step / steps)
            request.report({"step": done, "steps": last, "loss": round(bits, 3)})
        if not done:
            raise BitFlowError("Stopped before the first step, so nothing has changed.", "stopped_at_once")
        model = await task.finish(runner, plan, await _quantised(graphs, fitted, state["weights"]))
        report = await task.report(runner, plan, corpus, model)
        if request.is_stopped or not report.wants_more:
            break
    return {
        "weights": b64encode(pack(model)).decode(),
        **_for_the_page(report),
        "startedFrom": plan.options.start_from,
        "closeness": report.closeness,
    }


async def _after_a_step(
    graphs: Graphs, fitted: Fitted, state: Arrays, batch: Batch, step: int, fraction: float
) -> tuple[Arrays, float]:
    """The weights and the optimiser's state, and the batch's loss in bits."""
    plan = fitted.plan
    graph = await graphs.get("step_4_bits", fitted.graph_config)
    rate, pull = (np.array(each, np.float32) for each in (plan.learning_rate(step, fraction), plan.pull))
    fresh = graph.zeros() if step == 1 else {}
    results = await graph.run(fresh | state | batch._asdict() | {"rate": rate, "pull": pull, "noise": plan.noise(step)})
    if not math.isfinite(loss := float(results["loss"])):
        raise BitFlowError("The loss stopped being a number, so nothing was kept.", "not_a_number")
    return carried_over(results), loss / math.log(2)


def _for_the_page(report: Report) -> dict[str, Any]:
    return {
        "samples": [
            {"prompt": each.prompt, "text": each.text + "…" * (not each.has_ended), "isCopied": each.is_copied}
            for each in report.samples
        ],
        "remarks": [{"code": each.code, "facts": each.facts} for each in report.remarks],
    }


async def _quantised(graphs: Graphs, fitted: Fitted, weights: NDArray[np.float32]) -> Weights:
    shapes = shapes_of(fitted.plan.config)
    # Spare rows must not count towards a tensor's scale.
    is_used = flattened(fitted.graph_config, {name: np.ones(shape, np.float32) for name, shape in shapes.items()})
    graph = await graphs.get("integers_4_bits", fitted.graph_config)
    parts = await graph.run({"weights": weights * is_used})

    def tensor(name: str, rows: int) -> Quantised:
        row_scales = parts.get(f"{name}/row_scales")
        row_bytes = None if row_scales is None else row_scales.ravel()[:rows].astype(np.uint8)
        return Quantised(parts[f"{name}/values"][:rows].astype(np.int8), float(parts[f"{name}/scale"]), row_bytes)

    return fitted.plan.weights({name: tensor(name, shape[0]) for name, shape in shapes.items()})
