"""The model. Its tensors are those of `weights.bin`, by the same names; `firmware/bitflow_forward.py` is its twin.

Tokens and positions are (batch, time). A token's position counts from the start of its document, and at position 0
the state is fresh, so a row may hold several documents.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from bitflow_exporter.network.projections import Observer, Routed, Shared
from bitflow_exporter.network.quantise import dequantised, is_packable, with_4_bit_rounding
from bitflow_exporter.network.recall import IMPOSSIBLE, match_lengths, recall_scores
from bitflow_exporter.network.routing import Routing
from bitflow_exporter.network.scan import Scan, chunked_scan, recurrence
from bitflow_host.model.config import RECALL_LONGEST_MATCH, Config
from bitflow_host.model.tensors import Shape, block_tensors, shapes_of
from bitflow_host.model.weights import Weights

_CENTRING_RATE = 0.2
# Recall compares each token of a slice with the whole slice and the window before it, so short slices waste least.
# Training takes a row in one, because it is compiled for one shape.
_TRAINING_SLICE, _SCORING_SLICE = 1024, 64


@dataclass
class Trunk:
    hidden: Tensor  # (batch, time, width), normed
    choices: Tensor  # (routers, batch, time)
    imbalance: Tensor
    head: Shared


class Model(nn.Module):
    def __init__(self, config: Config, tensors: Mapping[str, Tensor] | None = None) -> None:
        super().__init__()
        self.config = config
        self.tensors = nn.ParameterDict()
        for name, shape in shapes_of(config).items():
            self.tensors[name] = nn.Parameter(tensors[name].clone() if tensors else _initial(name, shape))
        # Only a foreign file can hold a decay that the chunked scan does not take.
        decays = torch.cat([tensor.detach() for name, tensor in self.tensors.items() if name.endswith("decay")])
        self.scan: Scan = chunked_scan if 0 <= decays.min() <= decays.max() <= 1.01 else recurrence
        self.rounds_to_4_bits = False
        self.router_centre: Callable[[Tensor], Tensor] | None = None  # of (tokens, experts) scores, when training
        self.observe: Observer | None = None
        self._layer, self._losses = _layer, _losses

    def compile_parts(self) -> None:
        """Compile one layer and the head, which is several times quicker than compiling the whole."""
        options: dict[str, Any] = {
            "cpp.enable_floating_point_contract_flag": "fast",
            "cpp.enable_unsafe_math_opt_flag": True,
        }
        self._layer = torch.compile(_layer, dynamic=False, options=options)
        self._losses = torch.compile(_losses, dynamic=False, options=options)

    @classmethod
    def from_weights(cls, weights: Weights) -> "Model":
        return cls(weights.config, dequantised(weights))

    def forward(self, tokens: Tensor, positions: Tensor, targets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each target's loss in nats, the routers' imbalance, and their choices."""
        trunk = self.trunk(tokens, positions)
        losses, size = [], _TRAINING_SLICE if torch.is_grad_enabled() else _SCORING_SLICE
        for start in range(0, tokens.shape[1], size):
            earliest = max(start - self.config.recall_window - RECALL_LONGEST_MATCH, 0)
            parts = (part[:, earliest : start + size] for part in (trunk.hidden, tokens, positions, targets))
            losses.append(self._losses(self.config, trunk.head, start - earliest, *parts))
        return torch.cat(losses, 1), trunk.imbalance, trunk.choices

    def logits(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """For one document a row, the (batch, time, vocabulary) logits that the board samples from, and the choices."""
        positions = torch.arange(tokens.shape[1], device=tokens.device).expand_as(tokens)
        trunk = self.trunk(tokens, positions)
        logits, scores = _candidates(self.config, trunk.head, trunk.hidden, tokens, positions, 0)
        if scores is not None:
            top = scores.amax(-1, keepdim=True)
            recalled = torch.zeros_like(logits).scatter_add(2, tokens[:, None].expand_as(scores), (scores - top).exp())
            logits = logits.logaddexp(recalled.log() + top)
        return logits, trunk.choices

    def trunk(self, tokens: Tensor, positions: Tensor) -> Trunk:
        config = self.config
        tensors = {
            name: with_4_bit_rounding(tensor) if self.rounds_to_4_bits and is_packable(name) else tensor
            for name, tensor in self.tensors.items()
        }
        if config.tied_head:
            tensors["head"] = tensors["embedding"]
        blocks = [
            {name: tensors[f"block{index}_{name}"] for name in block_tensors(config)} for index in range(config.blocks)
        ]
        shared = Shared(tensors, self.observe)
        continuing = (positions > 0)[..., None].float()

        x = functional.embedding(tokens, tensors["embedding"])  # (batch, time, width)
        if config.positions:
            x = x + functional.embedding(positions.clamp(max=config.positions - 1), tensors["position"])

        if config.router_width:
            up = shared.project(_running_mean(x, positions), "router_up") + tensors["router_up_bias"]
            scores = shared.project(up.relu(), "router_down").float() + tensors["router_down_bias"]
            if self.router_centre and torch.is_grad_enabled():
                # A running mean varies so little that any common offset hands one expert every token. Training
                # routes without the offset, and moves the bias to cancel it for later.
                offset = self.router_centre(scores.detach().flatten(0, 1))
                # The choice is the same at any scale. At a fixed one, shrinking the scores cannot pass for balance.
                scores = functional.layer_norm(scores - offset, scores.shape[-1:])
                tensors["router_down_bias"].data -= _CENTRING_RATE * offset
            routing = Routing(scores)
            before = x
            for _ in range(config.layers):
                x, _ = self._layer(config, Routed(blocks, routing, self.observe), self.scan, x, continuing)
            # This adds zero. It gives the router a gradient, which its hard choice does not.
            x = x + (x - before).detach() * (routing.confidence - routing.confidence.detach())
            routings = [(routing.choice, routing.imbalance)]
        else:
            routings = []
            for block in blocks:
                x, routed = self._layer(config, Shared(block, self.observe), self.scan, x, continuing)
                routings += routed

        choices, imbalances = (torch.stack(parts) for parts in zip(*routings, strict=True))
        return Trunk(_norm(shared, "final", x), choices, imbalances.mean(), shared)


def _layer(
    config: Config, block: Shared | Routed, scan: Scan, x: Tensor, continuing: Tensor
) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
    """Returns the new x and, if the layer has a router, its choices and imbalance."""

    def normed(x: Tensor, name: str) -> Tensor:
        x = _norm(block, name, x)
        if config.token_shift:
            x = x + block.vector(f"{name}_shift") * functional.pad(x, (0, 0, 1, -1)) * continuing
        return x

    projected = block.project(normed(x, "attention"), "query", "key", "gate", "value").float()
    query, key, gate, value = projected.split([config.key_width] * 3 + [config.width], -1)
    features = (_elu_plus_one(query), _elu_plus_one(key), value, gate.sigmoid() * block.vector("decay") * continuing)
    with torch.autocast(x.device.type, enabled=False):
        read, _ = scan(*(part.unflatten(-1, (config.heads, -1)).transpose(1, 2) for part in features))
    x = x + block.project(read.transpose(1, 2).flatten(2), "output")

    fed = normed(x, "feed")
    x = x + block.two_layers(fed, "up", _gelu, "down")
    if isinstance(block, Routed):
        return x, []
    routing = Routing(block.project(fed, "router"))
    experts = [{name: block.tensors[f"{name}{index}"] for name in ("up", "down")} for index in range(config.experts)]
    x = x + Routed(experts, routing, block.observe).two_layers(fed, "up", _gelu, "down") * routing.confidence
    return x, [(routing.choice, routing.imbalance)]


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


def _losses(
    config: Config, head: Shared, past: int, hidden: Tensor, tokens: Tensor, positions: Tensor, targets: Tensor
) -> Tensor:
    logits, scores = _candidates(config, head, hidden, tokens, positions, past)
    hidden, targets = hidden[:, past:], targets[:, past:]
    losses = functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="none").view_as(targets)
    if scores is None:
        return losses
    # Measured from the target's own logit, the whole vocabulary adds up to `losses`.
    right = (hidden * functional.embedding(targets, head.tensors["head"])).sum(-1)
    is_wrong = tokens.float()[:, None, :] != targets.float()[:, :, None]
    recalled, recalled_right = (
        each.logsumexp(-1) - right for each in (scores, scores.masked_fill(is_wrong, IMPOSSIBLE))
    )
    return losses.logaddexp(recalled) - functional.softplus(recalled_right)


