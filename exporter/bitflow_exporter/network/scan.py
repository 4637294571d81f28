"""Gated linear attention: the recurrence that defines it, and the chunked scan that trains it.

Both take query, key and gate as (batch, heads, time, keys) and value as (batch, heads, time, values).
Both return the outputs, shaped like value, and the final state (batch, heads, keys, values + 1), whose last column
is the normaliser. Given such a state, they go on from it.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

Scan = Callable[[Tensor, Tensor, Tensor, Tensor, Tensor | None], tuple[Tensor, Tensor]]

EPSILON = 1e-6
CHUNK = 16
# Half a chunk of the smallest gates must not overflow a float32: exp(9 * 8) is 2e31.
SMALLEST_GATE = 1.25e-4


def recurrence(
    query: Tensor, key: Tensor, value: Tensor, gate: Tensor, state: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    value = functional.pad(value, (0, 1), value=1.0)
    if state is None:
        state = value.new_zeros(*key.shape[:2], key.shape[-1], value.shape[-1])
    reads = []
    for q, k, v, g in zip(query.unbind(2), key.unbind(2), value.unbind(2), gate.unbind(2), strict=True):
        state = g[..., None] * state + k[..., None] * v[..., None, :]
        reads.append((q[..., None] * state).sum(-2))
    read = torch.stack(reads, 2)
    return read[..., :-1] / (read[..., -1:] + EPSILON), state


def chunked_scan(
    query: Tensor, key: Tensor, value: Tensor, gate: Tensor, state: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The recurrence as matrix products, for gates from 0 to 1. Only the chunks are walked in order."""
    time = query.shape[2]

    def in_chunks(tensor: Tensor) -> Tensor:  # (batch, heads, chunks, CHUNK, channels)
        return functional.pad(tensor, (0, 0, 0, -time % CHUNK)).contiguous().unflatten(2, (-1, CHUNK))

    value = in_chunks(functional.pad(value, (0, 1), value=1.0))
    log_kept = in_chunks(gate.clamp(min=SMALLEST_GATE).log()).cumsum(3)
    middle, end = log_kept[:, :, :, CHUNK // 2 - 1, None].detach(), log_kept[:, :, :, -1:]
    query, key = in_chunks(query), in_chunks(key)

    # Decay is measured from the middle of the chunk, which halves the range that exp must span.
    from_middle = log_kept - middle
    within = ((query * from_middle.exp()) @ (key * (-from_middle).exp()).mT).tril() @ value

    added = (key * (end - log_kept).exp()).mT @ value
    if state is None:
        state = torch.zeros_like(added[:, :, 0])
    states = []
    for kept, addition in zip(end.exp().mT.unbind(2), added.unbind(2), strict=True):
        states.append(state)
        state = torch.addcmul(addition, kept, state)
    before = (query * log_kept.exp()) @ torch.stack(states, 2)

    read = (within + before).flatten(2, 3)[:, :, :time]
    return read[..., :-1] / (read[..., -1:] + EPSILON), state
