"""The `hex` command."""

from pathlib import Path
from typing import Annotated

import typer

from bitflow_host.cli.options import Main, Model
from bitflow_host.errors import BitFlowError


def hex_file(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.hex", help="Where to write the hex.")],
    model: Model = "stories",
    main: Main = None,
) -> None:
    """Make one file to drag onto the MICROBIT drive.

    Example: bitflow hex --model stories -o bitflow.hex
    """
    from bitflow_host.build.fit import estimate_fit
    from bitflow_host.build.hexfile import build_hex
    from bitflow_host.build.program import read_program
    from bitflow_host.files import refuse_to_overwrite, write_whole
    from bitflow_host.model.shipped import load_model, model_path

    refuse_to_overwrite(output, [model_path(model), *([main] if main else [])])
    if output.suffix.lower() != ".hex":
        raise BitFlowError(
            f"The board takes only files whose name ends in .hex. Use -o {output.stem or 'bitflow'}.hex."
        )
    weights = load_model(model)
    write_whole(output, build_hex(weights, read_program(main) if main else None).encode())
    typer.echo(f"Wrote {output}: {estimate_fit(weights)}. Drag it onto the MICROBIT drive.", err=True)
