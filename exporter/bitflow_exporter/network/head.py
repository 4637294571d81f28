"""From the final hidden states to the next token's logits, or straight to its loss.

Each function also takes the `past` tokens that recall may look back at, and gives results for the tokens after those.
"""

import torch
from torch import Tensor
from torch.nn import functional

from bitflow_exporter.network.projections import Shared
from bitflow_exporter.network.recall import IMPOSSIBLE, match_lengths, recall_scores
from bitflow_host.model.config import Config

_TINY = 1e-30  # keeps the logarithm of no weight finite


def next_logits(config: Config, head: Shared, hidden: Tensor, tokens: Tensor, positions: Tensor, past: int) -> Tensor:
    """What the board samples from after each token but the first `past`: the vocabulary's logits, with recall's."""
    logits, scores = _candidates(config, head, hidden, tokens, positions, past)
    if scores is None:
        return logits
    top = scores.amax(-1, keepdim=True)
    recalled = torch.zeros_like(logits).scatter_add(2, tokens[:, None].expand_as(scores), (scores - top).exp())
    return logits.logaddexp(recalled.log() + top)


def _candidates(
    config: Config, head: Shared, hidden: Tensor, tokens: Tensor, positions: Tensor, past: int
) -> tuple[Tensor, Tensor | None]:
    """The logits of the vocabulary, and of the tokens in recall's window, for all but the first `past` tokens."""
    logits = head.project(hidden[:, past:], "head").float()
    if not config.recall_window:
        return logits, None
    lengths = match_lengths(tokens, positions, config.recall_window, past)
    rows = functional.embedding(tokens, head.tensors["head"])
    return logits, recall_scores(hidden, head.project(hidden, "recall").float(), rows, lengths, past)


def token_losses(
    config: Config, head: Shared, past: int, hidden: Tensor, tokens: Tensor, positions: Tensor, targets: Tensor
) -> Tensor:
    logits, scores = _candidates(config, head, hidden, tokens, positions, past)
    hidden, targets = hidden[:, past:], targets[:, past:]
    losses = functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none").view_as(targets)
    if scores is None:
        return losses
    # Measured from the target's own logit, the whole vocabulary adds up to `losses`.
    right = (hidden * functional.embedding(targets, head.tensors["head"])).sum(-1)
    top = scores.detach().amax(-1, keepdim=True)
    weights = (scores - top).clamp(min=IMPOSSIBLE).exp()  # any lower, and exp takes its slow path
    right_weights = weights.where(tokens.float()[:, None, :] == targets.float()[:, :, None], 0.0)
    recalled, recalled_right = ((each.sum(-1) + _TINY).log() + top[..., 0] - right for each in (weights, right_weights))
    return losses.logaddexp(recalled) - functional.softplus(recalled_right)
