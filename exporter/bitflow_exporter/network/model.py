"""The model. Its tensors are those of `weights.bin`, by the same names; `firmware/bitflow_forward.py` is its twin.

Tokens and positions are (batch, time). A token's position counts from the start of its document, and at position 0
the state is fresh, so a row may hold several documents.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from bitflow_exporter.network.head import next_logits, token_losses
from bitflow_exporter.network.layer import Kept, layer, norm, with_dropout
from bitflow_exporter.network.projections import Observer, Routed, Shared
from bitflow_exporter.network.quantise import dequantised, with_4_bit_rounding
from bitflow_exporter.network.recall import Recalled, longest_matches, match_lengths, recall_signals
from bitflow_exporter.network.routing import Routing
from bitflow_exporter.network.scan import Scan, chunked_scan, recurrence
from bitflow_host.model.config import RECALL_LONGEST_MATCH, Config
from bitflow_host.model.tensors import Declared, Role, block_tensors, tensors_of
from bitflow_host.model.weights import Weights

Part = TypeVar("Part", bound=Callable[..., Any])

_CENTRING_RATE, _BALANCE_WEIGHT = 0.2, 0.01
# Recall compares each token of a slice with the whole slice and the window before it, so short slices waste least.
# Training takes a row in one, because it is compiled for one shape.
_TRAINING_SLICE, _SCORING_SLICE = 1024, 64


class Span(NamedTuple):
    """A slice of time, the tokens that its recall can reach, and the length of each pair's match."""

    now: slice
    then: slice
    lengths: Tensor


@dataclass
class Trunk:
    hidden: Tensor  # (batch, time, width), normed unless the config has mean_first
    choices: Tensor  # (routers, batch, time)
    imbalance: Tensor
    head: Shared
    spans: list[Span]


