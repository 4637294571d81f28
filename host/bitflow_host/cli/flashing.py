"""The `flash`, `put` and `run` commands."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bitflow_host.cli.options import BoardModel, Emulator, Main, Model, Port
from bitflow_host.cli.terminal_user import TerminalUser
from bitflow_host.errors import BitFlowError

if TYPE_CHECKING:
    import serial

    from bitflow_host.flashing.trial import Program

_UNATTENDED_SECONDS = 5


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
    from bitflow_host.flashing.drives import choose_drives
    from bitflow_host.flashing.emulated import build_tried_hex
    from bitflow_host.flashing.flash import Firmware, flash_boards
    from bitflow_host.flashing.trial import Program
    from bitflow_host.model.shipped import load_model

    if port and every:
        raise BitFlowError("--port picks one board and --all picks every board. Give only one of them.")
    weights = load_model(model)
    user = TerminalUser(yes)
    hex_text = build_tried_hex(weights, Program.read(main) if main else None, user)
    drives = choose_drives(drive, every)
    name, checksum = (f"{model} with {main}", None) if main else (model, weights.checksum)
    flash_boards(drives, Firmware(hex_text, name, checksum), port, user)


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
    from bitflow_host.flashing.put import add_modules, name_on_board, put_program, put_server
    from bitflow_host.flashing.trial import Program

    if server == bool(file) or (server and module):
        raise BitFlowError("Give either a program, as in `bitflow put story.py`, or --server by itself.")
    if model and not emulator:
        raise BitFlowError("`put` keeps the board's model. To change it, run `bitflow flash --model`.")
    name = name_on_board(file, module) if file else ""
    program = Program.read(file) if file else None
    user = TerminalUser(yes)
    with choose_port(port, emulator, model or "stories") as opened:
        if not program:
            put_server(opened, user)
            user.report(f"The server is back, with the model {Board(opened).info().model}.")
        else:
            if emulator and not module:
                add_modules(opened, program)
            put_program(opened, name, program, user)
            board = "an emulated board" if emulator else "the board"
            user.report(f"Put {file} on {board} as {name}, checked it, and restarted the board.")
        if emulator:
            user.note("That board lasts only as long as this command. `bitflow emulate` gives one that stays.")
            if program and not module:
                _run_emulated(opened, program, _UNATTENDED_SECONDS)


def run(
    file: Annotated[Path, typer.Argument(metavar="PROGRAM.py", help="The program to run.")],
    port: Port = None,
    emulator: Emulator = False,
    model: BoardModel = None,
) -> None:
    """Run your own program on a board once, and show its output.

    The board's main.py and data log stay as they are. What you type goes to input(), and Ctrl-C stops the program.
    With --emulator you also see the LEDs, and the keys a, b and s press the buttons and shake the board.

    Example: bitflow run shake_for_a_story.py --emulator
    """
    from bitflow_host.cli.streams import Streams
    from bitflow_host.client.board import choose_port
    from bitflow_host.flashing.put import add_modules
    from bitflow_host.flashing.run import run_program
    from bitflow_host.flashing.trial import Program

    program = Program.read(file)
    with choose_port(port, emulator, model or "stories") as opened:
        if emulator:
            add_modules(opened, program)
            _run_emulated(opened, program)
        else:
            with closing(Streams()) as console:
                run_program(opened, program, console, TerminalUser().note, model)


def _run_emulated(port: "serial.SerialBase", program: "Program", unattended_seconds: float | None = None) -> None:
    from bitflow_host.cli.emulated_console import emulated_console
    from bitflow_host.emulator import EmulatedSerial
    from bitflow_host.flashing.run import run_program

    assert isinstance(port, EmulatedSerial)
    with emulated_console(port.board, unattended_seconds) as console:
        run_program(port, program, console, TerminalUser().note)
