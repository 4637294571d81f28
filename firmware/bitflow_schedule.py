"""Writing a schedule: the list of kernel calls that the assembler loop in kernels/control.py makes for each token."""

import sys
from typing import TYPE_CHECKING

from machine import mem8, mem16, mem32

from bitflow_flash import address_of, read_bytes
from kernels.control import jump, route
from kernels.products import multiply_int4, multiply_int8, multiply_int8_rows
from layout import (
    BLOCK,
    EXPERTS_AT,
    INT8,
    NARROW_VALUES,
    REPLACE,
    SCHEDULE_SIZE_AT,
    TENSOR_FORM,
    TENSOR_GOES_ON,
    TENSOR_SIZE,
    TENSORS_AT,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

state: "list[bytearray]" = []  # what the model remembers. A fresh text clears it
scratch: "list[bytearray]" = []


def allocate(size: int, owner: "list[bytearray]" = scratch) -> int:
    """Returns the address of that many zero bytes."""
    owner.append(bytearray(size))
    return address_of(owner[-1])


def blocks(count: int) -> int:
    return (count + BLOCK - 1) // BLOCK


def floats(count: int, owner: "list[bytearray]" = scratch) -> int:
    return allocate(4 * BLOCK * blocks(count), owner)


def narrowed(count: int) -> int:
    """Room for a vector in the 16-bit form that a product reads."""
    return allocate(NARROW_VALUES + 2 * BLOCK * blocks(count))


first_word = _next_word = allocate(mem32[SCHEDULE_SIZE_AT])
_next_record = mem32[TENSORS_AT]


def here() -> int:
    return _next_word


def emit(*words: "int | Callable[..., None]") -> None:
    """Write down a kernel and its arguments."""
    global _next_word
    for word in words:
        mem32[_next_word] = word  # type: ignore[assignment]  # the hex step turns a kernel's name into its address
        _next_word += 4


def multiply(out: int, matrix: int, vector: int, how: int = REPLACE) -> None:
    """out = matrix @ vector, which is narrowed."""
    form = mem8[matrix + TENSOR_FORM]
    kernel = multiply_int4 if form < INT8 else multiply_int8 if form == INT8 else multiply_int8_rows
    emit(kernel, out, matrix, vector, how)


def begin_part(at: int) -> None:
    """End the part before, and store at `at` where the next one starts."""
    emit(0)
    mem32[at] = _next_word


def each_expert(scores: int, choice: int, confidence: int) -> "Iterator[int]":
    """Write down a branch for each expert. Only the one with the highest score runs."""
    experts = mem32[EXPERTS_AT]
    emit(route, scores, experts, choice, confidence, *[0] * experts)
    starts, exits = _next_word - 4 * experts, []
    for expert in range(experts):
        mem32[starts + 4 * expert] = _next_word
        yield expert
        emit(jump, 0)
        exits.append(_next_word - 4)
    for target in exits:
        mem32[target] = _next_word


def finish() -> None:
    emit(0)
    del sys.modules[__name__]


class Tensors:
    """The addresses of tensor records, each under the name that bitflow_host/model/tensors.py gives it."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> int: ...


def next_tensors(names_at: int) -> Tensors:
    global _next_record
    tensors, names = Tensors(), mem32[names_at] + 2
    for name in read_bytes(names, names + mem16[names - 2]).decode().split():
        setattr(tensors, name, _next_record)
        while mem8[_next_record + TENSOR_GOES_ON]:
            _next_record += TENSOR_SIZE
        _next_record += TENSOR_SIZE
    return tensors
