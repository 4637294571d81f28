"""A model that writes: `prepare` a prompt, `start` on it, have the engine `read` it, then call `write_tokens`."""

import struct
from random import getrandbits
from typing import TYPE_CHECKING

from machine import mem16, mem32
from micropython import const

import bitflow_engine as engine
from bitflow_engine import append, context, kind, mailbox, mailbox_bytes, within
from bitflow_flash import call, read_setting
from kernels.text_ids import parse_ids
from kernels.text_rules import follow
from kernels.text_screen import screen
from kernels.vectors import clear
from layout import RANDOM, TOKEN, VOCABULARY_SIZE_AT
from text_layout import (
    DEFAULTS_AT,
    ENDS_WORD,
    GAP,
    IS_FED,
    IS_LAST,
    IS_PROMPT,
    KIND_CHAT,
    KIND_IDS,
    MOST_TOKENS,
    NO_GAP,
    OWED,
    PLACE,
    PLACE_SIZE,
    SPELT,
    TOKENS_LEFT,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    Request = tuple[int, bool, int, int, tuple[float, ...]]

USED_BY = "writers"
_LARGEST_SETTING = const(1000)
_LINE_FEED = const(10)
_SPACE = const(32)

_defaults = struct.unpack("ff", read_setting(DEFAULTS_AT))

owner: object = None  # whoever last read a whole prompt, and so may go on from the state
starts = 0  # how many requests there have been
text_number = 0  # which of them began the text in the state
# Each of these puts a text back in the state. bitflow_memory.py makes them.
set_aside: "Callable[[], None] | None" = None  # the one that `predict` or `choose` displaced
conversation: "Callable[[], None] | None" = None


def prepare(
    prompt: "bytes | memoryview",
    tokens: int,
    is_text: bool = True,
    keep: bool = False,
    temp: "float | None" = None,
    penalty: "float | None" = None,
    top_k: int = 0,
    seed: "int | None" = None,
) -> "Request":
    """Returns the arguments for `start`, or raises ValueError. The text so far stays as it is.

    The first of them is how many ids are now in the context, where they last until the next logits.
    """
    settings = (
        within("seed", getrandbits(30) if seed is None else seed, 0xFFFFFFFF),
        within("top_k", top_k, 0xFFFF),
        within("temperature", _defaults[0] if temp is None else temp, _LARGEST_SETTING, float),
        within("penalty", _defaults[1] if penalty is None else penalty, _LARGEST_SETTING, float),
    )
    within("the token count", tokens, MOST_TOKENS)
    end = engine.without_last_spaces(prompt)
    if is_text and kind == KIND_IDS:
        raise ValueError("this model has no vocabulary: send ids")
    if keep and set_aside:
        set_aside()

    first = append(0, mailbox_bytes[TOKEN : TOKEN + 2] if keep else engine.before_prompt)
    gap, spelt = (mem32[mailbox + GAP], mem32[mailbox + SPELT]) if keep else (NO_GAP, _LINE_FEED)
    if not is_text:
        size = call(context + 2 * first, prompt, end, parse_ids)
        if size < 0:
            raise ValueError("ids must be whole numbers below %d, with commas between" % mem32[VOCABULARY_SIZE_AT])
    elif gap == OWED and end and prompt[0] != _SPACE:
        size = engine.encode_at(context + 2 * first, b" " + prompt, end + 1, spelt)
    else:
        size = engine.encode_at(context + 2 * first, prompt, end, spelt)
    length = first + size // 2
    if size or not keep:
        length, gap = append(length, engine.after_prompt), NO_GAP
    if is_text and end < len(prompt) and kind != KIND_CHAT and (prompt[end - 1] != _LINE_FEED if end else keep):
        gap = OWED
    return length, keep, gap, tokens, settings


def start(length: int, keep: bool, gap: int, tokens: int = 0, settings: "tuple[float, ...]" = (0, 0, 0, 0)) -> int:
    """Take on the ids in the context. Returns their number."""
    global owner, set_aside, starts, text_number
    owner = set_aside = None
    starts += 1
    if not keep:
        text_number = starts
        call(mailbox + PLACE, PLACE_SIZE, 0, clear)
        mem32[mailbox + SPELT] = _LINE_FEED
    for buffer in [engine.counts] if keep else [engine.counts] + engine.state:
        call(buffer, len(buffer), 0, clear)
    if kind != KIND_IDS and (length > keep or gap == OWED):
        call(mailbox, context + 2 * keep, length - keep, follow)
        # An answer does not go on from its question's last word.
        call(mailbox, IS_PROMPT | IS_LAST | ENDS_WORD * (kind == KIND_CHAT or gap == OWED), 0, screen)
    mem32[mailbox + GAP] = gap
    mem32[mailbox + TOKEN] = mem16[context]
    mem32[mailbox + TOKENS_LEFT], mem32[mailbox + IS_FED] = tokens, False
    struct.pack_into("IIff", mailbox_bytes, RANDOM, *settings)
    return length


def forget() -> None:
    global owner, set_aside, conversation
    owner = set_aside = conversation = None
