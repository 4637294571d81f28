"""`bitflow eval`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from bitflow_exporter.reading import Document, Reading
from bitflow_host.cli.options import Json, Model
from bitflow_host.cli.reading import Columns, Header, Separator, Sheet, SplitOption, Verbatim
from bitflow_host.cli.training_extra import require_torch
from bitflow_host.errors import BitFlowError
from bitflow_host.model.weights import Weights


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
    from bitflow_exporter.network.model import Model as TorchModel
    from bitflow_exporter.reading import read_corpus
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
