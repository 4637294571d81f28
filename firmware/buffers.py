"""Every buffer of the forward pass, and its size. Each name holds an address in RAM."""

from typing import NamedTuple

from layout import (
    BLOCK,
    COUNTS,
    EXPERT,
    INT4_BY_COLUMN,
    LOGITS,
    LONGEST_CONTEXT,
    NARROW_VALUES,
    RECALL_KEY_SIZE,
    RECALL_SIGNALS,
    RECALL_SLOT_SIZE,
    RECALL_SLOTS,
    SHORTLIST_BITS,
    TOKEN,
)
from schedule import MAILBOX, Schedule, blocks

WORD = 4


def floats(count: int) -> int:
    """Their bytes, in whole blocks."""
    return 4 * BLOCK * blocks(count)


def halfwords(count: int) -> int:
    return 2 * BLOCK * blocks(count)


class Kept(NamedTuple):
    """What a layer keeps from one token to the next."""

    attention: int  # the last token's input to each half of the layer, for the token shift
    feed: int
    query: int
    state: int
    choice: int  # of expert


class Buffers:
    def __init__(self, schedule: Schedule) -> None:
        config, scratch, state = schedule.config, schedule.scratch, schedule.state
        width, keys, window, tokens = config.width, config.key_width, config.recall_window, config.vocabulary_size
        widest = max(width, config.values, config.dense_width, config.expert_width, config.router_width)
        is_writer = not config.labels
        has_shortcut = is_writer and schedule.model.head.form == INT4_BY_COLUMN

        self.mailbox, self.token = MAILBOX, MAILBOX + TOKEN
        # Reading a prompt makes no logits, so its ids lie there too.
        self.logits = schedule.shared(LOGITS, floats(max(tokens * is_writer, LONGEST_CONTEXT // 2) + 1))
        self.counts = schedule.shared(COUNTS, 2 * tokens * is_writer)  # of how often each has been drawn

        self.x = scratch(floats(width))
        self.normed = scratch(NARROW_VALUES + halfwords(width))
        self.query, self.key, self.gate = (scratch(floats(keys)) for _ in range(3))  # evenly spaced
        self.value = scratch(floats(max(width, config.values + BLOCK)))  # `attend` runs on past a head
        self.features = scratch(2 * WORD * keys)
        self.read = scratch(floats(config.values + BLOCK))
        self.hidden = self.mean = scratch(floats(widest))  # the mean comes when the layers are done
        # A list of columns takes three or four times the room of a plain narrowed vector.
        longest = max(widest, 4 * widest * config.squared_relu, 3 * width * has_shortcut) + 5 * BLOCK
        self.narrowed = scratch(NARROW_VALUES + halfwords(longest))
        self.scores = scratch(floats(config.experts))
        self.confidence = scratch(WORD)
        self.match_length, self.followed = scratch(WORD), scratch(WORD)  # side by side
        self.signals = scratch(floats(RECALL_SIGNALS) if window else 0)
        self.recalled = scratch(floats(window))
        self.shortlist = scratch(SHORTLIST_BITS + WORD + tokens // 8 if has_shortcut else 0)

        unreported = scratch(WORD)
        self.layers = []
        for choice in [MAILBOX + EXPERT] + [unreported] * (config.layers - 1):
            shift, heads = halfwords(width) * config.token_shift, keys * (WORD + floats(config.values // config.heads))
            start = state(2 * shift + WORD * keys + heads)
            self.layers.append(Kept(start, start + shift, start + 2 * shift, start + 2 * shift + WORD * keys, choice))
        self.position = state(WORD if config.positions else 0)
        self.router_sums = state(WORD + floats(width) if config.router_width else 0)  # after a count of tokens
        self.label_sums = state(WORD + floats(width) if config.labels else 0)
        if window:
            self.slots = state(WORD + window * RECALL_SLOT_SIZE)
            schedule.tell_mailbox(RECALL_SLOTS, self.slots + WORD)
        if window and is_writer:
            self.recall_keys = state(WORD + window * RECALL_KEY_SIZE)  # last, where `choose` looks for it
