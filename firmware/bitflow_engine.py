"""The model on the board, and feeding a text to it. bitflow_writer.py and bitflow_labeller.py build on this.

Importing it raises OSError if the weights are not in flash.
"""

import gc
import struct

from machine import mem32

import bitflow_stored
from bitflow_flash import address_of, call, load_model, read_setting
from kernels.control import run
from kernels.text import copy_bytes, encode
from layout import LABELS_AT, LONGEST_PROMPT, PROMPT_PART, UNREAD
from text_layout import AFTER_PROMPT_AT, KIND_AT, START_AT

gc.collect()  # keeps what lasts low in the heap, leaving one large gap above
mailbox_bytes, scores, counts, state, _scratch = load_model()
mailbox = address_of(mailbox_bytes)
context = address_of(scores)  # reading a text makes no scores, so its ids can lie there
bitflow_stored.spare = scores

kind, label_count = mem32[KIND_AT], mem32[LABELS_AT]
kind_name = ("ids", "text", "chat", "labels")[kind]
before_prompt, after_prompt = read_setting(START_AT), read_setting(AFTER_PROMPT_AT)


def within(name: str, value: float, most: int, number_type: type = int, least: int = 0) -> float:
    if not (isinstance(value, (int, number_type)) and least <= value <= most):
        raise ValueError("%s must be a %snumber from %d to %d" % (name, "whole " * (number_type is int), least, most))
    return value


def free() -> int:
    gc.collect()
    return gc.mem_free()  # type: ignore[attr-defined, no-any-return]  # MicroPython adds it


def without_last_spaces(prompt: "bytes | memoryview") -> int:
    """Returns the length. A piece brings the space before its word, so those are not fed in."""
    end = len(prompt)
    within("the prompt's length", end, LONGEST_PROMPT)
    while end and prompt[end - 1] == 32:
        end -= 1
    return end


def encode_at(ids: "int | bytearray", text: "bytes | memoryview", length: int, spelt: int) -> int:
    """Returns the bytes that its ids take. `spelt` is the two bytes that it goes on from."""
    size = call(ids, text, spelt << 12 | length, encode)
    if size < 0:
        raise ValueError("the text has too many tokens: shorten it")
    return size


def append(place: int, ids: "bytes | bytearray") -> int:
    """Put halfwords in the context, and return the place after them."""
    call(context + 2 * place, len(ids), ids, copy_bytes)
    return place + len(ids) // 2


def read(first: int, end: int, length: int = 0) -> None:
    """Move on through these ids of the context. The last one waits in the mailbox for the next token.

    Give the whole `length` if more of the text is to be read, which lets the model skip what will be forgotten.
    """
    if first < end:
        struct.pack_into("III", mailbox_bytes, UNREAD, end - first, context + 2 * first, length and length - end)
        run_part(PROMPT_PART)


def run_part(part: int) -> None:
    call(mem32[mailbox + part], mailbox, 0, run)


def score(place: int) -> float:
    return struct.unpack_from("f", scores, 4 * place)[0]  # type: ignore[no-any-return]
