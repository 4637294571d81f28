"""The `bitflow` command. Commands import what they need when they run, so that `--help` answers at once."""

import io
import sys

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

app = typer.Typer(
    help="A language model that runs on a BBC micro:bit V2.",
    epilog='Example: bitflow generate "Once upon a time" --emulator',
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(talking.generate)
app.command()(talking.chat)
app.command()(talking.reply)
app.command()(talking.forget)
app.command()(guessing.predict)
app.command()(guessing.choose)
app.command()(doctor.doctor)
app.command()(emulate.emulate)
app.command()(web.web)
app.command("hex")(building.hex_file)
app.command()(flashing.flash)
app.command()(flashing.put)
app.command()(flashing.run)
app.command()(reading.read)
app.command()(training.train)
app.command()(exporting.export)
app.command("eval")(evaluating.evaluate)
app.command()(inspecting.inspect)
app.command()(bench.bench)


def main() -> None:
    # Or on Windows, pipes and files would use the code page, which lacks most scripts.
    for stream, encoding in ((sys.stdin, "utf-8-sig"), (sys.stdout, "utf-8")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors=stream.errors, newline=None)
    with failures_as_messages():
        app()
