"""All that one sweep of the forward pass over some tokens works with."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from bitflow_exporter.network.memory import Kept, Memory
from bitflow_exporter.network.projections import Shared
from bitflow_exporter.network.spans import Fastest, Spans
from bitflow_host.model.config import Config


@dataclass
class Sweep:
    config: Config
    model: Shared  # the tensors that belong to no block
    blocks: list[Shared]
    memories: list[Memory]  # one for each layer
    tokens: Tensor  # (batch, time), as the positions are
    positions: Tensor
    spans: Spans
    kept: Kept | None
    noise: Tensor | None
    fastest: Fastest
    router_centre: Callable[[Tensor], Tensor] | None

    def with_dropout(self, hidden: Tensor) -> Tensor:
        return hidden if self.noise is None else hidden * self.noise

    def of_routers(self, name: str) -> Tensor:
        """Each router's "choice", "confidence" or "imbalance". The original has one router for all its layers."""
        routed = self.memories[:1] if self.config.router_width else self.memories
        return torch.stack([memory.seen[name] for memory in routed])


def running_mean(x: Tensor, positions: Tensor) -> Tensor:
    """Over each token's document so far."""
    sums = x.cumsum(1)
    document_start = torch.arange(x.shape[1], device=x.device) - positions
    return (sums - (sums - x).gather(1, document_start[..., None].expand_as(x))) / (positions + 1)[..., None]
