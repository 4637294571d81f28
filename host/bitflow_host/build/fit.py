"""Whether a model fits the board, and how fast it will run, without booting it. Tests hold these to the emulator."""

from dataclasses import dataclass

from bitflow_host.build.assembler import layout
from bitflow_host.build.image import Image, blocks
from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import CYCLES_PER_SECOND, HEAP_BYTES
from bitflow_host.model.config import Config
from bitflow_host.model.weights import Weights

_CYCLES_TO_SEND_A_TOKEN = 100_000
# For the user's program or the longest request, in a heap that compiling has left full of small gaps.
LEAST_FREE_HEAP = 20_000
_FIRMWARE_HEAP = 13_100
# The schedule is copied as it grows, so a longer one may find no gap in the heap.
_LONGEST_SCHEDULE = 6_000


@dataclass(frozen=True)
class Fit:
    image: Image
    heap_free: int
    schedule_bytes: int
    cycles_per_token: int

    @property
    def problem(self) -> str | None:
        if self.image.used > self.image.capacity:
            return f"it needs {self.image.used:,} bytes of flash, and the board has {self.image.capacity:,}"
        if self.heap_free < LEAST_FREE_HEAP:
            return f"it needs {LEAST_FREE_HEAP - self.heap_free:,} bytes more RAM than the board has"
        if self.schedule_bytes > _LONGEST_SCHEDULE:
            return "it has too many layers, heads and experts together for the board's RAM"
        return None

    def __str__(self) -> str:
        share = self.image.used / self.image.capacity
        return (
            f"flash {self.image.used:,} of {self.image.capacity:,} bytes ({share:.1%}), "
            f"about {max(self.heap_free, 0) // 1000} KB of heap left, "
            f"about {CYCLES_PER_SECOND / self.cycles_per_token:.0f} tokens a second"
        )


def estimate_fit(weights: Weights) -> Fit:
    config = weights.config
    cycles = max(_cycles(config), _CYCLES_TO_SEND_A_TOKEN)
    return Fit(Image(weights), HEAP_BYTES - _heap_used(config), _schedule_bytes(config), cycles)


def require_fit(weights: Weights) -> Fit:
    fit = estimate_fit(weights)
    if fit.problem:
        raise BitFlowError(f"The model is too large: {fit.problem}. Export it with `--bits 4`, or train a smaller one.")
    return fit


def _state_floats(config: Config) -> int:
    return config.layers * config.key_width * (1 + 8 * blocks(config.width // config.heads))


def _schedule_bytes(config: Config) -> int:
    layer_words = 74 + 7 * config.heads
    if config.router_width:
        return 4 * config.experts * config.layers * layer_words
    return 4 * config.layers * (layer_words + 17 + 23 * config.experts)


def _heap_used(config: Config) -> int:
    widest = max(config.width, config.dense_width, config.expert_width, config.router_width)
    vectors = 22 * config.width + 24 * config.key_width + 6 * widest
    logits_and_counts = max(4 * config.vocabulary_size, 2 * layout().LONGEST_CONTEXT) + 2 * config.vocabulary_size
    shifts = config.token_shift * config.layers * 2 * (4 * config.width + 32)
    state = 4 * _state_floats(config) + shifts + 24 * config.recall_window
    return _FIRMWARE_HEAP + state + vectors + logits_and_counts + _schedule_bytes(config)


def _cycles(config: Config) -> int:
    width, hidden = config.width, config.dense_width + config.expert_width
    layer_weights = width * (3 * config.key_width + 2 * width + 2 * hidden)
    weights = config.layers * layer_weights + width * (config.vocabulary_size + config.router_width)
    elementwise = config.layers * (110 * config.key_width + 110 * width + 45 * hidden + 1000)
    looking_back = 135 * config.recall_window
    return int(
        1.45 * weights + 8.7 * _state_floats(config) + elementwise + 42 * config.vocabulary_size + looking_back + 20_000
    )
