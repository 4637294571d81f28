"""Sending each token through the one expert chosen for it."""

from typing import Any

import torch
from torch import Tensor

TILE = 64


class Routing:
    """Tokens sorted into tiles that hold one expert each, so that all experts are one batched product.

    The number of tiles does not depend on the choices, which keeps every shape static for `torch.compile`.
    """

    def __init__(self, scores: Tensor) -> None:
        """`scores` is (batch, time, experts)."""
        probabilities = scores.float().mT.softmax(-2).mT  # torch is slow at so short a last dimension
        self.choice = scores.argmax(-1)
        self.confidence = probabilities.gather(-1, self.choice[..., None])
        self._is_one_token = self.choice.numel() == 1  # which is its own tile, and needs no sorting
        if self._is_one_token:
            self._expert_of_tile, self.imbalance = self.choice[0], probabilities.new_zeros(())
            return

        experts = scores.shape[-1]
        chosen = (self.choice[..., None] == torch.arange(experts, device=scores.device)).long()
        # Row by row, so that the loss is the same however a batch is shared among processes.
        self.imbalance = experts * (chosen.float().mean(1) * probabilities.mean(1)).sum(-1).mean() - 1

        chosen = chosen.flatten(0, 1)
        tokens = torch.arange(len(chosen), device=scores.device)
        tiles = torch.arange(len(chosen) // TILE + experts, device=scores.device)
        slots = torch.arange(len(tiles) * TILE, device=scores.device)
        tiles_of_expert = (chosen.sum(0) + TILE - 1) // TILE
        tile_ends = tiles_of_expert.cumsum(0)
        self._expert_of_tile = (tiles[:, None] >= tile_ends[:-1]).sum(1)
        self._slot_of_token = (chosen * (chosen.cumsum(0) - 1 + (tile_ends - tiles_of_expert) * TILE)).sum(1)
        self._token_of_slot = torch.zeros_like(slots).scatter(0, self._slot_of_token, tokens)
        self._slot_is_used = self._slot_of_token[self._token_of_slot] == slots

    def sort(self, x: Tensor) -> Tensor:
        """(batch, time, channels) to (tiles, TILE, channels)."""
        if self._is_one_token:
            return x
        slots: Tensor = _Pick.apply(x.flatten(0, 1), self._token_of_slot, self._slot_of_token, None)
        return slots.view(-1, TILE, x.shape[-1])

    def unsort(self, tiles: Tensor) -> Tensor:
        if self._is_one_token:
            return tiles
        x: Tensor = _Pick.apply(tiles.flatten(0, 1), self._slot_of_token, self._token_of_slot, self._slot_is_used)
        return x.view(*self.choice.shape, -1)

    def project(self, tiles: Tensor, matrices: Tensor) -> Tensor:
        """Multiply each tile by its expert's matrix, out of (experts, outputs, inputs)."""
        return tiles @ matrices.index_select(0, self._expert_of_tile).mT

    def rows_of(self, expert: int, tiles: Tensor) -> Tensor:
        if self._is_one_token:
            return tiles[0, self._expert_of_tile == expert]
        return tiles[self._slot_is_used.view(-1, TILE) & (self._expert_of_tile == expert)[:, None]]


class _Pick(torch.autograd.Function):
    """Picks rows. Knowing the way back makes the gradient a second pick, where torch would scatter."""

    @staticmethod
    def forward(context: Any, rows: Tensor, order: Tensor, back: Tensor, used: Tensor | None) -> Tensor:
        context.save_for_backward(back, used)
        return rows.index_select(0, order)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        back, used = context.saved_tensors
        gradient = gradients[0].index_select(0, back)
        return (gradient if used is None else gradient * used[:, None]), None, None, None
