"""Running a labeller in torch."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from bitflow_exporter.labeller.batches import TIME, scoring_batches
from bitflow_exporter.network.model import Model
from bitflow_exporter.reading import Document
from bitflow_exporter.text.batches import Batch
from bitflow_exporter.training.plan import Plan
from bitflow_host.model.weights import Weights

_TOKENS_A_BATCH = 4096
_LONGEST_LINE = 1024  # tokens; more than a board takes in one request


@torch.no_grad()
def batch_scores(model: Model, batches: Iterable[Batch]) -> Tensor:
    """(scored tokens, labels + 1)"""
    scores, device = [], model.tensors["label"].device
    for batch in batches:
        tokens, positions, _, scored = (torch.from_numpy(part).to(device) for part in batch)
        scores.append(model.label_scores(tokens, positions)[scored].cpu())
    return torch.cat(scores)


def label_scores(model: Model, rows: Sequence[Document], described: Plan | Weights) -> Tensor:
    """(rows, labels + 1)"""
    lines = [line for line, _ in rows]
    time = min(max(TIME, max(len(line.encode()) for line in lines) + 16), _LONGEST_LINE)
    batch_rows = min(_TOKENS_A_BATCH // time, len(lines) // 8 + 1)
    return batch_scores(model, scoring_batches(lines, described, batch_rows, time))


def bits_per_label(model: Model, rows: Sequence[Document], described: Plan | Weights) -> float:
    numbers = {label: number for number, label in enumerate(described.labels)}
    right = torch.tensor([numbers[label] for _, label in rows])
    return functional.cross_entropy(label_scores(model, rows, described), right).item() / math.log(2)
