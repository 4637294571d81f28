"""Bringing a text back after another has taken its place.

The state is too large to copy, so the tokens that recall holds are noted, and read again when they are wanted.
"""

from array import array
from typing import TYPE_CHECKING

from machine import mem16, mem32

import bitflow_engine as engine
from layout import RECALL_SLOT_SIZE, RECALL_SLOTS, RECALL_WINDOW_AT, TOKEN, VOCABULARY_SIZE_AT
from text_layout import GAP, KIND_CHAT, MARKERS, NO_GAP

if TYPE_CHECKING:
    from collections.abc import Callable


def remember() -> "Callable[[], None]":
    """Returns a function that leaves the present text in the state."""
    mailbox, window = engine.mailbox, mem32[RECALL_WINDOW_AT]
    number, owner, gap = engine.text_number, engine.owner, mem32[mailbox + GAP]
    newest_first = array("H", [mem32[mailbox + TOKEN]])
    slots = mem32[mailbox + RECALL_SLOTS]
    for slot in range(slots, slots + RECALL_SLOT_SIZE * window, RECALL_SLOT_SIZE):
        if not mem16[slot]:
            break
        newest_first.append(mem16[slot] - 1)

    def bring_back() -> None:
        if engine.text_number != number:
            if not window:
                raise ValueError("keep lost its text (no recall): use forget")
            length = len(newest_first)
            for place in range(length):
                mem16[engine.context + 2 * place] = newest_first[-1 - place]
            engine.read(1, engine.start(length, False, gap))
            engine.text_number, engine.owner = number, owner

    return bring_back


def resume_conversation() -> bool:
    """Returns whether there is one, and so whether the next request should keep the state."""
    if not engine.conversation:
        return False
    engine.conversation()
    token, end = mem32[engine.mailbox + TOKEN], mem32[VOCABULARY_SIZE_AT] - MARKERS + 1
    if engine.kind == KIND_CHAT and token != end:  # the last answer was cut short
        owner = engine.owner
        mem16[engine.context], mem16[engine.context + 2] = token, end
        engine.read(1, engine.start(2, True, NO_GAP))
        engine.owner = owner
    return True
