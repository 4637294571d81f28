"""MicroPython's raw REPL: stopping a board's program, and running source on it."""

import math

import serial

from bitflow_host.client.ports import explain_silence
from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import WIRE_BYTES_A_SECOND

END = b"\x04"  # ends the source, then its output, then its traceback. By itself, it restarts MicroPython
INTERRUPT = b"\x03"
POLL_SECONDS = 0.05
_ENTER_RAW, _LEAVE_RAW = b"\x01", b"\x02"
_RAW_PROMPT = b"raw REPL; CTRL-B to exit\r\n>"
_PROMPT = b"\n>>> "
_START_PASTE, _PASTE_STARTED, _WINDOW_READ = b"\x05A\x01", b"R\x01", b"\x01"
_INTERRUPTS = 6  # a board that is starting ignores Ctrl-C until main.py is compiled
_ANSWER_SECONDS = 0.7
_COMMAND_SECONDS = 5.0  # writing main.py to a full file system takes about 2


class Damaged(Exception):
    """Bytes were lost on the way, so another attempt may work."""


class PythonError(Exception):
    """The source raised an exception on the board."""

    def __init__(self, traceback: bytes) -> None:
        self.traceback = traceback.decode(errors="replace").replace("\r\n", "\n").strip()
        super().__init__(ascii(self.traceback.rpartition("\n")[2])[1:-1])


class NoPrompt(BitFlowError):
    """Ctrl-C did not stop whatever the board runs."""


class Repl:
    """Waits are counted in reads of the port, so on an emulated board they are in board time."""

    def __init__(self, port: serial.SerialBase) -> None:
        self.port = port
        port.timeout = POLL_SECONDS  # once only: on Windows each change sets the port up afresh
        self._unread = b""

    def interrupt(self) -> None:
        """Leave the board at the ordinary prompt."""
        for _ in range(_INTERRUPTS):
            self.port.reset_input_buffer()  # type: ignore[attr-defined]  # the stubs give it only to subclasses
            self._unread = b""
            self.port.write(INTERRUPT + _LEAVE_RAW)
            try:
                self._until(_PROMPT, _ANSWER_SECONDS)
                return
            except Damaged:
                continue
        raise NoPrompt(
            explain_silence(
                self.port,
                "The board gives no MicroPython prompt: it runs something else, such as a MakeCode program, "
                "or a program that will not stop.",
            )
        )

    def enter(self) -> None:
        """Leave the board in the raw REPL with its whole heap free. A restart from there does not run main.py."""
        self.interrupt()
        self._exchange(INTERRUPT + _ENTER_RAW, _RAW_PROMPT)
        self._exchange(END, b"soft reboot\r\n" + _RAW_PROMPT)

    def start_main(self) -> None:
        self.interrupt()
        self._exchange(INTERRUPT + END, b"soft reboot\r\n")

    def run(self, source: bytes, most_printed: int = 0) -> bytes:
        """What the source printed. `most_printed` bytes are given their time on the wire."""
        self.start(source)
        seconds = _COMMAND_SECONDS + most_printed / WIRE_BYTES_A_SECOND
        output, _, traceback = self._until(END + b">", seconds).rpartition(END)
        if traceback:
            raise PythonError(traceback)
        return output

    def start(self, source: bytes) -> None:
        """Have the board compile the source as it arrives, which takes no more heap than main.py would, and run it."""
        self.port.write(_START_PASTE)
        if self._take(2, _ANSWER_SECONDS) != _PASTE_STARTED:  # MicroPython before 1.14 has only the plain raw REPL
            self._until(b">", _ANSWER_SECONDS)
            self._exchange(source + END, b"OK", _COMMAND_SECONDS)
            return
        # The board offers two windows at first, but its buffer holds only one.
        window = int.from_bytes(self._take(3, _ANSWER_SECONDS)[:2], "little")
        if not window:
            raise Damaged
        for start in range(0, len(source), window):
            # The board answers only whole windows, so filling the last one shows any lost byte before anything runs.
            self.port.write(source[start : start + window].ljust(window, b"\n"))
            answer = self._take(1, _ANSWER_SECONDS)
            if answer == END:  # it has found a mistake, and wants no more
                self.port.write(END)
                return
            if answer != _WINDOW_READ:
                raise Damaged
        self._exchange(END, END)

    def read(self) -> bytes:
        """Whatever arrives in one short wait."""
        arrived, self._unread = self._unread or self.port.read_until(b"\n"), b""
        return arrived

    def _exchange(self, request: bytes, answer: bytes, seconds: float = _ANSWER_SECONDS) -> None:
        self.port.write(request)
        self._until(answer, seconds)

    def _until(self, ending: bytes, seconds: float) -> bytes:
        for _ in range(math.ceil(seconds / POLL_SECONDS)):
            if ending not in self._unread:
                self._unread += self.port.read_until(ending)
            if ending in self._unread:
                before, self._unread = self._unread.split(ending, 1)
                return before
        raise Damaged

    def _take(self, size: int, seconds: float) -> bytes:
        for _ in range(math.ceil(seconds / POLL_SECONDS)):
            self._unread += self.port.read(max(0, size - len(self._unread)))
            if len(self._unread) >= size:
                taken, self._unread = self._unread[:size], self._unread[size:]
                return taken
        raise Damaged
