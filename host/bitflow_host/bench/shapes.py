"""Models with random weights, to time the shapes that no shipped file has."""

import re
from dataclasses import replace
from itertools import chain, islice, product
from string import ascii_uppercase

import numpy as np

from bitflow_host.bench.guesses import LINE
from bitflow_host.model.config import ORIGINAL, Config
from bitflow_host.model.tensors import Role, tensors_of
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Quantised, Template, Weights

_LABELS, _WORDS = 150, 3000


def original_shape() -> Weights:
    """The original's model, whose random weights cost the same cycles as trained ones."""
    return Weights(ORIGINAL, _random_tensors(ORIGINAL))


def label_shape(shape: Config) -> Weights:
    """A model that chooses among 150 labels, with a token for each word of the line that is timed, as is usual."""
    known = sorted({*LINE, *(f" {word}" for word in re.findall(r"\w+", LINE))})
    unused = (f" {''.join(letters)}" for letters in product(ascii_uppercase, repeat=3))
    vocabulary = Vocabulary.of(map(str.encode, islice(chain(known, unused), _WORDS)), implies_spaces=True)
    config = replace(shape, vocabulary_size=len(vocabulary), labels=_LABELS)
    labels = tuple(f"label_{number}" for number in range(_LABELS))
    template = Template(start=(vocabulary.end,))
    return Weights(config, _random_tensors(config, 4), vocabulary, template, name=f"{_LABELS}-labels", labels=labels)


def blank_model(config: Config, bits: int = 4) -> Weights:
    """All zeros and no vocabulary, for asking about room."""
    tensors = {name: replace(each, values=0 * each.values) for name, each in _random_tensors(config, bits).items()}
    return Weights(config, tensors, template=Template(start=(0,)), labels=tuple(map(str, range(config.labels))))


def _random_tensors(config: Config, bits: int = 8) -> dict[str, Quantised]:
    generator, tensors = np.random.default_rng(0), {}
    for name, (role, shape) in tensors_of(config).items():
        values = generator.integers(1 if role is Role.DECAY else -127, 128, shape, np.int8)
        if bits == 4 and role.is_packable:
            tensors[name] = Quantised(values >> 4, 0.003, np.full(shape[0], 16, np.uint8))
        else:
            tensors[name] = Quantised(values, 0.003)
    return tensors
