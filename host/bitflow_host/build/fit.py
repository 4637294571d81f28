"""Whether a model fits the board, and how fast it will run, without booting it. Tests hold these to the emulator."""

from dataclasses import dataclass

from bitflow_host.build.arranging import blocks
from bitflow_host.build.image import Image
from bitflow_host.build.rehearsal import Rehearsal, rehearse
from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import CYCLES_PER_SECOND, HEAP_BYTES
from bitflow_host.model.config import Config
from bitflow_host.model.weights import Weights

_CYCLES_TO_SEND_A_TOKEN = 100_000
# For the user's program or the longest request, in a heap that compiling has left full of small gaps.
LEAST_FREE_HEAP = 20_000
# As with flash, a model's share is fixed, so that the firmware's growth cannot lock out a stored model.
MODEL_HEAP = 32_000
_FIRMWARE_HEAP = 13_100
_HEAP_BLOCK = 16


@dataclass(frozen=True)
class Fit:
    image: Image
    heap_used: int
    schedule_bytes: int
    cycles_per_token: int

    @property
    def heap_free(self) -> int:
        return HEAP_BYTES - _FIRMWARE_HEAP - self.heap_used

    @property
    def problem(self) -> str | None:
        if self.image.used > self.image.capacity:
            return f"it needs {self.image.used:,} bytes of flash, and the board has {self.image.capacity:,}"
        if self.heap_used > MODEL_HEAP:
            return f"it needs {self.heap_used - MODEL_HEAP:,} bytes more RAM than the board has"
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
    image = Image(weights)
    rehearsal = rehearse(image)
    return Fit(image, _heap_used(config, rehearsal), rehearsal.schedule_bytes, cycles)


def require_fit(weights: Weights) -> Fit:
    fit = estimate_fit(weights)
    if fit.problem:
        raise BitFlowError(f"The model is too large: {fit.problem}. Export it with `--bits 4`, or train a smaller one.")
    return fit


def _state_floats(config: Config) -> int:
    return config.layers * config.key_width * (1 + 8 * blocks(config.width // config.heads))


def _heap_used(config: Config, rehearsal: Rehearsal) -> int:
    """Each buffer takes whole blocks of the heap, one more for its object, and a word in a list."""
    counts = 2 * config.vocabulary_size
    return sum(size + -size % _HEAP_BLOCK + _HEAP_BLOCK + 4 for size in [*rehearsal.buffers, counts])


def _cycles(config: Config) -> int:
    width, hidden = config.width, config.dense_width + config.expert_width
    layer_weights = width * (3 * config.key_width + 2 * width + 2 * hidden)
    weights = config.layers * layer_weights + width * (config.vocabulary_size + config.router_width)
    elementwise = config.layers * (110 * config.key_width + 110 * width + 45 * hidden + 1000)
    looking_back = 135 * config.recall_window
    return int(
        1.45 * weights + 8.7 * _state_floats(config) + elementwise + 42 * config.vocabulary_size + looking_back + 20_000
    )
