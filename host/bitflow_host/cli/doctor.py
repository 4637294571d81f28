"""The `doctor` command."""

import shlex
from typing import Annotated

import typer

from bitflow_host.cli.options import BoardModel, Emulator, Port
from bitflow_host.errors import BitFlowError


def doctor(
    self_test: Annotated[
        bool, typer.Option("--self-test", help="Check the board's output against the emulator's, and time it.")
    ] = False,
    model: BoardModel = None,
    port: Port = None,
    emulator: Emulator = False,
) -> None:
    """Say what is plugged in, what it runs, and what to do next.

    Example: bitflow doctor --self-test
    """
    from bitflow_host.flashing.doctor import survey

    if port is not None or emulator:
        healthy = [_examine(port, emulator, model, self_test)]
    else:
        ports, remarks = survey()
        for remark in remarks:
            typer.echo(remark)
        healthy = [_examine(found, False, model, self_test) for found in ports]
    if not healthy or not all(healthy):
        raise typer.Exit(1)


def _examine(port: str | None, emulator: bool, model: str | None, self_test: bool) -> bool:
    from bitflow_host.bench.selftest import run_self_test
    from bitflow_host.client import open_board
    from bitflow_host.flashing.doctor import describe

    typer.echo("An emulated micro:bit V2" if emulator else f"The board on {port}")
    options = f"--port {port}" if port else "--emulator" + (f" --model {shlex.quote(model)}" if model else "")
    try:
        with open_board(port, emulator, model, priced=True) as board:
            for line in describe(board, options):
                typer.echo(f"  {line}")
            if not self_test:
                return True
            result = run_self_test(board, model)
    except BitFlowError as error:
        typer.echo(f"  {error}")
        return False
    typer.echo("\n".join(["", *result.lines, ""]))
    if not result.passed:
        typer.echo("Run `bitflow flash` and test again. If it still fails, please put these lines in a bug report.")
    elif not emulator:
        typer.echo("Please send us these lines: BitFlow's published speeds come from its emulator.")
    return result.passed
