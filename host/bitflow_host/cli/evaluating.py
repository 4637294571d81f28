"""`bitflow eval`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from bitflow_exporter.reading import Reading
from bitflow_host.cli.options import Json, Model
from bitflow_host.cli.reading import Columns, Header, Separator, Sheet, SplitOption, Verbatim
from bitflow_host.cli.training_extra import require_torch
from bitflow_host.errors import BitFlowError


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
    require_torch()
    from bitflow_exporter.reading import read_corpus
    from bitflow_exporter.tasks import task_of
    from bitflow_host.model.shipped import load_model

    weights = load_model(model)
    if weights.vocabulary is None:
        raise BitFlowError(f"{model} is an original file with no vocabulary, so it cannot read text. Give another.")
    corpus = read_corpus([text], Reading(split, columns, header, separator, sheet, verbatim))
    typer.echo(corpus.description, err=True)
    figures, headline, notes = task_of(weights.config).evaluate(weights, corpus)
    typer.echo(json.dumps(figures) if as_json else "\n".join(f"{name} {figures[name]:.4f}" for name in headline))
    typer.echo("\n".join(notes), err=True)
