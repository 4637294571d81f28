"""`bitflow train`."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bitflow_host.cli.reading import TEXTS_HELP, Columns, Header, Separator, Sheet, SplitOption, Verbatim
from bitflow_host.cli.training_extra import require_torch
from bitflow_host.errors import BitFlowError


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
    require_torch()
    from bitflow_exporter.train import train
    from bitflow_exporter.training.plan import Options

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
