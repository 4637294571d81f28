"""`bitflow eval`."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from bitflow_exporter.reading import Reading
from bitflow_host.cli.options import Json
from bitflow_host.cli.reading import Columns, Header, Separator, Sheet, SplitOption, Verbatim
from bitflow_host.cli.training_extra import require_torch
from bitflow_host.errors import BitFlowError

if TYPE_CHECKING:
    from bitflow_exporter.reading import Corpus


def evaluate(
    text: Annotated[Path, Argument(metavar="TEXT", help="A file or folder, read as `train` reads it.")],
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            help="A shipped model's name, a weights.bin or a run's folder. Repeat it to compare. [default: stories]",
        ),
    ] = None,
    split: SplitOption = None,
    columns: Columns = None,
    header: Header = None,
    separator: Separator = None,
    sheet: Sheet = None,
    verbatim: Verbatim = False,
    as_json: Json = False,
) -> None:
    """Score models on a text, in bits per byte, or models for labels on a table, by their accuracy.

    Several models are set side by side, with their sizes and their estimated speeds on a board.

    Example: bitflow eval other-text.txt --model my-run --model base
    """
    require_torch()
    from bitflow_exporter.tasks import task_of
    from bitflow_host.build.fit import estimate_fit
    from bitflow_host.hardware import CYCLES_PER_SECOND
    from bitflow_host.model.shipped import load_model
    from bitflow_host.model.weights import pack

    loaded = {name: load_model(name) for name in models or ["stories"]}
    for name, weights in loaded.items():
        if weights.vocabulary is None:
            raise BitFlowError(f"{name} is an original file with no vocabulary, so it cannot read text. Give another.")
    if len({type(task_of(weights.config)) for weights in loaded.values()}) > 1:
        raise BitFlowError(
            "A model that writes and one that picks labels have different scores. Give one kind at a time."
        )
    reading = Reading(split, columns, header, separator, sheet, verbatim)
    corpus = _read(text, reading, {label for weights in loaded.values() for label in weights.labels})
    typer.echo(corpus.description, err=True)

    rows = []
    for name, weights in loaded.items():
        figures, headline, notes = task_of(weights.config).evaluate(weights, corpus)
        if len(models or ()) < 2:
            typer.echo(
                json.dumps(figures) if as_json else "\n".join(f"{each} {figures[each]:.4f}" for each in headline)
            )
            typer.echo("\n".join(notes), err=True)
            return
        if unknown := figures.get("unknown_characters"):
            typer.echo(
                f"{name} has no token for {unknown:,} of the text's characters, which costs it dearly.", err=True
            )
        fit = estimate_fit(weights)
        speed = fit.cycles_per_token and round(CYCLES_PER_SECOND / fit.cycles_per_token)
        on_a_board = {"file_bytes": len(pack(weights)), "fits": not fit.problem, "tokens_per_second": speed}
        rows.append({"model": name, **figures, **on_a_board})
    if as_json:
        typer.echo(json.dumps(rows))
    else:
        _print_table(rows, headline)
        typer.echo(
            "Fewer bits per byte is better. " * ("bits_per_byte" in headline) + "Speeds are estimates.", err=True
        )


def _read(text: Path, reading: Reading, labels: set[str]) -> "Corpus":
    """Some files hold both tags and answers. A model is scored on whichever it knows."""
    from bitflow_exporter.reading import read_corpus

    if labels:
        with suppress(BitFlowError):
            corpus = read_corpus([text], reading)
            if any(document[-1] in labels for document in corpus.documents if len(document) == 2):
                return corpus
    return read_corpus([text], replace(reading, labels=True) if labels else reading)


def _print_table(rows: list[dict[str, Any]], headline: tuple[str, ...]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    headings = [*(each.replace("_", " ") for each in headline), "file bytes", "speed on a board"]
    table = Table(Column("model", overflow="fold"), *(Column(each, justify="right") for each in headings), box=None)
    for row in rows:
        table.add_row(row["model"], *(f"{row[each]:.4f}" for each in headline), f"{row['file_bytes']:,}", _speed(row))
    table.pad_edge = False
    Console(markup=False, highlight=False, emoji=False).print(table)


def _speed(row: dict[str, Any]) -> str:
    """Bytes compare fairly between vocabularies, where tokens do not."""
    if not row["fits"]:
        return "does not fit"
    if not (tokens := row["tokens_per_second"]):
        return "no estimate for labels"
    return f"{tokens} tokens/s" + (
        f", {tokens * row['bytes'] / row['tokens']:.0f} bytes/s" if row.get("tokens") else ""
    )
