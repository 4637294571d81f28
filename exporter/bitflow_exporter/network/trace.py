"""What each layer did with each token of a text."""

from typing import NamedTuple

import torch
from torch import Tensor

from bitflow_exporter.network import forward
from bitflow_exporter.network.model import Model
from bitflow_exporter.network.recall import recall_scores
from bitflow_exporter.network.sweep import Sweep

_LEAST_SHARE = 0.01


class LayerTrace(NamedTuple):
    expert: int
    confidence: float  # the router's, in that expert
    keeps: list[float]  # for each head, the share of its state that it keeps: the mean of its gates


class TokenTrace(NamedTuple):
    id: int
    piece: str
    layers: list[LayerTrace]
    recalled: dict[int, float]  # by place in the text: the chance that the next token is a copy of that one


@torch.inference_mode()
def trace(model: Model, ids: list[int], pieces: list[str]) -> list[TokenTrace]:
    if not ids:
        return []
    sweep = model.sweep(torch.tensor([ids]), torch.arange(len(ids))[None])
    hidden = forward.trunk(sweep)
    layers = zip(*(_of_layer(memory.seen, model.config.heads) for memory in sweep.memories), strict=True)
    return [TokenTrace(*each) for each in zip(ids, pieces, map(list, layers), _recalled(sweep, hidden), strict=True)]


def _of_layer(seen: dict[str, Tensor], heads: int) -> list[LayerTrace]:
    keeps = seen["gate"][0].unflatten(-1, (heads, -1)).mean(-1)
    return list(map(LayerTrace, seen["choice"][0].tolist(), seen["confidence"][0, :, 0].tolist(), keeps.tolist()))


def _recalled(sweep: Sweep, hidden: Tensor) -> list[dict[int, float]]:
    found: list[dict[int, float]] = [{} for _ in range(hidden.shape[1])]
    for span, recalled in sweep.spans.recalled(sweep.model, hidden):
        if recalled is not None:
            total = forward.logits(sweep.model, hidden[:, span.now], recalled).logsumexp(-1, keepdim=True)
            shares = (recall_scores(recalled) - total).exp()[0]
            for now, then in (shares >= _LEAST_SHARE).nonzero().tolist():
                found[span.now.start + now][span.then.start + then] = shares[now, then].item()
    return found
