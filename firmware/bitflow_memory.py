"""Bringing a text back after another has taken its place.

A copy of the state would take a third of the heap, so the tokens that recall holds are noted, and read again when they
are wanted.
"""

import gc
from typing import TYPE_CHECKING

from machine import mem16, mem32

import bitflow_writer as writer
from bitflow_engine import append, context, kind, mailbox, mailbox_bytes, read
from bitflow_flash import address_of, call
from kernels.vectors import copy
from layout import RECALL_SLOT_SIZE, RECALL_SLOTS, RECALL_WINDOW_AT, TOKEN, VOCABULARY_SIZE_AT
from text_layout import KIND_CHAT, MARKERS, NO_GAP, PLACE, PLACE_SIZE

if TYPE_CHECKING:
    from collections.abc import Callable

USED_BY = "writers"


def remember() -> "Callable[[], None]":
    """Returns a function that leaves the present text in the state."""
    gc.collect()  # what lasts must not split the heap's one large gap
    window, number, owner = mem32[RECALL_WINDOW_AT], writer.text_number, writer.owner
    place, ids = mailbox_bytes[PLACE : PLACE + PLACE_SIZE], bytearray(2 * window + 2)
    first, slots = address_of(ids) + 2 * window, mem32[mailbox + RECALL_SLOTS]
    mem16[first] = mem32[mailbox + TOKEN]
    for slot in range(slots, slots + RECALL_SLOT_SIZE * window, RECALL_SLOT_SIZE):  # the newest comes first
        if not mem16[slot]:
            break
        first -= 2
        mem16[first] = mem16[slot] - 1

    def bring_back() -> None:
        if writer.text_number != number:
            if not window:
                raise ValueError("keep lost its text (no recall): use forget")
            read(1, writer.start(append(0, ids[first - address_of(ids) :]), False, NO_GAP))
            call(mailbox + PLACE, PLACE_SIZE, place, copy)
            writer.text_number, writer.owner = number, owner

    return bring_back


def resume_conversation() -> bool:
    """Returns whether there is one, and so whether the next request should keep the state."""
    if not writer.conversation:
        return False
    writer.conversation()
    token, end = mem32[mailbox + TOKEN], mem32[VOCABULARY_SIZE_AT] - MARKERS + 1
    if kind == KIND_CHAT and token != end:  # the last answer was cut short
        owner = writer.owner
        mem16[context], mem16[context + 2] = token, end
        read(1, writer.start(2, True, NO_GAP))
        writer.owner = owner
    return True
