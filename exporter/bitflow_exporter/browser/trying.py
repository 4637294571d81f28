"""A model's guesses and its writing, from the integers of its `weights.bin`, so that they are the board's too."""

import codecs
from collections.abc import AsyncIterator
from functools import lru_cache
from typing import Any, Self

import numpy as np

from bitflow_exporter.browser.choosing import choose
from bitflow_exporter.browser.graphs import (
    Arrays,
    Graph,
    Graphs,
    Job,
    carried_over,
    flat_weights,
    graph_path,
    with_spare_rows,
)
from bitflow_exporter.browser.request import Request
from bitflow_exporter.text.sampling import Logits, Sampler, likeliest, probabilities
from bitflow_host.errors import BitFlowError
from bitflow_host.model.weights import Weights
from bitflow_host.model.writing import Writer, kind_of

_BARS, _LONGEST_WRITING = 6, 200  # tokens
_MOST_KEPT_STATES = 400  # of 80 KB each
_HINTS = {
    "text": "What comes next? Click one. (A dot is a space.)",
    "chat": "How does its answer go on? Click one.",
}


def can_try(model: Weights) -> bool:
    job: Job = "label_scores" if model.labels else "advance"
    return model.vocabulary is not None and graph_path(job, with_spare_rows(model.config)).exists()


async def predict(
    request: Request, model: Weights, prompt: str, reply: str, temperature: float | None
) -> dict[str, Any]:
    """`reply` is the start of a chat model's answer. With no temperature, the model's own is used."""
    if not can_try(model):
        raise BitFlowError("This model was made by another version of BitFlow, so it cannot be tried. Train it again.")
    if model.labels:
        return await choose(request.graphs, model, well_formed(prompt))
    temperature = model.temperature if temperature is None else temperature
    text = await Text.of(request.graphs, model, prompt, reply)
    chances = probabilities(text.logits, temperature)
    tokens = likeliest(text.logits, text.writer, _BARS)
    guesses = [text.describe(token) | {"probability": float(chances[token])} for token in tokens]
    return {"kind": kind_of(model), "hint": _HINTS[kind_of(model)], "temperature": temperature, "guesses": guesses}


async def write(request: Request, model: Weights, prompt: str, reply: str, temperature: float | None) -> None:
    """Each piece goes to the page as news."""
    if model.labels or not can_try(model):
        return
    text = await Text.of(request.graphs, model, prompt, reply)
    async for piece in text.written(_LONGEST_WRITING, temperature):
        if request.is_stopped:
            return
        request.report(piece)


class Text:
    """A text so far, and the state that the model keeps of it."""

    def __init__(self, graph: Graph, model: Weights) -> None:
        assert model.vocabulary
        self._graph, self._model, self._vocabulary = graph, model, model.vocabulary
        self.writer = Writer(model.vocabulary, model.template, model.allowed_words)
        self._results: Arrays = {}
        self.has_ended = False

    @classmethod
    async def of(cls, graphs: Graphs, model: Weights, prompt: str, reply: str = "") -> Self:
        text = cls(await graphs.get("advance", with_spare_rows(model.config)), model)
        ids = text.writer.read(well_formed(prompt))
        for token in text._vocabulary.encode(reply):
            text.writer.write(token)
            ids.append(token)
        # Typing or taking a piece changes only the end of the prompt, so the states of the last one are kept.
        steps = _last_prompt(model)
        same = next((at for at, (token, _) in enumerate(steps) if ids[at : at + 1] != [token]), len(steps))
        steps_now = steps[:same]
        text._results = steps_now[-1][1] if steps_now else {}
        for token in ids[same:]:
            await text._feed(token)
            steps_now.append((token, text._results))
        steps[:] = steps_now[:_MOST_KEPT_STATES]
        return text

    @property
    def logits(self) -> Logits:
        return self._results["logits"][: len(self._vocabulary)]

    def describe(self, token: int) -> dict[str, str]:
        if token == self._vocabulary.end:
            return {"piece": "", "meaning": "the end"}
        try:
            piece = self.writer.shows(token).decode()
        except UnicodeDecodeError:
            return {"piece": "", "meaning": "part of a letter"}
        return {"piece": piece} if piece else {"piece": "", "meaning": "a token that does not show"}

    async def written(
        self, tokens: int, temperature: float | None = None, seed: int | None = None
    ) -> AsyncIterator[str]:
        model, decoder = self._model, codecs.getincrementaldecoder("utf-8")("ignore")
        sampler = Sampler(self.writer, model.temperature if temperature is None else temperature, model.penalty, seed)
        for left in reversed(range(tokens)):
            token = sampler.draw(self.logits, is_last=not left)
            if token == self._vocabulary.end:
                self.has_ended = True
                return
            yield decoder.decode(self.writer.write(token))
            await self._feed(token)

    async def _feed(self, token: int) -> None:
        state = carried_over(self._results) or self._graph.zeros()
        given: Arrays = {"weights": flat_weights(self._model), "token": np.array([[token]], np.int64)}
        self._results = await self._graph.run(state | given)


def well_formed(text: str) -> str:
    """A browser's strings can hold half a character."""
    return text.encode(errors="ignore").decode()


@lru_cache(maxsize=2)
def _last_prompt(model: Weights) -> list[tuple[int, Arrays]]:
    return []
