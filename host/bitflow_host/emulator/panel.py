"""The board's face in a terminal: a live view of the LEDs, and keys for its buttons."""

import codecs
import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.text import Text

from bitflow_host.emulator.board import Microbit
from bitflow_host.emulator.display import Leds

_KEY_HELP = "a, b: buttons   s: shake   r: reset   q: quit"
KEY_ACTIONS: dict[str, Callable[[Microbit], None]] = {
    "a": lambda board: board.click("a"),
    "b": lambda board: board.click("b"),
    "s": Microbit.shake,
    "r": Microbit.reset,
}


def draw(leds: Leds, key_help: str = _KEY_HELP) -> Group:
    """Lit and dark LEDs differ in shape as well as colour, for terminals that have no colour."""
    rows = (
        Text(" ").join(
            Text("██", f"rgb({120 + 15 * level},0,0)") if level else Text("··", "bright_black") for level in row
        )
        for row in leds
    )
    return Group(Panel(Text("\n").join(rows), title="micro:bit", expand=False), Text(key_help))


@contextmanager
def typed_keys() -> Iterator[Callable[[], str]]:
    """Yield a function that returns the keys typed since its last call, without waiting."""
    if sys.platform == "win32":
        import msvcrt

        yield lambda: msvcrt.getwch() if msvcrt.kbhit() else ""
    else:
        import termios
        import tty

        keyboard = sys.stdin.fileno()
        settings = termios.tcgetattr(keyboard)
        decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        tty.setcbreak(keyboard)
        try:
            yield lambda: decode(os.read(keyboard, 64)) if select.select([keyboard], [], [], 0)[0] else ""
        finally:
            termios.tcsetattr(keyboard, termios.TCSADRAIN, settings)


@contextmanager
def front_panel(board: Microbit) -> Iterator[Callable[[], bool]]:
    """Yield a function to call often: it redraws, acts on keys, and returns False once the user has quit."""
    shown = board.leds()
    with typed_keys() as typed, Live(draw(shown), console=Console(stderr=True), auto_refresh=False) as live:

        def attend() -> bool:
            nonlocal shown
            if (leds := board.leds()) != shown:
                shown = leds
                live.update(draw(leds), refresh=True)
            keys = typed().lower()
            for key in keys:
                if key in KEY_ACTIONS:
                    KEY_ACTIONS[key](board)
            return "q" not in keys

        yield attend
