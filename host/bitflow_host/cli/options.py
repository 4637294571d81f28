"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[str, typer.Option("--model", help="A shipped model's name, a weights.bin or a run's folder.")]
Main = Annotated[
    Path | None, typer.Option("--main", metavar="PROGRAM.py", help="Your own program, in place of the serial server.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Port = Annotated[str | None, typer.Option("--port", help="The board's serial port, if it is not found by itself.")]
Emulator = Annotated[bool, typer.Option("--emulator", help="Use an emulated board, which boots --model.")]
BoardModel = Annotated[
    str | None,
    typer.Option(
        "--model",
        help="A shipped model's name, a weights.bin or a run's folder: what --emulator boots, or the board must run.",
    ),
]
