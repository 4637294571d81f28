"""`bitflow train`, from the user's options to a finished run."""

import math
import os
import time
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path

from torch import distributed

from bitflow_exporter.export.output import digest_of_model, unused_name
from bitflow_exporter.text.corpus import Corpus
from bitflow_exporter.training.batches import Tokenised
from bitflow_exporter.training.claiming import claimed, locked, require_unused
from bitflow_exporter.training.devices import Worker, join_workers
from bitflow_exporter.training.display import Display, save_picture
from bitflow_exporter.training.planning import DEFAULT_MINUTES, hold_out, make_plan, read_text
from bitflow_exporter.training.run import (
    PICTURE_FILE,
    PLAN_FILE,
    Checkpoint,
    Options,
    Plan,
    Progress,
    load_run,
    save_checkpoint,
    save_plan,
)
from bitflow_exporter.training.trainer import Trainer
from bitflow_host.errors import BitFlowError
from bitflow_host.files import as_argument
from bitflow_host.model.shipped import model_path
from bitflow_host.model.tensors import weight_count

_PICTURE_SECONDS = 1.5


def train(
    folder: Path, options: Options, resume: bool = False, device: str | None = None, started: float | None = None
) -> None:
    """`started` is the `time.monotonic()` from which the minutes count."""
    started = started or time.monotonic()
    worker = join_workers(device)
    display = Display(quiet=worker.rank > 0)
    with ExitStack() as held:  # the first worker's lock on the folder, from when it is taken to the end
        plan, start, corpus = (_resumed if resume else _begun)(folder, options, worker, display, held)
        try:
            _finish(folder, plan, start, corpus, worker, display, started)
        except KeyboardInterrupt:
            raise BitFlowError(f"Stopped. To go on: bitflow train --resume -o {as_argument(folder)}") from None


def _finish(
    folder: Path, plan: Plan, start: Checkpoint, corpus: Corpus, worker: Worker, display: Display, started: float
) -> None:
    if worker.count > plan.rows:
        raise BitFlowError(f"A batch has {plan.rows} rows, so torchrun can use at most {plan.rows} processes.")

    minutes = plan.options.minutes or (math.inf if plan.options.steps else DEFAULT_MINUTES)
    deadline = started + 60 * minutes - start.progress.seconds - _PICTURE_SECONDS
    training, _ = hold_out(corpus)
    if len(training) == len(corpus.documents):
        display.say("There are too few documents to hold any out, so the scores below are on the training text.")
    text = Tokenised(training, plan.vocabulary, plan.template, practise_prompts=True)
    precision = "bfloat16" if worker.has_fast_bfloat16 else "float32"
    display.say(f"Training on {len(text.ids):,} tokens, on {worker.device} in {precision}.")
    trainer = Trainer(folder, plan, start, worker, display)
    is_finished = trainer.run(text, corpus.is_conversation, started, deadline)
    if distributed.is_available() and distributed.is_initialized():
        distributed.destroy_process_group()
    if not is_finished:
        raise BitFlowError(f"Stopped, and saved. To go on: bitflow train --resume -o {as_argument(folder)}")
    progress = trainer.progress
    if worker.rank > 0:
        return
    save_picture(folder / PICTURE_FILE, progress, plan.scored_on)
    display.say(
        f"Kept the best model: {progress.best_bits_per_byte:.3f} bits per byte on {plan.scored_on}, after "
        f"{progress.steps:,} steps in {progress.seconds:.0f} s. {folder / PICTURE_FILE} shows the run.\n"
        f"Next: bitflow export {as_argument(folder)} -o {as_argument(unused_name(folder))}"
    )


def _begun(
    folder: Path, options: Options, worker: Worker, display: Display, held: ExitStack
) -> tuple[Plan, Checkpoint, Corpus]:
    if not options.texts:
        raise BitFlowError("Name the text to train on, as in: bitflow train story.txt -o my-run")
    if worker.rank == 0:
        require_unused(folder)
    corpus = read_text(options)
    display.say(f"{corpus.description}\n{corpus.preview()}")
    plan, tensors, fit = make_plan(options, corpus)
    start_digest = digest_of_model(model_path(options.start_from)) if options.start_from else None
    plan = replace(plan, options=options.with_paths(os.path.realpath), start_digest=start_digest)
    config = plan.config
    display.say(
        f"The model has {weight_count(config):,} weights of {plan.bits} bits: width {config.width}, "
        f"{config.layers} layers, {config.experts} experts, {config.vocabulary_size} tokens. It fits the board: {fit}."
    )
    start = Checkpoint(Progress(), tensors, tensors, {})
    if worker.rank == 0:
        held.enter_context(claimed(folder))
        save_plan(folder, plan)
        save_checkpoint(folder, start)
    return plan, start, corpus


def _resumed(
    folder: Path, options: Options, worker: Worker, display: Display, held: ExitStack
) -> tuple[Plan, Checkpoint, Corpus]:
    if worker.rank == 0 and (folder / PLAN_FILE).is_file():
        held.enter_context(locked(folder))
    plan, start = load_run(folder)
    given, kept = (asdict(each.with_paths(os.path.realpath)) for each in (options, plan.options))
    for name, value in given.items():
        if name != "texts" and value not in (None, kept[name]):
            raise BitFlowError(
                f"--resume keeps the run's own settings, and its {name} differs. Leave that option out, "
                f"or train further with: --from {folder}"
            )
    if not options.texts and not all(map(os.path.exists, plan.options.texts or ())):
        raise BitFlowError(
            f"The text of {folder} is no longer at {', '.join(plan.options.texts or ())}. "
            f"Name it: bitflow train TEXT --resume -o {as_argument(folder)}"
        )
    corpus = read_text(replace(plan.options, texts=options.texts or plan.options.texts))
    if corpus.fingerprint() != plan.fingerprint:
        raise BitFlowError(
            f"The text has changed since {folder} began, or this release reads it differently. "
            f"To go on with it as it is now, use: --from {as_argument(folder)}"
        )
    display.say(f"Going on from step {start.progress.steps:,}, {start.progress.fraction:.0%} of the way.")
    return plan, start, corpus
