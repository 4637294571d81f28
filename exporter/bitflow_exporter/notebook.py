"""A `weights.bin` in torch, for looking inside. docs/notebook.md is the manual."""

import copy
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from bitflow_exporter.network.model import Model
from bitflow_exporter.network.trace import TokenTrace, trace
from bitflow_exporter.text.sampling import Logits, Sampler, likeliest, probabilities
from bitflow_host.client.protocol import Sampling
from bitflow_host.errors import BitFlowError
from bitflow_host.model.shipped import load_model
from bitflow_host.model.vocabulary import MARKERS
from bitflow_host.model.weights import Weights
from bitflow_host.model.writing import Writer

_TOKENS_AT_ONCE = 128  # recall compares each token of a slice with all the others
_MARKER_NAMES = dict(zip(MARKERS, ("<unknown>", "<start or end>", "<reply>"), strict=True))


class LanguageModel:
    """A shipped model's name, the path of a `weights.bin` or of a run's folder, or weights already read."""

    def __init__(self, model: str | Path | Weights = "stories") -> None:
        self.weights = model if isinstance(model, Weights) else load_model(model)
        if self.weights.vocabulary is None:
            raise BitFlowError(
                "That is an original file with no vocabulary, so it cannot read text. Give another model."
            )
        self.vocabulary = self.weights.vocabulary
        self.network = Model.from_weights(self.weights).requires_grad_(False)

    def start(self, prompt: str = "") -> "Text":
        return Text(self).read(prompt)


class Text:
    """A text so far, and the state that the model keeps of it. Each token costs the same, however long the text."""

    logits: Logits  # of each token coming next

    def __init__(self, model: LanguageModel) -> None:
        self._model, self._state = model, model.network.fresh_state()
        self._writer = Writer(model.vocabulary, model.weights.template, model.weights.allowed_words)
        self.ids: list[int] = []

    def read(self, prompt: str) -> Self:
        """Feed in more text or, to a chat model, the next turn."""
        ids = self._writer.read(prompt)
        for start in range(0, len(ids), _TOKENS_AT_ONCE):
            self._feed(ids[start : start + _TOKENS_AT_ONCE])
        return self

    def take(self, token: int) -> bytes:
        """Go on as though the model had chosen this id. Returns the bytes that it adds."""
        if not 0 <= token < len(self._model.vocabulary):
            raise BitFlowError(f"An id must be from 0 to {len(self._model.vocabulary) - 1}, not {token}.")
        self._feed([token])
        return self._writer.write(token)

    def probabilities(self, temperature: float = 1.0) -> NDArray[np.float64]:
        Sampling(temperature)  # checks its range
        return probabilities(self.logits, temperature)

    def likeliest(self, count: int = 5) -> list[tuple[str, float]]:
        """The likeliest next pieces that the model may write, with their probabilities. The end of the text is ""."""
        chances, tokens = self.probabilities(), likeliest(self.logits, self._writer, count)
        return [(self._writer.shows(token).decode(errors="replace"), float(chances[token])) for token in tokens]

    def write(
        self,
        tokens: int = 1024,
        temperature: float | None = None,
        penalty: float | None = None,
        seed: int | None = None,
    ) -> str:
        """Sample until the model ends the text, or for `tokens` tokens. Settings left out are the model's own."""
        weights, written = self._model.weights, ""
        Sampling(temperature, penalty, seed=seed)  # checks their ranges
        sampler = Sampler(
            self._writer,
            weights.temperature if temperature is None else temperature,
            weights.penalty if penalty is None else penalty,
            seed,
        )
        for left in reversed(range(tokens)):
            token, text = sampler.write(self.logits, is_last=not left)
            self._feed([token])
            written += text
            if self.has_ended:
                break
        return written

    def trace(self) -> list[TokenTrace]:
        """What each layer did with each token so far, and which earlier tokens recall pointed at."""
        pieces = [self._model.vocabulary.pieces[token] for token in self.ids]
        shown = [_MARKER_NAMES.get(piece) or piece.decode(errors="backslashreplace") for piece in pieces]
        return trace(self._model.network, self.ids, shown)

    @property
    def has_ended(self) -> bool:
        return len(self.ids) > 1 and self.ids[-1] == self._model.vocabulary.end

    def copy(self) -> Self:
        """A text that goes its own way from here."""
        other = copy.copy(self)
        other._writer, other.ids = copy.copy(self._writer), list(self.ids)
        return other

    @torch.inference_mode()
    def _feed(self, ids: list[int]) -> None:
        logits, self._state = self._model.network.advance(self._state, torch.tensor([ids]))
        self.logits = logits[0, -1].numpy()
        self.ids += ids
