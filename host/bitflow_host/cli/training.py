"""The commands that need torch: `train`, `export` and `eval`."""

import json
import signal
import time
from dataclasses import asdict, replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from bitflow_exporter.text.reading import Document, Reading
from bitflow_host.cli.options import Json, Model
from bitflow_host.cli.reading import TEXTS_HELP, Columns, Header, Separator, Sheet, SplitOption, Verbatim
from bitflow_host.errors import BitFlowError
from bitflow_host.model.weights import Weights


def train(
    output: Annotated[Path, Option("--output", "-o", metavar="RUN", help="A new folder for the run.")],
    texts: Annotated[list[str] | None, Argument(metavar="TEXT...", help=TEXTS_HELP)] = None,
    preset: Annotated[str | None, Option(help="auto (the default), stories, chat or original.")] = None,
    minutes: Annotated[float | None, Option(help="The most that the whole run may take. [default: 5]")] = None,
    steps: Annotated[int | None, Option(min=1, help="Train for exactly this many steps instead.")] = None,
    seed: Annotated[int | None, Option(min=0, max=2**32 - 1, help="With --steps, repeats a run. [default: 0]")] = None,
    split: SplitOption = None,
    columns: Columns = None,
    header: Header = None,
    separator: Separator = None,
    sheet: Sheet = None,
    verbatim: Verbatim = False,
    labels: Annotated[
        bool | None,
        Option(help="Learn to choose one of a table's replies. [default: if a few replies cover many rows]"),
    ] = None,
    start_from: Annotated[
        str | None,
        Option(
            "--from",
            metavar="MODEL",
            help="A run, weights.bin or shipped model to fine-tune, or scratch. [default: base, or base-multilingual]",
        ),
    ] = None,
    learning_rate: Annotated[float | None, Option(help="Times the rate that would be chosen. [default: 1]")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with a run that was stopped.")] = False,
    device: Annotated[str | None, Option(help="A torch device. By default, the fastest that there is.")] = None,
    width: Annotated[int | None, Option(help="This and the next three shape a model trained from scratch.")] = None,
    layers: int | None = None,
    experts: int | None = None,
    vocabulary: int | None = None,
) -> None:
    """Train a model on your own text.

    Example: bitflow train my-text.txt --minutes 5 -o my-run
    """
    started = time.monotonic()
    if minutes is not None and not 0 < minutes < 1e6:
        raise BitFlowError("--minutes must be a number above 0, such as 5 or 0.5.")
    if learning_rate is not None and not 0 < learning_rate <= 100:
        raise BitFlowError("--learning-rate must be above 0 and at most 100, such as 0.5 for half the usual rate.")
    _require_torch()
    from bitflow_exporter.training.plan import Options
    from bitflow_exporter.training.train import train

    options = Options(texts, preset, minutes, steps, seed, split, start_from, width, layers, vocabulary, experts)
    options = replace(
        options,
        columns=columns,
        header=header,
        separator=separator,
        sheet=sheet,
        verbatim=verbatim or None,
        learning_rate=learning_rate,
        labels=labels,
    )
    train(output, options, resume, device, started)


def export(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder that `train` wrote.")],
    output: Annotated[Path, Option("--output", "-o", metavar="weights.bin", help="Where to write the model.")],
    bits: Annotated[Literal["8", "4"] | None, Option(help="By default, what the run was trained for.")] = None,
    temperature: Annotated[float | None, Option(help="The model's default temperature.")] = None,
    penalty: Annotated[float | None, Option(help="The model's default penalty for repeating a token.")] = None,
    threshold: Annotated[
        float | None, Option(min=0, max=1, help="For labels, the confidence below which the answer is None.")
    ] = None,
) -> None:
    """Quantise a run and pack it as one file.

    Example: bitflow export my-run -o weights.bin
    """
    _require_torch()
    from bitflow_exporter.export.integers import label_agreement, measure_cost, quantise_model
    from bitflow_exporter.export.output import check_output
    from bitflow_exporter.labels.scoring import threshold_of
    from bitflow_exporter.training.run import load_run
    from bitflow_host.build.fit import require_fit
    from bitflow_host.files import as_argument, write_whole
    from bitflow_host.model.weights import pack, with_name

    plan, checkpoint = load_run(run)
    check_output(output, plan)
    if plan.labels:
        plan = replace(plan, threshold=threshold_of(checkpoint.progress) if threshold is None else threshold)
    elif threshold is not None:
        raise BitFlowError(f"{run} writes text, and only a model trained with --labels has a threshold. Leave it out.")
    if checkpoint.progress.fraction < 1:
        typer.echo(f"This run is {checkpoint.progress.fraction:.0%} done. `train --resume` finishes it.", err=True)
    plan = replace(
        plan,
        temperature=plan.temperature if temperature is None else temperature,
        penalty=plan.penalty if penalty is None else penalty,
    )
    weights = with_name(quantise_model(plan, checkpoint.best, int(bits or plan.bits)), run.resolve().name)
    fit, data = require_fit(weights), pack(weights)
    if plan.labels:
        summary = (
            f"Quantising keeps the label of {label_agreement(plan, checkpoint.best, weights):.1%} of "
            f"{len(plan.held_out):,} lines. Below a confidence of {plan.threshold:.2f} the answer is None."
        )
        caution, trial = "A model holds the words of its table, names included.", 'choose "a line"'
    else:
        cost = measure_cost(plan, checkpoint.best, weights)
        worst = ", ".join(f"{name} {error:.1%}" for name, error in list(cost.errors.items())[:3])
        summary = (
            f"Bits per byte on {plan.scored_on}: {cost.bits_per_byte_before:.3f} before quantising, "
            f"{cost.bits_per_byte_after:.3f} after. Largest rounding errors: {worst}."
        )
        caution, trial = "A model can repeat its text word for word, names and numbers included.", "generate"
    write_whole(output, data)
    option = f"--model {as_argument(output)}"
    typer.echo(
        f"{summary}\nWrote {output}, {len(data):,} bytes: {fit}.\n{caution} Share it as you would the text.\n"
        f"For a file to drag onto any board: bitflow hex {option}\n"
        f"Next: bitflow flash {option}, or bitflow {trial} --emulator {option}",
        err=True,
    )


def evaluate(
    text: Annotated[Path, Argument(metavar="TEXT", help="A file or folder, read as `train` reads it.")],
    model: Model = "stories",
    split: SplitOption = None,
    columns: Columns = None,
    header: Header = None,
    separator: Separator = None,
    sheet: Sheet = None,
    verbatim: Verbatim = False,
    as_json: Json = False,
) -> None:
    """Score the quantised model on a text, in bits per byte, or a model for labels on a table, by its accuracy.

    Example: bitflow eval other-text.txt --model weights.bin
    """
    _require_torch()
    from bitflow_exporter.network.model import Model as TorchModel
    from bitflow_exporter.text.corpus import read_corpus
    from bitflow_exporter.training.evaluate import evaluate
    from bitflow_host.model.shipped import load_model

    weights = load_model(model)
    if weights.vocabulary is None:
        raise BitFlowError(f"{model} is an original file with no vocabulary, so it cannot read text. Give another.")
    corpus = read_corpus([text], Reading(split, columns, header, separator, sheet, verbatim))
    typer.echo(corpus.description, err=True)
    if weights.labels:
        _evaluate_labels(weights, corpus.documents, as_json)
        return
    score = evaluate(TorchModel.from_weights(weights), corpus.documents, weights.vocabulary, weights.template)
    if score.unknown_characters:
        typer.echo(
            f"{score.unknown_characters:,} characters are new to the model, and cost 8 more bits a byte.", err=True
        )
    if as_json:
        typer.echo(json.dumps(asdict(score)))
        return
    typer.echo(f"bits_per_byte {score.bits_per_byte:.4f}")
    for router, shares in enumerate(score.expert_shares):
        typer.echo(f"Experts' shares at router {router}: {', '.join(f'{share:.0%}' for share in shares)}", err=True)


def _evaluate_labels(weights: Weights, rows: list[Document], as_json: bool) -> None:
    from bitflow_exporter.labels.scoring import evaluate
    from bitflow_exporter.labels.table import plain

    report, known = evaluate(weights, rows), set(map(plain, weights.labels))
    if strange := [label for _, label in rows if plain(label) not in known]:
        typer.echo(
            f"{len(strange):,} rows have a label that the model lacks, such as {strange[0]!r}. "
            "They count as wrong, and the best answer for them is None.",
            err=True,
        )
    if as_json:
        typer.echo(json.dumps(asdict(report)))
        return
    typer.echo(f"accuracy {report.accuracy:.4f}\nrejected {report.rejected:.4f}")
    typer.echo(report.describe("lines"), err=True)


def _require_torch() -> None:
    if not all(map(find_spec, ("torch", "filelock", "safetensors", "matplotlib"))):
        raise BitFlowError('This command needs the training extra. In the BitFlow folder, run: pip install ".[train]"')
    # A KeyboardInterrupt inside torch's start-up aborts it noisily. Nothing is written yet, so Ctrl-C can just end us.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        import_module("torch")
    finally:
        signal.signal(signal.SIGINT, handler)