def _norm(tensors: Shared | Routed, name: str, x: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:]) * tensors.vector(f"{name}_gain") + tensors.vector(f"{name}_bias")


def _elu_plus_one(x: Tensor) -> Tensor:
    return x.clamp(max=0).exp() + x.relu()  # elu(x) + 1 would round small results to zero


def _gelu(x: Tensor) -> Tensor:
    if torch.compiler.is_compiling():  # the same function, in a form that compiles to faster code than tanh
        return x * torch.sigmoid(2 * 0.7978845608 * (x + 0.044715 * x * x * x))
    return functional.gelu(x, approximate="tanh")


def _running_mean(x: Tensor, positions: Tensor) -> Tensor:
    sums = x.cumsum(1)
    document_start = torch.arange(x.shape[1], device=x.device) - positions
    return (sums - (sums - x).gather(1, document_start[..., None].expand_as(x))) / (positions + 1)[..., None]


def _initial(name: str, shape: Shape) -> Tensor:
    if len(shape) == 1:
        return torch.full(shape, {"gain": 1.0, "decay": 1.0, "shift": 0.3, "bias": 0.0}[name.rsplit("_")[-1]])
    if name in ("embedding", "position", "head", "recall"):
        return torch.randn(shape) * (0.02 if name == "recall" else 0.1)
    writes_to_x = name.startswith("block") and ("down" in name or "output" in name)
    return torch.randn(shape) * (0.1 if writes_to_x else 0.7) / shape[1] ** 0.5
