"""A language's words, each with a vector for its meaning. `recipes/dictionary/` makes the files."""

import io
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bitflow_host.files import WEIGHTS_FOLDER

Floats = NDArray[np.float32]
_COMPARED_WORDS, _COMPARED_COLUMNS, _NEAREST, _NEAR = 8000, 96, 5, 0.65
_STEP_PER_RMS = 0.335  # of 16 levels that lie evenly about zero, the step that best fits a bell curve


@dataclass(frozen=True, eq=False)
class Dictionary:
    words: list[str]
    vectors: Floats  # (words, width). A line means the sum of its words, and a word that says more is longer
    frequencies: Floats  # shares of all the words in a text
    unrelated: list[str]  # lines about many things, which show what a line with no label is like

    @cached_property
    def rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    def nearest(self, word: str) -> list[str]:
        """A few common words that mean much the same, the word itself among them."""
        if word not in self.rows:
            return []
        cosines = self._common_directions @ unit(self.vectors[self.rows[word], :_COMPARED_COLUMNS])
        return [self.words[row] for row in np.argpartition(-cosines, _NEAREST)[:_NEAREST] if cosines[row] > _NEAR]

    @cached_property
    def _common_directions(self) -> Floats:
        return unit(self.vectors[:_COMPARED_WORDS, :_COMPARED_COLUMNS])

    def to_bytes(self) -> bytes:
        """Four bits for each number, at a scale for each word."""
        steps = _STEP_PER_RMS * np.sqrt(np.square(self.vectors).mean(1, keepdims=True))
        levels = (self.vectors / steps + 7.5).round().clip(0, 15).astype(np.uint8)
        file = io.BytesIO()
        np.savez_compressed(
            file,
            words=np.frombuffer("\n".join(self.words).encode(), np.uint8),
            levels=levels[:, ::2] | levels[:, 1::2] << 4,
            steps=steps.astype(np.float16),
            log_frequencies=np.log(self.frequencies).astype(np.float16),
            unrelated=np.frombuffer("\n".join(self.unrelated).encode(), np.uint8),
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Dictionary":
        file = np.load(io.BytesIO(data))
        words, unrelated = (file[name].tobytes().decode().split("\n") for name in ("words", "unrelated"))
        both_halves = (np.arange(256)[:, None] >> np.array([0, 4]) & 15).astype(np.float32) - 7.5
        vectors = both_halves.take(file["levels"], 0).reshape(len(words), -1)
        vectors *= file["steps"].astype(np.float32)
        return cls(words, vectors, np.exp(file["log_frequencies"].astype(np.float32)), unrelated)


NO_DICTIONARY = Dictionary([], np.zeros((0, 0), np.float32), np.zeros(0, np.float32), [])


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def dictionary_path(language: str) -> Path:
    return WEIGHTS_FOLDER / f"dictionary-{language}.npz"


@cache
def load_dictionary(language: str) -> Dictionary:
    return Dictionary.from_bytes(dictionary_path(language).read_bytes())
