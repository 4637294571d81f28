"""Sending a writer's reply token by token."""

from typing import TYPE_CHECKING

from machine import mem32
from microbit import uart
from micropython import const
from utime import ticks_ms

import bitflow_writer as writer
from bitflow_engine import context, mailbox, read
from bitflow_flash import address_of, call
from bitflow_lines import buffer, send_ids
from bitflow_requests import is_cancelled, line
from kernels.text_rules import feed_ahead, write_tokens
from kernels.text_token_line import format_token_line
from text_layout import CLOCK, IDS_A_WRITE, SENDS_TEXT, TOKENS_LEFT, WRITTEN

if TYPE_CHECKING:
    from typing import Any

USED_BY = "writers"
_READ_AT_ONCE = const(32)  # ids of the prompt, between two looks for a cancel
_SEND_BUFFER = const(19)  # bytes that go out on the wire while the processor does other work


def ask(prompt: memoryview, tokens: int, is_text: bool, options: "dict[str, Any]") -> None:
    if options.get("keep") and writer.owner is not write:
        raise ValueError("keep has no earlier request to go on from")
    write(prompt, tokens, is_text, options)


def write(prompt: memoryview, tokens: int, is_text: bool, options: "dict[str, Any]") -> None:
    """Send the S:, T: and O: lines."""
    length = writer.start(*writer.prepare(prompt, tokens, is_text, **options))
    written_at = address_of(line)  # the request has been read, so the new ids take its place
    mem32[mailbox + SENDS_TEXT], mem32[mailbox + WRITTEN] = is_text, written_at
    send_ids(b"S:", context, length, lambda place: read(place, place + 1, length))
    for first in range((length - 1) // IDS_A_WRITE + 1, length, _READ_AT_ONCE):
        if first > _READ_AT_ONCE and is_cancelled():
            break
        read(first, min(first + _READ_AT_ONCE, length), length)
    else:
        writer.owner = write
    _stop_if_cancelled()
    _write_tokens(mailbox)
    send_ids(b"O:", written_at, (mem32[mailbox + WRITTEN] - written_at) // 2)


def _write_tokens(mailbox: int) -> None:
    # Looked up once: this loop is the only Python that runs for each token, and it allocates nothing.
    kernel, now, put, has_input, text, at = call, ticks_ms, uart.write, uart.any, buffer, address_of(buffer)
    mem32[mailbox + CLOCK] = now()
    while kernel(mailbox, 0, 0, write_tokens):
        size = kernel(at, mailbox, now(), format_token_line)
        # One test and not two, since at every 64th jump MicroPython has CODAL do 0.5 ms of housekeeping.
        if (size > _SEND_BUFFER) | has_input():
            # Writing to a full buffer would wait until it is empty, so the rest waits for half of the next token.
            sent = put(text, min(size, _SEND_BUFFER))
            if has_input():
                _stop_if_cancelled()
            kernel(mailbox, 0, 0, feed_ahead)
            put(text, sent, size - sent)
        else:
            put(text, size)


def _stop_if_cancelled() -> None:
    if is_cancelled():
        mem32[mailbox + TOKENS_LEFT] = 0
