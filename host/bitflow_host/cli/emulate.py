"""The `emulate` command."""

import typer

from bitflow_host.cli.options import Main, Model
from bitflow_host.hardware import BAUD_RATE


def emulate(model: Model = "stories", main: Main = None) -> None:
    """Run an emulated board on a serial port of its own, for other tools to talk to.

    It prints the port's name, and runs until Ctrl-C.

    Example: bitflow emulate --model stories
    """
    from bitflow_host.build.hexfile import build_hex
    from bitflow_host.build.program import read_program
    from bitflow_host.emulator.terminal import serve
    from bitflow_host.model.shipped import load_model

    serve(build_hex(load_model(model), read_program(main) if main else None), announce_port)


def announce_port(name: str) -> None:
    typer.echo(name)
    typer.echo(
        "An emulated micro:bit is on that port. Ctrl-C stops it. From another terminal, try:\n"
        f"  python -m serial.tools.miniterm {name} {BAUD_RATE}",
        err=True,
    )
