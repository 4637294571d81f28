"""The serial server's loop. docs/protocol.md describes what it speaks."""

from microbit import Image, button_a, button_b, display, uart
from micropython import const

import bitflow_engine as engine
import bitflow_lines as lines
import bitflow_requests as requests
from bitflow_flash import address_of, call, read_setting
from kernels.text_lines import rest
from layout import IDENTITY_AT
from text_layout import LONGEST_REQUEST

_CHECK_SIZE = const(10)  # of the prefix, with its space
# About 8 ms of the timers'. Each byte that arrives is one too, so the UART's 128 bytes cannot fill meanwhile.
_INTERRUPTS_A_REST = const(16)

if engine.label_count:
    __import__("bitflow_answers")  # all that such a model is for, so its first answer is as quick as the rest
else:
    import bitflow_stream


def serve() -> None:
    display.show(Image.HAPPY)
    print("READY\nfree=%d" % engine.free())
    while True:
        if requests.has_input():
            if requests.gather():
                _take(requests.line, requests.size)
        elif (scroll := button_a.was_pressed()) or button_b.was_pressed():
            __import__("bitflow_toy").tell(not scroll)
        else:
            call(1 if requests.gathered else _INTERRUPTS_A_REST, 0, 0, rest)  # a line's end may be about to come


def _take(line: bytes, size: int) -> None:
    if size > LONGEST_REQUEST:
        print("ERR:request longer than 2048 bytes")
        return
    if not size or (line[0] <= 32 and max(memoryview(line)[:size]) <= 32):  # a blank line
        return
    start = _CHECK_SIZE * line.startswith(b"#")
    if start:
        lines.start_check(address_of(line) + start, size - start)
        if size < start or line[:start].lower() != lines.check(b" "):
            print("ERR:check does not match: bytes were lost, send it again")
            return
    try:
        _answer(start)
    except ValueError as error:
        lines.send(b"ERR:" + str(error).encode() + b"\r\n")
    except MemoryError:
        lines.send(b"ERR:out of memory: send a shorter request\r\n")
    if start:
        uart.write(lines.check(b"\r\n"))


def _answer(start: int) -> None:
    verb, first, end = requests.find_parts(start)
    if verb == b"INFO":
        kind = b" kind=" + engine.kind_name.encode()
        lines.send(read_setting(IDENTITY_AT) + b" free=%d" % engine.free() + kind * bool(start) + b"\r\n")
    elif verb in (b"GEN:", b"ASK:") and not engine.label_count:
        tokens, options = requests.options(start, end, 10)
        is_text = verb == b"ASK:"
        prompt = requests.text(first, end) if is_text else memoryview(requests.line)[first:end]
        bitflow_stream.ask(prompt, tokens, is_text, options)
    else:
        import bitflow_answers

        bitflow_answers.answer(verb, start, first, end)
