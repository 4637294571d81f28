"""Requests: from bytes on the wire to a prompt and its options."""

from typing import TYPE_CHECKING

from microbit import uart
from micropython import const

if TYPE_CHECKING:
    from typing import Any

_LONGEST_REQUEST = const(2048)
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


def parse(line: bytes) -> "tuple[bytes, bool, int, dict[str, Any]] | None":
    """Returns the prompt, whether it is text, the token count and the options, or None for INFO."""
    if len(line) > _LONGEST_REQUEST:
        raise ValueError("request longer than 2048 bytes")
    fields = line.split(b"|", 8)
    options: dict[str, Any] = {}
    for field in fields[2:]:
        pair = field.split(b"=", 1)
        key = pair[0].strip()
        if len(pair) < 2 or key not in (b"temp", b"penalty", b"top_k", b"seed", b"keep", b"sum"):
            raise ValueError("unknown option: use temp=, penalty=, top_k=, seed=, keep= or sum=")
        options[key.decode()] = _number(pair[1], key.decode())
    total = sum(fields[0])
    if options.pop("sum", total) != total:
        raise ValueError("sum does not match: bytes were lost, send it again")
    if options.get("keep", 0) not in (0, 1):
        raise ValueError("keep must be 0 or 1")

    if line.strip() == b"INFO":
        return None
    head = fields[0].lstrip()
    is_text = head.startswith(b"ASK:")
    if not (is_text or head.startswith(b"GEN:")):
        raise ValueError("unknown request: send GEN:, ASK: or INFO")
    tokens = _number(fields[1], "the token count") if len(fields) > 1 else 10
    return _text(head) if is_text else head[4:], is_text, tokens, options


def _number(field: bytes, name: str) -> "Any":
    field = field.strip()
    try:
        if len(field) <= 32 and field.strip(b"+-.eE"):  # MicroPython reads a lone point as 0.0
            return int(field) if field.isdigit() else float(field)
    except ValueError:
        pass
    raise ValueError(name + " must be a number")


def _text(head: bytes) -> bytes:
    text, start = bytearray(), 4
    try:
        if min(head) < 0x20:
            raise ValueError
        while (escape := head.find(b"%", start)) >= 0:
            digits = head[escape + 1 : escape + 3]
            if len(digits) < 2 or digits.strip(b"0123456789abcdefABCDEF"):
                raise ValueError
            text.extend(head[start:escape])
            text.append(int(digits, 16))
            start = escape + 3
        text.extend(head[start:])
        return text.decode().encode()
    except ValueError:
        raise ValueError("text must be UTF-8, with %, | and control bytes percent-encoded")  # noqa: B904
