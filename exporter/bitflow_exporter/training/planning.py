"""Settling a run before it starts: what is held out, the vocabulary, a model that fits the board, the batches.

The browser plans with this too, so it imports no torch.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bitflow_exporter.reading import Corpus, Document, read_corpus, size_in_bytes
from bitflow_exporter.text.batches import (
    Batch,
    Telling,
    full_batches,
    plain_telling,
    shuffled_examples,
    with_openings,
)
from bitflow_exporter.text.learn_vocabulary import learn_vocabulary, padded
from bitflow_exporter.training import paces
from bitflow_exporter.training.fine_tuning import Arrays, base_for, load_trained
from bitflow_exporter.training.plan import SCRATCH, Options, Plan
from bitflow_exporter.training.presets import SHAPE_OPTIONS, Preset, config_for, find_preset, reshaped
from bitflow_exporter.training.sizing import fit_to_board
from bitflow_host.build.fit import Fit
from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import ORIGINAL, Config
from bitflow_host.model.rude_words import rude_words_in
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

DEFAULT_MINUTES = 5.0
LEAST_TEXT = 300  # bytes
# A twentieth of a few pages is too little to choose a model by, and too much to lose, so none of them is held out.
FEW_PAGES = 60_000
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.05, 150_000
_CALIBRATION_BYTES, _SCORED_TRAINING_BYTES = 50_000, 8_000
_LONGEST_KEPT = 8_000  # characters of one held-out or calibration text
# Below this size a model starts to learn its text by heart, so a run stops after so many readings of it.
_SMALL_TEXT = 4_000_000
_SCRIPT_BYTES = 100_000
_PULLED_BYTES = 25_000  # more text than this deserves more say, against the model that it starts from
_FEW_OPENINGS = 25  # documents
_SMALL_BATCH_TEXT = 600_000
_LONG_RUN_MINUTES, _LONG_RUN_STEPS = 20, 15_000
_LONG_RUN_RATE = 0.6


def read_text(options: Options) -> Corpus:
    corpus = read_corpus([Path(text) for text in options.texts or ()], options.reading)
    grim = find_preset(options.preset or "auto").leave_out
    if not grim:
        return corpus
    kept = [document for document in corpus.documents if not any(map(grim.search, document))]
    if not kept:
        raise BitFlowError("Every document has words that this preset leaves out for children. Train without --preset.")
    left_out = f"Left out {len(corpus.documents) - len(kept):,} as grim."
    return replace(corpus, documents=kept, description=f"{corpus.description} {left_out}")


def hold_out(corpus: Corpus) -> tuple[list[Document], list[Document]]:
    """Returns the documents to train on and those to score. With none to spare, some of the same are scored."""
    shuffled = random.Random(0).sample(corpus.documents, len(corpus.documents))
    has_spare = not _is_script(corpus) and size_in_bytes(shuffled) >= FEW_PAGES
    held_out = list(_first_bytes(shuffled[: int(len(shuffled) * _HELD_OUT_SHARE * has_spare)], _MOST_HELD_OUT))
    return shuffled[len(held_out) :], held_out or list(_first_bytes(shuffled, _SCORED_TRAINING_BYTES))


def make_plan(options: Options, corpus: Corpus) -> tuple[Plan, Arrays | None, Fit]:
    """Returns the plan, any tensors to start from, and how the model will fit the board."""
    preset = find_preset(options.preset or "auto")
    changes = {name: value for name in SHAPE_OPTIONS if (value := getattr(options, name)) is not None}
    asked = options.start_from or (SCRATCH if changes or preset.config == ORIGINAL else None)
    if changes and (asked != SCRATCH or preset.config == ORIGINAL):
        raise BitFlowError("--from and --preset original fix the model's shape. Leave out the options that change it.")
    size, is_script = size_in_bytes(corpus.documents), _is_script(corpus)
    if size < LEAST_TEXT and not is_script:
        raise BitFlowError(
            f"The text has {size:,} bytes, too little to learn from. Give at least {LEAST_TEXT}, which is about "
            "60 words; a page or more works best."
        )

    training, held_out = hold_out(corpus)
    start, config, vocabulary, tensors, pace = (
        _from_scratch(corpus, training, preset, changes) if asked == SCRATCH else _from_trained(corpus, training, asked)
    )
    rows, time, pace = _batching(options, size, start, pace)
    plan = Plan(
        options=replace(options, start_from=start),
        fingerprint=corpus.fingerprint(),
        config=config,
        vocabulary=vocabulary,
        template=_template(config, vocabulary, corpus),
        temperature=preset.temperature if preset.config and not is_script else pace.temperature,
        penalty=preset.penalty if preset.config else pace.penalty,
        bits=8,
        rows=rows,
        time=time,
        most_steps=options.steps or _useful_steps(corpus, vocabulary, rows * time, pace),
        rate=pace.rate * (options.learning_rate or 1),
        held_out=held_out,
        calibration=list(_first_bytes(training, _CALIBRATION_BYTES)),
        allowed_words=rude_words_in(corpus.texts()),
        dropout=pace.dropout,
        practises_openings=pace.is_prose and len(training) < _FEW_OPENINGS,
        pull=pace.pull * min(_PULLED_BYTES / size, 1),
    )
    plan, fit = fit_to_board(plan, may_narrow=start == SCRATCH and not changes)
    return plan, tensors, fit


def training_batches(plan: Plan, corpus: Corpus, tell: Telling | None = None) -> Iterator[Batch]:
    """Without end, and the same each time for one plan."""
    tell = tell or plain_telling(plan.vocabulary, plan.template)
    training, seed = hold_out(corpus)[0], plan.options.seed or 0
    examples = shuffled_examples(training, tell, seed)
    if plan.practises_openings:
        texts = [text for document in training for text in document]
        examples = with_openings(examples, texts, plan.vocabulary, plan.template, seed)
    # Single exchanges run on as the turns of a chat do. A whole conversation starts afresh, with nothing known.
    carry_state = all(len(document) == 2 for document in corpus.documents)
    return full_batches(examples, plan.rows, plan.time, carry_state)


class _Start(NamedTuple):
    name: str
    config: Config
    vocabulary: Vocabulary
    tensors: Arrays | None
    pace: paces.Pace


def _from_scratch(corpus: Corpus, training: list[Document], preset: Preset, changes: dict[str, int]) -> _Start:
    size, is_script = size_in_bytes(corpus.documents), _is_script(corpus)
    config = preset.config or config_for(max(size, _SCRIPT_BYTES) if is_script else size)
    config = reshaped(config, **changes) if changes else config
    vocabulary = learn_vocabulary(
        _to_spell(corpus, training), config.vocabulary_size, implies_spaces=config != ORIGINAL
    )
    if config == ORIGINAL:
        vocabulary = padded(vocabulary, config.vocabulary_size)
    config = replace(config, vocabulary_size=len(vocabulary))
    return _Start(SCRATCH, config, vocabulary, None, paces.SCRIPT if is_script else paces.PLENTY)


def _from_trained(corpus: Corpus, training: list[Document], asked: str | None) -> _Start:
    texts = [text for document in training for text in document]
    name = asked or base_for(texts)
    trained = load_trained(name)
    vocabulary = trained.vocabulary_for(_to_spell(corpus, training))
    config = replace(trained.config, vocabulary_size=len(vocabulary))
    pace = paces.TUNED_SCRIPT if _is_script(corpus) else paces.for_fine_tuning(trained.vocabulary, texts)
    return _Start(name, config, vocabulary, trained.with_vocabulary(vocabulary), pace)


def _to_spell(corpus: Corpus, training: list[Document]) -> list[str]:
    """What the vocabulary is learnt from: the training text, and every character of the rest."""
    return [text for document in training for text in document] + sorted(set().union(*corpus.texts()))


def _batching(options: Options, size: int, start: str, pace: paces.Pace) -> tuple[int, int, paces.Pace]:
    """A batch's rows and length. Plenty of text also has a pace of its own."""
    if size < _SMALL_BATCH_TEXT:
        return 2 if start != SCRATCH and size < FEW_PAGES else 4, 256, pace
    if (options.minutes or 0) >= _LONG_RUN_MINUTES or (options.steps or 0) >= _LONG_RUN_STEPS:
        return 12, 320, paces.PLENTY._replace(rate=_LONG_RUN_RATE)
    return 8, 256, paces.PLENTY


def _template(config: Config, vocabulary: Vocabulary, corpus: Corpus) -> Template:
    """The original program puts its last id after every prompt, and nothing before."""
    return Template(
        start=(vocabulary.end,) * (corpus.is_conversation or config != ORIGINAL),
        after_prompt=(vocabulary.prompt_end,) * (corpus.is_conversation or config == ORIGINAL),
    )


def _useful_steps(corpus: Corpus, vocabulary: Vocabulary, tokens_a_step: int, pace: paces.Pace) -> int | None:
    if size_in_bytes(corpus.documents) >= _SMALL_TEXT:
        return None
    steps_a_reading = sum(len(vocabulary.encode(text)) + 1 for text in corpus.texts()) / tokens_a_step
    return max(int(pace.readings * steps_a_reading), pace.fewest_steps)


def _is_script(corpus: Corpus) -> bool:
    return corpus.is_conversation and size_in_bytes(corpus.documents) < _SCRIPT_BYTES


def _first_bytes(documents: Sequence[Document], budget: int) -> Iterator[Document]:
    for document in documents:
        if budget <= 0:
            return
        shortened = tuple(text[:_LONGEST_KEPT] for text in document)
        budget -= size_in_bytes([shortened])
        yield shortened
