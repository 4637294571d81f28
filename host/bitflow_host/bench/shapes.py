"""Models with random weights, to time the shapes that no shipped file has."""

from dataclasses import replace

import numpy as np

from bitflow_host.model.config import ORIGINAL, Config
from bitflow_host.model.shipped import load_model
from bitflow_host.model.tensors import Role, tensors_of
from bitflow_host.model.weights import Quantised, Template, Weights

_LABELS = 150


def original_shape() -> Weights:
    """The original's model, whose random weights cost the same cycles as trained ones."""
    return Weights(ORIGINAL, _random_tensors(ORIGINAL))


def label_shape(shape: Config) -> Weights:
    """A model that chooses among 150 labels. It borrows `base`'s vocabulary, so that a line is a likely length."""
    vocabulary = load_model("base").vocabulary
    assert vocabulary
    config = replace(shape, vocabulary_size=len(vocabulary), labels=_LABELS)
    labels = tuple(f"label_{number}" for number in range(_LABELS))
    template = Template(start=(vocabulary.end,))
    return Weights(config, _random_tensors(config), vocabulary, template, name=f"{_LABELS}-labels", labels=labels)


def blank_model(config: Config, bits: int = 4) -> Weights:
    """All zeros and no vocabulary, for asking about room."""
    tensors = {}
    for name, (role, shape) in tensors_of(config).items():
        row_scales = np.ones(shape[0], np.uint8) if bits == 4 and role.is_packable else None
        tensors[name] = Quantised(np.zeros(shape, np.int8), 1.0, row_scales)
    return Weights(config, tensors, template=Template(start=(0,)), labels=tuple(map(str, range(config.labels))))


def _random_tensors(config: Config) -> dict[str, Quantised]:
    generator = np.random.default_rng(0)
    return {
        name: Quantised(generator.integers(1 if role is Role.DECAY else -127, 128, shape, np.int8), 0.003)
        for name, (role, shape) in tensors_of(config).items()
    }
