"""The `bench` command."""

import json
from typing import Annotated

import typer

from bitflow_host.cli.options import BoardModel, Emulator, Json, Port


def bench(
    model: BoardModel = None,
    port: Port = None,
    emulator: Emulator = False,
    quick: Annotated[
        bool, typer.Option("--quick", help="On the emulator, only price the kernels of a few tokens.")
    ] = False,
    long: Annotated[
        bool, typer.Option("--long", help="On the emulator, also compare token 10,000 with an early one.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Time the attached board or, without one, price each kernel on the emulator.

    With no --model, the emulator runs `stories`, the original program's shape, and a shape for 150 labels.

    Example: bitflow bench --emulator
    """
    from bitflow_exporter.labeller.planning import SHAPE
    from bitflow_host.bench.measure import measure_board, measure_emulated
    from bitflow_host.bench.shapes import label_shape, original_shape
    from bitflow_host.cli.bench_report import BASELINES, CAVEAT, print_report
    from bitflow_host.client import open_board
    from bitflow_host.client.ports import find_boards
    from bitflow_host.model.shipped import load_model

    if port is not None or (not emulator and find_boards()):
        with open_board(port, emulator, model) as board:
            results = [measure_board(board)]
    else:
        typer.echo("Pricing every instruction on an emulated board, which takes a little while.", err=True)
        models = [load_model(model)] if model else [load_model("stories"), original_shape(), label_shape(SHAPE)]
        results = [measure_emulated(weights, quick=quick, long=long) for weights in models]
    if as_json:
        typer.echo(json.dumps({"results": results, "baselines": BASELINES, "note": CAVEAT}, indent=1))
    else:
        print_report(results)
