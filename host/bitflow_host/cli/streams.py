"""A running program's input and output, on standard input and output."""

import queue
import sys
import threading

from bitflow_host.errors import BitFlowError

_WAIT_SECONDS = 0.05


class Streams:
    """A line is read only once the program may want one."""

    def __init__(self) -> None:
        self._lines: queue.SimpleQueue[str | Exception] = queue.SimpleQueue()
        self._is_reading = self._has_ended = self._is_mid_line = False

    def show(self, text: str) -> None:
        print(text, end="", flush=True)
        self._is_mid_line = not text.endswith("\n")

    def next_line(self, is_awaited: bool) -> str | None:
        if self._has_ended or sys.stdin is None:
            return ""
        if not self._is_reading:
            self._is_reading = True
            threading.Thread(target=self._read_line, daemon=True).start()  # Windows cannot poll its input
        try:
            line = self._lines.get(timeout=_WAIT_SECONDS if is_awaited else 0)
        except queue.Empty:
            return None
        if isinstance(line, Exception):
            raise BitFlowError(f"Cannot read the input as UTF-8 text: {line}.") from line
        self._is_reading, self._has_ended = False, not line
        return line

    def attend(self) -> bool:
        return True

    def close(self) -> None:
        if self._is_mid_line and sys.stdout.isatty():
            print()

    def _read_line(self) -> None:
        try:
            self._lines.put(sys.stdin.readline())
        except (OSError, ValueError) as error:
            self._lines.put(error)
