"""The shape of a model, and the tensors that follow from it."""

import math
from dataclasses import dataclass, fields

from bitflow_host.errors import BitFlowError

RECALL_KEY_WIDTH = 8
RECALL_LONGEST_MATCH = 4
# What the final hidden state tells recall: a key, a query, a bonus for each match length, and two slopes.
RECALL_SIGNALS = 2 * RECALL_KEY_WIDTH + RECALL_LONGEST_MATCH + 1 + 2

Shape = tuple[int, ...]

_BOUNDS = {
    "vocabulary_size": (4, 4096),
    "width": (1, 256),
    "layers": (1, 16),
    "heads": (1, 16),
    "key_width": (1, 256),
    "dense_width": (1, 512),
    "experts": (1, 16),
    "expert_width": (0, 512),
    "router_width": (0, 256),
    "positions": (0, 1024),
    "recall_window": (0, 1024),
}


@dataclass(frozen=True)
class Config:
    """A gated-linear-attention mixture of experts. The router is in one of two places.

    With `expert_width`, each layer has its own block, whose router adds one feed-forward expert to the dense one.
    With `router_width`, as in the original, one router picks a whole block, which then serves as every layer.
    """

    vocabulary_size: int
    width: int
    layers: int
    heads: int
    key_width: int  # of all heads together
    dense_width: int
    experts: int
    expert_width: int = 0
    router_width: int = 0
    positions: int = 0  # rows of the position table; later tokens share the last row
    recall_window: int = 0
    token_shift: bool = False  # add a learnt share of the previous token's input to each channel
    tied_head: bool = False

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            low, high = _BOUNDS.get(field.name, (False, True))
            if type(value) is not field.type or not low <= value <= high:
                raise BitFlowError(f"A model's {field.name} must be from {low} to {high}, not {value!r}.")
        if self.width % self.heads or self.key_width % self.heads:
            raise BitFlowError(f"A model's width and key_width must be multiples of its {self.heads} heads.")
        if bool(self.expert_width) == bool(self.router_width):
            raise BitFlowError("A model must have either expert_width or router_width, to say where its router is.")
        if self.router_width and self.token_shift:
            raise BitFlowError("A model whose router picks whole blocks cannot have token_shift.")

    @property
    def blocks(self) -> int:
        return self.experts if self.router_width else self.layers

    @property
    def weight_count(self) -> int:
        return sum(map(math.prod, self.tensor_shapes().values()))

    def block_shapes(self) -> dict[str, Shape]:
        width, keys = self.width, self.key_width
        shapes: dict[str, Shape] = {
            "attention_gain": (width,),
            "attention_bias": (width,),
            "decay": (keys,),
            "query": (keys, width),
            "key": (keys, width),
            "value": (width, width),
            "gate": (keys, width),
            "output": (width, width),
            "feed_gain": (width,),
            "feed_bias": (width,),
            "up": (self.dense_width, width),
            "down": (width, self.dense_width),
        }
        if self.token_shift:
            shapes |= {"attention_shift": (width,), "feed_shift": (width,)}
        if self.expert_width:
            shapes["router"] = (self.experts, width)
            for expert in range(self.experts):
                shapes[f"up{expert}"] = (self.expert_width, width)
                shapes[f"down{expert}"] = (width, self.expert_width)
        return shapes

    def tensor_shapes(self) -> dict[str, Shape]:
        """Every tensor, in the order of `weights.bin`. Matrices are (outputs, inputs)."""
        width = self.width
        shapes: dict[str, Shape] = {"embedding": (self.vocabulary_size, width)}
        if self.positions:
            shapes["position"] = (self.positions, width)
        for block in range(self.blocks):
            shapes |= {f"block{block}_{name}": shape for name, shape in self.block_shapes().items()}
        if self.router_width:
            shapes["router_up"] = (self.router_width, width)
            shapes["router_up_bias"] = (self.router_width,)
            shapes["router_down"] = (self.experts, self.router_width)
            shapes["router_down_bias"] = (self.experts,)
        shapes |= {"final_gain": (width,), "final_bias": (width,)}
        if not self.tied_head:
            shapes["head"] = (self.vocabulary_size, width)
        if self.recall_window:
            shapes["recall"] = (RECALL_SIGNALS, width)
        return shapes


ORIGINAL = Config(
    vocabulary_size=149, width=40, layers=2, heads=1, key_width=40, dense_width=80, experts=3, router_width=32,
    positions=48,
)  # fmt: skip
