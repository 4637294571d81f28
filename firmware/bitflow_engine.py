"""The model on the board: begin with a prompt, read it, then step once for each token.

Importing it raises OSError if the weights are not in flash.
"""

import gc
import struct
import sys
from array import array
from random import getrandbits

from machine import mem16, mem32
from micropython import const

from bitflow_flash import address_of, call, is_intact, read_bytes, read_setting
from kernels.control import run
from kernels.text import encode, parse_ids
from kernels.vectors import clear
from layout import (
    AFTER_PROMPT_AT,
    DEFAULTS_AT,
    LONGEST_PROMPT,
    MAILBOX_SIZE,
    MARKERS,
    MOST_TOKENS,
    PIECES_AT,
    RANDOM,
    START_AT,
    TOKEN,
    UNREAD,
    VOCABULARY_SIZE_AT,
)

_LARGEST_SETTING = const(1000)

if not is_intact():
    raise OSError("weights missing or damaged: flash the BitFlow hex again")

gc.collect()  # each of these keeps what lasts low in the heap, leaving one large gap above
import bitflow_forward  # noqa: E402  (only worth compiling once there is a model)

mailbox = bytearray(MAILBOX_SIZE)
_counts = bytearray((2 * mem32[VOCABULARY_SIZE_AT] + 3) & ~3)
gc.collect()
schedule, context, _state, _scratch = bitflow_forward.plan(address_of(mailbox), address_of(_counts))
del bitflow_forward, sys.modules["bitflow_forward"]

end_token = mem32[VOCABULARY_SIZE_AT] - MARKERS + 1 if mem32[PIECES_AT] else -1
owner: object = None  # whoever last read a whole prompt, and so may go on from the state


def begin(
    prompt: "bytes | memoryview",
    is_text: bool,
    tokens: int,
    keep: bool = False,
    temp: "float | None" = None,
    penalty: "float | None" = None,
    top_k: int = 0,
    seed: "int | None" = None,
) -> int:
    """Get ready for a request, or raise ValueError and change nothing.

    Returns how many ids are now at the address `context`, where they last until the first step.
    """
    global owner
    default_temp, default_penalty = struct.unpack("ff", read_setting(DEFAULTS_AT))
    settings = (
        _within("seed", getrandbits(30) if seed is None else seed, 0xFFFFFFFF, int),
        _within("top_k", top_k, 0xFFFF, int),
        _within("temp", default_temp if temp is None else temp, _LARGEST_SETTING, float),
        _within("penalty", default_penalty if penalty is None else penalty, _LARGEST_SETTING, float),
    )
    _within("the token count", tokens, MOST_TOKENS, int)
    _within("the prompt's length", len(prompt), LONGEST_PROMPT, int)
    if is_text and end_token < 0:
        raise ValueError("this model has no vocabulary: send ids")

    length = _append(0, mailbox[TOKEN : TOKEN + 2] if keep else read_setting(START_AT))
    size = call(context + 2 * length, prompt, len(prompt), encode if is_text else parse_ids)
    if size < 0:
        raise ValueError("ids must be whole numbers below %d, with commas between" % mem32[VOCABULARY_SIZE_AT])
    length += size // 2
    if size or not keep:
        length = _append(length, read_setting(AFTER_PROMPT_AT))

    owner = None
    for buffer in [_counts] if keep else [_counts] + _state:
        call(buffer, len(buffer), 0, clear)
    mem32[address_of(mailbox) + TOKEN] = mem16[context]
    struct.pack_into("IIff", mailbox, RANDOM, *settings)
    return length


def read(start: int, end: int) -> None:
    """Move on through these ids of the context. The last one waits in the mailbox for the next step."""
    if start < end:
        struct.pack_into("II", mailbox, UNREAD, end - start, context + 2 * start)
        step()


def step() -> int:
    return call(schedule, mailbox, 0, run)


def piece(token: int) -> bytes:
    pieces = mem32[PIECES_AT]
    return read_bytes(pieces + mem16[pieces + 2 * token], pieces + mem16[pieces + 2 * token + 2])


def _within(name: str, value: float, most: int, kind: type) -> float:
    if not (isinstance(value, (int, kind)) and 0 <= value <= most):
        raise ValueError("%s must be a %snumber from 0 to %d" % (name, "whole " * (kind is int), most))
    return value


def _append(length: int, halfwords: "bytes | bytearray") -> int:
    for token in array("H", halfwords):
        mem16[context + 2 * length] = token
        length += 1
    return length
