"""From logits to the next token, by the board's rules. The browser draws with this too, so it imports no torch."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bitflow_host.model.writing import Writer

Logits = NDArray[np.float32]


def probabilities(logits: Logits, temperature: float = 1.0) -> NDArray[np.float64]:
    """At temperature 0 the likeliest token has it all."""
    below_best = logits.astype(np.float64) - logits.max()
    with np.errstate(over="ignore"):
        weights = np.exp(below_best / temperature) if temperature else np.arange(len(logits)) == logits.argmax()
    return weights / weights.sum()


def likeliest(logits: Logits, writer: Writer, count: int) -> list[int]:
    """The best tokens that could be shown as the next, so none that would leave a rude word standing."""
    ranked = np.argsort(-logits, kind="stable").tolist()
    return list(
        islice((token for token in ranked if writer.allows(token) and not writer.is_rude(token)), max(count, 0))
    )


def is_copied(sample: str, texts: Iterable[str]) -> bool:
    return bool(sample := sample.strip()) and any(sample in text for text in texts)


class Sampler:
    """For one reply. Its random numbers are numpy's, so a seed gives another text than on the board."""

    def __init__(self, writer: Writer, temperature: float, penalty: float, seed: int | None = None) -> None:
        self._writer, self._temperature, self._penalty = writer, temperature, penalty
        self._chance, self._counts = np.random.default_rng(seed), Counter[int]()

    def write(self, logits: Logits, is_last: bool = False) -> tuple[int, str]:
        """The next token, and the text to show for it. `is_last` says that the text will be cut after it."""
        logits = logits.copy()
        logits[list(self._counts)] -= self._penalty * np.array(list(self._counts.values()), np.float32)
        token = self._pick(logits)
        if not self._writer.allows(token):
            logits[self._writer.refused()] = -np.inf
            token = self._pick(logits)
        self._counts[token] += 1
        return token, self._writer.say(token, is_last)

    def _pick(self, logits: Logits) -> int:
        totals = probabilities(logits, self._temperature).cumsum()
        return int(totals.searchsorted(self._chance.random() * totals[-1], side="right"))
