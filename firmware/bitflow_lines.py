"""Sending the server's lines, and keeping the check on them."""

from typing import TYPE_CHECKING

from machine import mem16, mem32
from microbit import uart

from bitflow_engine import mailbox
from bitflow_flash import call
from kernels.text_lines import add_to_check, format_ids
from text_layout import CHECK, IDS_A_WRITE, LONGEST_TOKEN_LINE

if TYPE_CHECKING:
    from collections.abc import Callable

buffer = bytearray(LONGEST_TOKEN_LINE)


def start_check(request: int, size: int) -> None:
    mem32[mailbox + CHECK] = 0
    call(mailbox, request, size, add_to_check)


def check(ending: bytes) -> bytes:
    return b"#%04x%04x" % (mem16[mailbox + CHECK + 2], mem16[mailbox + CHECK]) + ending


def send(data: "bytes | bytearray", size: int = -1) -> None:
    size = len(data) if size < 0 else size
    call(mailbox, data, size, add_to_check)
    uart.write(data, size)


def send_ids(prefix: bytes, address: int, length: int, meanwhile: "Callable[[int], object]" = bool) -> None:
    """`meanwhile` is given 1, 2 and so on between writes, while the UART sends the last one."""
    send(prefix)
    for first in range(0, length, IDS_A_WRITE):
        if first:
            meanwhile(first // IDS_A_WRITE)
        count = min(IDS_A_WRITE, length - first)
        size = call(buffer, address + 2 * first, count, format_ids)
        send(buffer, size - (first + count == length))  # no comma after the last
    send(b"\r\n")
