"""Every buffer of the forward pass, and its size. Each name holds an address in RAM."""

from itertools import accumulate
from typing import NamedTuple

from layout import (
    BLOCK,
    COUNTS,
    EXPERT,
    INT4_FOR_GUESSES,
    LOGITS,
    LONGEST_CONTEXT,
    NARROW_VALUES,
    RECALL_KEY_SIZE,
    RECALL_SIGNALS,
    RECALL_SLOT_SIZE,
    RECALL_SLOTS,
    TOKEN,
)
from schedule import MAILBOX, Schedule, blocks

WORD = 4


def floats(count: int) -> int:
    """Their bytes, in whole blocks."""
    return 4 * BLOCK * blocks(count)


def halfwords(count: int) -> int:
    return 2 * BLOCK * blocks(count)


class Memory(NamedTuple):
    """What a layer keeps from one token to the next."""

    attention: int  # the last token's input to each half of the layer, for the token shift
    feed: int
    query: int
    state: int
    choice: int  # of expert
    is_last: bool


class Buffers:
    def __init__(self, schedule: Schedule) -> None:
        config, scratch, state = schedule.config, schedule.scratch, schedule.state
        width, keys, window, tokens = config.width, config.key_width, config.recall_window, config.vocabulary_size
        widest = max(width, config.values, config.dense_width, config.expert_width, config.router_width)
        is_writer = not config.labels
        has_shortcut = is_writer and schedule.model.head.form == INT4_FOR_GUESSES

        self.mailbox, self.token = MAILBOX, MAILBOX + TOKEN
        # Reading a prompt makes no logits, so its ids lie there too.
        self.logits = schedule.shared(LOGITS, floats(max(tokens * is_writer, LONGEST_CONTEXT // 2) + 1))
        self.counts = schedule.shared(COUNTS, 2 * tokens * is_writer)  # of how often each has been drawn

        self.normed = scratch(NARROW_VALUES + halfwords(width))
        self.signals = scratch(floats(RECALL_SIGNALS) if window else 0)
        self.groups = scratch(3 * WORD + 18 * blocks(width) if has_shortcut else 0)

        self.x = scratch(floats(width))
        self.query, self.key, self.gate = (scratch(floats(keys)) for _ in range(3))  # evenly spaced
        self.value = scratch(floats(max(width, config.values + BLOCK)))  # `attend` runs on past a head
        self.features = scratch(2 * WORD * keys)
        self.hidden = self.mean = scratch(floats(widest) + WORD)  # the mean comes when the layers are done
        # A list of columns has a word for its end, and three for each pair.
        self.narrowed = scratch(NARROW_VALUES + WORD + halfwords(widest) * (3 if config.squared_relu else 1))
        self.scores = scratch(floats(config.experts))
        self.confidence = scratch(WORD)
        self.match_length, self.followed = scratch(WORD), scratch(WORD)  # side by side
        unreported = scratch(WORD)
        self.recalled = self.x  # the trunk is done with all from there on
        beyond = max(self.recalled + WORD + 2 * WORD * window * is_writer - scratch(0), 0)
        scratch(beyond)
        # Stored models were sized for one word a slot, so the second comes out of the firmware's share of the heap.
        schedule.uncharged = min(beyond, WORD * window)
        self.read = scratch(floats(config.values + BLOCK))  # its padding is read, so it must hold no stray numbers

        self.slots = 0
        self.memories = []
        shift, heads = halfwords(width) * config.token_shift, keys * (WORD + floats(config.values // config.heads))
        for index in range(config.layers):
            start = state(2 * shift + WORD * keys + heads)
            addresses = accumulate((start, shift, shift, WORD * keys))
            choice = unreported if index else MAILBOX + EXPERT
            self.memories.append(Memory._make((*addresses, choice, index == config.layers - 1)))
        self.position = state(WORD if config.positions else 0)
        self.router_sums = state(WORD + floats(width) if config.router_width else 0)  # after a count of tokens
        self.label_sums = state(WORD + floats(width) if config.labels else 0)
        if window:
            self.slots = state(WORD + (window + 3) * RECALL_SLOT_SIZE)  # a search goes four at a time
            schedule.tell_mailbox(RECALL_SLOTS, self.slots + WORD)
        if window and is_writer:
            self.recall_keys = state(WORD + window * RECALL_KEY_SIZE)  # last, where `choose` looks for it
