"""The page's training run: the plan and the batches of `bitflow train`, through the graph of its step."""

import math
from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.browser.course import Course, course_for
from bitflow_exporter.browser.graphs import Graphs, carried_over, flattened
from bitflow_exporter.browser.reading import Source, read_source
from bitflow_exporter.browser.showing import Marks, Writings
from bitflow_exporter.browser.task import Task
from bitflow_exporter.reading import Ambiguous
from bitflow_host.errors import BitFlowError
from bitflow_host.model.tensors import shapes_of
from bitflow_host.model.weights import Quantised, Weights, pack


async def train(task: Task, source: Source) -> dict[str, Any]:
    """Each step's loss goes to the page as news, and now and then a sample."""
    try:
        corpus = read_source(source)
    except Ambiguous as question:
        raise BitFlowError(f"{question.cause} Go back to Text, and choose how to read it.") from question
    course = course_for(corpus)
    plan, steps, graphs = course.plan, course.plan.most_steps, task.graphs
    assert steps
    shown = (Marks if plan.labels else Writings)(graphs, plan, corpus)
    state, done = {"weights": flattened(course.graph_config, course.tensors)}, 0

    for batch in course.batches():
        if task.is_stopped or done == steps:
            break
        if done in shown.glimpse_steps:
            sample = await shown.glimpse(await _quantised(graphs, course, state["weights"]))
            task.report({"step": done, "steps": steps, "sample": sample})
        graph = await graphs.get("step_4_bits" if plan.rounds_to_4_bits(done / steps) else "step", course.graph_config)
        if not done:
            state = graph.zeros() | state
        rate = np.array(plan.learning_rate(done + 1, done / steps), np.float32)
        settings = {"rate": rate, "pull": np.array(plan.pull, np.float32), "noise": plan.noise(done + 1)}
        results = await graph.run(state | batch._asdict() | settings)
        if not math.isfinite(loss := float(results["loss"])):
            raise BitFlowError("The loss stopped being a number, so nothing was kept. Change the text, and try again.")
        state, done = carried_over(results), done + 1
        task.report({"step": done, "steps": steps, "loss": round(loss / math.log(2), 3)})
    if not done:
        raise BitFlowError("Stopped before the first step, so nothing has changed.")

    model, samples, remark = await shown.ending(await _quantised(graphs, course, state["weights"]), done)
    extent = f"Trained for {steps:,} steps." if done == steps else f"Stopped at step {done:,} of {steps:,}, and kept."
    return {
        "weights": b64encode(pack(model)).decode(),
        "samples": samples,
        "summary": f"{extent} {remark}",
        "startedFrom": plan.options.start_from,
    }


async def _quantised(graphs: Graphs, course: Course, weights: NDArray[np.float32]) -> Weights:
    shapes = shapes_of(course.plan.config)
    # Spare rows must not count towards a tensor's scale.
    is_used = flattened(course.graph_config, {name: np.ones(shape, np.float32) for name, shape in shapes.items()})
    graph = await graphs.get("integers_4_bits" if course.plan.bits == 4 else "integers", course.graph_config)
    parts = await graph.run({"weights": weights * is_used})

    def tensor(name: str, rows: int) -> Quantised:
        row_scales = parts.get(f"{name}/row_scales")
        row_bytes = None if row_scales is None else row_scales.ravel()[:rows].astype(np.uint8)
        return Quantised(parts[f"{name}/values"][:rows].astype(np.int8), float(parts[f"{name}/scale"]), row_bytes)

    return course.plan.weights({name: tensor(name, shape[0]) for name, shape in shapes.items()})
