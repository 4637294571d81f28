"""Settling a run before it starts: what is held out, the vocabulary, a model that fits the board, the batches."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from bitflow_exporter.network.model import Model
from bitflow_exporter.text.corpus import Corpus, Document, read_corpus, size_in_bytes
from bitflow_exporter.text.learn_vocabulary import learn_vocabulary, padded
from bitflow_exporter.training.fine_tuning import starting_point
from bitflow_exporter.training.presets import SHAPE_OPTIONS, config_for, find_preset, reshaped
from bitflow_exporter.training.run import Options, Plan
from bitflow_exporter.training.sizing import fit_to_board
from bitflow_host.build.fit import Fit
from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import ORIGINAL, Config
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

DEFAULT_MINUTES = 5.0
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.05, 150_000
_CALIBRATION_BYTES = 50_000
_LONGEST_KEPT = 8_000  # characters of one held-out or calibration text
# Below this size a model starts to learn its text by heart, so a run stops after so many readings of it.
_SMALL_TEXT, _MOST_READINGS, _FEWEST_STEPS = 4_000_000, 16, 100
# A few conversations are too few to learn a language from. What their author wants is to get those very replies.
_SCRIPT_BYTES, _SCRIPT_READINGS, _FEWEST_SCRIPT_STEPS, _SCRIPT_TEMPERATURE = 100_000, 100, 300, 0.3
_SMALL_BATCH_TEXT = 600_000
_LONG_RUN_MINUTES, _LONG_RUN_STEPS = 20, 15_000
_FINE_TUNING_RATE, _LONG_RUN_RATE = 0.3, 0.6


def read_text(options: Options) -> Corpus:
    corpus = read_corpus([Path(text) for text in options.texts or ()], options.split)
    grim = find_preset(options.preset or "auto").leave_out
    if not grim:
        return corpus
    kept = [document for document in corpus.documents if not any(map(grim.search, document))]
    if not kept:
        raise BitFlowError("Every document has words that this preset leaves out for children. Train without --preset.")
    return Corpus(kept, f"{corpus.description} Left out {len(corpus.documents) - len(kept):,} as grim.")


def hold_out(corpus: Corpus) -> tuple[list[Document], list[Document]]:
    """Returns the documents to train on and the others. With too few to spare, the two are the same."""
    shuffled = random.Random(0).sample(corpus.documents, len(corpus.documents))
    spare = [] if _is_script(corpus) else shuffled[: int(len(shuffled) * _HELD_OUT_SHARE)]
    held_out = list(_first_bytes(spare or shuffled, _MOST_HELD_OUT))
    return shuffled[len(held_out) if spare else 0 :], held_out


def make_plan(options: Options, corpus: Corpus) -> tuple[Plan, dict[str, Tensor], Fit]:
    """Returns the plan, the tensors to start from, and how the model will fit the board."""
    preset = find_preset(options.preset or "auto")
    changes = {name: value for name in SHAPE_OPTIONS if (value := getattr(options, name)) is not None}
    if changes and (options.start_from or preset.config == ORIGINAL):
        raise BitFlowError("--from and --preset original fix the model's shape. Leave out the options that change it.")
    size, is_script = size_in_bytes(corpus.documents), _is_script(corpus)
    if options.start_from:
        config, vocabulary, tensors = starting_point(options.start_from, corpus.texts())
    else:
        config = preset.config or config_for(max(size, _SCRIPT_BYTES) if is_script else size)
        config, vocabulary = _with_vocabulary(reshaped(config, **changes) if changes else config, corpus)
        tensors = None

    training, held_out = hold_out(corpus)
    is_long = (options.minutes or 0) >= _LONG_RUN_MINUTES or (options.steps or 0) >= _LONG_RUN_STEPS
    rows, time = (4, 256) if size < _SMALL_BATCH_TEXT else (8, 512 if is_long else 256)
    plan = Plan(
        options=options,
        fingerprint=corpus.fingerprint(),
        config=config,
        vocabulary=vocabulary,
        template=_template(config, vocabulary, corpus),
        temperature=_SCRIPT_TEMPERATURE if is_script else preset.temperature,
        penalty=preset.penalty,
        bits=8,
        rows=rows,
        time=time,
        most_steps=options.steps or (_useful_steps(corpus, vocabulary, rows * time) if size < _SMALL_TEXT else None),
        rate=_FINE_TUNING_RATE if options.start_from else _LONG_RUN_RATE if is_long else 1.0,
        held_out=held_out,
        calibration=list(_first_bytes(training, _CALIBRATION_BYTES)),
    )
    plan, fit = fit_to_board(plan, may_narrow=not (changes or options.start_from))
    torch.manual_seed(options.seed or 0)
    return plan, tensors or dict(Model(plan.config).tensors), fit


def _with_vocabulary(config: Config, corpus: Corpus) -> tuple[Config, Vocabulary]:
    vocabulary = learn_vocabulary(corpus.texts(), config.vocabulary_size)
    if config == ORIGINAL:
        return config, padded(vocabulary, config.vocabulary_size)
    return replace(config, vocabulary_size=len(vocabulary)), vocabulary


def _template(config: Config, vocabulary: Vocabulary, corpus: Corpus) -> Template:
    """The original program puts its last id after every prompt, and nothing before."""
    return Template(
        start=(vocabulary.end,) * (corpus.is_conversation or config != ORIGINAL),
        after_prompt=(vocabulary.prompt_end,) * (corpus.is_conversation or config == ORIGINAL),
    )


def _useful_steps(corpus: Corpus, vocabulary: Vocabulary, tokens_a_step: int) -> int:
    tokens = sum(len(vocabulary.encode(text)) + 1 for text in corpus.texts())
    if _is_script(corpus):
        return max(_SCRIPT_READINGS * tokens // tokens_a_step, _FEWEST_SCRIPT_STEPS)
    return max(_MOST_READINGS * tokens // tokens_a_step, _FEWEST_STEPS)


def _is_script(corpus: Corpus) -> bool:
    return corpus.is_conversation and size_in_bytes(corpus.documents) < _SCRIPT_BYTES


def _first_bytes(documents: Sequence[Document], budget: int) -> Iterator[Document]:
    for document in documents:
        if budget <= 0:
            return
        shortened = tuple(text[:_LONGEST_KEPT] for text in document)
        budget -= size_in_bytes([shortened])
        yield shortened
