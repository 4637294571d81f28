"""An emulated board behind pyserial's interface."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import serial

from bitflow_host.emulator.board import Microbit
from bitflow_host.hardware import BAUD_RATE

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_POLL_SECONDS = 0.001


class EmulatedSerial(serial.SerialBase):
    """The board runs only while the caller reads or polls, and `timeout` counts board time."""

    def __init__(self, board: Microbit, timeout: float | None = None) -> None:
        super().__init__(baudrate=BAUD_RATE, timeout=timeout)
        self.board = board
        self.name = "emulator"
        self.last_read_cycle = 0  # when the last byte that was read left the wire
        self._uart = board.uart
        self.open()

    def open(self) -> None:
        self.is_open = True

    def close(self) -> None:
        self.is_open = False

    @property
    def seconds(self) -> float:
        """Board time, by which a client of this port should count its waits."""
        return self.board.seconds

    @property
    def in_waiting(self) -> int:
        self._wait(lambda: self._uart.from_board, 0)
        return len(self._uart.from_board)

    @property
    def out_waiting(self) -> int:
        return len(self._uart.to_board)

    def read(self, size: int = 1) -> bytes:
        self._wait(lambda: len(self._uart.from_board) >= size, self.timeout)
        return self._take(size)

    def read_until(self, expected: bytes = b"\n", size: int | None = None) -> bytes:
        # pyserial's own would count the timeout in wall time.
        arrived = self._uart.from_board
        self._wait(lambda: expected in arrived or (size is not None and len(arrived) >= size), self.timeout)
        length = arrived.index(expected) + len(expected) if expected in arrived else len(arrived)
        return self._take(length if size is None else min(length, size))

    def write(self, data: "ReadableBuffer") -> int:
        """Queue bytes, which cross the wire as the board runs."""
        self._check_open()
        queued = bytes(memoryview(data))
        self._uart.send_to_board(queued)
        return len(queued)

    def flush(self) -> None:
        """Run the board until everything written has reached it."""
        self._wait(lambda: not self._uart.to_board, None)

    def reset_input_buffer(self) -> None:
        self._check_open()
        self._uart.take_from_board(len(self._uart.from_board))

    def reset_output_buffer(self) -> None:
        self._check_open()
        self._uart.drop_unsent()

    def send_break(self, duration: float = 0.25) -> None:
        """Reset the board, as a real one's interface chip does."""
        self._check_open()
        self.board.reset()

    def _wait(self, done: Callable[[], object], timeout: float | None) -> None:
        self._check_open()
        # A caller that polls without waiting must still see the board move.
        self.board.run_until(done, _POLL_SECONDS if timeout == 0 else timeout)

    def _take(self, size: int) -> bytes:
        data, cycle = self._uart.take_from_board(size)
        if cycle is not None:
            self.last_read_cycle = cycle
        return data

    def _check_open(self) -> None:
        if not self.is_open:
            raise serial.PortNotOpenError

    def _reconfigure_port(self) -> None:
        """pyserial calls this and the next two when a setting changes. The emulated line has none."""

    _update_dtr_state = _update_rts_state = _reconfigure_port
