"""The files on a MicroPython board, through microfs, with a check on all that crosses the wire."""

import ast
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import microfs
import serial

from bitflow_host.errors import BitFlowError

_Result = TypeVar("_Result")

_ATTEMPTS = 3
_INTERRUPTS = 6
_PROMPT_SECONDS = 0.7
_COMMAND_SECONDS = 20.0  # opening main.py can sweep a full file system and clear the data log, which takes up to 7 s
_READ_BYTES = 512
_PRIME = 10**18 + 9
# The board has no hashes, but it has long integers: a file's checksum is the file, as one number, modulo a prime.
_LIST_FILES = f"""import os
for n in os.listdir():
 f=open(n,'rb');s=h=0
 while 1:
  b=f.read(256)
  if not b:break
  s+=len(b);h=(h<<8*len(b)|int.from_bytes(b,'big'))%{_PRIME}
 print((bytes(n,'utf-8'),s,h),end=',')
print(len(os.listdir()),end=',')"""
# MicroPython cannot read the data log, so this looks for a program that could have added to it. The page sends it too.
FIND_LOGGING = "print(any(w in open(n,'rb').read()for n in os.listdir()for w in(b'log.add',b'from log ',b'log as ')))"


class Fingerprint(NamedTuple):
    size: int
    checksum: int

    @classmethod
    def of(cls, content: bytes) -> "Fingerprint":
        return cls(len(content), int.from_bytes(content) % _PRIME)


class BoardFiles:
    """A board whose program is stopped. Names are bytes, since a program can call its files anything."""

    def __init__(self, port: serial.SerialBase) -> None:
        self._port = port

    def listing(self) -> dict[bytes, Fingerprint]:
        return self._retry("list the board's files", self._list)

    def read(self, name: bytes, expected: Fingerprint) -> bytes:
        return self._retry(f"read {name.decode(errors='replace')!r}", lambda: self._read(name, expected))

    def write(self, name: str, content: bytes) -> None:
        """`name` must be free of quotes and backslashes, which microfs does not escape."""
        self._retry(f"write {name}", lambda: self._write(name, content))

    def may_have_data_log(self) -> bool:
        return self._retry("read the board's programs", lambda: self._evaluate(["import os", FIND_LOGGING]) != [False])

    def _list(self) -> dict[bytes, Fingerprint]:
        *entries, count = self._evaluate([_LIST_FILES])
        if count != len(entries):
            raise ValueError("the list arrived damaged")
        return {name: Fingerprint(size, checksum) for name, size, checksum in entries}

    def _read(self, name: bytes, expected: Fingerprint) -> bytes:
        # microfs.get damages some binary files, and checks nothing.
        reads = [f"print(f.read({_READ_BYTES}),end=',')"] * (expected.size // _READ_BYTES + 1)
        content = b"".join(self._evaluate([f"f=open({name!r},'rb')", *reads]))
        if Fingerprint.of(content) != expected:
            raise ValueError("it arrived damaged")
        return content

    def _write(self, name: str, content: bytes) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "content")
            path.write_bytes(content)
            microfs.put(str(path), name, self._port)
        if self._list().get(name.encode()) != Fingerprint.of(content):
            raise ValueError("it arrived damaged")

    def _evaluate(self, commands: list[str]) -> list[Any]:
        output, error = microfs.execute(commands, self._port)
        if error:
            raise OSError(ascii(microfs.clean_error(error)))
        return list(ast.literal_eval(f"[{output.decode('ascii')}]"))

    def _retry(self, task: str, attempt: Callable[[], _Result]) -> _Result:
        for _ in range(_ATTEMPTS):
            try:
                return attempt()
            except OSError as error:
                cause = str(error).rstrip(".")
            except (ValueError, SyntaxError, TypeError):  # microfs and literal_eval on a reply that lost bytes
                cause = "the data arrived damaged"
        raise BitFlowError(
            f"Cannot {task}: {cause}. Check the cable, close other programs that use the board, and try again."
        )


@contextmanager
def stopped(port: serial.SerialBase) -> Iterator[BoardFiles]:
    """Stop the board's program to work on its files, and start main.py afresh at the end."""
    timeout = port.timeout
    try:
        _interrupt(port)
        port.timeout = _COMMAND_SECONDS
        try:
            yield BoardFiles(port)
        except BaseException:
            with suppress(OSError, BitFlowError):
                _restart(port)
            raise
        _restart(port)
        port.timeout = timeout
    except OSError as error:
        raise BitFlowError(f"Lost the board: {error}. Plug it in and try again.") from error


def _interrupt(port: serial.SerialBase) -> None:
    # microfs allows 30 ms for this, but a board that is starting ignores Ctrl-C until main.py is compiled.
    port.timeout = _PROMPT_SECONDS
    for _ in range(_INTERRUPTS):
        port.reset_input_buffer()  # type: ignore[attr-defined]  # the stubs give it only to subclasses
        port.write(b"\x03\x02")  # Ctrl-C, then Ctrl-B to leave the raw REPL
        if port.read_until(b"\n>>> ").endswith(b"\n>>> "):
            return
    raise BitFlowError(
        "The board gives no MicroPython prompt: it runs something else, such as a MakeCode program, "
        "or a program that will not stop."
    )


def _restart(port: serial.SerialBase) -> None:
    _interrupt(port)
    port.write(b"\x04")
    if not port.read_until(b"soft reboot\r\n").endswith(b"soft reboot\r\n"):
        raise BitFlowError("The board did not restart. Press the reset button on its back.")
