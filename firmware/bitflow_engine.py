"""The model on the board: `prepare` a prompt, `start` on it, `read` it, then call `write_token` for each token.

Importing it raises OSError if the weights are not in flash.
"""

import gc
import struct
import sys
from random import getrandbits
from typing import TYPE_CHECKING

from machine import mem16, mem32
from micropython import const

import bitflow_stored
from bitflow_flash import address_of, call, read_setting
from kernels.control import run
from kernels.text import encode, parse_ids
from kernels.text_rules import follow
from kernels.vectors import clear
from layout import LONGEST_PROMPT, RANDOM, TOKEN, UNREAD, VOCABULARY_SIZE_AT
from text_layout import (
    AFTER_PROMPT_AT,
    COUNTS,
    DEFAULTS_AT,
    GAP,
    IS_FED,
    KIND_AT,
    KIND_CHAT,
    KIND_IDS,
    KIND_LABELS,
    MOST_TOKENS,
    MUST_GO_ON,
    NO_GAP,
    OWED,
    PLACE,
    SHOWN,
    SHOWN_SIZE,
    SPELT,
    START_AT,
    TOKENS_LEFT,
    VERDICT,
    WHOLE_MAILBOX_SIZE,
    WORD,
)

if TYPE_CHECKING:
    from collections.abc import Callable

_LARGEST_SETTING = const(1000)
_GARBAGE_WHILE_PLANNING = const(3000)  # bytes. More would scatter the model's buffers over the heap
_LINE_FEED = const(10)
_SPACE = const(32)

gc.collect()  # each of these keeps what lasts low in the heap, leaving one large gap above
import bitflow_forward  # noqa: E402

_mailbox = bytearray(WHOLE_MAILBOX_SIZE)
mailbox = address_of(_mailbox)
_counts = bytearray((2 * mem32[VOCABULARY_SIZE_AT] + 3) & ~3)
mem32[mailbox + COUNTS] = address_of(_counts)
gc.collect()
gc.threshold(_GARBAGE_WHILE_PLANNING)  # type: ignore[attr-defined]  # MicroPython adds it
_schedule, context, state, _scratch = bitflow_forward.plan(mailbox, address_of(_counts))
gc.threshold(-1)  # type: ignore[attr-defined]
del bitflow_forward, sys.modules["bitflow_forward"]
bitflow_stored.spare = [buffer for buffer in _scratch if address_of(buffer) == context][0]  # noqa: RUF015 (less code)

kind = mem32[KIND_AT]
_defaults = struct.unpack("ff", read_setting(DEFAULTS_AT))
_start, _after_prompt = read_setting(START_AT), read_setting(AFTER_PROMPT_AT)

owner: object = None  # whoever last read a whole prompt, and so may go on from the state
starts = 0  # how many requests there have been
text_number = 0  # which of them began the text in the state
# Each of these puts a text back in the state. bitflow_memory.py makes them.
set_aside: "Callable[[], None] | None" = None  # the one that `predict` or `choose` displaced
conversation: "Callable[[], None] | None" = None


def within(name: str, value: float, most: int, number_type: type = int, least: int = 0) -> float:
    if not (isinstance(value, (int, number_type)) and least <= value <= most):
        raise ValueError("%s must be a %snumber from %d to %d" % (name, "whole " * (number_type is int), least, most))
    return value


def as_bytes(prompt: str) -> bytes:
    if not isinstance(prompt, str):
        raise ValueError("text must be a string")
    return prompt.encode()


def require_writer() -> None:
    if kind == KIND_LABELS:
        raise ValueError("this model chooses among labels: use choose")


