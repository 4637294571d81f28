"""The model's tensors, and the ways to run it. `forward.py` has the mathematics.

Tokens and positions are (batch, time). A token's position counts from the start of its document, and at position 0
the state is fresh, so a row may hold several documents.
"""

from collections.abc import Callable, Mapping
from typing import Any, cast

import torch
from torch import Tensor, nn

from bitflow_exporter.network import forward
from bitflow_exporter.network.loss import token_losses
from bitflow_exporter.network.memory import KEPT_BY_A_LAYER, Kept, Memory, nothing_kept
from bitflow_exporter.network.projections import Observer, Shared
from bitflow_exporter.network.quantise import dequantised, with_4_bit_rounding
from bitflow_exporter.network.recall import longest_matches, recall_signals
from bitflow_exporter.network.scan import Scan, chunked_scan, recurrence
from bitflow_exporter.network.spans import Part, Spans
from bitflow_exporter.network.sweep import Sweep
from bitflow_host.model.config import Config
from bitflow_host.model.tensors import Declared, Role, block_tensors, tensors_of
from bitflow_host.model.weights import Weights

_BALANCE_WEIGHT = 0.01
_COMPILED: list[Callable[..., Any]] = [forward.layer, longest_matches, recall_signals, token_losses]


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

    @classmethod
    def from_weights(cls, weights: Weights) -> "Model":
        return cls(weights.config, dequantised(weights))

    def forward(
        self, tokens: Tensor, positions: Tensor, targets: Tensor, noise: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each target's loss in nats, the routers' imbalance, and their (routers, batch, time) choices.

        `noise` is a (batch, time, width) mask for dropout. It comes from outside, so that a graph needs no chance.
        """
        sweep = self.sweep(tokens, positions, noise=noise)
        hidden = forward.trunk(sweep)
        losses = [
            self._fastest(token_losses)(sweep.model, hidden[:, span.now], recalled, targets[:, span.now])
            for span, recalled in sweep.spans.recalled(sweep.model, hidden)
        ]
        return torch.cat(losses, 1), sweep.of_routers("imbalance").mean(), sweep.of_routers("choice")

    def logits(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """For one document a row, the (batch, time, vocabulary) logits that the board samples from, and the choices."""
        sweep = self.sweep(tokens, torch.arange(tokens.shape[1], device=tokens.device).expand_as(tokens))
        return _all_logits(sweep, forward.trunk(sweep)), sweep.of_routers("choice")

    def label_scores(self, tokens: Tensor, positions: Tensor, noise: Tensor | None = None) -> Tensor:
        """For a line that ends at each token, the (batch, time, labels + 1) logits. The last stands for no label."""
        sweep = self.sweep(tokens, positions, noise=noise)
        return forward.label_scores(sweep, forward.trunk(sweep))

    def fresh_state(self, rows: int = 1) -> Kept:
        return nothing_kept(self.config, rows, like=self.tensors["embedding"])

    def advance(self, state: Kept, tokens: Tensor) -> tuple[Tensor, Kept]:
        """Go on from `state`, which is left as it is. Returns the logits after each token, and the new state."""
        kept, reach = dict(state), state["tokens"].shape[1]
        positions = state["count"] + torch.arange(-reach, tokens.shape[1], device=tokens.device)
        recent = torch.cat([state["tokens"], tokens], 1)
        sweep = self.sweep(recent, positions, kept)
        hidden = torch.cat([state["hidden"], forward.trunk(sweep)], 1)
        kept |= {"count": positions[:, -1:] + 1, "tokens": recent[:, -reach:], "hidden": hidden[:, -reach:]}
        for index, memory in enumerate(sweep.memories):
            kept |= {f"{index}/{name}": tensor for name, tensor in (memory.kept or {}).items()}
        return _all_logits(sweep, hidden), kept

    def sweep(self, tokens: Tensor, positions: Tensor, kept: Kept | None = None, noise: Tensor | None = None) -> Sweep:
        """With `kept`, the tokens and positions start with those that it holds."""
        config, tensors = self.config, self._tensors_in_use()
        first = 0 if kept is None else kept["tokens"].shape[1]
        continuing, memories = (positions[:, first:] > 0)[..., None].float(), []
        for index in range(config.layers):
            own = kept and {name: kept[f"{index}/{name}"] for name in KEPT_BY_A_LAYER}
            memories.append(
                Memory(config, recurrence if continuing.shape[1] == 1 else self.scan, continuing, own, noise)
            )
            # One mask serves every place that has dropout, turned by another number of channels at each.
            noise = None if noise is None else noise.roll(2, -1)
        blocks = [{name: tensors[full_name] for name, full_name in names.items()} for names in self._block_names]
        return Sweep(
            config=config,
            model=Shared(tensors, self.observe),
            blocks=[Shared(block, self.observe) for block in blocks],
            memories=memories,
            tokens=tokens[:, first:],
            positions=positions[:, first:],
            spans=Spans(tokens, positions, first, config.recall_window, self._fastest),
            kept=kept,
            noise=noise,
            fastest=self._fastest,
            router_centre=self.router_centre,
        )

    def compile_parts(self) -> None:
        """Compile one layer, recall and the head, which is several times quicker than compiling the whole."""
        # Unsafe maths must stay off: on a processor without AVX-512, it turns every 64-bit integer into the float 0.
        options: dict[str, Any] = {"cpp.enable_floating_point_contract_flag": "fast"}
        self._compiled = {part: torch.compile(part, dynamic=False, options=options) for part in _COMPILED}

    def _fastest(self, part: Part) -> Part:
        """Only training is compiled, because scoring and writing come in every shape."""
        return cast(Part, self._compiled.get(part, part)) if torch.is_grad_enabled() else part

    def _tensors_in_use(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = dict(self.tensors.named_parameters(recurse=False))
        if self.rounds_to_4_bits:
            packable = [name for name, (role, _) in self.declared.items() if role.is_packable]
            tensors |= {name: with_4_bit_rounding(tensors[name]) for name in packable}
        return tensors | ({"head": tensors["embedding"]} if self.config.tied_head else {})


def training_loss(losses: Tensor, imbalance: Tensor, scored: Tensor, scored_count: Tensor | float) -> Tensor:
    """What training lowers, from the results of `Model.forward`."""
    return (losses * scored).sum() / scored_count + _BALANCE_WEIGHT * imbalance


def initial(declared: Declared) -> Tensor:
    mean, spread = declared.first_values
    return mean + spread * torch.randn(declared.shape)


def _all_logits(sweep: Sweep, hidden: Tensor) -> Tensor:
    parts = sweep.spans.recalled(sweep.model, hidden)
    return torch.cat([forward.logits(sweep.model, hidden[:, span.now], recalled) for span, recalled in parts], 1)
