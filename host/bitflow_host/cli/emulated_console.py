"""A program on an emulated board: its input and output, with the LEDs and buttons."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext

import typer
from rich.console import Console as RichConsole
from rich.console import Group
from rich.live import Live
from rich.text import Text

from bitflow_host.cli.streams import Streams
from bitflow_host.emulator import Microbit
from bitflow_host.emulator.display import Leds
from bitflow_host.emulator.panel import KEY_ACTIONS, draw, typed_keys

_BUTTON_HELP = "a, b: buttons   s: shake   Enter: type a line   q: quit"
_TYPING_HELP = "Enter: send the line   Ctrl-C: quit"
_FRAME_SECONDS = 0.05
_END_OF_INPUT = "\x04\x1a"  # Ctrl-D, and on Windows Ctrl-Z


class _Emulated(Streams):
    """Keeps an emulated board to a real one's speed, and writes each picture on its LEDs as `Image` takes one."""

    def __init__(self, board: Microbit, seconds: float | None) -> None:
        super().__init__()
        self._board, self._seconds = board, seconds
        self._started: float | None = None
        self._last_turn = self._last_frame = 0.0
        self._last_wall = time.monotonic()
        self._leds = board.leds()

    def attend(self) -> bool:
        now = self._board.seconds
        if self._started is None:
            self._started = self._last_turn = now
        time.sleep(max(0.0, now - self._last_turn - (time.monotonic() - self._last_wall)))
        self._last_turn, self._last_wall = now, time.monotonic()
        if now - self._last_frame >= _FRAME_SECONDS:
            self._last_frame = now
            self._look()
        return self._seconds is None or now - self._started < self._seconds

    def close(self) -> None:
        self._look()
        super().close()

    def _look(self) -> None:
        if (leds := self._board.leds()) != self._leds:
            self._leds = leds
            self._draw(leds)

    def _draw(self, leds: Leds) -> None:
        typer.echo("LEDs " + ":".join("".join(map(str, row)) for row in leds), err=True)


class _Panel(_Emulated):
    """The LEDs stay below the output. Keys are buttons, except while a line is being typed."""

    def __init__(self, board: Microbit, live: Live, typed: Callable[[], str] | None) -> None:
        super().__init__(board, None)
        self._live, self._typed = live, typed
        self._unfinished = ""  # the output's last line, which is drawn with the panel until it ends
        self._line: str | None = None  # what has been typed of a line
        self._entered: list[str] = []
        self._draw(self._leds)

    def show(self, text: str) -> None:
        if not sys.stdout.isatty():
            return super().show(text)
        *whole, self._unfinished = (self._unfinished + text).split("\n")
        for line in whole:
            self._live.console.out(line, highlight=False)
        return self._draw(self._leds)

    def next_line(self, is_awaited: bool) -> str | None:
        if not self._typed:
            return super().next_line(is_awaited)
        if self._entered:
            return self._entered.pop(0)
        if is_awaited and self._line is None:
            self._line = ""
            self._draw(self._leds)
        return None

    def attend(self) -> bool:
        keys = self._typed() if self._typed else ""
        for key in keys:
            if self._line is not None:
                self._type(self._line, key)
            elif key in "\r\n":
                self._line = ""
            elif key.lower() == "q":
                return False
            elif key.lower() in "abs":
                KEY_ACTIONS[key.lower()](self._board)
        if keys:
            self._draw(self._leds)
        return super().attend()

    def _type(self, line: str, key: str) -> None:
        if key in "\r\n" or (key in _END_OF_INPUT and not line):
            self._entered.append(f"{line}\n" if key in "\r\n" else "")
            self._line = None
            if sys.stdout.isatty():
                self.show(f"{line}\n")
        else:
            self._line = line[:-1] if key in "\b\x7f" else line + key * key.isprintable()

    def _draw(self, leds: Leds) -> None:
        last_line = self._unfinished + ("" if self._line is None else f"{self._line}_")
        key_help = "Ctrl-C: quit" if not self._typed else _BUTTON_HELP if self._line is None else _TYPING_HELP
        self._live.update(Group(Text(last_line), draw(leds, key_help)), refresh=True)


@contextmanager
def emulated_console(board: Microbit, unattended_seconds: float | None) -> Iterator[Streams]:
    """With no terminal, the program is stopped after `unattended_seconds`."""
    if not sys.stderr.isatty():
        with closing(_Emulated(board, unattended_seconds)) as console:
            yield console
        return
    keyboard = typed_keys() if sys.stdin and sys.stdin.isatty() else nullcontext(None)
    live = Live(console=RichConsole(stderr=True), auto_refresh=False, redirect_stdout=False)
    with keyboard as typed, live, closing(_Panel(board, live, typed)) as panel:
        yield panel
