"""Documents as tokens, and tokens as batches."""

import random
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice, pairwise

import numpy as np
import torch
from torch import Tensor

from bitflow_exporter.text.corpus import Document
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

Span = tuple[int, int]  # of inputs; the targets are one token later
_POOL = 32
_LONGEST_PRACTICE_PROMPT = 60  # characters


@dataclass(frozen=True)
class Batch:
    """Each is (rows, time)."""

    tokens: Tensor
    positions: Tensor
    targets: Tensor
    scored: Tensor  # false for prompts and padding

    def part(self, rows: slice, device: torch.device) -> "Batch":
        return Batch(*(tensor[rows].to(device) for tensor in (self.tokens, self.positions, self.targets, self.scored)))


class Tokenised:
    """Documents end to end, each laid out as the board will meet it: template, prompt, text, end token."""

    def __init__(
        self, documents: Sequence[Document], vocabulary: Vocabulary, template: Template, practise_prompts: bool = False
    ) -> None:
        """With `practise_prompts`, plain text is cut in two, for a model that sees a marker after every prompt."""
        ids, scored, ends = array("H"), bytearray(), array("q", [0])
        generator = random.Random(0)
        for document in documents:
            if len(document) == 1:
                text, cut = document[0], 0
                if practise_prompts and template.after_prompt and generator.random() < 0.8:
                    cut = max(text.rfind(" ", 0, generator.randrange(_LONGEST_PRACTICE_PROMPT)), 0)
                document = (text[:cut], text[cut:])
            ids.extend(template.start)
            for prompt, reply in zip(document[::2], document[1::2], strict=True):
                ids.extend([*vocabulary.encode(prompt), *template.after_prompt])
                scored += bytes(len(ids) - len(scored))
                ids.extend([*vocabulary.encode(reply), vocabulary.end])
                scored += b"\1" * (len(ids) - len(scored))
            ends.append(len(ids))
        self.ids, self.scored = np.frombuffer(ids, np.uint16), np.frombuffer(scored, np.bool_)
        self.spans = [(start, end - 1) for start, end in pairwise(ends)]

    def batch(self, rows: Sequence[Sequence[Span]], time: int, carry_state: bool = False) -> Batch:
        """With `carry_state`, the documents of a row follow on from each other, as the turns of a chat do."""
        places, positions = np.zeros((2, len(rows), time), np.int64)
        filled = np.zeros((len(rows), time), np.bool_)
        for row, spans in enumerate(rows):
            at = 0
            for start, end in spans:
                columns = slice(at, at + end - start)
                places[row, columns], filled[row, columns] = np.arange(start, end), True
                positions[row, columns] = np.arange(end - start) + at * carry_state
                at = columns.stop
        tokens, targets = (self.ids[places + ahead].astype(np.int64) for ahead in (0, 1))
        return Batch(*map(torch.from_numpy, (tokens, positions, targets, self.scored[places + 1] & filled)))

    def shuffled_rows(self, time: int, seed: int) -> Iterator[list[Span]]:
        """Full rows without end. Whole documents go in wherever they fit, so few tokens lose their context."""
        spans = [(at, min(at + time, end)) for start, end in self.spans for at in range(start, end, time)]
        epochs = (np.random.default_rng([seed, epoch]).permutation(len(spans)) for epoch in count())
        upcoming = (spans[index] for order in epochs for index in order)
        pool = list(islice(upcoming, _POOL))
        while True:
            row, room = [], time
            while (fitting := next((span for span in pool if span[1] - span[0] <= room), None)) is not None:
                pool.remove(fitting)
                pool.append(next(upcoming))
                row.append(fitting)
                room -= fitting[1] - fitting[0]
            yield [*row, (pool[-1][0], pool[-1][0] + room)]
