"""The server's other requests. It imports this at the first of them."""

from micropython import const

import bitflow_engine as engine
import bitflow_requests as requests
from bitflow_flash import address_of, call
from bitflow_server import buffer, send, stop_if_cancelled, write
from kernels.text_lines import escape
from text_layout import MOST_OPTIONS, TOKENS_IN_A_REPLY

_BYTES_AT_ONCE = const(50)  # each may take three in the buffer


def answer(verb: bytes, line: bytes, start: int, first: int, end: int) -> None:
    """The request starts at `start`, and its text runs from `first` to `end`."""
    if verb == b"FORGET":
        engine.forget()
        send(b"OK\r\n")
    elif verb == b"REPLY:":
        import bitflow_memory

        tokens, options = requests.options(line, start, end, TOKENS_IN_A_REPLY)
        text = requests.text(line, first, end)
        options["keep"] = bitflow_memory.resume_conversation()
        write(text, tokens, True, options)
        engine.conversation = bitflow_memory.remember()
    elif verb == b"PREDICT:":
        import bitflow_guesses

        count = requests.options(line, start, end, 5)[0]
        guesses = bitflow_guesses.predict(requests.text(line, first, end), count)
        for token, piece, probability in guesses:
            _send_line(b"P:%d %.6g" % (token, probability), piece)
        send(b"O:" + b",".join([b"%d" % guess[0] for guess in guesses]) + b"\r\n")
    elif verb == b"CHOOSE:":
        import bitflow_guesses

        choices = line[end:].split(b"|", MOST_OPTIONS + 1)[1:]
        for place, field in enumerate(choices):
            choices[place] = bytes(requests.text(field, 0, len(field)))
        choice, confidence = bitflow_guesses.choose(requests.text(line, first, end), choices, stop_if_cancelled)
        _send_line(b"C:%.6g" % confidence, choice)
    else:
        raise ValueError("unknown request: use GEN:, ASK:, REPLY:, PREDICT:, CHOOSE:, FORGET or INFO")


def _send_line(head: bytes, text: "bytes | None") -> None:
    send(head)
    if text is not None:
        send(b" ")
        for at in range(0, len(text), _BYTES_AT_ONCE):
            send(buffer, call(buffer, address_of(text) + at, min(len(text) - at, _BYTES_AT_ONCE), escape))
    send(b"\r\n")
