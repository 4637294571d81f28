"""From the final hidden states straight to each target's loss, which is quicker than by way of `forward.logits`."""

from torch import Tensor
from torch.nn import functional

from bitflow_exporter.network.projections import Shared
from bitflow_exporter.network.recall import IMPOSSIBLE, Recalled, recall_scores

_TINY = 1e-30  # keeps the logarithm of no weight finite


def token_losses(head: Shared, hidden: Tensor, recalled: Recalled | None, targets: Tensor) -> Tensor:
    logits = head.project(hidden, "head").float()
    losses = functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none").view_as(targets)
    if recalled is None:
        return losses
    scores = recall_scores(recalled)
    # Measured from the target's own logit, the whole vocabulary adds up to `losses`.
    right = (hidden * functional.embedding(targets, head.tensors["head"])).sum(-1)
    top = scores.detach().amax(-1, keepdim=True)
    weights = (scores - top).clamp(min=IMPOSSIBLE).exp()  # any lower, and exp takes its slow path
    # No weight is over 1, so this leaves only the target's. Comparing the ids would take twice as long.
    right_weights = (weights - (recalled.tokens.float()[:, None, :] - targets.float()[:, :, None]).abs_()).relu_()
    of_all, of_right = ((each.sum(-1) + _TINY).log() + top[..., 0] - right for each in (weights, right_weights))
    return losses.logaddexp(of_all) - functional.softplus(of_right)
