"""What the bridge can put a page in touch with: a serial port, or an emulated board."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from typing import Protocol

import serial

from bitflow_host.client.ports import open_port
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.errors import BitFlowError

_TURN_SECONDS = 0.005
_IDLE_TURN_SECONDS = 0.05
_READ_BYTES = 4096
_BOOT_SECONDS = 10


class Pace(StrEnum):
    """The page says which it needs, so that the bridge can spare the laptop without reading the protocol."""

    IDLE = "idle"  # nothing is expected of the board
    BUSY = "busy"
    TIMED = "timed"  # the board's figures will be shown


class Line(Protocol):
    """It is open inside a `with`, which raises BitFlowError if the board is lost."""

    def __enter__(self) -> None: ...
    def __exit__(self, kind: object, error: BaseException | None, traceback: object, /) -> None: ...
    async def write(self, data: bytes) -> None: ...
    async def read(self, pace: Pace) -> bytes:
        """What arrives in one short turn."""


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
            raise BitFlowError("The board was unplugged. Check its cable, then connect again.") from error

    async def write(self, data: bytes) -> None:
        await asyncio.to_thread(self._port.write, data)

    async def read(self, pace: Pace) -> bytes:
        await asyncio.sleep(_IDLE_TURN_SECONDS if pace is Pace.IDLE else _TURN_SECONDS)
        return self._port.read(_READ_BYTES)


class EmulatedLine:
    """The board keeps its files from page to page. It runs no faster than a real one, and stands still when idle."""

    def __init__(self, hex_text: str) -> None:
        self.board = Microbit(hex_text)
        self._port = EmulatedSerial(self.board, _BOOT_SECONDS)
        self._port.read_until(b"free=")
        self._thread = ThreadPoolExecutor(1)  # one, so that a write never lands in the middle of a turn

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        pass

    async def write(self, data: bytes) -> None:
        await asyncio.wrap_future(self._thread.submit(self._port.write, data))

    async def read(self, pace: Pace) -> bytes:
        if pace is Pace.IDLE:
            await asyncio.sleep(_IDLE_TURN_SECONDS)
            return b""
        return await asyncio.wrap_future(self._thread.submit(self._take_turn, pace is Pace.TIMED))

    def _take_turn(self, priced: bool) -> bytes:
        self.board.priced = priced
        wall_start, board_start = time.monotonic(), self.board.seconds
        try:
            self.board.run(_TURN_SECONDS)
            arrived = self._port.read(self._port.in_waiting)
        except BitFlowError as error:
            self.board.reset()
            raise BitFlowError(f"{error} It has been reset: connect again.") from error
        time.sleep(max(0.0, self.board.seconds - board_start - (time.monotonic() - wall_start)))
        return arrived
