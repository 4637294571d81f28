"""Distil a sentence model into a dictionary: word vectors whose sum points where the teacher's vector for a line does.

Example: python recipes/dictionary/make_dictionary.py DATA en -o weights/dictionary-en.npz
"""

import gzip
import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from random import Random
from typing import Annotated, Literal

import numpy as np
import torch
import typer
from sentences import sentences_in, unrelated_lines
from torch import Tensor
from torch.nn import functional

from bitflow_exporter.labeller.dictionary import Dictionary
from bitflow_exporter.labeller.words import words_of
from bitflow_exporter.recipe_command import require_data
from bitflow_host.errors import BitFlowError
from bitflow_host.files import write_whole
from bitflow_host.model.rude_words import rude_words_in

Teacher = Callable[[Sequence[str]], Tensor]  # gives each line a vector of length 1

TEACHERS = {"en": "sentence-transformers/all-MiniLM-L6-v2"}
OTHERS_TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_WORDS, _WIDTH = 20_000, 192
_LONGEST_WORD = 24  # bytes
_LISTED_COUNT = 50  # the count that pyspellchecker gives a word which it found only in a list
_COMMON_WORDS, _LONGEST_FRAME, _FRAMES_FOR_A_WORD = 150, 10, 2
_HALF_WEIGHT_FREQUENCY = 0.002
_WHITENING = 0.1  # evens out the components a little, which helps to turn unrelated lines away
_READINGS, _LINES_A_STEP, _OWN_CHANGE_COST = 8, 2048, 0.02


def load_teacher(name: str) -> Teacher:
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name, dtype=torch.bfloat16)

    @torch.no_grad()
    def teacher(lines: Sequence[str]) -> Tensor:
        ids = tokenizer([line.rstrip(".?! ") for line in lines], truncation=True, max_length=48)["input_ids"]
        vectors, lengths = torch.empty(len(ids), model.config.hidden_size), torch.tensor(list(map(len, ids)))
        for length in lengths.unique():  # so that nothing is padded
            for rows in (lengths == length).nonzero()[:, 0].split(128):
                vectors[rows] = model(torch.tensor([ids[row] for row in rows])).last_hidden_state.float().mean(1)
        return functional.normalize(vectors)

    return teacher


def word_counts(language: str) -> dict[str, float]:
    """How often each word comes up in a great deal of text."""
    from spellchecker import SpellChecker

    if language == "es":  # pyspellchecker's Spanish has no plurals, and only the infinitive of a verb
        packed = files("spacy_lookups_data").joinpath("data/es_lexeme_prob.json.gz").read_bytes()
        counts = {word: math.exp(log) for word, log in json.loads(gzip.decompress(packed)).items() if word.isalpha()}
    else:
        listed = SpellChecker(language=language).word_frequency.dictionary
        counts = {word: count for word, count in listed.items() if count > _LISTED_COUNT}
    return {word: count for word, count in counts.items() if words_of(word) == [word]}


def make_dictionary(
    sentences: Sequence[str], counts: Mapping[str, float], unrelated: list[str], teacher: Teacher
) -> Dictionary:
    frequencies = _frequencies(sentences, counts)
    words = list(frequencies)
    rows = {word: row for row, word in enumerate(words)}
    real = [line for line in sentences if (parts := words_of(line)) and all(word in rows for word in parts)]
    lines = [*real, *_in_frames(words, real)]
    distinct = {line: row for row, line in enumerate(dict.fromkeys(lines))}
    of_lines, of_words = teacher(list(distinct))[[distinct[line] for line in lines]], teacher(words)

    centre = of_lines[: len(real)].mean(0)
    variances, axes = (part.flip(-1)[..., :_WIDTH] for part in torch.linalg.eigh(of_lines.T.cov()))
    projection = axes * variances**-_WHITENING
    alone = functional.normalize((of_words - (centre + of_words.mean(0)) / 2) @ projection)
    targets = functional.normalize((torch.cat([of_lines, of_words]) - centre) @ projection)
    shares = torch.tensor(list(frequencies.values()))
    ids = [[rows[word] for word in words_of(line)] for line in [*lines, *words]]
    vectors = _fitted(alone, _HALF_WEIGHT_FREQUENCY / (_HALF_WEIGHT_FREQUENCY + shares), ids, targets)
    return Dictionary(words, (vectors / vectors.norm(dim=1).median()).numpy(), shares.numpy(), unrelated)


