"""The server's requests other than a writer's GEN: and ASK:. For a writer, it imports this at the first of them."""

from array import array

from machine import mem32
from micropython import const
from utime import ticks_diff, ticks_ms

import bitflow_engine as engine
import bitflow_requests as requests
from bitflow_flash import address_of, call
from bitflow_lines import buffer, send, send_ids
from kernels.text_lines import escape
from layout import VOCABULARY_SIZE_AT
from text_layout import MARKERS, MOST_OPTIONS, MOST_TOKENS, TOKENS_IN_A_REPLY

if engine.label_count:
    import bitflow_labeller as labeller
else:
    import bitflow_writer as writer

_BYTES_AT_ONCE = const(90)  # each may take three in the buffer


def answer(verb: bytes, start: int, first: int, end: int) -> None:
    """The request starts at `start`, and its text runs from `first` to `end`."""
    if verb == b"CHOOSE:":
        _choose(first, end)
    elif verb == b"FORGET":
        if not engine.label_count:
            writer.forget()
        send(b"OK\r\n")
    elif verb in (b"REPLY:", b"ASK:"):
        tokens, options = requests.options(start, end, TOKENS_IN_A_REPLY)
        text = requests.text(first, end)
        if engine.label_count:
            _send_answer(text, tokens)
        else:
            import bitflow_memory
            import bitflow_stream

            options["keep"] = bitflow_memory.resume_conversation()
            bitflow_stream.write(text, tokens, True, options)
            writer.conversation = bitflow_memory.remember()
    elif verb in (b"PREDICT:", b"GEN:"):
        if engine.label_count:
            labeller.refuse_writing()
        import bitflow_guesses

        count = requests.options(start, end, 5)[0]
        guesses = bitflow_guesses.predict(requests.text(first, end), count)
        for token, piece, probability in guesses:
            _send_line(b"P:%d %.6g " % (token, probability), piece)
        ids = array("H", (guess[0] for guess in guesses))
        send_ids(b"O:", address_of(ids), len(ids))
    else:
        raise ValueError("unknown request: use GEN:, ASK:, REPLY:, PREDICT:, CHOOSE:, FORGET or INFO")


def _choose(first: int, end: int) -> None:
    """A hundred options would fill the heap, so they stay in the line until each is wanted."""
    bars = [end]
    while bars[-1] < requests.size and len(bars) < MOST_OPTIONS + 2:
        bars.append(requests.next_bar(bars[-1] + 1))

    def option(place: int) -> bytes:
        field = requests.line[bars[place] + 1 : bars[place + 1]]
        return bytes(requests.text(0, len(field), field))

    if engine.label_count:
        chooser = labeller.choose
    else:
        import bitflow_guesses

        chooser = bitflow_guesses.choose
    choice, confidence = chooser(requests.text(first, end), len(bars) - 1, option, requests.is_cancelled)
    _send_line(b"C:%.6g" % confidence + b" " * bool(choice), choice or b"")


def _send_answer(question: memoryview, tokens: int) -> None:
    """In the form of a writer's reply, with the end marker as its one token."""
    engine.within("the token count", tokens, MOST_TOKENS)
    send_ids(b"S:", engine.context, labeller.encode(question))
    end, started = b"%d" % (mem32[VOCABULARY_SIZE_AT] - MARKERS + 1), ticks_ms()
    if tokens:
        text = labeller.answer(question)
        _send_line(b"T:" + end + b" %dms E0 " % ticks_diff(ticks_ms(), started), text)
    send(b"O:" + end * bool(tokens) + b"\r\n")


def _send_line(head: bytes, text: bytes) -> None:
    send(head)
    for at in range(0, len(text), _BYTES_AT_ONCE):
        send(buffer, call(buffer, address_of(text) + at, min(len(text) - at, _BYTES_AT_ONCE), escape))
    send(b"\r\n")
