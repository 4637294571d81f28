"""The serial server. docs/protocol.md describes what it speaks."""

import gc
from array import array

from microbit import Image, button_a, button_b, display, sleep, uart
from micropython import const
from utime import sleep_us, ticks_diff, ticks_ms

import bitflow_requests as requests
from bitflow_flash import address_of, call, read_setting
from kernels.text import format_ids, format_token_line
from layout import IDENTITY_AT, MOST_TOKENS

_IDS_AT_ONCE = const(64)
_SEND_BUFFER = const(19)  # bytes that go out on the wire while the next token is worked out
_BYTE_US = const(87)
_line = bytearray(5 * _IDS_AT_ONCE)  # also holds the longest T: line
_written = array("H", range(MOST_TOKENS))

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
        print("READY")
        print(_free())
    while True:
        if requests.waiting:
            try:
                _answer(requests.waiting.pop(0))
            except ValueError as error:
                print("ERR:%s" % error)
            except MemoryError:
                print("ERR:out of memory: send a shorter request")
        elif uart.any():
            requests.receive()
        elif (scroll := button_a.was_pressed()) or button_b.was_pressed():
            if not _problem and engine.end_token >= 0:
                import bitflow_toy

                bitflow_toy.tell_story(not scroll)
        else:
            sleep(2)


def _free() -> str:
    gc.collect()
    return "free=%d" % gc.mem_free()  # type: ignore[attr-defined]  # MicroPython adds it


def _answer(line: bytes) -> None:
    if line == requests.CANCEL:
        return
    if _problem:
        raise ValueError(_problem)
    request = requests.parse(line)
    if not request:
        print(read_setting(IDENTITY_AT).decode(), _free())
        return
    prompt, is_text, tokens, options = request
    if options.get("keep") and engine.owner is not serve:
        raise ValueError("keep has no earlier request to go on from")
    length = engine.begin(prompt, is_text, tokens, **options)

    _write_ids(b"S:", engine.context, length)
    for start in range(1, length, _IDS_AT_ONCE):
        if start > 1 and _is_cancelled():
            tokens = 0
            break
        engine.read(start, min(start + _IDS_AT_ONCE, length))
    else:
        engine.owner = serve
    _write_ids(b"O:", address_of(_written), _write_tokens(tokens, is_text))


def _write_tokens(tokens: int, is_text: bool) -> int:
    # Looked up once: this loop is the only Python that runs for each token, and it allocates nothing.
    step, mailbox, end_token, write, line = engine.step, engine.mailbox, engine.end_token, uart.write, _line
    for count in range(tokens):
        if _is_cancelled():
            return count
        started = ticks_ms()
        _written[count] = token = step()
        size = call(line, mailbox, 2 * ticks_diff(ticks_ms(), started) + is_text, format_token_line)
        if size > _SEND_BUFFER:
            # A full buffer would make the write wait until it is empty, where we need wait only for enough room.
            write(line, _SEND_BUFFER)
            sleep_us(_BYTE_US * (size - _SEND_BUFFER))
            write(line, _SEND_BUFFER, size - _SEND_BUFFER)
        else:
            write(line, size)
        if token == end_token:
            return count + 1
    return tokens


def _is_cancelled() -> bool:
    if uart.any():
        requests.receive()
    return requests.CANCEL in requests.waiting


def _write_ids(prefix: bytes, address: int, length: int) -> None:
    uart.write(prefix)
    for start in range(0, length, _IDS_AT_ONCE):
        count = min(_IDS_AT_ONCE, length - start)
        size = call(_line, address + 2 * start, count, format_ids)
        uart.write(_line, size - (start + count == length))  # no comma after the last
    uart.write(b"\r\n")
