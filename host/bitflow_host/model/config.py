"""The shape of a model."""

from dataclasses import asdict, dataclass, fields

from bitflow_host.errors import BitFlowError

RECALL_KEY_WIDTH = 8
RECALL_LONGEST_MATCH = 4
# What the final hidden state tells recall: a key, a query, a bonus for each match length, and two slopes.
RECALL_SIGNALS = 2 * RECALL_KEY_WIDTH + RECALL_LONGEST_MATCH + 1 + 2

LARGEST_SETTING = 1000  # of temperature and penalty
# The format that brought each field that format 1 lacks.
LATER_FIELDS = {"value_width": 2, "squared_relu": 2, "recall_input": 2, "labels": 2, "mean_first": 3}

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
    "value_width": (0, 256),
    "labels": (0, 512),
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
    value_width: int = 0  # of all heads together; 0 is the model's width
    squared_relu: bool = False  # in place of GELU. Most of its outputs are zero, and the board skips those
    recall_input: bool = False  # also feed in the token that followed the longest match in recall's window
    labels: int = 0  # answers that `choose` picks among, from the mean of the final hidden states
    mean_first: bool = False  # that mean is taken before the final norm, so a word counts by the length of its vector

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            low, high = _BOUNDS.get(field.name, (False, True))
            if type(value) is not field.type or not low <= value <= high:
                raise BitFlowError(f"A model's {field.name} must be from {low} to {high}, not {value!r}.")
        if self.values % self.heads or self.key_width % self.heads:
            raise BitFlowError(f"A model's width and key_width must be multiples of its {self.heads} heads.")
        if bool(self.expert_width) == bool(self.router_width):
            raise BitFlowError("A model must have either expert_width or router_width, to say where its router is.")
        if self.router_width and self.token_shift:
            raise BitFlowError("A model whose router picks whole blocks cannot have token_shift.")
        if self.mean_first and (not self.labels or self.recall_window):
            raise BitFlowError("A model with mean_first must have labels, and no recall_window.")
        if self.recall_input and not self.recall_window:
            raise BitFlowError("A model with recall_input must have a recall_window.")

    @property
    def blocks(self) -> int:
        return self.experts if self.router_width else self.layers

    @property
    def values(self) -> int:
        """The width of what attention stores and reads back, over all heads."""
        return self.value_width or self.width

    def to_json(self) -> dict[str, int]:
        """Switches that are off and came after format 1 are left out, so that adding one changes no file."""
        return {name: value for name, value in asdict(self).items() if value or name not in LATER_FIELDS}


ORIGINAL = Config(
    vocabulary_size=149, width=40, layers=2, heads=1, key_width=40, dense_width=80, experts=3, router_width=32,
    positions=48,
)  # fmt: skip
