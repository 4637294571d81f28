"""The serial server. docs/protocol.md describes what it speaks."""

import gc
from typing import TYPE_CHECKING

from machine import mem16, mem32
from microbit import Image, button_a, button_b, display, sleep, uart
from micropython import const
from utime import ticks_ms

import bitflow_requests as requests
from bitflow_flash import address_of, call, read_setting
from kernels.text_lines import add_to_check, format_ids, format_token_line, rest
from kernels.text_rules import feed_ahead, write_token
from layout import IDENTITY_AT
from text_layout import (
    CHECK,
    KIND_CHAT,
    KIND_LABELS,
    KIND_TEXT,
    LONGEST_REQUEST,
    MUST_GO_ON,
    SENDS_TEXT,
    TOKENS_LEFT,
    VERDICT,
    WRITTEN,
)

if TYPE_CHECKING:
    from typing import Any

_IDS_AT_ONCE = const(32)
_SEND_BUFFER = const(19)  # bytes that go out on the wire while the processor does other work
_CHECK_SIZE = const(10)  # of the prefix, with its space
# About 8 ms of the timers'. Each byte that arrives is one too, so the UART's 128 bytes cannot fill meanwhile.
_INTERRUPTS_A_REST = const(16)
buffer = bytearray(5 * _IDS_AT_ONCE)  # also holds the longest T: line

gc.collect()
try:
    import bitflow_engine as engine

    _problem = ""
except (OSError, MemoryError) as error:
    _problem = str(error)


def serve() -> None:
    uart.init(115200)
    if _problem:
        display.show(Image.NO)
        print("ERR:" + _problem)
    else:
        if engine.kind == KIND_LABELS:
            __import__("bitflow_guesses")  # all that such a model is for, so its first answer is as quick as the rest
            __import__("bitflow_answers")
        print("READY\nfree=%d" % _free())
    waiting, has_input, a_was_pressed, b_was_pressed = (
        requests.waiting,
        uart.any,
        button_a.was_pressed,
        button_b.was_pressed,
    )
    while True:
        if waiting:
            _take(waiting.pop(0))
        elif has_input():
            requests.receive()
        elif _problem:
            sleep(2)  # there may be no kernels
        elif (scroll := a_was_pressed()) or b_was_pressed():
            if engine.kind in (KIND_TEXT, KIND_CHAT):
                import bitflow_toy

                bitflow_toy.tell_story(not scroll)
        else:
            call(_INTERRUPTS_A_REST, 0, 0, rest)


def send(data: "bytes | bytearray", size: int = -1) -> None:
    size = len(data) if size < 0 else size
    call(engine.mailbox, data, size, add_to_check)
    uart.write(data, size)


def _free() -> int:
    gc.collect()
    return gc.mem_free()  # type: ignore[attr-defined, no-any-return]  # MicroPython adds it


def _check() -> bytes:
    return b"#%04x%04x" % (mem16[engine.mailbox + CHECK + 2], mem16[engine.mailbox + CHECK])


def _take(line: bytes) -> None:
    if line == requests.CANCEL:
        return
    problem = _problem or "request longer than 2048 bytes" * (len(line) > LONGEST_REQUEST)
    start = _CHECK_SIZE * line.startswith(b"#")
    if start and not problem:
        mem32[engine.mailbox + CHECK] = 0
        call(engine.mailbox, address_of(line) + start, len(line) - start, add_to_check)
        problem = "check does not match: bytes were lost, send it again" * (line[:start].lower() != _check() + b" ")
    if problem:
        print("ERR:" + problem)
        return
    try:
        if line.startswith(requests.NO_ROOM):
            raise MemoryError
        _answer(line, start)
    except ValueError as error:
        send(b"ERR:" + str(error).encode() + b"\r\n")
    except MemoryError:
        send(b"ERR:out of memory: send a shorter request\r\n")
    if start:
        uart.write(_check() + b"\r\n")


def _answer(line: bytes, start: int) -> None:
    verb, first, end = requests.find_parts(line, start)
    if verb in (b"GEN:", b"ASK:"):
        tokens, options = requests.options(line, start, end, 10)
        if options.get("keep") and engine.owner is not serve:
            raise ValueError("keep has no earlier request to go on from")
        is_text = verb == b"ASK:"
        write(requests.text(line, first, end) if is_text else memoryview(line)[first:end], tokens, is_text, options)
    elif verb == b"INFO":
        kind = b" kind=" + (b"ids", b"text", b"chat", b"labels")[engine.kind]
        send(read_setting(IDENTITY_AT) + b" free=%d" % _free() + kind * bool(start) + b"\r\n")
    else:
        import bitflow_answers

        bitflow_answers.answer(verb, line, start, first, end)


def write(prompt: memoryview, tokens: int, is_text: bool, options: "dict[str, Any]") -> None:
    """Send the S:, T: and O: lines."""
    if is_text:
        engine.require_writer()
    request = engine.prepare(prompt, tokens, is_text, **options)
    written = bytearray(2 * tokens)
    length, mailbox, written_at = engine.start(*request), engine.mailbox, address_of(written)
    mem32[mailbox + SENDS_TEXT], mem32[mailbox + WRITTEN] = is_text, written_at
    _send_ids(b"S:", engine.context, length)
    for first in range(1, length, _IDS_AT_ONCE):
        if first > 1 and stop_if_cancelled():
            break
        engine.read(first, min(first + _IDS_AT_ONCE, length))
    else:
        engine.owner = serve
    stop_if_cancelled()
    _write_tokens(mailbox)
    _send_ids(b"O:", written_at, (mem32[mailbox + WRITTEN] - written_at) // 2)


def _write_tokens(mailbox: int) -> None:
    # Looked up once: this loop is the only Python that runs for each token, and it allocates nothing.
    kernel, now, put, has_input, line, at = call, ticks_ms, uart.write, uart.any, buffer, address_of(buffer)
    started = now()
    while kernel(mailbox, 0, 0, write_token):
        size = kernel(at, mailbox, now() - started, format_token_line)
        # One test and not two, since at every 64th jump MicroPython has CODAL do 0.5 ms of housekeeping.
        if (size > _SEND_BUFFER) | has_input():
            # Writing to a full buffer would wait until it is empty, so the rest waits for half of the next token.
            sent = put(line, min(size, _SEND_BUFFER))
            if has_input():
                stop_if_cancelled()
            started = now()
            kernel(mailbox, 0, 0, feed_ahead)
            put(line, sent, size - sent)
        else:
            put(line, size)
            started = now()


def stop_if_cancelled() -> bool:
    if uart.any():
        requests.receive()
    is_cancelled = requests.CANCEL in requests.waiting
    if is_cancelled:  # a rude word gets one more token, to become an innocent one
        left = engine.mailbox + TOKENS_LEFT
        mem32[left] = min(mem32[left], mem32[engine.mailbox + VERDICT] == MUST_GO_ON)
    return is_cancelled


def _send_ids(prefix: bytes, address: int, length: int) -> None:
    send(prefix)
    for first in range(0, length, _IDS_AT_ONCE):
        count = min(_IDS_AT_ONCE, length - first)
        size = call(buffer, address + 2 * first, count, format_ids)
        send(buffer, size - (first + count == length))  # no comma after the last
    send(b"\r\n")
