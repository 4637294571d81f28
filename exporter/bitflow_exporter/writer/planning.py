"""Settling a writer's run before it starts: the vocabulary, a model that fits the board, and the pace."""

from dataclasses import replace
from typing import NamedTuple

from bitflow_exporter.reading import Corpus
from bitflow_exporter.text.learn_vocabulary import learn_vocabulary, padded
from bitflow_exporter.training.plan import SCRATCH, Options, Plan, first_bytes
from bitflow_exporter.training.presets import SHAPE_OPTIONS, Preset, config_for, find_preset, reshaped
from bitflow_exporter.training.sizing import fit_to_board
from bitflow_exporter.training.task import Arrays, Prepared
from bitflow_exporter.writer import paces
from bitflow_exporter.writer.closeness import aim_for
from bitflow_exporter.writer.fine_tuning import base_for, load_trained
from bitflow_exporter.writer.profile import FEW_PAGES, SCRIPT_BYTES, Profile
from bitflow_host.errors import BitFlowError, Remark, remark
from bitflow_host.model.config import ORIGINAL, Config
from bitflow_host.model.rude_words import rude_words_in
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

LEAST_TEXT = 300  # bytes
_CALIBRATION_BYTES = 50_000
# Below this size a model starts to learn its text by heart, so a run stops after so many readings of it.
_SMALL_TEXT = 4_000_000
_PULLED_BYTES = 25_000  # more text than this deserves more say, against the model that it starts from
_FEW_OPENINGS = 25  # documents
_SMALL_BATCH_TEXT = 600_000
_LONG_RUN_MINUTES, _LONG_RUN_STEPS = 20, 15_000
_LONG_RUN_RATE = 0.6
_PROSE_PENALTY_KEPT = 0.25  # even by heart, prose has no form to keep it from going round in a circle


def plan_writer(options: Options, profile: Profile) -> Prepared:
    if options.otherwise is not None:
        raise BitFlowError(
            "--otherwise is for a model that picks a stored answer, and this one will write its own text. "
            "Leave it out or, for a table of questions and answers, add --labels."
        )
    preset = find_preset(options.preset or "auto")
    changes = {name: value for name in SHAPE_OPTIONS if (value := getattr(options, name)) is not None}
    asked = options.start_from or (SCRATCH if changes or preset.config == ORIGINAL else None)
    if changes and (asked != SCRATCH or preset.config == ORIGINAL):
        fixing = "--preset original" if preset.config == ORIGINAL else "--from"
        named = ", ".join(f"--{name.removesuffix('_size')}" for name in changes)
        raise BitFlowError(f"{fixing} fixes the model's shape. Leave out {named}.")
    corpus, size, is_script = profile.corpus, profile.size, profile.is_script
    if size < LEAST_TEXT and not is_script:
        raise BitFlowError(
            f"The text has {size:,} bytes, too little to learn from. Give at least {LEAST_TEXT}, which is about "
            "60 words; a page or more works best.",
            "too_little_text",
            bytes=size,
            least=LEAST_TEXT,
        )

    aim = aim_for(options.closeness, profile)
    start, config, vocabulary, tensors, gentle, remarks = (
        _from_scratch(profile, preset, changes) if asked == SCRATCH else _from_trained(profile, asked)
    )
    firm = paces.SCRIPT if is_script else paces.BY_HEART
    rows, time, pace = _batching(options, size, start, gentle.towards(firm, aim.firmness))
    least_penalty = _PROSE_PENALTY_KEPT * gentle.penalty * (profile.is_prose and aim.firmness > 0)
    plan = Plan(
        options=replace(options, start_from=start),
        fingerprint=corpus.fingerprint(),
        config=config,
        vocabulary=vocabulary,
        template=_template(config, vocabulary, corpus),
        temperature=preset.temperature if preset.config and not is_script else pace.temperature,
        penalty=preset.penalty if preset.config else max(pace.penalty, least_penalty),
        bits=8,
        rows=rows,
        time=time,
        most_steps=options.steps or _useful_steps(profile, vocabulary, rows * time, pace),
        rate=pace.rate * (options.learning_rate or 1),
        held_out=profile.held_out,
        calibration=first_bytes(profile.training, _CALIBRATION_BYTES),
        allowed_words=rude_words_in(corpus.texts()),
        dropout=pace.dropout,
        practises_openings=profile.is_prose
        and start != SCRATCH
        and not aim.splices
        and len(profile.training) < _FEW_OPENINGS,
        pull=pace.pull * min(_PULLED_BYTES / size, 1),
        splices=aim.splices,
        has_rounds=aim.firmness > 0 and not options.steps,
        holds_out_by_content=True,
    )
    plan, fit = fit_to_board(plan, may_narrow=start == SCRATCH and not changes)
    return Prepared(plan, tensors, fit, remarks)


class _Start(NamedTuple):
    name: str
    config: Config
    vocabulary: Vocabulary
    tensors: Arrays | None
    pace: paces.Pace
    remarks: tuple[Remark, ...] = ()


def _from_scratch(profile: Profile, preset: Preset, changes: dict[str, int]) -> _Start:
    config = preset.config or config_for(max(profile.size, SCRIPT_BYTES) if profile.is_script else profile.size)
    config = reshaped(config, **changes) if changes else config
    vocabulary = learn_vocabulary(profile.to_spell, config.vocabulary_size, implies_spaces=config != ORIGINAL)
    if config == ORIGINAL:
        vocabulary = padded(vocabulary, config.vocabulary_size)
    config = replace(config, vocabulary_size=len(vocabulary))
    return _Start(SCRATCH, config, vocabulary, None, paces.PLENTY)


def _from_trained(profile: Profile, asked: str | None) -> _Start:
    trained = load_trained(asked) if asked else base_for(profile)
    vocabulary = trained.vocabulary_for(profile)
    config = replace(trained.config, vocabulary_size=len(vocabulary))
    message = f"Starting from the {trained.name} model, which knows {trained.knowledge}."
    chosen = remark(f"{message} To start from nothing: --from scratch", "starts_from", model=trained.name)
    remarks = trained.changes_in(vocabulary) if asked else (chosen,)
    pace = paces.for_fine_tuning(trained, profile)
    return _Start(trained.name, config, vocabulary, trained.with_vocabulary(vocabulary), pace, remarks)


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


def _useful_steps(profile: Profile, vocabulary: Vocabulary, tokens_a_step: int, pace: paces.Pace) -> int | None:
    if profile.size >= _SMALL_TEXT:
        return None
    steps_a_reading = sum(len(vocabulary.encode(text)) + 1 for text in profile.corpus.texts()) / tokens_a_step
    return int(max(pace.readings * steps_a_reading, pace.fewest_steps))
