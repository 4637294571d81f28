"""Requests: from bytes on the wire to a prompt and its options."""

from typing import TYPE_CHECKING

from microbit import uart
from micropython import const

from bitflow_flash import address_of, call
from kernels.text_lines import unescape
from text_layout import LONGEST_REQUEST

if TYPE_CHECKING:
    from typing import Any

_LONGEST_OPTIONS = const(256)
_LINE_OVERHEAD = const(32)  # heap bytes for each waiting line, besides its text
CANCEL = b"\x18"
NO_ROOM = b"\x18!"  # starts what is left of a line that the heap could not hold

waiting: "list[bytes]" = []  # whole lines, and CANCEL wherever that byte came
partial = b""  # the start of the next


def receive() -> None:
    """Empty the UART's small buffer, unless so much is waiting that the heap is at risk."""
    global partial
    if sum(map(len, waiting)) + _LINE_OVERHEAD * len(waiting) < LONGEST_REQUEST:
        lines = (uart.read(128) or b"").replace(b"\r", b"\n").replace(CANCEL, CANCEL + b"\n").split(b"\n")
        for place, part in enumerate(lines):
            if place:
                if len(partial) > LONGEST_REQUEST or (partial and not partial.isspace()):
                    waiting.append(partial)
                partial = b""
            if part.endswith(CANCEL):
                partial = CANCEL
            elif len(partial) <= LONGEST_REQUEST:  # past that it will be refused, so the rest can go
                try:
                    partial += part
                except MemoryError:
                    partial = NO_ROOM


def is_cancelled() -> bool:
    if uart.any():
        receive()
    return CANCEL in waiting


def find_parts(line: bytes, start: int) -> "tuple[bytes, int, int]":
    """Returns the verb, with its colon, and where the prompt starts and ends."""
    end = line.find(b"|")
    end = len(line) if end < 0 else end
    colon = line.find(b":", start, end) + 1
    return line[start : colon or len(line)].strip(), colon, end


def options(line: bytes, start: int, end: int, count: int) -> "tuple[int, dict[str, Any]]":
    """Returns the count, for which the argument is the default, and the options, that follow a request's prompt."""
    if len(line) - end > _LONGEST_OPTIONS:
        raise ValueError("options longer than 256 bytes")
    fields = line[end:].split(b"|", 8)
    found: dict[str, Any] = {}
    for field in fields[2:]:
        pair = field.split(b"=", 1)
        key = pair[0].strip()
        if len(pair) < 2 or key not in (b"temp", b"penalty", b"top_k", b"seed", b"keep", b"sum"):
            raise ValueError("unknown option: use temp=, penalty=, top_k=, seed=, keep= or sum=")
        name = key.decode()
        found[name] = _number(pair[1], name)
    if "sum" in found and found.pop("sum") != sum(memoryview(line)[start:end]):
        raise ValueError("sum does not match: bytes were lost, send it again")
    if found.get("keep", 0) not in (0, 1):
        raise ValueError("keep must be 0 or 1")
    return _number(fields[1], "the token count") if fields[1:] else count, found


def _number(field: bytes, name: str) -> "Any":
    field = field.strip()
    try:
        if len(field) <= 32 and field.strip(b"+-.eE"):  # MicroPython reads a lone point as 0.0
            return int(field) if field.isdigit() else float(field)
    except ValueError:
        pass
    raise ValueError(name + " must be a number")


def text(line: bytes, start: int, end: int) -> memoryview:
    """The heap has few gaps of 2 KB, so this decodes a part of the line where it lies."""
    size = call(address_of(line) + start, end - start, 0, unescape)
    decoded = memoryview(line)[start : start + size]
    try:
        if size < 0:
            raise ValueError
        if decoded and max(decoded) >= 0x80:
            str(decoded, "utf-8")
    except ValueError:
        raise ValueError("text must be UTF-8, with %, | and control bytes percent-encoded")  # noqa: B904
    return decoded
