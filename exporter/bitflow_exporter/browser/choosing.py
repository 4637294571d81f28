"""A model with labels, giving its scores for some lines."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.browser.graphs import Graphs, flat_weights, with_spare_rows
from bitflow_exporter.labeller.planning import SMALL_TABLE_ROWS, TIME, scoring_batches
from bitflow_exporter.text.batches import Batch
from bitflow_exporter.text.sampling import probabilities
from bitflow_host.errors import BitFlowError
from bitflow_host.model.weights import Weights


async def batch_scores(graphs: Graphs, model: Weights, batches: Iterable[Batch]) -> NDArray[np.float32]:
    """(scored tokens, labels + 1), where the last column stands for no label."""
    graph, scores = await graphs.get("label_scores", with_spare_rows(model.config)), []
    for batch in batches:
        inputs: dict[str, Any] = {"weights": flat_weights(model), "tokens": batch.tokens, "positions": batch.positions}
        scores.append((await graph.run(inputs))["scores"][batch.scored])
    return np.concatenate(scores)[:, [*range(len(model.labels)), -1]]


async def choose(graphs: Graphs, model: Weights, line: str, rows: Sequence[tuple[str, ...]]) -> dict[str, Any]:
    assert model.vocabulary
    if len(model.vocabulary.encode(line)) >= TIME:
        raise BitFlowError("That line is too long for a model with labels. Shorten it.", "line_too_long")
    batches = scoring_batches([line.strip()], model.vocabulary, model.template, SMALL_TABLE_ROWS, TIME)
    *confidences, none = probabilities((await batch_scores(graphs, model, batches))[0]).tolist()
    ranked = sorted(zip(model.labels, confidences, strict=True), key=lambda each: -each[1])
    answer = ranked[0][0] if ranked[0][1] >= model.threshold else None
    guesses = sorted([*ranked, (None, none)], key=lambda each: -each[1])
    return {
        "answer": answer,
        "otherwise": model.otherwise or "I don't know.",
        "threshold": model.threshold,
        "guesses": [{"label": label, "probability": confidence} for label, confidence in guesses],
        "nearest": [],
        "words": [],
    }
