"""Running a program on a board from the laptop. It is never stored, so main.py and the data log stay as they are."""

import ast
import codecs
import re
from collections.abc import Callable
from functools import partial
from typing import Protocol

import serial

from bitflow_host.build.assembler import layout
from bitflow_host.errors import BitFlowError
from bitflow_host.files import as_argument
from bitflow_host.flashing import snippets
from bitflow_host.flashing.board_files import BoardFiles, stopped
from bitflow_host.flashing.repl import END, POLL_SECONDS, NoPrompt, PythonError, Repl
from bitflow_host.flashing.trial import LIBRARY, Program, explain, needs
from bitflow_host.model.shipped import load_model

_LONGEST_LINE = 4096  # twice the longest prompt
_LONGEST_TRACEBACK = 8192
_QUIET_READS = round(0.5 / POLL_SECONDS)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0a-\x1f]")
_ENDING = re.compile(rb"\x04([^\x04]*)\x04>\Z")
# What follows a program's reset(): the server's greeting, or MicroPython's.
_RESTARTED = re.compile(rb"(READY\r\nfree=\d+\r\n|more information\.\r\n>>> )\Z")


class Console(Protocol):
    def show(self, text: str) -> None: ...

    def next_line(self, is_awaited: bool) -> str | None:
        """As `readline`, so "" at the end of the input, but None if there is no line yet."""

    def attend(self) -> bool:
        """Called often. False stops the program."""


def run_program(
    port: serial.SerialBase, program: Program, console: Console, note: Callable[[str], None], model: str | None = None
) -> None:
    """Raises BitFlowError if the program raises, or the board has not `model`. Then the board goes back to main.py."""
    names = {node.id for node in ast.walk(program.tree) if isinstance(node, ast.Name)}
    with stopped(port, note) as board:
        if model:
            _require_model(board, model)
        listing = board.listing()
        modules = [need.module for need in needs(program) if not need.module.startswith(LIBRARY)]
        # Only the program's own input() can say when it wants a line.
        reads_unasked = b"uart" in program.source or any(f"{name}.py".encode() in listing for name in modules)
        repl = board.afresh(f"send {program.name}", partial(_start, program, "input" in names))
        try:
            _follow(repl, console, reads_unasked)
        except PythonError as error:
            raise explain(program, error, has_run=True) from error
        finally:
            _stop(repl)


def _require_model(board: BoardFiles, model: str) -> None:
    """From flash, since there may be no server to ask."""
    checksum = load_model(model).checksum
    identity = board.evaluate("read the board's model", snippets.READ_FLASH.format(layout().IDENTITY_START, 256))
    if f"checksum={checksum}".encode() not in identity:
        raise BitFlowError(
            f"The board has another model than {model} ({checksum}), or an older BitFlow. "
            f"Run `bitflow flash --model {as_argument(model)}`, or leave out --model."
        )


def _start(program: Program, uses_input: bool, repl: Repl) -> Repl:
    if uses_input:
        repl.run(snippets.DEFINE_INPUT.encode())
    repl.start(program.source)
    return repl


def _stop(repl: Repl) -> None:
    try:
        repl.interrupt()
    except NoPrompt:  # it catches Ctrl-C, has moved the UART to other pins, or has crashed the board
        repl.port.send_break()


def _follow(repl: Repl, console: Console, reads_unasked: bool) -> None:
    decode = codecs.getincrementaldecoder("utf-8")("replace").decode
    held = recent = b""
    is_awaited, quiet_reads = False, _QUIET_READS
    while console.attend():
        arrived = repl.read()
        quiet_reads = 0 if arrived else quiet_reads + 1
        held += arrived
        ending = _ENDING.search(held)
        # From the board's end mark on it may be a traceback, unless it turns out that the program printed that byte.
        might_end = END in held and quiet_reads < _QUIET_READS and len(held) < _LONGEST_TRACEBACK
        length = ending.start() if ending else held.index(END) if might_end else len(held)
        if arrived and held[:length].endswith(b"\r") and not ending:  # its line feed may be next
            length -= 1
        output, held = held[:length], held[length:]
        is_awaited |= snippets.WANTS_LINE in output
        if text := decode(output.replace(snippets.WANTS_LINE, b"").replace(b"\r\n", b"\n")):
            console.show(text)
        if ending and ending[1]:
            raise PythonError(ending[1])
        if ending or _RESTARTED.search(recent := (recent + output)[-32:]):
            return
        if is_awaited or (reads_unasked and quiet_reads >= _QUIET_READS):
            line = console.next_line(is_awaited)
            if line or (line == "" and is_awaited):
                repl.port.write(_encode(line) if line else snippets.NO_MORE_LINES)
                is_awaited, quiet_reads = False, 0


def _encode(line: str) -> bytes:
    """Control characters would steer the REPL. The built-in input() needs the return, and `uart.readline` the feed."""
    data = _CONTROL_CHARACTERS.sub("", line).encode(errors="replace")
    if len(data) > _LONGEST_LINE:
        raise BitFlowError(f"A line of the input has over {_LONGEST_LINE:,} bytes, which is too long for the board.")
    return data + b"\r\n"
