"""The serial server's loop. docs/protocol.md describes what it speaks."""

from microbit import Image, button_a, button_b, display, uart
from micropython import const

import bitflow_engine as engine
import bitflow_lines as lines
import bitflow_requests as requests
from bitflow_flash import address_of, call, read_setting
from kernels.text_lines import rest
from layout import IDENTITY_AT
from text_layout import KIND_IDS, LONGEST_REQUEST

_CHECK_SIZE = const(10)  # of the prefix, with its space
# About 8 ms of the timers'. Each byte that arrives is one too, so the UART's 128 bytes cannot fill meanwhile.
_INTERRUPTS_A_REST = const(16)

if engine.label_count:
    __import__("bitflow_answers")  # all that such a model is for, so its first answer is as quick as the rest
else:
    import bitflow_stream


def serve() -> None:
    waiting, has_input, a_was_pressed, b_was_pressed = (
        requests.waiting,
        uart.any,
        button_a.was_pressed,
        button_b.was_pressed,
    )
    display.show(Image.HAPPY)
    print("READY\nfree=%d" % engine.free())
    while True:
        if waiting:
            _take(waiting.pop(0))
        elif has_input():
            requests.receive()
        elif requests.partial:
            call(1, 0, 0, rest)  # its end is about to come
        elif (scroll := a_was_pressed()) or b_was_pressed():
            if engine.kind != KIND_IDS:
                import bitflow_toy

                bitflow_toy.tell(not scroll)
                display.show(Image.HAPPY)
        else:
            call(_INTERRUPTS_A_REST, 0, 0, rest)


def _take(line: bytes) -> None:
    if line == requests.CANCEL:
        return
    problem = "request longer than 2048 bytes" * (len(line) > LONGEST_REQUEST)
    start = _CHECK_SIZE * line.startswith(b"#")
    if start and not problem:
        lines.start_check(address_of(line) + start, len(line) - start)
        problem = "check does not match: bytes were lost, send it again" * (line[:start].lower() != lines.check(b" "))
    if problem:
        print("ERR:" + problem)
        return
    try:
        if line.startswith(requests.NO_ROOM):
            raise MemoryError
        _answer(line, start)
    except ValueError as error:
        lines.send(b"ERR:" + str(error).encode() + b"\r\n")
    except MemoryError:
        lines.send(b"ERR:out of memory: send a shorter request\r\n")
    if start:
        uart.write(lines.check(b"\r\n"))


def _answer(line: bytes, start: int) -> None:
    verb, first, end = requests.find_parts(line, start)
    if verb == b"INFO":
        kind = b" kind=" + engine.kind_name.encode()
        lines.send(read_setting(IDENTITY_AT) + b" free=%d" % engine.free() + kind * bool(start) + b"\r\n")
    elif verb in (b"GEN:", b"ASK:") and not engine.label_count:
        tokens, options = requests.options(line, start, end, 10)
        is_text = verb == b"ASK:"
        prompt = requests.text(line, first, end) if is_text else memoryview(line)[first:end]
        bitflow_stream.ask(prompt, tokens, is_text, options)
    else:
        import bitflow_answers

        bitflow_answers.answer(verb, line, start, first, end)
