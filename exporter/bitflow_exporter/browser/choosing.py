"""A labeller's answer to a line, and why it gave it."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bitflow_exporter.browser.fetching import fetch
from bitflow_exporter.browser.graphs import Graphs, flat_weights, with_spare_rows
from bitflow_exporter.labeller.batches import TIME, scoring_batches
from bitflow_exporter.labeller.dictionary import Floats
from bitflow_exporter.labeller.marks import best_labels
from bitflow_exporter.labeller.task import LabellerTask, meanings_of
from bitflow_exporter.reading import Corpus, Document
from bitflow_exporter.text.batches import Batch
from bitflow_exporter.text.sampling import probabilities
from bitflow_host.errors import BitFlowError
from bitflow_host.model.weights import Weights

_NEAREST, _MOST_WORDS = 3, 30


async def batch_scores(graphs: Graphs, model: Weights, batches: Iterable[Batch]) -> Floats:
    """(scored tokens, labels + 1), where the last column stands for no label."""
    graph, scores = await graphs.get("label_scores", with_spare_rows(model.config)), []
    for batch in batches:
        inputs: dict[str, Any] = {"weights": flat_weights(model), "tokens": batch.tokens, "positions": batch.positions}
        scores.append((await graph.run(inputs))["scores"][batch.scored])
    return np.concatenate(scores)[:, [*range(len(model.labels)), -1]]


async def choose(graphs: Graphs, model: Weights, line: str, rows: Sequence[Document]) -> dict[str, Any]:
    """`rows` are those of the table that the model learnt, if the page has them."""
    assert model.vocabulary
    if len(model.vocabulary.encode(line)) >= TIME:
        raise BitFlowError("That line is too long for a model with labels. Shorten it.", "line_too_long")
    words = line.split()
    shortened = [" ".join(words[:at] + words[at + 1 :]) for at in range(min(len(words), _MOST_WORDS))]
    scores = await batch_scores(graphs, model, scoring_batches([line.strip(), *shortened], model))
    (best, *_), (is_accepted, *_) = best_labels(scores, model.threshold)
    confidences = probabilities(scores[0]).tolist() if words else [0.0] * len(model.labels) + [1.0]
    guesses = sorted(zip([*model.labels, None], confidences, strict=True), key=lambda guess: -guess[1])
    # A word counts by how far the best label's score moves without it.
    moves = scores[0, best] - scores[1:, best]
    moves = moves.clip(min=0) if is_accepted else np.abs(moves)
    weights = (moves / moves.max(initial=1e-6)).tolist()
    return {
        "answer": model.labels[best] if is_accepted and words else None,
        "otherwise": model.otherwise or "I don't know.",
        "threshold": model.threshold,
        "guesses": [{"label": label, "probability": confidence} for label, confidence in guesses],
        "nearest": await _nearest(line, Corpus(list(rows), "")) if rows and words else [],
        "words": [{"word": word, "weight": weight} for word, weight in zip(words, weights, strict=False)],
    }


async def _nearest(line: str, corpus: Corpus) -> list[dict[str, str]]:
    for path in LabellerTask().needed_files(corpus):
        await fetch(path)
    meanings = meanings_of(corpus)
    order = np.argsort(meanings.of_lines @ -meanings.sums([line])[0])[:_NEAREST]
    return [dict(zip(("line", "label"), meanings.table.rows[place], strict=True)) for place in order]
