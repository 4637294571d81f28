"""A labeller's first tensors. Its layers add nothing yet, so it begins by scoring lines as `Meanings` does."""

import numpy as np

from bitflow_exporter.labeller.dictionary import Floats, unit
from bitflow_exporter.labeller.meanings import Meanings
from bitflow_exporter.labeller.pieces import Pieces
from bitflow_exporter.training.plan import Plan
from bitflow_exporter.training.task import Arrays
from bitflow_host.model.tensors import Role, tensors_of

_UNKNOWN_PART, _MEANINGLESS = 0.2, 0.03  # lengths, as shares of a word's
_SHARPNESS = 20.0  # from a cosine to a score
_LABELS_SHARE = 7 / 8  # of the width, at most


def first_tensors(plan: Plan, meanings: Meanings, pieces: Pieces, word_length: float) -> Arrays:
    chance, width = np.random.default_rng(plan.options.seed or 0), plan.config.width
    tensors = {
        name: chance.normal(*declared.first_values, declared.shape) * (declared.role is not Role.WRITING_MATRIX)
        for name, declared in tensors_of(plan.config).items()
    }
    scoring, others = _axes(meanings.directions, width - 1, chance)
    meant = [pieces.get(piece, "") for piece in plan.vocabulary.pieces]
    meant[plan.vocabulary.unknown] = None
    vectors = meanings.sums([each if isinstance(each, str) else "" for each in meant])
    for token, each in enumerate(meant):
        if isinstance(each, np.ndarray):
            vectors[token] = each
    words = vectors @ np.concatenate([scoring, others]).T
    # What the board does not know still makes a line longer, and so less like any label.
    lengths = np.array([_UNKNOWN_PART if each is None else _MEANINGLESS for each in meant])
    words[:, len(scoring) :] += lengths[:, None] * unit(chance.standard_normal((len(meant), len(others)), np.float32))
    labels = np.pad(meanings.directions @ scoring.T, ((0, 0), (0, len(others))))

    # A norm takes away the mean of the channels, so nothing may lie along it. Turning also evens them out for rounding.
    turn = np.linalg.qr(np.column_stack([np.ones(width), chance.normal(size=(width, width - 1))])).Q[:, 1:].T
    tensors["embedding"] = word_length * words @ turn
    tensors["label"] = _SHARPNESS / width**0.5 * labels @ turn
    tensors["label_bias"] -= _SHARPNESS * meanings.level_of_no_label
    return {name: tensor.astype(np.float32) for name, tensor in tensors.items()}


def _axes(directions: Floats, count: int, chance: np.random.Generator) -> tuple[Floats, Floats]:
    """So many axes for the board's few channels: those that the labels span, and others that keep a line's length."""
    width = directions.shape[1]
    of_words = np.linalg.svd(directions[:, :-1], full_matrices=False).Vh[: int(count * _LABELS_SHARE) - 1]
    scoring = np.concatenate([np.pad(of_words, ((0, 0), (0, 1))), np.eye(1, width, width - 1)])
    others = chance.normal(size=(count - len(scoring), width)) / (count - len(scoring)) ** 0.5
    return scoring.astype(np.float32), (others - others @ scoring.T @ scoring).astype(np.float32)
