"""The original's router. From the mean of the embeddings so far, it picks one block to serve as every layer."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from bitflow_exporter.network.projections import Block, Routed
from bitflow_exporter.network.routing import Routing
from bitflow_exporter.network.sweep import Sweep, running_mean

_CENTRING_RATE = 0.2


def through_chosen_block(sweep: Sweep, layers: Callable[[Sequence[Block], Tensor], Tensor], embedded: Tensor) -> Tensor:
    routing = Routing(_scores(sweep, embedded))
    for memory in sweep.memories:
        memory.note(routing)
    chosen = Routed([block.tensors for block in sweep.blocks], routing, sweep.model.observe)
    x = layers([chosen] * sweep.config.layers, embedded)
    # This adds zero. It gives the router a gradient, which its hard choice does not.
    return x + (x - embedded).detach() * (routing.confidence - routing.confidence.detach())


def _scores(sweep: Sweep, x: Tensor) -> Tensor:
    model, kept = sweep.model, sweep.kept
    if kept is None:
        mean = running_mean(x, sweep.positions)
    else:
        sums = kept["sum"] + x.cumsum(1)
        mean, kept["sum"] = sums / (sweep.positions + 1)[..., None], sums[:, -1:]
    hidden = (model.project(mean, "router_up") + model.vector("router_up_bias")).relu()  # (router_width,)
    scores = model.project(hidden, "router_down").float() + model.vector("router_down_bias")  # (experts,)
    if not (sweep.router_centre and torch.is_grad_enabled()):
        return scores
    # A running mean varies so little that any common offset hands one expert every token. Training routes without
    # the offset, and moves the bias to cancel it for later.
    offset = sweep.router_centre(scores.detach().flatten(0, 1))
    model.vector("router_down_bias").data -= _CENTRING_RATE * offset
    # The choice is the same at any scale. At a fixed one, shrinking the scores cannot pass for balance.
    return functional.layer_norm(scores - offset, scores.shape[-1:])
