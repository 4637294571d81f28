"""The `web` command."""

from pathlib import Path
from typing import Annotated

import typer

from bitflow_host.cli.options import Emulator, Port
from bitflow_host.errors import BitFlowError

_REPEATS = "A model can repeat its text word for word, names and numbers included. Share it as you would the text."


def web(
    model: Annotated[
        list[str] | None,
        typer.Option(
            help="A model to offer: a shipped one's name, or a weights.bin. Give it once for each. "
            "The first is what --emulator boots, or what the board must run."
        ),
    ] = None,
    port: Port = None,
    emulator: Emulator = False,
    http_port: Annotated[
        int, typer.Option(min=0, max=65535, help="Where the page is served on this computer. 0 takes any free port.")
    ] = 8642,
    export: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write the page and the hex files for an HTTPS host, instead.")
    ] = None,
) -> None:
    """Serve the browser page on this computer, connected to a board. It runs until Ctrl-C.

    Example: bitflow web --emulator
    """
    from bitflow_host.client import open_board
    from bitflow_host.web.export import export_site
    from bitflow_host.web.lines import EmulatedLine, SerialLine
    from bitflow_host.web.server import listen, make_app, serve
    from bitflow_host.web.site import is_shipped, offered_models, site_files

    if (export is not None) + (port is not None) + emulator > 1:
        raise BitFlowError("--port, --emulator and --export do not go together. Give only one of them.")
    models = offered_models(model or ["stories"])
    if export is not None:
        export_site(export, site_files(models, _libraries()))
        typer.echo(f"Wrote the page and {', '.join(models)} to {export}. Put that folder on any HTTPS host.", err=True)
        if not all(map(is_shipped, models)):
            typer.echo(_REPEATS, err=True)
        return

    with listen(http_port) as listener:
        if model and not emulator:
            open_board(port, model=model[0]).close()  # refuses a board that runs another model
        elif port is not None:
            with SerialLine(port):  # a mistyped name is better reported here than in the page
                pass
        files = site_files(models, _libraries(), bridge="emulator" if emulator else "board")
        line = EmulatedLine(files[next(iter(models))].decode()) if emulator else SerialLine(port)
        typer.echo("Open this address in a browser. Ctrl-C stops the server.", err=True)
        serve(make_app(files, line), listener, typer.echo)


def _libraries() -> dict[str, bytes]:
    from bitflow_host.web.libraries import NoLibraries, library_files

    try:
        return library_files(lambda: typer.echo("Fetching the page's libraries from npm and PyPI, once.", err=True))
    except NoLibraries as error:
        typer.echo(str(error), err=True)
        return {}
