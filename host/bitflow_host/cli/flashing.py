"""The `flash` and `put` commands."""

from pathlib import Path
from typing import Annotated

import typer

from bitflow_host.cli.options import Emulator, Main, Model, Port
from bitflow_host.errors import BitFlowError


def flash(
    model: Model = "stories",
    main: Main = None,
    drive: Annotated[Path | None, typer.Option("--drive", help="The board's MICROBIT drive.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Flash every board that is plugged in.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Go ahead even if the board's files cannot be saved.")] = False,
    port: Port = None,
) -> None:
    """Put BitFlow and a model on a board, and check that it came up.

    Flashing erases the board, so its files are first saved on this computer.

    Example: bitflow flash --model chat
    """
    from bitflow_host.build.hexfile import build_hex
    from bitflow_host.build.program import read_program
    from bitflow_host.flashing.drives import choose_drives
    from bitflow_host.flashing.flash import Firmware, flash_boards
    from bitflow_host.model.shipped import load_model

    if port and every:
        raise BitFlowError("--port picks one board and --all picks every board. Give only one of them.")
    weights = load_model(model)
    program = read_program(main) if main else None
    drives = choose_drives(drive, every)
    name, checksum = (f"{model} with {main}", None) if main else (model, weights.checksum)
    flash_boards(drives, Firmware(build_hex(weights, program), name, checksum), port, yes)


def put(
    file: Annotated[Path | None, typer.Argument(metavar="PROGRAM.py", help="The program to run.")] = None,
    module: Annotated[bool, typer.Option("--module", help="Keep the file's name, for main.py to import.")] = False,
    server: Annotated[bool, typer.Option("--server", help="Go back to BitFlow's serial server.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Go ahead even if the data log cannot be saved.")] = False,
    port: Port = None,
    emulator: Emulator = False,
    model: Annotated[str | None, typer.Option("--model", help="The model for --emulator to boot.")] = None,
) -> None:
    """Run your own program on a board, keeping its model.

    The program becomes the board's main.py, in place of the serial server, and the board restarts.
    `bitflow put --server` brings the server back.

    Example: bitflow put shake_for_a_story.py
    """
    from bitflow_host.client.board import Board, choose_port
    from bitflow_host.flashing.put import put_files, read_for_board

    if server == bool(file) or (server and module):
        raise BitFlowError("Give either a program, as in `bitflow put story.py`, or --server by itself.")
    if model and not emulator:
        raise BitFlowError("`put` keeps the board's model. To change it, run `bitflow flash --model`.")
    files = read_for_board(file, module) if file else None
    with choose_port(port, emulator, model or "stories") as opened:
        put_files(opened, files, yes)
        if files:
            typer.echo(f"Put {file} on the board as {', '.join(files)}, checked it, and restarted the board.")
        else:
            typer.echo(f"The server is back, with the model {Board(opened).info().model}.")
