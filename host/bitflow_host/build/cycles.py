"""About how many cycles a token takes, from the calls in its schedule. The prices were read off the emulator."""

from collections.abc import Callable
from functools import partial
from inspect import signature

from bitflow_host.build.assembler import layout
from bitflow_host.build.image import Tensor
from bitflow_host.build.scheduling import Planned

_OUTSIDE_KERNELS = 28_000  # Python, the serial port's interrupts, and the text's kernels
_A_LINE_ON_THE_WIRE = 100_000
_FULL_SLOTS = 100  # of recall's window, on average over a story
_NOT_ZERO = 0.45  # of a trained model's squared ReLUs
_CONTENDERS = 30  # tokens whose exact logits the shortcut works out


def _multiply(out: int, matrix: Tensor, vector: int, how: int) -> float:
    at = layout()
    a_block, a_row = {
        at.INT4: (90, 96),
        at.INT4_BY_COLUMN: (114 * _NOT_ZERO, 120),
        at.INT4_FOR_GUESSES: (124, 105),
        at.INT8: (111, 62),
        at.INT8_BY_ROW: (25, 14),
    }[matrix.form]
    return float(130 + matrix.row_blocks * (a_block * matrix.column_blocks + a_row))


# Each kernel's cycles, from its arguments.
_PRICES: dict[str, Callable[..., float]] = {
    "add_bias": lambda x, bias, count: 30 + 16 * count,
    "add_vector": lambda total, x, blocks: 30 + 46 * blocks,
    "attend": lambda out, values, features, state, keys, width, heads: (
        60 + heads * (55 + 15 * keys + -(-width // 8) * (55 + 54 * keys))
    ),
    "attention_features": lambda features, queries, stride, decay, keys, last: 130 + 85 * keys,
    "count_up": lambda count, limit: 25,
    "gelu": lambda x, blocks: 70 + 122 * blocks,
    "group_columns": lambda groups, narrowed, blocks, room: 950 + 290 * blocks,
    "guess_logits": lambda out, head, groups: head.row_blocks * (55 + 73 * (head.column_blocks // 2)),
    "layer_norm": lambda out, x, gain, bias: 170 + 148 * gain.column_blocks,
    "look_up": lambda out, tensor, row: 130 + 110 * tensor.column_blocks,
    "multiply_if": lambda x, factors, blocks, word: 30 + 46 * blocks,
    "multiply_int4": _multiply,
    "multiply_int8": _multiply,
    "multiply_int8_40_columns": _multiply,
    "multiply_int8_rows": _multiply,
    "multiply_squared_relu": lambda room, matrix, x, how, out, gain: (
        _multiply(room, matrix, x, how) + 200 + 60 * matrix.row_blocks
    ),
    "narrow": lambda out, x, gain, blocks: 130 + 75 * blocks,
    "recall_keep_key": lambda signals, ring, window: 260,
    "recall_mix": lambda logits, scores, slots: 30,
    "recall_note": lambda slots, window, token, best: 50 + 10 * min(window, _FULL_SLOTS),
    "recall_score": lambda scores, signals, slots, ring, logits, window: (
        650 + (30 + 30) * min(window, _FULL_SLOTS)  # with recall_mix's share
    ),
    "relu": lambda x, blocks: 25 + 36 * blocks,
    "running_mean": lambda mean, x, state, blocks: 50 + 64 * blocks,
    "sample": lambda mailbox, tokens: 1500 + 7 * tokens,
    "sample_from_guesses": lambda mailbox, tokens, groups, head, narrowed, slots, scores: (
        3000 + 14 * tokens + _CONTENDERS * (350 + 45 * head.column_blocks)
    ),
    "stop_if_followed": lambda mailbox, most, zero: 20,
    "token_shift": lambda x, previous, share: 55 + 72 * share.column_blocks,
}


def cycles_per_token(planned: Planned) -> int:
    parts = map(planned.part, (layout().TRUNK_PART, layout().DRAW_PART))
    return int(max(_OUTSIDE_KERNELS + sum(_cycles_from(planned, part) for part in parts), _A_LINE_ON_THE_WIRE))


def _cycles_from(planned: Planned, at: int) -> float:
    """Follows a schedule as the board would. The first expert stands for whichever is chosen."""
    cycles = 0.0
    while kernel := planned.word(at):
        if kernel == "route":
            cycles, at = cycles + 100 + 30 * int(planned.word(at + 8)), int(planned.word(at + 20))
        elif kernel == "jump":
            at = int(planned.word(at + 4))
        else:
            price = partial(_cycles_from, planned) if kernel == "perform" else _PRICES[str(kernel)]
            count = len(signature(price).parameters)
            cycles += price(*(planned.word(at + 4 * place) for place in range(1, count + 1)))
            at += 4 * (count + 1)
    return cycles
