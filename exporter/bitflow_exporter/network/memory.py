"""How a layer reaches the tokens before this one: along a row of a batch, or through a state that was kept."""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional

from bitflow_exporter.network.projections import Block
from bitflow_exporter.network.routing import Routing
from bitflow_exporter.network.scan import Scan
from bitflow_host.model.config import RECALL_LONGEST_MATCH, Config

# What a text so far leaves behind, by name. Whoever is given one reads their entries and replaces them.
Kept = dict[str, Tensor]
KEPT_BY_A_LAYER = ("state", "attention", "feed")


def nothing_kept(config: Config, rows: int, like: Tensor) -> Kept:
    """All that the model keeps of a text. Its size is fixed, as on the board."""
    zeros, reach = like.new_zeros, config.recall_window + RECALL_LONGEST_MATCH
    kept = {"count": zeros(rows, 1).long(), "sum": zeros(rows, 1, config.width)}
    kept |= {"tokens": zeros(rows, reach).long(), "hidden": zeros(rows, reach, config.width)}
    for index in range(config.layers):
        state = zeros(rows, config.heads, config.key_width // config.heads, config.values // config.heads + 1)
        kept |= {f"{index}/state": state, f"{index}/attention": kept["sum"], f"{index}/feed": kept["sum"]}
    return kept


@dataclass
class Memory:
    """One layer's, for one sweep."""

    config: Config
    scan: Scan
    continuing: Tensor  # 0 where a document starts, and 1 elsewhere
    kept: Kept | None
    noise: Tensor | None  # a mask for dropout
    seen: dict[str, Tensor] = field(default_factory=dict)  # what the layer did: its gate, and its router's results

    def token_shift(self, block: Block, name: str, x: Tensor) -> Tensor:
        """Add a learnt share of the previous token's x to each channel."""
        if self.noise is not None:
            x = x * self.noise.roll(int(name == "feed"), -1)
        if not self.config.token_shift:
            return x
        if self.kept is None:
            previous = functional.pad(x, (0, 0, 1, -1))
        else:
            previous, self.kept[name] = torch.cat([self.kept[name], x[:, :-1]], 1), x[:, -1:]
        return x.addcmul(block.vector(f"{name}_shift"), previous * self.continuing)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, gate: Tensor) -> Tensor:
        self.seen["gate"] = gate.detach()
        parts = (query, key, value, gate * self.continuing)
        query, key, value, gate = (part.unflatten(-1, (self.config.heads, -1)).transpose(1, 2) for part in parts)
        with torch.autocast(query.device.type, enabled=False):
            read, state = self.scan(query, key, value, gate, None if self.kept is None else self.kept["state"])
        if self.kept is not None:
            self.kept["state"] = state
        return read.transpose(1, 2).flatten(2)

    def note(self, routing: Routing) -> None:
        self.seen.update(choice=routing.choice, confidence=routing.confidence.detach(), imbalance=routing.imbalance)
