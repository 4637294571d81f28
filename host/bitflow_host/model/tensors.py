"""Every tensor of a model, declared once. The file, the quantiser, the optimiser and the firmware all follow this."""

import math
from enum import Enum, auto
from typing import NamedTuple

from bitflow_host.model.config import RECALL_LONGEST_MATCH, RECALL_SIGNALS, Config

Shape = tuple[int, ...]


class Role(Enum):
    TOKEN_TABLE = auto()  # a row for each token
    SMALL_TABLE = auto()  # a row for each position or length of match
    READING_MATRIX = auto()  # a large matrix that reads the residual stream
    WRITING_MATRIX = auto()  # a large matrix that adds to it
    ROUTER = auto()
    READOUT = auto()  # a few signals from the final hidden state
    GAIN = auto()
    BIAS = auto()
    SHIFT = auto()
    DECAY = auto()

    @property
    def is_layer_matrix(self) -> bool:
        return self in (Role.READING_MATRIX, Role.WRITING_MATRIX)

    @property
    def is_packable(self) -> bool:
        """The large matrices may go to 4 bits. The rest are small and sensitive, so they stay at 8."""
        return self.is_layer_matrix or self is Role.TOKEN_TABLE


class Declared(NamedTuple):
    role: Role
    shape: Shape  # a matrix is (outputs, inputs)

    @property
    def first_values(self) -> tuple[float, float]:
        """The mean and the spread of an untrained model's values."""
        if len(self.shape) == 1:
            return {Role.GAIN: 1.0, Role.DECAY: 1.0, Role.SHIFT: 0.3, Role.BIAS: 0.0}[self.role], 0.0
        by_inputs = (0.1 if self.role is Role.WRITING_MATRIX else 0.7) / math.sqrt(self.shape[1])
        return 0.0, {Role.TOKEN_TABLE: 0.1, Role.SMALL_TABLE: 0.1, Role.READOUT: 0.02}.get(self.role, by_inputs)


def block_tensors(config: Config) -> dict[str, Declared]:
    width, keys = config.width, config.key_width

    def reading(outputs: int) -> Declared:
        return Declared(Role.READING_MATRIX, (outputs, width))

    def writing(inputs: int) -> Declared:
        return Declared(Role.WRITING_MATRIX, (width, inputs))

    tensors = {
        **_norm("attention", width),
        "decay": Declared(Role.DECAY, (keys,)),
        "query": reading(keys),
        "key": reading(keys),
        "value": reading(config.values),
        "gate": reading(keys),
        "output": writing(config.values),
        **_norm("feed", width),
        "up": reading(config.dense_width),
        "down": writing(config.dense_width),
    }
    if config.token_shift:
        tensors |= dict.fromkeys(("attention_shift", "feed_shift"), Declared(Role.SHIFT, (width,)))
    if config.expert_width:
        tensors["router"] = Declared(Role.ROUTER, (config.experts, width))
        for expert in range(config.experts):
            tensors[f"up{expert}"] = reading(config.expert_width)
            tensors[f"down{expert}"] = writing(config.expert_width)
    return tensors


def tensors_of(config: Config) -> dict[str, Declared]:
    """In the order of `weights.bin`."""
    width = config.width
    tensors = {"embedding": Declared(Role.TOKEN_TABLE, (config.vocabulary_size, width))}
    if config.positions:
        tensors["position"] = Declared(Role.SMALL_TABLE, (config.positions, width))
    for block in range(config.blocks):
        tensors |= {f"block{block}_{name}": tensor for name, tensor in block_tensors(config).items()}
    if config.router_width:
        tensors["router_up"] = Declared(Role.ROUTER, (config.router_width, width))
        tensors["router_up_bias"] = Declared(Role.BIAS, (config.router_width,))
        tensors["router_down"] = Declared(Role.ROUTER, (config.experts, config.router_width))
        tensors["router_down_bias"] = Declared(Role.BIAS, (config.experts,))
    tensors |= _norm("final", width)
    if not config.tied_head:
        tensors["head"] = tensors["embedding"]
    if config.recall_window:
        tensors["recall"] = Declared(Role.READOUT, (RECALL_SIGNALS, width))
    if config.recall_input:
        tensors["recall_gain"] = Declared(Role.SMALL_TABLE, (RECALL_LONGEST_MATCH + 1, width))
    if config.labels:
        tensors["label"] = Declared(Role.READOUT, (config.labels, width))
        tensors["label_bias"] = Declared(Role.BIAS, (config.labels,))
    return tensors


def shapes_of(config: Config) -> dict[str, Shape]:
    return {name: tensor.shape for name, tensor in tensors_of(config).items()}


def weight_count(config: Config) -> int:
    return sum(map(math.prod, shapes_of(config).values()))


def _norm(name: str, width: int) -> dict[str, Declared]:
    return {f"{name}_gain": Declared(Role.GAIN, (width,)), f"{name}_bias": Declared(Role.BIAS, (width,))}
