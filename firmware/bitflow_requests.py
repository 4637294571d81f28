"""Requests: from bytes on the wire to a prompt and its options."""

from typing import TYPE_CHECKING

from microbit import uart
from micropython import const

if TYPE_CHECKING:
    from typing import Any

_LONGEST_REQUEST = const(2048)
_LONGEST_OPTIONS = const(256)
_LINE_OVERHEAD = const(32)  # heap bytes for each waiting line, besides its text
CANCEL = b"\x18"

waiting: "list[bytes]" = []  # whole lines, and CANCEL wherever that byte came
_partial = b""


def receive() -> None:
    """Empty the UART's small buffer, unless so much is waiting that the heap is at risk."""
    global _partial
    if sum(map(len, waiting)) + _LINE_OVERHEAD * len(waiting) < _LONGEST_REQUEST:
        lines = (uart.read(128) or b"").replace(b"\r", b"\n").replace(CANCEL, CANCEL + b"\n").split(b"\n")
        for place, part in enumerate(lines):
            if place:
                if len(_partial) > _LONGEST_REQUEST or _partial.strip():
                    waiting.append(_partial)
                _partial = b""
            if part.endswith(CANCEL):
                _partial = CANCEL
            elif len(_partial) <= _LONGEST_REQUEST:  # past that it will be refused, so the rest can go
                _partial += part


def parse(line: bytes) -> "tuple[memoryview, bool, int, dict[str, Any]] | None":
    """Returns the prompt, whether it is text, the token count and the options, or None for INFO."""
    if len(line) > _LONGEST_REQUEST:
        raise ValueError("request longer than 2048 bytes")
    # The heap has few gaps of 2 KB, so the prompt is not copied.
    bar = line.find(b"|")
    end, fields = (len(line), []) if bar < 0 else (bar, line[bar + 1 : bar + _LONGEST_OPTIONS].split(b"|", 7))
    if len(line) - end > _LONGEST_OPTIONS:
        raise ValueError("options longer than 256 bytes")
    options: dict[str, Any] = {}
    for field in fields[1:]:
        pair = field.split(b"=", 1)
        key = pair[0].strip()
        if len(pair) < 2 or key not in (b"temp", b"penalty", b"top_k", b"seed", b"keep", b"sum"):
            raise ValueError("unknown option: use temp=, penalty=, top_k=, seed=, keep= or sum=")
        options[key.decode()] = _number(pair[1], key.decode())
    total = sum(memoryview(line)[:end])
    if options.pop("sum", total) != total:
        raise ValueError("sum does not match: bytes were lost, send it again")
    if options.get("keep", 0) not in (0, 1):
        raise ValueError("keep must be 0 or 1")

    start = line.find(b":", 0, end) + 1
    verb = line[: start or len(line)].strip()
    if verb == b"INFO":
        return None
    is_text = verb == b"ASK:"
    if not (is_text or verb == b"GEN:"):
        raise ValueError("unknown request: send GEN:, ASK: or INFO")
    tokens = _number(fields[0], "the token count") if fields else 10
    return _text(line, start, end) if is_text else memoryview(line)[start:end], is_text, tokens, options


def _number(field: bytes, name: str) -> "Any":
    field = field.strip()
    try:
        if len(field) <= 32 and field.strip(b"+-.eE"):  # MicroPython reads a lone point as 0.0
            return int(field) if field.isdigit() else float(field)
    except ValueError:
        pass
    raise ValueError(name + " must be a number")


def _text(line: bytes, start: int, end: int) -> memoryview:
    text = memoryview(line)[start:end]
    try:
        if text and min(text) < 0x20:
            raise ValueError
        if line.find(b"%", start, end) >= 0:
            text = _unescaped(line, start, end)
        str(text, "utf-8")
    except ValueError:
        raise ValueError("text must be UTF-8, with %, | and control bytes percent-encoded")  # noqa: B904
    return text


def _unescaped(line: bytes, at: int, end: int) -> memoryview:
    text, length = bytearray(end - at), 0
    while at < end:
        byte = line[at]
        if byte == ord("%"):
            digits = line[at + 1 : at + 3]
            if len(digits) < 2 or digits.strip(b"0123456789abcdefABCDEF"):
                raise ValueError
            byte = int(digits, 16)
            at += 2
        text[length] = byte
        at, length = at + 1, length + 1
    return memoryview(text)[:length]
