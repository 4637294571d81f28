"""Requests: from bytes on the wire to a prompt and its options."""

from typing import TYPE_CHECKING

from microbit import uart
from micropython import const

from bitflow_flash import address_of, call
from kernels.text import copy_bytes
from kernels.text_lines import unescape
from text_layout import LONGEST_REQUEST

if TYPE_CHECKING:
    from typing import Any

_LONGEST_OPTIONS = const(256)
_MOST_AHEAD = const(1024)
_CANCEL = b"\x18"

# A heap that has been in use may have no gap for a long request, so each is written into this, and has `size` bytes.
line, size = bytes(LONGEST_REQUEST + 1), 0
gathered = 0  # bytes of the next
_ahead = b""  # what has arrived and is not yet in the line


def gather() -> bool:
    """Take in what has arrived. Returns whether that ends a request."""
    global _ahead, gathered, size
    part, *rest = (_ahead or uart.read(128) or b"").replace(b"\r", b"\n").split(b"\n", 1)
    _ahead, start = b"".join(rest), part.rfind(_CANCEL) + 1
    gathered *= not start
    size = min(gathered + len(part) - start, LONGEST_REQUEST + 1)  # past that it will be refused, so the rest can go
    call(address_of(line) + gathered, size - gathered, address_of(part) + start, copy_bytes)
    gathered = 0 if rest else size
    return bool(rest)


def has_input() -> bool:
    return bool(_ahead) or uart.any()


def is_cancelled() -> bool:
    """This also empties the UART's small buffer, unless so much is waiting that the heap is at risk."""
    global _ahead
    if len(_ahead) < _MOST_AHEAD:
        _ahead += uart.read(128) or b""
    return _CANCEL in _ahead


def find_parts(start: int) -> "tuple[bytes, int, int]":
    """Returns the verb, with its colon, and where the prompt starts and ends."""
    end = next_bar(start)
    colon = line.find(b":", start, end) + 1
    return line[start : min(colon or size, start + _LONGEST_OPTIONS)].strip(), colon, end


def next_bar(start: int) -> int:
    """Or else the request's end."""
    bar = line.find(b"|", start, size)
    return size if bar < 0 else bar


def options(start: int, end: int, count: int) -> "tuple[int, dict[str, Any]]":
    """Returns the count, for which the argument is the default, and the options, that follow a request's prompt."""
    if size - end > _LONGEST_OPTIONS:
        raise ValueError("options longer than 256 bytes")
    fields = line[end:size].split(b"|", 8)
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


def text(start: int, end: int, source: bytes = line) -> memoryview:
    """Decodes that part where it lies."""
    length = call(address_of(source) + start, end - start, 0, unescape)
    decoded = memoryview(source)[start : start + length]
    try:
        if length < 0:
            raise ValueError
        str(decoded, "utf-8")
    except MemoryError:
        pass  # it is checked before it is copied
    except ValueError:
        raise ValueError("text must be UTF-8, with %, | and control bytes percent-encoded")  # noqa: B904
    return decoded
