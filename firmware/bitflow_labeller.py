"""A model that picks a label for a line. A label may be a whole answer."""

import struct
from typing import TYPE_CHECKING

from machine import mem16, mem32
from micropython import const

import bitflow_engine as engine
from bitflow_engine import append, context, label_count, mailbox, score
from bitflow_flash import call
from kernels.text import copy_bytes
from kernels.text_guesses import find_best, softmax
from kernels.vectors import clear
from layout import LABELS_PART, TOKEN, TRUNK_PART
from text_layout import LABEL_NAMES_AT, MOST_OPTIONS, OTHERWISE_AT, THRESHOLD_AT

if TYPE_CHECKING:
    from collections.abc import Callable

USED_BY = "labellers"
_LINE_FEED = const(10)


def encode(line: "bytes | memoryview") -> int:
    """Returns how many ids it has put in the context."""
    first, end = append(0, engine.before_prompt), engine.without_last_spaces(line)
    return append(first + engine.encode_at(context + 2 * first, line, end, _LINE_FEED) // 2, engine.after_prompt)


def answer(line: "bytes | memoryview") -> bytes:
    """The label, or what the model says when none fits."""
    return choose(line, 0, bytes, bool)[0] or (_string(OTHERWISE_AT, 0) if mem32[OTHERWISE_AT] else b"I don't know.")


def choose(
    text: "bytes | memoryview", count: int, option: "Callable[[int], bytes]", is_cancelled: "Callable[[], bool]"
) -> "tuple[bytes | None, float]":
    """The label or, of so many options, the one that fits best, and the confidence in it. It is too quick to cancel."""
    if count:
        engine.within("the number of options", count, MOST_OPTIONS)
        meanings = _meanings(set(map(option, range(count))))
    length = encode(text)
    if not bytes(text).strip():
        return None, 0.0
    for buffer in engine.state:
        call(buffer, len(buffer), 0, clear)
    mem32[mailbox + TOKEN] = mem16[context]
    engine.read(1, length)
    engine.run_part(TRUNK_PART)
    engine.run_part(LABELS_PART)
    mem32[context + 4 * label_count] = 0  # the score of no label at all

    if count:
        choice, confidence = _best_option(meanings)
    else:
        best = call(context, label_count, 0, find_best)
        call(context, label_count + 1, 0, softmax)
        choice, confidence = label(best), score(best)
    return choice if confidence >= _threshold and confidence > score(label_count) else None, confidence


def refuse_writing() -> None:
    raise ValueError("this model chooses among labels: use choose or reply")


def label(number: int) -> bytes:
    return _string(LABEL_NAMES_AT, number)


def _meanings(options: "set[bytes]") -> "dict[int, bytes]":
    """The option that each label counts for. One that is not itself a label stands for the labels that it begins."""
    meanings = {}
    for number in range(label_count):
        name = label(number)
        if name in options:
            meanings[number] = name
    for option in sorted(options - set(meanings.values()), key=len, reverse=True):
        is_found = False
        for number in range(label_count):
            name = label(number)
            if option and name.startswith(option) and name[len(option) :] < b"0":  # whole words
                is_found, meanings[number] = True, meanings.get(number, option)
        if not is_found:
            raise ValueError("options must be among this model's labels, and %r is not" % option.decode()[:40])
    return meanings


def _best_option(meanings: "dict[int, bytes]") -> "tuple[bytes, float]":
    for number in range(label_count):
        if number not in meanings:
            mem16[context + 4 * number + 2] = 0xF000  # about -1e29
    call(context, label_count + 1, 0, softmax)
    chances: dict[bytes, float] = {}
    for number, option in meanings.items():
        chances[option] = chances.get(option, 0) + score(number)
    return max(chances.items(), key=lambda pair: pair[1])


def _string(table_at: int, number: int) -> bytes:
    offsets = mem32[table_at] + 2 * number
    return _copy(mem32[table_at] + mem16[offsets], mem16[offsets + 2] - mem16[offsets])


def _copy(address: int, size: int) -> bytes:
    copy = bytearray(size)
    call(copy, size, address, copy_bytes)
    return bytes(copy)


(_threshold,) = struct.unpack("f", _copy(THRESHOLD_AT, 4))