class Model(nn.Module):
    def __init__(self, config: Config, tensors: Mapping[str, Tensor] | None = None) -> None:
        super().__init__()
        self.config, self.declared = config, tensors_of(config)
        self.tensors = nn.ParameterDict()
        for name, declared in self.declared.items():
            self.tensors[name] = nn.Parameter(tensors[name].clone() if tensors else initial(declared))
        # Only a foreign file can hold a decay that the chunked scan does not take.
        decays = torch.cat([self.tensors[name].data for name, (role, _) in self.declared.items() if role is Role.DECAY])
        self.scan: Scan = chunked_scan if 0 <= decays.min() <= decays.max() <= 1.01 else recurrence
        self.rounds_to_4_bits = False
        self.router_centre: Callable[[Tensor], Tensor] | None = None  # of (tokens, experts) scores, when training
        self.observe: Observer | None = None
        self._block_names = [
            {name: f"block{index}_{name}" for name in block_tensors(config)} for index in range(config.blocks)
        ]
        self._compiled: dict[Callable[..., Any], Any] = {}

    def compile_parts(self) -> None:
        """Compile one layer, recall and the head, which is several times quicker than compiling the whole."""
        options: dict[str, Any] = {
            "cpp.enable_floating_point_contract_flag": "fast",
            "cpp.enable_unsafe_math_opt_flag": True,
        }
        parts: list[Callable[..., Any]] = [layer, match_lengths, longest_matches, recall_signals, token_losses]
        self._compiled = {part: torch.compile(part, dynamic=False, options=options) for part in parts}

    def _fastest(self, part: Part) -> Part:
        """Only training is compiled, because scoring and writing come in every shape."""
        return cast(Part, self._compiled.get(part, part)) if torch.is_grad_enabled() else part

    @classmethod
    def from_weights(cls, weights: Weights) -> "Model":
        return cls(weights.config, dequantised(weights))

    def forward(
        self, tokens: Tensor, positions: Tensor, targets: Tensor, noise: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each target's loss in nats, the routers' imbalance, and their choices.

        `noise` is a (batch, time, width) mask for dropout. It comes from outside, so that a graph needs no chance.
        """
        trunk = self.trunk(tokens, positions, noise=noise)
        score, parts = self._fastest(token_losses), self._for_the_head(trunk, trunk.hidden, tokens)
        losses = torch.cat([score(trunk.head, own, recalled, targets[:, now]) for now, own, recalled in parts], 1)
        return losses, trunk.imbalance, trunk.choices

    def logits(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """For one document a row, the (batch, time, vocabulary) logits that the board samples from, and the choices."""
        positions = torch.arange(tokens.shape[1], device=tokens.device).expand_as(tokens)
        trunk = self.trunk(tokens, positions)
        return self._logits(trunk, trunk.hidden, tokens), trunk.choices

    def label_scores(self, tokens: Tensor, positions: Tensor, noise: Tensor | None = None) -> Tensor:
        """For a line that ends at each token, the (batch, time, labels + 1) logits. The last stands for no label."""
        trunk = self.trunk(tokens, positions, noise=noise)
        mean = _running_mean(trunk.hidden, positions)
        line = norm(trunk.head, "final", mean) if self.config.mean_first else mean
        return functional.pad((trunk.head.project(line, "label") + trunk.head.vector("label_bias")).float(), (0, 1))

    def fresh_state(self, rows: int = 1) -> Kept:
        """All that the model keeps of a text. Its size is fixed, as on the board."""
        config, zeros = self.config, self.tensors["embedding"].new_zeros
        reach = config.recall_window + RECALL_LONGEST_MATCH
        state = {"count": zeros(rows, 1).long(), "sum": zeros(rows, 1, config.width)}
        state |= {"tokens": zeros(rows, reach).long(), "hidden": zeros(rows, reach, config.width)}
        for index in range(config.layers):
            memory = zeros(rows, config.heads, config.key_width // config.heads, config.values // config.heads + 1)
            state |= {f"{index}/state": memory, f"{index}/attention": state["sum"], f"{index}/feed": state["sum"]}
        return state

    def advance(self, state: Kept, tokens: Tensor) -> tuple[Tensor, Kept]:
        """Go on from `state`, which is left as it is. Returns the logits after each token, and the new state."""
        kept, reach = dict(state), state["tokens"].shape[1]
        positions = state["count"] + torch.arange(-reach, tokens.shape[1], device=tokens.device)
        recent = torch.cat([state["tokens"], tokens], 1)
        trunk = self.trunk(recent, positions, kept)
        hidden = torch.cat([state["hidden"], trunk.hidden], 1)
        kept |= {"count": positions[:, -1:] + 1, "tokens": recent[:, -reach:], "hidden": hidden[:, -reach:]}
        return self._logits(trunk, hidden, recent), kept

    def trunk(self, tokens: Tensor, positions: Tensor, kept: Kept | None = None, noise: Tensor | None = None) -> Trunk:
        """With `kept`, the tokens and positions start with those that it holds, and it is brought up to date."""
        config = self.config
        tensors: dict[str, Tensor] = dict(self.tensors.named_parameters(recurse=False))
        if self.rounds_to_4_bits:
            tensors |= {
                name: with_4_bit_rounding(tensors[name])
                for name, (role, _) in self.declared.items()
                if role.is_packable
            }
        if config.tied_head:
            tensors["head"] = tensors["embedding"]
        blocks = [{name: tensors[full_name] for name, full_name in names.items()} for names in self._block_names]
        shared = Shared(tensors, self.observe)

        first = 0 if kept is None else kept["tokens"].shape[1]
        x = functional.embedding(tokens[:, first:], tensors["embedding"])  # (batch, time, width)
        spans = list(self._spans(tokens, positions, first))
        if config.recall_input:
            found = [self._fastest(longest_matches)(tokens[:, span.then], span.lengths) for span in spans]
            recalled, lengths = (torch.cat(parts, 1) for parts in zip(*found, strict=True))
            rows = functional.embedding(recalled, tensors["embedding"]).where(lengths[..., None] > 0, 1.0)
            x = x + rows * functional.embedding(lengths, tensors["recall_gain"])
        positions = positions[:, first:]
        if config.positions:
            x = x + functional.embedding(positions.clamp(max=config.positions - 1), tensors["position"])

        embedded, continuing = x, (positions > 0)[..., None].float()
        scan = recurrence if x.shape[1] == 1 else self.scan
        whole = self._route_whole_blocks(shared, x, positions, kept) if config.router_width else None
        routings = [(whole.choice, whole.imbalance)] if whole else []
        for index in range(config.layers):
            block = Routed(blocks, whole, self.observe) if whole else Shared(blocks[index], self.observe)
            own = kept and {name: kept[f"{index}/{name}"] for name in ("state", "attention", "feed")}
            x, routed = self._fastest(layer)(config, block, scan, x, continuing, own, noise)
            noise = None if noise is None else noise.roll(2, -1)
            routings += routed
            if kept and own:
                kept |= {f"{index}/{name}": tensor for name, tensor in own.items()}
        if whole:
            # This adds zero. It gives the router a gradient, which its hard choice does not.
            x = x + (x - embedded).detach() * (whole.confidence - whole.confidence.detach())
        choices, imbalances = (torch.stack(parts) for parts in zip(*routings, strict=True))
        hidden = x if config.mean_first else norm(shared, "final", x)
        return Trunk(with_dropout(hidden, noise, turn=0), choices, imbalances.mean(), shared, spans)

    def _route_whole_blocks(self, shared: Shared, x: Tensor, positions: Tensor, kept: Kept | None) -> Routing:
        if kept is None:
            mean = _running_mean(x, positions)
        else:
            sums = kept["sum"] + x.cumsum(1)
            mean, kept["sum"] = sums / (positions + 1)[..., None], sums[:, -1:]
        up = shared.project(mean, "router_up") + shared.vector("router_up_bias")
        scores = shared.project(up.relu(), "router_down").float() + shared.vector("router_down_bias")
        if self.router_centre and torch.is_grad_enabled():
            # A running mean varies so little that any common offset hands one expert every token. Training
            # routes without the offset, and moves the bias to cancel it for later.
            offset = self.router_centre(scores.detach().flatten(0, 1))
            # The choice is the same at any scale. At a fixed one, shrinking the scores cannot pass for balance.
            scores = functional.layer_norm(scores - offset, scores.shape[-1:])
            shared.vector("router_down_bias").data -= _CENTRING_RATE * offset
        return Routing(scores)

    def _spans(self, tokens: Tensor, positions: Tensor, first: int) -> Iterator[Span]:
        size, window = _TRAINING_SLICE if torch.is_grad_enabled() else _SCORING_SLICE, self.config.recall_window
        for start in range(first, tokens.shape[1], size):
            then = slice(max(start - window - RECALL_LONGEST_MATCH, 0), start + size)
            seen = tokens[:, then], positions[:, then], window, start - then.start
            yield Span(
                slice(start, start + size), then, self._fastest(match_lengths)(*seen) if window else torch.empty(0)
            )

    def _for_the_head(
        self, trunk: Trunk, hidden: Tensor, tokens: Tensor
    ) -> list[tuple[slice, Tensor, Recalled | None]]:
        """Each span's time, hidden states and recall. `hidden` covers all the tokens, those from a kept state too."""
        if not self.config.recall_window:
            return [(now, hidden[:, now], None) for now, _, _ in trunk.spans]
        rows = functional.embedding(tokens, trunk.head.tensors["head"])
        key, query, bonus, slope = self._fastest(recall_signals)(
            hidden, trunk.head.project(hidden, "recall").float(), rows
        )
        return [
            (
                now,
                hidden[:, now],
                Recalled(tokens[:, then], key[:, then], query[:, now], bonus[:, now], slope[:, now], lengths),
            )
            for now, then, lengths in trunk.spans
        ]

    def _logits(self, trunk: Trunk, hidden: Tensor, tokens: Tensor) -> Tensor:
        parts = self._for_the_head(trunk, hidden, tokens)
        return torch.cat([next_logits(trunk.head, own, recalled) for _, own, recalled in parts], 1)


def training_loss(losses: Tensor, imbalance: Tensor, scored: Tensor, scored_count: Tensor | float) -> Tensor:
    """What training lowers, from the results of `forward`."""
    return (losses * scored).sum() / scored_count + _BALANCE_WEIGHT * imbalance


def initial(declared: Declared) -> Tensor:
    mean, spread = declared.first_values
    return mean + spread * torch.randn(declared.shape)


def _running_mean(x: Tensor, positions: Tensor) -> Tensor:
    sums = x.cumsum(1)
    document_start = torch.arange(x.shape[1], device=x.device) - positions
    return (sums - (sums - x).gather(1, document_start[..., None].expand_as(x))) / (positions + 1)[..., None]
