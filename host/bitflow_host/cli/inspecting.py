"""The `inspect` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from bitflow_host.cli.options import Model


def inspect(
    model: Model = "stories",
    folder: Annotated[
        Path | None, typer.Option("--dump", metavar="FOLDER", help="Also write every tensor out, with a YAML manifest.")
    ] = None,
) -> None:
    """Show a model's config, its tensors, and its use of flash and RAM.

    Example: bitflow inspect --model chat --dump chat-tensors
    """
    from rich.console import Console
    from rich.table import Column, Table

    from bitflow_host.build.fit import estimate_fit
    from bitflow_host.model.dump import MANIFEST, dump
    from bitflow_host.model.shipped import load_model
    from bitflow_host.model.tensors import weight_count

    weights = load_model(model)
    if folder:
        dump(weights, folder)
        typer.echo(f"Wrote {folder / MANIFEST} and a file for each tensor.", err=True)

    settings = Table(box=None, show_header=False, pad_edge=False)
    shown = {"name": weights.name, "checksum": weights.checksum, "format": weights.version, **asdict(weights.config)}
    shown |= {"temperature": weights.temperature, "penalty": weights.penalty, **asdict(weights.template)}
    if weights.vocabulary:
        shown |= {"implies_spaces": weights.vocabulary.implies_spaces, "folds_case": weights.vocabulary.folds_case}
    if weights.labels:
        shown |= {"label names": ", ".join(map(repr, weights.labels)), "threshold": f"{weights.threshold:.3g}"}
    if weights.allowed_words:
        shown["allowed_words"] = f"{len(weights.allowed_words)}, which --dump lists"
    for name, value in shown.items():
        settings.add_row(name, str(value))
    tensors = Table("tensor", "shape", "encoding", Column("scale", justify="right"), box=None, pad_edge=False)
    for name, tensor in weights.tensors.items():
        tensors.add_row(name, " x ".join(map(str, tensor.values.shape)), f"int{tensor.bits}", f"{tensor.scale:.3g}")
    fit = estimate_fit(weights)
    summary = f"It does not fit the board: {fit.problem}." if fit.problem else f"On the board: {fit}."
    Console(markup=False, highlight=False, emoji=False).print(
        settings, "", tensors, "", f"{weight_count(weights.config):,} weights. {summary}"
    )
