"""A model's guesses and its writing, from the integers of its `weights.bin`, so that they are the board's too."""

import codecs
import unicodedata
from collections.abc import AsyncIterator, Sequence
from copy import copy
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
from bitflow_exporter.text.sampling import Logits, Sampler, is_copied, likeliest, probabilities
from bitflow_host.errors import BitFlowError
from bitflow_host.model.weights import Weights
from bitflow_host.model.writing import Writer, kind_of

Documents = Sequence[Sequence[str]]

_BARS, _LONGEST_WRITING = 6, 200  # tokens
_MOST_KEPT_STATES = 400  # of 80 KB each
_PIECES_IN_A_WORD = 10


def can_try(model: Weights) -> bool:
    job: Job = "label_scores" if model.labels else "advance"
    return model.vocabulary is not None and graph_path(job, with_spare_rows(model.config)).exists()


async def predict(
    request: Request, model: Weights, prompt: str, reply: str, temperature: float | None, documents: Documents = ()
) -> dict[str, Any]:
    """`documents` are those that it learnt, if known. `reply` is the start of a chat model's answer.

    With no temperature, the model's own is used.
    """
    if not can_try(model):
        raise BitFlowError("The model was made by another version of BitFlow.", "other_version")
    if model.labels:
        return {"kind": "labels"} | await choose(request.graphs, model, prompt, [tuple(row) for row in documents])
    temperature = model.temperature if temperature is None else temperature
    text = await Text.of(request.graphs, model, prompt, reply)
    chances = probabilities(text.logits, temperature)
    tokens = likeliest(text.logits, text.writer, _BARS)
    guesses = [await text.guess(token) | {"probability": float(chances[token])} for token in tokens]
    return {"kind": kind_of(model), "temperature": temperature, "guesses": guesses}


async def write(
    request: Request, model: Weights, prompt: str, reply: str, temperature: float | None, documents: Documents = ()
) -> dict[str, bool]:
    """Each piece goes to the page as news."""
    written = reply if kind_of(model) == "chat" else prompt
    if not model.labels and can_try(model):
        text = await Text.of(request.graphs, model, prompt, reply)
        async for piece in text.written(_LONGEST_WRITING, temperature):
            if request.is_stopped:
                break
            request.report(piece)
            written += piece
    return {"isCopied": is_copied(written, [text for document in documents for text in document])}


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
        ids = text.writer.read(prompt)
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

    async def guess(self, token: int) -> dict[str, Any]:
        """What the token shows, and the pieces that would most likely finish its word."""
        ahead, decoder = copy(self), codecs.getincrementaldecoder("utf-8")("ignore")
        ahead.writer = copy(self.writer)
        pieces, latest = [decoder.decode(ahead.writer.write(token))], token
        while len(pieces) < _PIECES_IN_A_WORD and (decoder.getstate()[0] or _is_in_word(pieces[-1][-1:])):
            await ahead._feed(latest)
            (latest,) = likeliest(ahead.logits, ahead.writer, 1)
            start = ahead.writer.shows(latest).decode(errors="ignore")[:1]
            if latest == self._vocabulary.end or (start and not _is_in_word(start)):
                break
            pieces.append(decoder.decode(ahead.writer.write(latest)))
        rest = [piece for piece in pieces[1:] if piece]
        return {"piece": pieces[0], "rest": rest, "isEnd": token == self._vocabulary.end}

    async def written(
        self, tokens: int, temperature: float | None = None, seed: int | None = None
    ) -> AsyncIterator[str]:
        model = self._model
        sampler = Sampler(self.writer, model.temperature if temperature is None else temperature, model.penalty, seed)
        for left in reversed(range(tokens)):
            token, text = sampler.write(self.logits, is_last=not left)
            if text:
                yield text
            if token == self._vocabulary.end:
                self.has_ended = True
                return
            await self._feed(token)

    async def _feed(self, token: int) -> None:
        state = carried_over(self._results) or self._graph.zeros()
        given: Arrays = {"weights": flat_weights(self._model), "token": np.array([[token]], np.int64)}
        self._results = await self._graph.run(state | given)


def _is_in_word(character: str) -> bool:
    return bool(character) and unicodedata.category(character)[0] in "LM"  # a letter, or a mark on one


@lru_cache(maxsize=2)
def _last_prompt(model: Weights) -> list[tuple[int, Arrays]]:
    return []
