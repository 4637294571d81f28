"""What the bridge can put a page in touch with: a serial port, or an emulated board."""

import asyncio
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from typing import NamedTuple, Protocol

import serial

from bitflow_host.client.ports import open_port
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.errors import BitFlowError

_TURN_SECONDS = 0.005
_IDLE_TURN_SECONDS = 0.05
_READ_BYTES = 4096
_BOOT_SECONDS = 10
_RESTLESS_SECONDS = 1.0  # longer than a letter stays on the LEDs
_FILE_SYSTEM = range(0x6_D000, 0x7_3000)
_MAIN_PY = re.compile(rb"\xfe.\x07main\.py", re.DOTALL)  # a file starts with a mark, its end, and its name's length
_NOT_UNDERSTOOD = "The page sent something that the bridge does not understand. Reload it."


class Pace(StrEnum):
    """The page says which it needs, so that the bridge can spare the laptop without reading the protocol."""

    IDLE = "idle"  # nothing is expected of the board
    BUSY = "busy"
    TIMED = "timed"  # the board's figures will be shown


class Turn(NamedTuple):
    arrived: bytes = b""
    seconds: float = 0.0  # that an emulated board has run for
    leds: str = ""  # an emulated board's, as 25 digits


class Line(Protocol):
    """It is open inside a `with`, which raises BitFlowError if the board is lost."""

    def __enter__(self) -> None: ...
    def __exit__(self, kind: object, error: BaseException | None, traceback: object, /) -> None: ...
    async def write(self, data: bytes) -> None: ...
    async def control(self, action: str) -> None:
        """Work an emulated board's face, or flash it if `action` is a hex."""

    async def read(self, pace: Pace) -> Turn:
        """What happens in one short turn."""


class SerialLine:
    """The port is held only while a page is connected, so other programs can use the board in between."""

    def __init__(self, name: str | None) -> None:
        self._name = name

    def __enter__(self) -> None:
        self._port = open_port(self._name)
        self._port.timeout = 0

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._port.close()
        if isinstance(error, serial.SerialException):
            raise BitFlowError("The board was unplugged.", "board_unplugged") from error

    async def write(self, data: bytes) -> None:
        await asyncio.to_thread(self._port.write, data)

    async def control(self, action: str) -> None:
        if action != "halt":
            raise BitFlowError(_NOT_UNDERSTOOD, "not_understood")
        await asyncio.to_thread(self._port.send_break)  # the board's USB chip then resets it

    async def read(self, pace: Pace) -> Turn:
        await asyncio.sleep(_IDLE_TURN_SECONDS if pace is Pace.IDLE else _TURN_SECONDS)
        return Turn(self._port.read(_READ_BYTES))


class EmulatedLine:
    """The board keeps its files until another desk uses it. It is never faster than a real one, and rests when idle."""

    def __init__(self, hex_text: str) -> None:
        self._first_hex, self._desk = hex_text, ""
        self._flash(hex_text)
        self._port.read_until(b"free=")
        self._thread = ThreadPoolExecutor(1)  # one, so that a write never lands in the middle of a turn

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        for button in "ab":
            self._thread.submit(self.board.release, button)

    async def write(self, data: bytes) -> None:
        await asyncio.wrap_future(self._thread.submit(self._port.write, data))

    async def control(self, action: str) -> None:
        actions: dict[str, Callable[[], None]] = {
            "press a": lambda: self.board.press("a"),
            "press b": lambda: self.board.press("b"),
            "click a": lambda: self.board.click("a"),
            "click b": lambda: self.board.click("b"),
            "shake": lambda: self.board.shake(),
            "reset": lambda: self.board.reset(),
            "halt": self._halt,
            "wipe": lambda: self._flash(self._first_hex),
        }
        if action.startswith("desk "):
            actions[action] = lambda: self._change_desk(action)
        if action not in actions and not action.startswith(":"):
            raise BitFlowError(_NOT_UNDERSTOOD, "not_understood")
        await asyncio.wrap_future(self._thread.submit(actions.get(action, lambda: self._flash(action))))
        self._restless_until = self.board.seconds + _RESTLESS_SECONDS

    async def read(self, pace: Pace) -> Turn:
        if pace is Pace.IDLE and self.board.seconds >= self._restless_until:
            await asyncio.sleep(_IDLE_TURN_SECONDS)
            return Turn(leds=self._leds)
        if pace is not Pace.IDLE:
            self._restless_until = self.board.seconds + _RESTLESS_SECONDS
        return await asyncio.wrap_future(self._thread.submit(self._take_turn, pace is Pace.TIMED))

    def _flash(self, hex_text: str) -> None:
        self.board = Microbit(hex_text)
        self._port = EmulatedSerial(self.board, _BOOT_SECONDS)
        self._leds = self._read_leds()
        self._restless_until = 0.0  # it runs on after a job or a button, until its LEDs are at rest

    def _change_desk(self, desk: str) -> None:
        if self._desk not in ("", desk):
            self._flash(self._first_hex)
        self._desk = desk

    def _halt(self) -> None:
        """Restart with main.py hidden under another name, for a program that swallows Ctrl-C. No file is lost."""
        files = self.board.read_memory(_FILE_SYSTEM.start, len(_FILE_SYSTEM))
        last_letters = [_FILE_SYSTEM.start + found.end() - 1 for found in _MAIN_PY.finditer(files)]
        for address in last_letters:
            self.board.write_memory(address, b"_")
        try:
            self.board.reset()
            self._port.reset_input_buffer()
            self._port.reset_output_buffer()
            self._port.read_until(b">>> ")
        finally:
            for address in last_letters:
                self.board.write_memory(address, b"y")

    def _read_leds(self) -> str:
        return "".join(str(level) for row in self.board.leds() for level in row)

    def _take_turn(self, priced: bool) -> Turn:
        self.board.priced = priced
        wall_start, board_start = time.monotonic(), self.board.seconds
        try:
            self.board.run(_TURN_SECONDS)
            arrived = self._port.read(self._port.in_waiting)
        except BitFlowError as error:
            self.board.reset()
            raise BitFlowError(f"{error} It has been reset: connect again.", "emulator_crashed") from error
        if (leds := self._read_leds()) != self._leds:
            self._leds, self._restless_until = leds, self.board.seconds + _RESTLESS_SECONDS
        seconds = self.board.seconds - board_start
        time.sleep(max(0.0, seconds - (time.monotonic() - wall_start)))
        return Turn(arrived, seconds, leds)
