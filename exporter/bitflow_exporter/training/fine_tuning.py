"""Starting from a model that is already trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.text.adapting import adapted, is_familiar, rows_for
from bitflow_exporter.text.learn_vocabulary import learn_vocabulary, padded
from bitflow_exporter.training.plan import BASE, MULTILINGUAL_BASE
from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import ORIGINAL, Config
from bitflow_host.model.shipped import load_model, model_path
from bitflow_host.model.tensors import Role, tensors_of, weight_count
from bitflow_host.model.vocabulary import Vocabulary

Arrays = dict[str, NDArray[np.float32]]
_SMALL_MODEL, _SPARE_PIECES = 100_000, 64  # a model of so few weights has flash for so many more pieces


class Trained(NamedTuple):
    config: Config
    vocabulary: Vocabulary | None  # an original file has none
    tensors: Arrays

    def with_vocabulary(self, vocabulary: Vocabulary) -> Arrays:
        if self.vocabulary is None:
            return self.tensors
        tables = [name for name, (role, _) in tensors_of(self.config).items() if role is Role.TOKEN_TABLE]
        return self.tensors | {name: rows_for(vocabulary, self.vocabulary, self.tensors[name]) for name in tables}

    def vocabulary_for(self, texts: Sequence[str]) -> Vocabulary:
        size = self.config.vocabulary_size
        if self.vocabulary is None:
            return padded(learn_vocabulary(texts, size), size)
        has_room = self.config != ORIGINAL and weight_count(self.config) < _SMALL_MODEL
        return adapted(self.vocabulary, texts, _SPARE_PIECES * has_room)


def base_for(texts: Sequence[str]) -> str:
    english = load_model(BASE).vocabulary
    assert english
    return BASE if is_familiar(english, texts) else MULTILINGUAL_BASE


def load_trained(source: str) -> Trained:
    """A run, a weights.bin or a shipped model."""
    if model_path(source).is_dir():
        from bitflow_exporter.training.run import load_run  # needs torch, which the browser lacks

        plan, checkpoint = load_run(Path(source))
        trained = Trained(plan.config, plan.vocabulary, {name: each.numpy() for name, each in checkpoint.best.items()})
    else:
        weights = load_model(source)
        tensors = {name: tensor.dequantise() for name, tensor in weights.tensors.items()}
        trained = Trained(weights.config, weights.vocabulary, tensors)
    if trained.config.labels:
        raise BitFlowError(f"{source} picks labels and cannot write, so it is no start for this. Leave out --from.")
    return trained
