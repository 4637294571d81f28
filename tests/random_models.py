"""Seeded random models whose logits spread over several units and whose routers use every expert."""

import random

import numpy as np

from bitflow_host.model.config import ORIGINAL
from bitflow_host.model.tensors import shapes_of
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Quantised, Template, Weights

ALPHABET = [bytes([byte]) for byte in range(32, 127)] + [b"\n"]


def random_tensor(name, shape, generator, bits):
    def integers(low, high, shape):
        # The standard library promises the same stream in every version, which the golden vectors rely on.
        return np.array([low + int(generator.random() * (high - low + 1)) for _ in range(np.prod(shape))]).reshape(
            shape
        )

    if name.endswith("decay"):
        return Quantised(integers(90, 127, shape).astype(np.int8), 1 / 127)
    if name.endswith("gain"):
        return Quantised(integers(64, 127, shape).astype(np.int8), 0.01)
    if name.endswith(("bias", "shift")):
        spread = 0.01 if name.startswith("router") else 0.2
    elif name in ("embedding", "position"):
        spread = 0.3
    else:
        spread = {"head": 2.0, "recall": 0.5, "router_up": 4.0}.get(name, 1.0) / shape[1] ** 0.5
    if bits == 4 and len(shape) == 2:
        row_scales = integers(100, 255, shape[:1]).astype(np.uint8)
        return Quantised(integers(-8, 7, shape).astype(np.int8), float(np.float32(spread / 800)), row_scales)
    return Quantised(integers(-128, 127, shape).astype(np.int8), float(np.float32(spread / 74)))


def random_tensors(config, seed, bits=8):
    generator = random.Random(seed)
    return {name: random_tensor(name, shape, generator, bits) for name, shape in shapes_of(config).items()}


def random_original(seed):
    """A file as the original program reads it: no trailer and no vocabulary."""
    return Weights(ORIGINAL, random_tensors(ORIGINAL, seed))


def random_model(config, seed=0, bits=8, vocabulary=None):
    if vocabulary is None:
        pieces = ALPHABET + [first + second for first in ALPHABET[65:91] for second in ALPHABET[:-1]]
        vocabulary = Vocabulary.of(pieces[: config.vocabulary_size - 3])
    template = Template(start=(vocabulary.end,))
    labels = tuple(f"label{index}" for index in range(config.labels))
    return Weights(config, random_tensors(config, seed, bits), vocabulary, template, 1.0, 0.0, "random", labels)
