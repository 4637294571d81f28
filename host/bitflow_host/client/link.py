"""Lines to and from a serial port, with every wait bounded by the port's own clock."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import serial

from bitflow_host.client.ports import explain_silence
from bitflow_host.client.protocol import PACED_BYTES, PACED_SECONDS
from bitflow_host.errors import BitFlowError

if TYPE_CHECKING:
    from bitflow_host.emulator import Microbit

_POLL_SECONDS = 0.05
_LONGEST_LINE = 16_384  # the S: line of the longest prompt has about 10,000 bytes


class Disconnected(BitFlowError):
    """The port is gone, and has to be opened again."""


class Link:
    def __init__(self, port: serial.SerialBase) -> None:
        self.port = port
        self.emulator: Microbit | None = getattr(port, "board", None)
        self.idle_since: float | None = None  # when a whole answer ended, if nothing has been sent since
        self.unfinished = b""  # what has arrived of the next line
        with self._reporting_loss():
            port.timeout = _POLL_SECONDS

    def now(self) -> float:
        """Board time in seconds. An emulated board's passes only while its port is read."""
        return getattr(self.port, "seconds", time.perf_counter())

    def write(self, data: bytes) -> None:
        self.idle_since = None
        with self._reporting_loss():
            self.port.write(data)

    def write_paced(self, data: bytes) -> None:
        pause = self.emulator.run if self.emulator else time.sleep
        for start in range(0, len(data), PACED_BYTES):
            if start:
                pause(PACED_SECONDS)
            self.write(data[start : start + PACED_BYTES])

    def read_line(self, seconds: float) -> bytes | None:
        """The next line without its ending, or None if it does not arrive in time."""
        deadline = self.now() + seconds
        while True:
            with self._reporting_loss():
                self.unfinished += self.port.read_until(b"\n", _LONGEST_LINE)
            if self.unfinished.endswith(b"\n") or len(self.unfinished) >= _LONGEST_LINE:
                line, self.unfinished = self.unfinished, b""
                return line.rstrip(b"\r\n")
            if self.now() >= deadline:
                return None

    def lines(self, seconds: float) -> Iterator[bytes]:
        """Every line that arrives within `seconds` from now."""
        deadline = self.now() + seconds
        while (left := deadline - self.now()) > 0 and (line := self.read_line(left)) is not None:
            yield line

    @contextmanager
    def _reporting_loss(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:  # pyserial's own errors are OSErrors too
            problem = "The connection to the board was lost. Check its cable and try again."
            raise Disconnected(explain_silence(self.port, problem)) from error
