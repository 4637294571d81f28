"""About how many cycles a token takes, from the calls in its schedule. The prices were read off the emulator."""

from collections.abc import Callable
from inspect import signature

from bitflow_host.build.assembler import layout
from bitflow_host.build.image import Tensor
from bitflow_host.build.scheduling import Planned

_OUTSIDE_KERNELS = 28_000  # Python, the serial port's interrupts, and the text's kernels
_A_LINE_ON_THE_WIRE = 100_000
_FULL_SLOTS = 100  # of recall's window, on average over a story
_NOT_ZERO = 0.3  # of a trained model's squared ReLUs
_SHORTCUT_TEMPERATURE = 0.8  # HOTTEST in kernels/shortlist.py

# Each kernel's cycles, from its arguments. Those that read a matrix or the temperature are priced in `_Walk`.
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
    "layer_norm": lambda out, x, gain, bias, width: 220 + 18.5 * width,
    "list_columns": lambda out, narrowed, blocks: 30 + 50 * blocks,
    "multiply_if": lambda x, factors, blocks, word: 30 + 46 * blocks,
    "narrow": lambda out, x, gain, blocks: 130 + 75 * blocks,
    "narrow_squared_relu": lambda out, x, gain, blocks: 170 + 92 * blocks,
    "recall_keep_key": lambda signals, ring, window: 260,
    "recall_mix": lambda scores, slots, logits: 30,
    "recall_note": lambda slots, window, token, best: 50 + 10 * min(window, _FULL_SLOTS),
    "recall_score": lambda scores, signals, slots, ring, logits, window, shortlist: (
        650 + (30 + 22) * min(window, _FULL_SLOTS)  # with recall_mix's share
    ),
    "relu": lambda x, blocks: 25 + 36 * blocks,
    "running_mean": lambda mean, x, state, blocks: 50 + 64 * blocks,
    "widen": lambda out, narrowed, width: 25 + 13 * width,
}


def cycles_per_token(planned: Planned, temperature: float) -> int:
    walk, at = _Walk(planned, temperature), layout()
    cycles = sum(walk.cycles_from(part) for part in map(planned.part, (at.TRUNK_PART, at.DRAW_PART)) if part)
    return int(max(cycles + _OUTSIDE_KERNELS, _A_LINE_ON_THE_WIRE))


class _Walk:
    """Follows a schedule as the board would. The first expert stands for whichever is chosen."""

    def __init__(self, planned: Planned, temperature: float) -> None:
        self._planned, self._temperature = planned, temperature
        self._contenders = 10 + 370 * min(temperature, 1) ** 4  # how many tokens could be drawn, in a story
        self._prices: dict[str, Callable[..., float]] = {
            **_PRICES,
            "multiply_int4": self._multiply,
            "multiply_int8": self._multiply,
            "multiply_int8_rows": self._multiply,
            "look_up": lambda out, tensor, row: 130 + 110 * tensor.column_blocks,
            "token_shift": lambda x, previous, share: 60 + 80 * share.column_blocks,
            "guess_logits": lambda out, head, groups: head.row_blocks * (55 + 73 * (head.column_blocks // 2)),
            "make_shortlist": lambda shortlist, head, narrowed, groups, logits, size, mailbox, counts, none: (
                8.5 * size + self._contenders * (130 + 50 * head.column_blocks)
            ),
            "sample": lambda logits, size, mailbox, counts, shortlist: (
                1500 + 90 * self._contenders if shortlist else 8 * size + 65 * min(size, 3 * self._contenders)
            ),
            "perform": self.cycles_from,
        }

    def cycles_from(self, at: int) -> float:
        cycles = 0.0
        while kernel := self._planned.word(at):
            if kernel == "route":
                cycles, at = cycles + 100 + 30 * self._number(at + 8), self._number(at + 20)
            elif kernel == "jump":
                at = self._number(at + 4)
            elif kernel == "jump_unless_cool":
                at = at + 12 if 0 < self._temperature <= _SHORTCUT_TEMPERATURE else self._number(at + 8)
            else:
                price = self._prices[str(kernel)]
                count = len(signature(price).parameters)
                cycles += price(*(self._number(at + 4 * place) for place in range(1, count + 1)))
                at += 4 * (count + 1)
        return cycles

    def _multiply(self, out: int, matrix: Tensor, vector: int, how: int) -> float:
        at = layout()
        a_block, a_row = {
            at.INT4: (91, 104),
            at.INT4_BY_COLUMN: (128 * (1 if how == at.AS_LOGITS else _NOT_ZERO), 115),
            at.INT8: (113, 62),
            at.INT8_BY_ROW: (25, 14),
        }[matrix.form]
        return float(130 + matrix.row_blocks * (a_block * matrix.column_blocks + a_row))

    def _number(self, address: int) -> int:
        number = self._planned.word(address)
        assert isinstance(number, int)
        return number
