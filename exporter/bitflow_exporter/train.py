"""`bitflow train`, from the user's options to a finished run."""

import math
import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from bitflow_exporter.export.exporting import finished_model
from bitflow_exporter.export.integers import quantise_model
from bitflow_exporter.export.output import digest_of_model, unused_name
from bitflow_exporter.network.model import Model
from bitflow_exporter.reading import Corpus, read_corpus
from bitflow_exporter.tasks import task_for, task_of
from bitflow_exporter.torch_runner import TorchRunner, result_of
from bitflow_exporter.training.claiming import claimed, locked, require_unused
from bitflow_exporter.training.devices import Worker, join_workers
from bitflow_exporter.training.display import Display, save_picture
from bitflow_exporter.training.plan import DEFAULT_MINUTES, Options, Plan
from bitflow_exporter.training.presets import find_preset
from bitflow_exporter.training.run import (
    PICTURE_FILE,
    PLAN_FILE,
    Checkpoint,
    Progress,
    load_run,
    save_checkpoint,
    save_plan,
)
from bitflow_exporter.training.task import Report, Task
from bitflow_exporter.training.trainer import Trainer
from bitflow_host.errors import BitFlowError
from bitflow_host.files import as_argument
from bitflow_host.model.shipped import model_path
from bitflow_host.model.tensors import weight_count

_REPORT_SECONDS = 2.5  # for the picture and the last samples
_UNDERTRAINED = 0.8  # of the planned steps


class _Run(NamedTuple):
    task: Task
    plan: Plan
    start: Checkpoint
    corpus: Corpus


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


class Recipe(NamedTuple):
    """What a shipped model's recipe does in its own way."""

    read: Callable[[Options], Corpus] = read_text
    task: Task | None = None  # None is the one that suits the text


def train(
    folder: Path,
    options: Options,
    resume: bool = False,
    device: str | None = None,
    started: float | None = None,
    recipe: Recipe = Recipe(),  # noqa: B008 (it is a tuple)
) -> None:
    """`started` is the `time.monotonic()` from which the minutes count."""
    started = started or time.monotonic()
    worker = join_workers(device)
    display = Display(quiet=worker.rank > 0)
    with ExitStack() as held:  # the first worker's lock on the folder, from when it is taken to the end
        task, plan, start, corpus = (_resumed if resume else _begun)(folder, options, recipe, worker, display, held)
        if worker.count > plan.rows:
            raise BitFlowError(f"A batch has {plan.rows} rows, so torchrun can use at most {plan.rows} processes.")
        minutes = plan.options.minutes or (math.inf if plan.options.steps else DEFAULT_MINUTES)
        deadline = started + 60 * minutes - start.progress.seconds - _REPORT_SECONDS
        if not plan.holds_out:
            display.say("The text is too short to hold any out, so the scores below are on the training text.")
        display.say(f"Training on {worker.device} in {'bfloat16' if worker.has_fast_bfloat16 else 'float32'}.")
        try:
            trainer = Trainer(folder, task, plan, start, worker, display, partial(_glimpse, task, plan, corpus))
            report = _in_rounds(trainer, corpus, started, deadline)
            worker.leave()
            if report is None:
                raise BitFlowError(f"Stopped, and saved. To go on: bitflow train --resume -o {as_argument(folder)}")
            if worker.rank == 0:
                _sum_up(trainer, report)
        except KeyboardInterrupt:
            raise BitFlowError(f"Stopped. To go on: bitflow train --resume -o {as_argument(folder)}") from None


def _in_rounds(trainer: Trainer, corpus: Corpus, started: float, deadline: float) -> Report | None:
    """Train until the model's report wants no more, or steps or time run out. None if Ctrl-C came first."""
    task, plan, progress, worker = trainer.task, trainer.plan, trainer.progress, trainer.worker
    while trainer.run(task.batches(plan, corpus), started, deadline):
        report = Report()
        if worker.rank == 0:
            weights = finished_model(plan, {name: tensor.cpu() for name, tensor in trainer.best.items()})
            report = result_of(task.report(TorchRunner(), plan, corpus, weights))
        steps = plan.steps_in_round(progress.steps)
        (goes_on,) = worker.agree(report.wants_more and steps > 0 and time.monotonic() < deadline - _REPORT_SECONDS)
        if not goes_on:
            return report
        trainer.display.say(f"What it writes is not yet close enough to the text, so {steps:,} more steps follow.")
        trainer.begin_round()
    return None


