"""Recall: a look back over a fixed window of tokens, so that a small model can copy a name.

Each token in the window gets a logit of its own, which competes with the vocabulary's in one softmax.
Pairs are (batch, now, then): what the token at `then` means for predicting the token after `now`.
The first `past` tokens of a row are only looked back at, so they are no `now`.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from bitflow_host.model.config import RECALL_KEY_WIDTH, RECALL_LONGEST_MATCH

IMPOSSIBLE = -80.0  # a logit
_OUT_OF_REACH = -1
_MORE_THAN_ANY_ID = 4096  # its square is exact as a float
_LARGEST_KEY = 32.0  # the board holds keys and queries as halfwords


class Recalled(NamedTuple):
    """All that the pairs of one slice of time are scored from."""

    tokens: Tensor  # of each `then`, as the key is
    key: Tensor
    query: Tensor  # of each `now`, as the bonuses and the slope are
    bonus: Tensor
    age_slope: Tensor
    lengths: Tensor


def match_lengths(tokens: Tensor, positions: Tensor, window: int, past: int) -> Tensor:
    """For each pair, how many of the latest tokens also stood just before `then`."""
    time, longest = tokens.shape[1], RECALL_LONGEST_MATCH
    age, starts = _ages(tokens, past), torch.arange(time, device=tokens.device) - positions
    within_reach = (age >= 0) & (age < window) & (age <= positions.int()[:, past:, None])
    # Tokens are equal only within one document. What lies before a document's start equals nothing in it.
    marked = (tokens + _MORE_THAN_ANY_ID * (starts % _MORE_THAN_ANY_ID)).where(positions >= 0, -1)
    padded = functional.pad(marked.float(), (longest, 0), value=-1.0)
    same = padded[:, past + 1 :, None] == padded[:, None, :-1]  # each longer match is one step up its diagonal
    matching = within_reach
    lengths = matching.to(torch.int8)
    for back in reversed(range(longest)):
        matching = matching & same[:, back : back + time - past, back : back + time]
        lengths = lengths + matching.to(torch.int8)
    return lengths + _OUT_OF_REACH


def longest_matches(tokens: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """For each `now`, the token that followed the longest match, the newest on a tie, and that match's length."""
    time = tokens.shape[1]
    ranks = torch.arange(time, device=tokens.device).float().add(lengths.float(), alpha=time)
    best = ranks.amax(-1).long()
    return tokens.gather(1, best % time), best // time


def recall_signals(hidden: Tensor, signals: Tensor, head_rows: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each token's key, query, bonuses and age slope. `head_rows` holds each token's row of the output head."""
    vectors, bonus, age_slope, logit_slope = signals.split([2 * RECALL_KEY_WIDTH, RECALL_LONGEST_MATCH + 1, 1, 1], -1)
    key, query = vectors.clamp(-_LARGEST_KEY, _LARGEST_KEY).chunk(2, -1)
    # Joined so, one product gives both query . key and the token's own logit, scaled.
    return torch.cat([key, head_rows], -1), torch.cat([query, (1 + logit_slope) * hidden], -1), bonus, age_slope


def recall_scores(recalled: Recalled) -> Tensor:
    """The logit of each pair."""
    _, key, query, bonus, age_slope, lengths = recalled
    ages = _ages(key, key.shape[1] - query.shape[1]).clamp(min=0).float()
    age_digits = (2 * ages + 1.5).log2().floor()  # the length in binary digits; the half keeps it clear of rounding
    scores = torch.addcmul(query @ key.mT, age_slope, age_digits)
    if not torch.is_grad_enabled():  # one look-up, whose gradient would be slow
        bonuses = functional.pad(bonus, (1, 0), value=-math.inf)
        return (scores + bonuses.gather(2, (lengths - _OUT_OF_REACH).long())).clamp(min=IMPOSSIBLE)
    lengths = lengths.float()  # which torch.compile vectorises best
    for length in range(RECALL_LONGEST_MATCH + 1):
        scores = scores + bonus[..., length, None] * (lengths == length)
    return scores.masked_fill(lengths == _OUT_OF_REACH, IMPOSSIBLE)


def mixed_with_recall(logits: Tensor, recalled: Recalled) -> Tensor:
    """The vocabulary's logits, with each pair's weight added to that of its token."""
    scores = recall_scores(recalled)
    top = scores.amax(-1, keepdim=True)
    weights = torch.zeros_like(logits).scatter_add(2, recalled.tokens[:, None].expand_as(scores), (scores - top).exp())
    return logits.logaddexp(weights.log() + top)


def _ages(tokens: Tensor, past: int) -> Tensor:
    times = torch.arange(tokens.shape[1], dtype=torch.int32, device=tokens.device)
    return times[past:, None] - times
