"""Documents as tokens, and tokens as batches."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.reading import Document
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

_POOL = 32
_LONGEST_PRACTICE_PROMPT = 60  # characters
_OPENING_TOKENS, _TOKENS_FOR_AN_OPENING = 7, 50
SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z])|(?<=[。！？])\s*")
_RETYPED_SHARE, _WORD_LEFT_OUT = 0.5, 0.15


class Example(NamedTuple):
    """Ids as the board will meet them. Each but the first is a target, and is learnt if it is `scored`."""

    ids: list[int]
    scored: list[bool]

    @property
    def inputs(self) -> int:
        return len(self.ids) - 1

    def part(self, start: int, inputs: int) -> "Example":
        return Example(self.ids[start : start + inputs + 1], self.scored[start : start + inputs + 1])

    def add(self, ids: Sequence[int], scored: bool) -> None:
        self.ids.extend(ids)
        self.scored.extend([scored] * len(ids))


class Batch(NamedTuple):
    """Each is (rows, time)."""

    tokens: NDArray[np.int64]
    positions: NDArray[np.int64]
    targets: NDArray[np.int64]
    scored: NDArray[np.bool_]  # false for prompts and padding


# Makes an example of a document, perhaps a different one each time that it is read.
ExampleMaker = Callable[[Document, Random], Example]


def example_of(document: Document, vocabulary: Vocabulary, template: Template) -> Example:
    """Template, prompt, text and end token. Plain text is a reply to an empty prompt."""
    turns = ("", *document) if len(document) == 1 else document
    example = Example([], [])
    example.add(template.start, scored=False)
    for prompt, reply in zip(turns[::2], turns[1::2], strict=True):
        example.add([*vocabulary.encode(prompt), *template.after_prompt], scored=False)
        example.add([*vocabulary.encode(reply), vocabulary.end], scored=True)
    return example


def plain_examples(vocabulary: Vocabulary, template: Template) -> ExampleMaker:
    def tell(document: Document, chance: Random) -> Example:
        # A model that sees a marker after every prompt must also meet one in the middle of plain text.
        if len(document) == 1 and template.after_prompt and chance.random() < 0.8:
            cut = max(document[0].rfind(" ", 0, chance.randrange(_LONGEST_PRACTICE_PROMPT)), 0)
            document = (document[0][:cut], document[0][cut:])
        return example_of(document, vocabulary, template)

    return tell


def retyped(conversation: Document, chance: Random) -> Document:
    """Now and then with its prompts as people type them: in one case, with no last mark, or short of a word."""

    def typed(prompt: str) -> str:
        if chance.random() > _RETYPED_SHARE:
            return prompt
        words = [word for word in prompt.split(" ") if chance.random() > _WORD_LEFT_OUT]
        line = " ".join(words).rstrip(chance.choice(["", ".?!"])) or prompt
        return chance.choices([line.lower(), line.upper(), line], [8, 1, 2])[0]

    return tuple(text if turn % 2 else typed(text) for turn, text in enumerate(conversation))


def with_split_pieces(tell: ExampleMaker, vocabulary: Vocabulary, share: float) -> ExampleMaker:
    """Now and then spell a piece in shorter ones, so that a model learns how its pieces are spelt."""
    pieces = set(vocabulary.pieces)
    splits: dict[int, list[int]] = {}
    for token, piece in enumerate(vocabulary.pieces):
        cut = max((end for end in range(1, len(piece)) if piece[:end] in pieces), default=0)
        if cut and vocabulary.unknown not in (parts := vocabulary.match(piece[:cut]) + vocabulary.match(piece[cut:])):
            splits[token] = parts

    def tell_split(document: Document, chance: Random) -> Example:
        example = Example([], [])
        for token, scored in zip(*tell(document, chance), strict=True):
            example.add(splits.get(token, (token,)) if chance.random() < share else (token,), scored)
        return example

    return tell_split


def shuffled_examples(documents: Sequence[Document], tell: ExampleMaker, seed: int) -> Iterator[Example]:
    """Without end, in a new order each time round."""
    chance = Random(seed)
    while True:
        for document in chance.sample(documents, len(documents)):
            yield tell(document, chance)


def with_openings(
    examples: Iterator[Example], texts: Sequence[str], vocabulary: Vocabulary, template: Template, seed: int
) -> Iterator[Example]:
    """Adds the first words of sentences, as if each began a text. A page has too few beginnings to learn them from."""
    chance = Random(seed)
    sentences = [sentence for text in texts for sentence in SENTENCE_END.split(text) if sentence]
    for example in examples:
        yield example
        for sentence in chance.choices(sentences, k=1 + example.inputs // _TOKENS_FOR_AN_OPENING):
            opening = example_of((sentence,), vocabulary, template)
            yield opening.part(0, min(_OPENING_TOKENS, opening.inputs - 1))  # without the end


def full_batches(examples: Iterator[Example], rows: int, time: int, carry_state: bool = False) -> Iterator[Batch]:
    """Whole examples go in wherever they fit, so few tokens lose their context."""
    parts = (example.part(start, time) for example in examples for start in range(0, example.inputs, time))
    pool = list(islice(parts, _POOL))

    def row() -> Iterator[Example]:
        room = time
        while (place := next((at for at, part in enumerate(pool) if part.inputs <= room), None)) is not None:
            room -= pool[place].inputs
            yield pool.pop(place)
            pool.append(next(parts))
        yield pool[-1].part(0, room)

    while True:
        yield batch_of([list(row()) for _ in range(rows)], time, carry_state)


def batch_of(rows: Sequence[Iterable[Example]], time: int, carry_state: bool = False) -> Batch:
    """With `carry_state`, the examples of a row follow on from each other, as the turns of a chat do."""
    tokens, positions, targets = np.zeros((3, len(rows), time), np.int64)
    scored = np.zeros((len(rows), time), np.bool_)
    for row, examples in enumerate(rows):
        at = 0
        for example in examples:
            cells = row, slice(at, at + example.inputs)
            tokens[cells], targets[cells], scored[cells] = example.ids[:-1], example.ids[1:], example.scored[1:]
            positions[cells] = np.arange(example.inputs) + at * carry_state
            at += example.inputs
    return Batch(tokens, positions, targets, scored)