def _glimpse(task: Task, plan: Plan, corpus: Corpus, model: Model) -> str:
    if not task.has_glimpses:
        return ""
    tensors = {name: tensor.detach().cpu() for name, tensor in model.tensors.items()}
    weights = quantise_model(plan, tensors, plan.bits)
    return " ".join(_lines(result_of(task.glimpse(TorchRunner(), plan, corpus, weights)), indent=""))


def _lines(report: Report, indent: str) -> list[str]:
    samples = [f"{each.prompt!r} -> " * bool(each.prompt) + repr(each.text) for each in report.samples]
    return [*(indent + sample for sample in samples), *(each.message for each in report.remarks)]


def _sum_up(trainer: Trainer, report: Report) -> None:
    folder, task, plan, progress = trainer.folder, trainer.task, trainer.plan, trainer.progress
    say, picture = trainer.display.say, folder / PICTURE_FILE
    save_picture(picture, progress, plan.scored_on, task.unit)
    if trainer.has_stopped_learning:
        say("Stopped early, because the model had begun to learn its text by heart and to do worse on other text.")
    score = f"{progress.best_bits_per_byte:.3f} {task.unit} on {plan.scored_on}"
    first, last = progress.history[0], progress.history[-1]
    if progress.kept["steps"]:
        start = f", from {first['held_out']:.3f} at the start" * (not first["steps"])
        say(f"Kept step {progress.kept['steps']:,} of {progress.steps:,}: {score}{start}. Lower is better.")
    else:
        say(
            f"Training did not help: the model began at {score}, and ended at {last['held_out']:.3f}. So the run "
            "keeps the model as it began. Give it new text or more steps, or try --learning-rate 0.3."
        )
    say(f"It took {progress.seconds:.0f} s. {picture} shows the run.")
    say("\n".join(["That model, quantised, writes:"] * bool(report.samples) + _lines(report, indent="  ")))
    if plan.most_steps and progress.steps < _UNDERTRAINED * plan.most_steps and not trainer.has_stopped_learning:
        minutes = math.ceil(1.2 * progress.seconds / 60 * plan.most_steps / progress.steps)
        say(
            f"The model is undertrained: time ran out after {progress.steps:,} of {plan.most_steps:,} steps. "
            f"For a better one, train again with --minutes {minutes}."
        )
    model = as_argument(unused_name(folder))
    say(
        f"Next: bitflow export {as_argument(folder)} -o {model}\n"
        f"Then, for a file to drag onto any board: bitflow hex --model {model}"
    )


def _begun(folder: Path, options: Options, recipe: Recipe, worker: Worker, display: Display, held: ExitStack) -> _Run:
    if not options.texts:
        raise BitFlowError("Name the text to train on, as in: bitflow train story.txt -o my-run")
    if worker.rank == 0:
        require_unused(folder)
    corpus = recipe.read(options)
    display.say(f"{corpus.description}\n{corpus.preview()}")
    task = recipe.task or task_for(options, corpus)
    plan, arrays, fit, remarks = task.prepare(options, corpus)
    for each in remarks:
        display.say(each.message)
    start_digest = digest_of_model(model_path(plan.options.start_from or "")) if plan.is_fine_tuning else None
    plan = replace(plan, options=plan.options.with_paths(os.path.realpath), start_digest=start_digest)
    config = plan.exported_config
    origin = "what its words mean" if arrays and not plan.is_fine_tuning else plan.options.start_from
    display.say(
        f"The model has {weight_count(config):,} weights of {plan.bits} bits: width {config.width}, "
        f"{config.layers} layers, {config.heads} heads, {config.experts} experts, {config.vocabulary_size:,} tokens. "
        f"It starts from {origin}, and fits the board: {fit}."
    )
    torch.manual_seed(options.seed or 0)
    tensors = dict(Model(config, {name: torch.from_numpy(each) for name, each in (arrays or {}).items()}).tensors)
    start = Checkpoint(Progress(), tensors, tensors, {})
    if worker.rank == 0:
        held.enter_context(claimed(folder))
        save_plan(folder, plan)
        save_checkpoint(folder, start)
    return _Run(task, plan, start, corpus)


def _resumed(folder: Path, options: Options, recipe: Recipe, worker: Worker, display: Display, held: ExitStack) -> _Run:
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
    corpus = recipe.read(replace(plan.options, texts=options.texts or plan.options.texts))
    if corpus.fingerprint() != plan.fingerprint:
        raise BitFlowError(
            f"The text has changed since {folder} began, or this release reads it differently. "
            f"To go on with it as it is now, use: --from {as_argument(folder)}"
        )
    display.say(f"Going on from step {start.progress.steps:,}, {start.progress.fraction:.0%} of the way.")
    return _Run(recipe.task or task_of(plan.config), plan, start, corpus)
