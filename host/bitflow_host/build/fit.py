"""Whether a model fits the board, and how fast it will run, without booting it. Tests hold these to the emulator."""

from dataclasses import dataclass

from bitflow_host.build.assembler import layout
from bitflow_host.build.cycles import cycles_per_token
from bitflow_host.build.image import Image
from bitflow_host.build.scheduling import Planned, plan
from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import CYCLES_PER_SECOND, HEAP_BYTES
from bitflow_host.model.weights import Weights

# As with flash, a model's share of the heap is fixed, so that the firmware's growth cannot lock out a stored model.
# It leaves 20 KB for the user's program. Format 1's is larger, to hold every shape that release 0.2.0 accepted.
_MODEL_HEAP_BY_FORMAT = {1: 35_000, 2: 30_500, 3: 30_500}
_FIRMWARE_HEAP = 9_400  # once a program has imported `bitflow` with a writer. A labeller takes less
_HEAP_BLOCK = 16


@dataclass(frozen=True)
class Fit:
    image: Image
    planned: Planned
    heap_used: int
    heap_capacity: int
    cycles_per_token: int | None  # a labeller writes none

    @property
    def flash_spare(self) -> int:
        """Negative if the model is too large."""
        return self.image.capacity - self.image.used

    @property
    def heap_free(self) -> int:
        return HEAP_BYTES - _FIRMWARE_HEAP - self.heap_used - self.planned.uncharged

    @property
    def problem(self) -> str | None:
        if self.flash_spare < 0:
            return f"it needs {self.image.used:,} bytes of flash, and the board has {self.image.capacity:,}"
        if self.heap_used > self.heap_capacity:
            return f"it needs {self.heap_used - self.heap_capacity:,} bytes more RAM than the board has"
        return None

    def __str__(self) -> str:
        share = self.image.used / self.image.capacity
        cycles = self.cycles_per_token
        speed = f", about {CYCLES_PER_SECOND / cycles:.0f} tokens a second" if cycles else ""
        return (
            f"flash {self.image.used:,} of {self.image.capacity:,} bytes ({share:.1%}), "
            f"about {max(self.heap_free, 0) // 1000} KB of heap left{speed}"
        )


def estimate_fit(weights: Weights) -> Fit:
    image = Image(weights)
    planned = plan(weights.config, image)
    heap = _heap_used(planned), _MODEL_HEAP_BY_FORMAT[weights.version]
    return Fit(image, planned, *heap, None if weights.labels else cycles_per_token(planned))


def require_fit(weights: Weights) -> Fit:
    fit = estimate_fit(weights)
    if fit.problem:
        raise BitFlowError(
            f"The model is too large: {fit.problem}. Export it with `--bits 4`, or train a smaller one.",
            "model_too_large",
        )
    return fit


def _heap_used(planned: Planned) -> int:
    """Each buffer takes whole blocks of the heap, one more for its object, and a word in a list."""
    schedule, *others = map(len, planned.buffers)
    sizes = schedule - int(layout().WHOLE_MAILBOX_SIZE), *others  # the mailbox is the firmware's
    return sum(size + -size % _HEAP_BLOCK + _HEAP_BLOCK + 4 for size in sizes) - planned.uncharged
