"""Lines to and from a serial port, with every wait bounded by the port's own clock."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import serial

from bitflow_host.emulator import EmulatedSerial
from bitflow_host.errors import BitFlowError

_POLL_SECONDS = 0.05
_LONGEST_LINE = 16_384  # the S: line of the longest prompt has about 10,000 bytes


class Disconnected(BitFlowError):
    """The port is gone, and has to be opened again."""


class Link:
    def __init__(self, port: serial.SerialBase) -> None:
        self.port = port
        self.emulator = port.board if isinstance(port, EmulatedSerial) else None
        self.unfinished = b""  # what has arrived of the next line
        with _reporting_loss():
            port.timeout = _POLL_SECONDS

    def now(self) -> float:
        """Board time in seconds. An emulated board's passes only while its port is read."""
        return self.emulator.seconds if self.emulator else time.perf_counter()

    def write(self, data: bytes) -> None:
        with _reporting_loss():
            self.port.write(data)

    def read_line(self, seconds: float) -> bytes | None:
        """The next line without its ending, or None if it does not arrive in time."""
        deadline = self.now() + seconds
        while True:
            with _reporting_loss():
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
def _reporting_loss() -> Iterator[None]:
    try:
        yield
    except OSError as error:  # pyserial's own errors are OSErrors too
        raise Disconnected("The connection to the board was lost. Check its cable and try again.") from error
