"""The files and the data log of a MicroPython board, with a check on all that crosses the wire."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar

import serial

from bitflow_host.build.shrink import firmware_files
from bitflow_host.client.ports import explain_silence
from bitflow_host.errors import BitFlowError
from bitflow_host.flashing import snippets
from bitflow_host.flashing.repl import Damaged, PythonError, Repl

_Result = TypeVar("_Result")

MAIN = "main.py"
_ATTEMPTS = 3
_LEFT_STOPPED = (
    "The board's main.py was not started again, since a program often clears the data log as it starts. "
    "Press the reset button to start it."
)


class Fingerprint(NamedTuple):
    size: int
    checksum: int

    @classmethod
    def of(cls, content: bytes) -> "Fingerprint":
        return cls(len(content), int.from_bytes(content) % snippets.PRIME)


Listing = dict[bytes, Fingerprint]  # names are bytes, since a program can call its files anything


def is_unchanged_firmware(name: bytes, fingerprint: Fingerprint) -> bool:
    ours = firmware_files().get(name.decode(errors="replace"))
    return ours is not None and Fingerprint.of(ours) == fingerprint


class BoardFiles:
    """A board whose program is stopped."""

    def __init__(self, repl: Repl) -> None:
        self._repl = repl
        self._has_tools = False
        self.may_restart = False  # even at the cost of its data log

    def listing(self) -> Listing:
        return self._retry("list the board's files", self._list)

    def read(self, name: bytes, expected: Fingerprint) -> bytes:
        return self._retry(f"read {name.decode(errors='replace')!r}", lambda: self._read(name, expected))

    def write(self, name: str, content: bytes) -> None:
        self._retry(f"write {name}", lambda: self._write(name, content))

    def built_in_modules(self) -> set[str]:
        """By every name that imports them: `random` finds `urandom`, unless there is a file random.py."""
        table = self._retry("list the board's modules", lambda: self._repl.run(snippets.LIST_BUILT_IN_MODULES.encode()))
        names = set(table.partition(b"Plus any")[0].decode(errors="replace").split())
        return names | {name.removeprefix("u") for name in names}

    def has_data_log(self) -> bool | None:
        """None if this MicroPython cannot tell."""
        answer: bool | None = self.evaluate("look for a data log", snippets.FIND_DATA_LOG)
        return answer

    def evaluate(self, task: str, source: str) -> Any:
        """The one literal that the source prints."""
        return self._retry(task, lambda: self._evaluate(source))

    def afresh(self, task: str, attempt: Callable[[Repl], _Result]) -> _Result:
        """Give `attempt` a board with nothing in its heap, again if bytes are lost."""
        return self._retry(task, lambda: attempt(self._repl), needs_tools=False)

    def leave(self, note: Callable[[str], None]) -> None:
        if not self.may_restart and self.has_data_log() and not self._runs_the_server():
            self._repl.interrupt()
            note(_LEFT_STOPPED)
            return
        try:
            self._repl.start_main()
        except Damaged as error:
            raise BitFlowError("The board did not restart. Press the reset button on its back.") from error

    def _runs_the_server(self) -> bool:
        main = self.listing().get(MAIN.encode())
        return main is None or is_unchanged_firmware(MAIN.encode(), main)

    def _list(self) -> Listing:
        *entries, count = self._evaluate(snippets.LIST_FILES)
        if count != len(entries):
            raise Damaged
        return {name: Fingerprint(size, checksum) for name, size, checksum in entries}

    def _read(self, name: bytes, expected: Fingerprint) -> bytes:
        content = b"".join(self._evaluate(f"show({name!r})", len(r"\xff") * expected.size))
        if Fingerprint.of(content) != expected:
            raise Damaged
        return content

    def _write(self, name: str, content: bytes) -> None:
        expected = Fingerprint.of(content)
        if self._evaluate(f"print(write({name!r},{expected.checksum},{content!r}))") != expected:
            raise Damaged

    def _evaluate(self, source: str, most_printed: int = 0) -> Any:
        return ast.literal_eval(self._repl.run(source.encode(), most_printed).decode("ascii"))

    def _retry(self, task: str, attempt: Callable[[], _Result], needs_tools: bool = True) -> _Result:
        for _ in range(_ATTEMPTS):
            had_tools, self._has_tools = self._has_tools, False
            try:
                if not (needs_tools and had_tools):
                    self._repl.enter()
                    if needs_tools:
                        self._repl.run(snippets.DEFINE_FILE_TOOLS.encode())
                result = attempt()
                self._has_tools = needs_tools
                return result
            except PythonError as error:
                failure = f"Cannot {task}: the board says {error}. Press its reset button and try again."
            except (Damaged, ValueError, SyntaxError, TypeError):  # the last three from a reply that lost bytes
                failure = explain_silence(
                    self._repl.port, f"Cannot {task}: the data arrived damaged. Check the cable and try again."
                )
        raise BitFlowError(failure)


@contextmanager
def stopped(port: serial.SerialBase, note: Callable[[str], None] = lambda _: None) -> Iterator[BoardFiles]:
    """Stop the board's program to work on its files. At the end main.py starts afresh, or `note` is told why not."""
    try:
        repl = Repl(port)
        repl.interrupt()
        board = BoardFiles(repl)
        try:
            yield board
        except BaseException:
            with suppress(OSError, BitFlowError):
                board.leave(note)
            raise
        board.leave(note)
    except BrokenPipeError:  # standard output, not the board
        raise
    except OSError as error:
        raise BitFlowError(explain_silence(port, f"Lost the board: {error}. Plug it in and try again.")) from error
