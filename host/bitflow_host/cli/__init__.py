"""The `bitflow` command. Commands import what they need when they run, so that `--help` answers at once."""

import io
import sys
from functools import partial

import typer

from bitflow_host.cli import (
    bench,
    building,
    doctor,
    emulate,
    evaluating,
    exporting,
    flashing,
    guessing,
    inspecting,
    reading,
    talking,
    training,
    web,
)
from bitflow_host.cli.failures import failures_as_messages
from bitflow_host.cli.repeats import RefusesRepeats

app = typer.Typer(
    help="A language model that runs on a BBC micro:bit V2.",
    epilog='Example: bitflow generate "Once upon a time" --emulator',
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
command = partial(app.command, cls=RefusesRepeats)
command()(talking.generate)
command()(talking.chat)
command()(talking.reply)
command()(talking.forget)
command()(guessing.predict)
command()(guessing.choose)
command()(doctor.doctor)
command()(emulate.emulate)
command()(web.web)
command("hex")(building.hex_file)
command()(flashing.flash)
command()(flashing.put)
command()(flashing.run)
command()(reading.read)
command()(training.train)
command()(exporting.export)
command("eval")(evaluating.evaluate)
command()(inspecting.inspect)
command()(bench.bench)


def main() -> None:
    # Or on Windows, pipes and files would use the code page, which lacks most scripts.
    for stream, encoding in ((sys.stdin, "utf-8-sig"), (sys.stdout, "utf-8")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors=stream.errors, newline=None)
    with failures_as_messages():
        app()
