"""Recall over a long text, a slice of time at once."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from bitflow_exporter.network.projections import Shared
from bitflow_exporter.network.recall import Recalled, longest_matches, match_lengths, recall_signals
from bitflow_host.model.config import RECALL_LONGEST_MATCH

# Recall compares each token of a slice with the whole slice and the window before it, so short slices waste least.
# Training takes a row in one, because it is compiled for one shape.
_TRAINING_SLICE, _SCORING_SLICE = 1024, 64

Part = TypeVar("Part", bound=Callable[..., Any])


class Fastest(Protocol):
    """Gives a function's compiled form, if it has one."""

    def __call__(self, part: Part) -> Part: ...


class Span(NamedTuple):
    """A slice of time, the tokens that its recall can reach, and the length of each pair's match."""

    now: slice
    then: slice
    lengths: Tensor


class Spans:
    def __init__(self, tokens: Tensor, positions: Tensor, first: int, window: int, fastest: Fastest) -> None:
        """The tokens before `first` are only looked back at."""
        self._tokens, self._window, self._fastest = tokens, window, fastest
        self._spans = []
        size = _TRAINING_SLICE if torch.is_grad_enabled() else _SCORING_SLICE
        for start in range(first, tokens.shape[1], size):
            then = slice(max(start - window - RECALL_LONGEST_MATCH, 0), start + size)
            seen = tokens[:, then], positions[:, then], window, start - then.start
            lengths = match_lengths(*seen) if window else torch.empty(0)  # ten times slower if it is compiled
            self._spans.append(Span(slice(start, start + size), then, lengths))

    def longest_matches(self) -> tuple[Tensor, Tensor]:
        found = [self._fastest(longest_matches)(self._tokens[:, span.then], span.lengths) for span in self._spans]
        tokens, lengths = (torch.cat(parts, 1) for parts in zip(*found, strict=True))
        return tokens, lengths

    def recalled(self, model: Shared, hidden: Tensor) -> Iterator[tuple[Span, Recalled | None]]:
        """`hidden` covers all the tokens, those that are only looked back at too."""
        if not self._window:
            yield from ((span, None) for span in self._spans)
            return
        rows, signals = functional.embedding(self._tokens, model.tensors["head"]), model.project(hidden, "recall")
        key, *asked = self._fastest(recall_signals)(hidden, signals.float(), rows)
        for span in self._spans:
            query, bonus, slope = (each[:, span.now] for each in asked)
            yield span, Recalled(self._tokens[:, span.then], key[:, span.then], query, bonus, slope, span.lengths)
