"""The `hex` command."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from bitflow_host.cli.options import Main, Model
from bitflow_host.cli.terminal_user import TerminalUser
from bitflow_host.errors import BitFlowError


def hex_file(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT.hex", help="Where to write the hex.", show_default="MODEL.hex"),
    ] = None,
    model: Model = "stories",
    main: Main = None,
) -> None:
    """Make one file to drag onto the MICROBIT drive.

    Example: bitflow hex --model weights.bin
    """
    from bitflow_host.build.fit import estimate_fit
    from bitflow_host.files import refuse_to_overwrite, write_whole
    from bitflow_host.flashing.drives import read_drive
    from bitflow_host.flashing.emulated import build_tried_hex
    from bitflow_host.flashing.trial import Program
    from bitflow_host.model.shipped import load_model, model_path

    weights, user = load_model(model), TerminalUser()
    output = output or Path(("-".join(re.findall(r"\w+", weights.name)) or "model") + ".hex")  # a name may hold a slash
    refuse_to_overwrite(output, [model_path(model), *([main] if main else [])], _is_bitflow_hex)
    if output.suffix.lower() != ".hex":
        raise BitFlowError(
            f"The board takes only files whose name ends in .hex. Use -o {output.stem or 'bitflow'}.hex."
        )
    if (drive := read_drive(Path(os.path.realpath(output.parent)))) and drive.refusal:
        raise BitFlowError(drive.refusal)
    write_whole(output, build_tried_hex(weights, Program.read(main) if main else None, user).encode())
    user.note(f"Wrote {output}: {estimate_fit(weights)}. Drag it onto the MICROBIT drive.")
    user.note("A model can repeat its text word for word, names and numbers included. Share it as you would the text.")


def _is_bitflow_hex(content: bytes) -> bool:
    """Any other hex may be the only copy of a project. A file's name starts its chunk, so it is within one record."""
    return content.startswith(b":") and b"bitflow.py".hex().upper().encode() in content.upper()