def _frequencies(sentences: Sequence[str], counts: Mapping[str, float]) -> dict[str, float]:
    """The commonest words, by their mean share in that text and in the sentences. A word met once may be a slip."""
    written = Counter(word for line in sentences for word in words_of(line))
    shares: dict[str, float] = {}
    for each, discount in ((counts, 0), (written, 1)):
        total = sum(each.values())
        shares |= {word: shares.get(word, 0) + (count - discount) / total / 2 for word, count in each.items()}
    rude = set(rude_words_in(shares))
    fit = [word for word, share in shares.items() if share and word not in rude and len(word.encode()) <= _LONGEST_WORD]
    return {word: shares[word] for word in sorted(fit, key=lambda word: (-shares[word], word))[:_WORDS]}


def _in_frames(words: Sequence[str], sentences: Sequence[str]) -> list[str]:
    """Each word in the place of another in a few short sentences, since most are in none of their own."""
    chance, common = Random(0), set(words[:_COMMON_WORDS])
    frames = [parts for line in sentences if len(parts := words_of(line)) <= _LONGEST_FRAME and set(parts) - common]
    lines = []
    for word in list(words[_COMMON_WORDS:]) * _FRAMES_FOR_A_WORD:
        parts = list(chance.choice(frames))
        parts[chance.choice([at for at, part in enumerate(parts) if part not in common])] = word
        lines.append(" ".join(parts))
    return lines


def _fitted(alone: Tensor, first_lengths: Tensor, lines: list[list[int]], targets: Tensor) -> Tensor:
    """A word is its length times a shared map of the teacher's vector for it alone, plus a change of its own."""
    torch.manual_seed(0)
    shared, own = torch.eye(alone.shape[1], requires_grad=True), torch.zeros_like(alone, requires_grad=True)
    log_lengths = first_lengths.log().requires_grad_()
    rates = [{"params": [tensor], "lr": rate} for tensor, rate in ((shared, 0.002), (own, 0.004), (log_lengths, 0.02))]
    optimiser = torch.optim.Adam(rates, fused=True)
    batches = [batch for _ in range(_READINGS) for batch in torch.randperm(len(lines)).split(_LINES_A_STEP)]
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, 2 * (1 - step / len(batches))))

    def vectors(ids: Tensor) -> Tensor:
        return (alone[ids] @ shared + own[ids]) * log_lengths[ids, None].exp()

    for batch in batches:
        chosen = [lines[row] for row in batch.tolist()]
        used, places = torch.tensor([word for line in chosen for word in line]).unique(return_inverse=True)
        starts = torch.from_numpy(np.cumsum([0, *map(len, chosen[:-1])]))
        sums = functional.embedding_bag(places, vectors(used), starts, mode="sum")
        loss = (
            _OWN_CHANGE_COST * own[used].square().sum(1).mean() - torch.cosine_similarity(sums, targets[batch]).mean()
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return vectors(torch.arange(len(alone))).detach()


def main(
    data: Annotated[Path, typer.Argument(help="The folder of the files that the dictionary's card names.")],
    language: Literal["en", "es", "fr", "de"],
    output: Annotated[Path, typer.Option("--output", "-o")],
) -> None:
    """Make one language's dictionary."""
    try:
        require_data("dictionary", data)
        sentences, unrelated = sentences_in(data, language), unrelated_lines(language)
        teacher = load_teacher(TEACHERS.get(language, OTHERS_TEACHER))
        write_whole(output, make_dictionary(sentences, word_counts(language), unrelated, teacher).to_bytes())
    except BitFlowError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    typer.run(main)
