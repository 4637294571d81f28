"""`bitflow train`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bitflow_host.cli.reading import TEXTS_HELP, Columns, Header, Separator, Sheet, SplitOption, Verbatim
from bitflow_host.cli.training_extra import require_torch
from bitflow_host.errors import BitFlowError

_SHAPES = "Shapes a model, which then starts from scratch. [default: {}]"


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
        Option(help="Pick one of a table's labels or answers, in place of writing. [default: if they fit the board]"),
    ] = None,
    otherwise: Annotated[
        str | None, Option(metavar="TEXT", help="What a model of answers says when none fits. [default: I don't know.]")
    ] = None,
    closeness: Annotated[
        float | None,
        Option(help="From 0, its own words, to 1, just like your text. [default: chosen from what it writes]"),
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
    width: Annotated[int | None, Option(help="Numbers for each token. " + _SHAPES.format("32 to 64"))] = None,
    layers: Annotated[int | None, Option(help=_SHAPES.format("2 to 4"))] = None,
    heads: Annotated[int | None, Option(help="Of attention, in a layer. " + _SHAPES.format(2))] = None,
    experts: Annotated[int | None, Option(help="In a layer. " + _SHAPES.format(3))] = None,
    vocabulary: Annotated[int | None, Option(help="The most tokens. " + _SHAPES.format("384 to 1280"))] = None,
) -> None:
    """Train a model on your own text.

    Example: bitflow train my-text.txt --minutes 5 -o my-run
    """
    started = time.monotonic()
    if minutes is not None and not 0 < minutes < 1e6:
        raise BitFlowError("--minutes must be a number above 0, such as 5 or 0.5.")
    if learning_rate is not None and not 0 < learning_rate <= 100:
        raise BitFlowError("--learning-rate must be above 0 and at most 100, such as 0.5 for half the usual rate.")
    if closeness is not None and not 0 <= closeness <= 1:
        raise BitFlowError("--closeness must be from 0, for its own words, to 1, for just like your text.")
    require_torch()
    from bitflow_exporter.train import train
    from bitflow_exporter.training.plan import Options

    options = Options(
        texts=texts,
        preset=preset,
        minutes=minutes,
        steps=steps,
        seed=seed,
        split=split,
        columns=columns,
        header=header,
        separator=separator,
        sheet=sheet,
        verbatim=verbatim or None,
        labels=labels,
        otherwise=otherwise,
        closeness=closeness,
        start_from=start_from,
        learning_rate=learning_rate,
        width=width,
        layers=layers,
        heads=heads,
        experts=experts,
        vocabulary_size=vocabulary,
    )
    train(output, options, resume, device, started)