def prepare(
    prompt: "bytes | memoryview",
    tokens: int,
    is_text: bool = True,
    keep: bool = False,
    temp: "float | None" = None,
    penalty: "float | None" = None,
    top_k: int = 0,
    seed: "int | None" = None,
) -> "tuple[int, bool, int, int, tuple[float, ...]]":
    """Returns the arguments for `start`, or raises ValueError. The text so far stays as it is.

    The first of them is how many ids are now at the address `context`, where they last until the next logits.
    """
    settings = (
        within("seed", getrandbits(30) if seed is None else seed, 0xFFFFFFFF),
        within("top_k", top_k, 0xFFFF),
        within("temperature", _defaults[0] if temp is None else temp, _LARGEST_SETTING, float),
        within("penalty", _defaults[1] if penalty is None else penalty, _LARGEST_SETTING, float),
    )
    within("the token count", tokens, MOST_TOKENS)
    end = len(prompt)
    within("the prompt's length", end, LONGEST_PROMPT)
    if is_text and kind == KIND_IDS:
        raise ValueError("this model has no vocabulary: send ids")
    if keep and set_aside:
        set_aside()

    length = append(0, _mailbox[TOKEN : TOKEN + 2] if keep else _start)
    gap, spelt = (mem32[mailbox + GAP], mem32[mailbox + SPELT]) if keep else (NO_GAP, _LINE_FEED)
    while is_text and end and prompt[end - 1] == _SPACE:  # a piece brings the space before its word
        end -= 1
    if not is_text:
        size = call(context + 2 * length, prompt, end, parse_ids)
        if size < 0:
            raise ValueError("ids must be whole numbers below %d, with commas between" % mem32[VOCABULARY_SIZE_AT])
    elif gap == OWED and end and prompt[0] != _SPACE:
        size = encode_at(length, b" " + prompt, end + 1, spelt)
    else:
        size = encode_at(length, prompt, end, spelt)
    length += size // 2
    if size or not keep:
        length, gap = append(length, _after_prompt), NO_GAP
    if end < len(prompt) and kind != KIND_CHAT and (prompt[end - 1] != _LINE_FEED if end else keep):
        gap = OWED
    return length, keep, gap, tokens, settings


def encode_at(place: int, text: "bytes | memoryview", length: int, spelt: int) -> int:
    """Returns the bytes that its ids take in the context. `spelt` is the two bytes that it goes on from."""
    size = call(context + 2 * place, text, spelt << 12 | length, encode)
    if size < 0:
        raise ValueError("the text has too many tokens: shorten it")
    return size


def append(length: int, ids: "bytes | bytearray") -> int:
    """Add halfwords to the context."""
    for at in range(0, len(ids), 2):
        mem16[context + 2 * length + at] = ids[at] | ids[at + 1] << 8
    return length + len(ids) // 2


def start(length: int, keep: bool, gap: int, tokens: int = 0, settings: "tuple[float, ...]" = (0, 0, 0, 0)) -> int:
    """Take on the ids in the context. Returns their number."""
    global owner, set_aside, starts, text_number
    owner = set_aside = None
    starts += 1
    if not keep:
        text_number = starts
        struct.pack_into("5I", _mailbox, PLACE, _LINE_FEED, 0, 0, 0, 0)
    for buffer in [_counts] if keep else [_counts] + state:
        call(buffer, len(buffer), 0, clear)
    if kind != KIND_IDS:
        call(mailbox, context + 2 * keep, length - keep, follow)
    if kind == KIND_CHAT and length > keep:
        struct.pack_into("3I", _mailbox, WORD, 0, 0, 0)  # an answer does not go on from its question's last word
    mem32[mailbox + VERDICT] &= ~MUST_GO_ON  # the model did not write it
    mem32[mailbox + GAP] = gap
    mem32[mailbox + TOKEN] = mem16[context]
    mem32[mailbox + TOKENS_LEFT], mem32[mailbox + IS_FED] = tokens, False
    struct.pack_into("IIff", _mailbox, RANDOM, *settings)
    return length


def read(first: int, end: int) -> None:
    """Move on through these ids of the context. The last one waits in the mailbox for the next token."""
    if first < end:
        struct.pack_into("II", _mailbox, UNREAD, end - first, context + 2 * first)
        call(_schedule, mailbox, 0, run)


def shown() -> bytearray:
    """The bytes of the token that was last written or judged."""
    return _mailbox[SHOWN : SHOWN + _mailbox[SHOWN_SIZE]]


def forget() -> None:
    global owner, set_aside, conversation
    owner = set_aside = conversation = None
