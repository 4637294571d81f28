"""The `predict` and `choose` commands."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from bitflow_host.cli.options import BoardModel, Emulator, Json, Port
from bitflow_host.client.protocol import format_choose, format_predict, printable

if TYPE_CHECKING:
    from bitflow_host.client import Choice

_BAR_WIDTH = 30
_PARTS_OF_A_CELL = " ▏▎▍▌▋▊▉"


def predict(
    prompt: Annotated[str, typer.Argument(help="The text so far.", show_default=False)] = "",
    count: Annotated[int, typer.Option("--count", "-n", help="How many guesses to show.")] = 5,
    as_json: Json = False,
    model: BoardModel = None,
    port: Port = None,
    emulator: Emulator = False,
) -> None:
    """Show the pieces that the board thinks likeliest to come next.

    Example: bitflow predict "Once upon a" --emulator
    """
    from bitflow_host.client import open_board

    format_predict(prompt, count)  # refuse now, not after finding or booting a board
    with open_board(port, emulator, model) as board:
        guesses = board.predict(prompt, count)
    if as_json:
        print(json.dumps([guess._asdict() for guess in guesses]))
        return
    for piece, probability in guesses:
        name = printable(json.dumps(piece, ensure_ascii=False)) if piece else "the end"
        print(f"{probability:6.1%} {_bar(probability):{_BAR_WIDTH}} {name}")


def choose(
    text: Annotated[str, typer.Argument(help="A line to label, or the text that an option follows.")],
    options: Annotated[
        list[str] | None, typer.Argument(help="What to choose among. Default: the model's labels.", show_default=False)
    ] = None,
    as_json: Json = False,
    model: BoardModel = None,
    port: Port = None,
    emulator: Emulator = False,
) -> None:
    """Have the board choose the answer that fits best. Prints nothing if none fits.

    Example: bitflow choose "The sky is" blue "a sandwich" --emulator
    """
    from bitflow_host.client import open_board

    format_choose(text, options or None)
    with open_board(port, emulator, model) as board:
        choice = board.choose(text, options or None)
    if as_json:
        print(json.dumps(choice._asdict()))
    else:
        show_choice(choice)


def show_choice(choice: "Choice") -> None:
    if choice.choice is None:
        typer.echo(f"Nothing fits: the model is only {choice.confidence:.0%} sure of its best label.", err=True)
    else:
        print(printable(choice.choice), flush=True)
        typer.echo(f"The model is {choice.confidence:.0%} sure.", err=True)


def _bar(share: float) -> str:
    cells, part = divmod(round(share * _BAR_WIDTH * len(_PARTS_OF_A_CELL)), len(_PARTS_OF_A_CELL))
    return "█" * cells + _PARTS_OF_A_CELL[part].strip()
