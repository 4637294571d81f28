"""The `inspect` command."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bitflow_host.cli.options import Model
from bitflow_host.cli.training_extra import require_torch
from bitflow_host.errors import BitFlowError
from bitflow_host.files import refuse_to_overwrite, write_whole

if TYPE_CHECKING:
    from bitflow_host.model.weights import Weights

_MOST_DRAWN = 200  # tokens


def inspect(
    model: Model = "stories",
    folder: Annotated[
        Path | None, typer.Option("--dump", metavar="FOLDER", help="Also write every tensor out, with a YAML manifest.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="Draw what the model does with each token of this text.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="trace.png", help="Where --text puts its picture.")
    ] = None,
) -> None:
    """Show a model's config, its tensors, and its use of flash and RAM, or draw how it reads a text.

    Example: bitflow inspect --text "Zog had a hat. The hat was too big for Zog."
    """
    from bitflow_host.model.dump import MANIFEST, dump
    from bitflow_host.model.shipped import load_model

    if output and text is None:
        raise BitFlowError('-o names the picture that --text draws. Give --text "some words" too, or leave -o out.')
    weights = load_model(model)
    if folder:
        dump(weights, folder)
        typer.echo(f"Wrote {folder / MANIFEST} and a file for each tensor.", err=True)
    if text is None:
        _describe(weights)
    else:
        _draw(weights, text, output or Path("trace.png"))


def _draw(weights: "Weights", text: str, output: Path) -> None:
    if output.suffix.lower() != ".png":
        raise BitFlowError(f"The picture is a PNG. Give -o a name that ends in .png, in place of {output}.")
    if not text.strip():
        raise BitFlowError("--text is empty. Give it a sentence or two.")
    require_torch()
    from bitflow_exporter.notebook import LanguageModel
    from bitflow_exporter.trace_picture import is_own_picture, picture_of

    refuse_to_overwrite(output, is_own_kind=is_own_picture)
    model = LanguageModel(weights)
    if (tokens := len(model.vocabulary.encode(text))) > _MOST_DRAWN:
        raise BitFlowError(
            f"The text has {tokens:,} tokens, and a picture has room for {_MOST_DRAWN}. "
            "Shorten it, or use text.trace() in a notebook."
        )
    write_whole(output, picture_of(model.start(text).trace()))
    typer.echo(f"Wrote {output}. docs/notebook.md says how to read it.", err=True)


def _describe(weights: "Weights") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    from bitflow_host.build.fit import estimate_fit
    from bitflow_host.model.tensors import weight_count

    settings = Table(box=None, show_header=False, pad_edge=False)
    shown = {"name": weights.name, "checksum": weights.checksum, "format": weights.version, **asdict(weights.config)}
    shown |= {"temperature": weights.temperature, "penalty": weights.penalty}
    shown |= {f"{name} ids": ", ".join(map(str, ids)) or "none" for name, ids in asdict(weights.template).items()}
    if weights.vocabulary:
        shown |= {"implies_spaces": weights.vocabulary.implies_spaces, "folds_case": weights.vocabulary.folds_case}
    if weights.labels:
        shown |= {"label names": ", ".join(map(repr, weights.labels)), "threshold": f"{weights.threshold:.3g}"}
    if weights.otherwise:
        shown["otherwise"] = weights.otherwise
    if weights.knows:
        shown["knows"] = ", ".join(weights.knows)
    if weights.allowed_words:
        shown["allowed_words"] = f"{len(weights.allowed_words)}, which --dump lists"
    for name, value in shown.items():
        settings.add_row(name, str(value))
    tensors = Table("tensor", "shape", "encoding", Column("scale", justify="right"), box=None, pad_edge=False)
    for name, tensor in weights.tensors.items():
        tensors.add_row(name, " x ".join(map(str, tensor.values.shape)), f"int{tensor.bits}", f"{tensor.scale:.3g}")
    fit = estimate_fit(weights)
    summary = f"It does not fit the board: {fit.problem}." if fit.problem else f"On the board: {fit}."
    Console(markup=False, highlight=False, emoji=False).print(settings, "", tensors)
    typer.echo(f"\n{weight_count(weights.config):,} weights. {summary}")
