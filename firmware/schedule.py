"""Writing a schedule: the kernel calls that the loop in kernels/control.py makes for each token.

The board's heap decides where each buffer lies, so an address in RAM here is a stand-in, which the board replaces.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol

from kernels.control import jump, route
from kernels.products import multiply_int4, multiply_int8, multiply_int8_40_columns, multiply_int8_rows
from layout import BLOCK, INT8, INT8_BY_ROW, REPLACE, STAND_INS_END, STAND_INS_START
from text_layout import WHOLE_MAILBOX_SIZE

Word = int | Callable[..., None]
# Three zones, each larger than any model's share of the heap. The schedule follows the mailbox.
MAILBOX, _SCRATCH, _OTHERS = range(STAND_INS_START, STAND_INS_END, (STAND_INS_END - STAND_INS_START) // 3)
_INT8_PRODUCTS = {INT8: multiply_int8, INT8_BY_ROW: multiply_int8_rows}

if TYPE_CHECKING:

    class Tensor(int):
        """The address of a tensor's record. bitflow_host/build/image.py makes them."""

        form: int
        row_blocks: int
        column_blocks: int

else:
    Tensor = int


class Tensors(Protocol):
    """Each is under the name that bitflow_host/model/tensors.py gives it."""

    def __getattr__(self, name: str) -> Tensor: ...


def blocks(count: int) -> int:
    return -(-count // BLOCK)


class Schedule:
    def __init__(self, config: Any, model: Tensors, blocks: list[Tensors]) -> None:
        self.config, self.model, self.blocks = config, model, blocks
        self.words: list[Word] = [0] * (WHOLE_MAILBOX_SIZE // 4)
        self._is_all_int8 = all(tensor.form >= INT8 for group in (model, *blocks) for tensor in vars(group).values())
        self.uncharged = 0  # bytes of the buffers that do not count against the model's share of the heap
        self._scratch_bytes = 0
        self._others: list[range] = []

    @property
    def buffers(self) -> list[range]:
        """What the board must allocate: the mailbox, the scratch, the shared buffers, and the state's."""
        return [range(MAILBOX, self._here()), range(_SCRATCH, _SCRATCH + self._scratch_bytes), *self._others]

    def scratch(self, size: int) -> int:
        """Room that only the kernels use, and that holds nothing from one token to the next."""
        self._scratch_bytes += size + -size % 4
        return _SCRATCH + self._scratch_bytes - (size + -size % 4)

    def shared(self, offset: int, size: int) -> int:
        """A buffer that Python uses too, with its address at this offset in the mailbox."""
        self.tell_mailbox(offset, self._buffer(size))
        return self._others[-1].start

    def state(self, size: int) -> int:
        """A buffer of what the model remembers. A fresh text clears it."""
        return self._buffer(size) if size else 0

    def tell_mailbox(self, offset: int, word: int) -> None:
        self.words[offset // 4] = word

    def emit(self, kernel: Callable[..., None], *arguments: int) -> None:
        self.words += [kernel, *arguments]

    def multiply(self, out: int, matrix: Tensor, vector: int, how: int = REPLACE) -> None:
        """out = matrix @ vector, which is narrowed."""
        kernel = _INT8_PRODUCTS.get(matrix.form, multiply_int4)
        if matrix.form == INT8 and matrix.column_blocks == blocks(40) and self._is_all_int8:
            kernel = multiply_int8_40_columns
        self.emit(kernel, out, matrix, vector, how)

    @contextmanager
    def part(self, offset: int) -> Iterator[int]:
        """Calls that can be run by themselves. Their address goes at this offset in the mailbox."""
        self.tell_mailbox(offset, self._here())
        yield self._here()
        self.words.append(0)

    def each_expert(self, scores: int, choice: int, confidence: int) -> Iterator[int]:
        """Write down a branch for each expert. Only the one with the highest score runs."""
        experts, exits = self.config.experts, []
        self.emit(route, scores, experts, choice, confidence, *[0] * experts)
        starts = len(self.words) - experts
        for expert in range(experts):
            self.words[starts + expert] = self._here()
            yield expert
            self.emit(jump, 0)
            exits.append(len(self.words) - 1)
        for place in exits:
            self.words[place] = self._here()

    def _here(self) -> int:
        return MAILBOX + 4 * len(self.words)

    def _buffer(self, size: int) -> int:
        start = self._others[-1].stop if self._others else _OTHERS
        self._others.append(range(start, start + size + -size % 4))
        return start
