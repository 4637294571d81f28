"""Reaching the model and the kernels in flash."""

from typing import TYPE_CHECKING

import micropython
from machine import mem8, mem16, mem32

from kernels.unpacking import relocate, unpack_schedule
from layout import (
    BOOT_END,
    BOOT_START,
    BUFFERS_AT,
    GAP_END,
    GAP_START,
    HIGH_END,
    HIGH_START,
    INTACT,
    LOW_END,
    LOW_START,
)

if TYPE_CHECKING:
    from collections.abc import Callable


@micropython.asm_thumb
def address_of(r0: object) -> int:
    nop()  # MicroPython has already turned the buffer into its address


@micropython.asm_thumb
def call(r0: object, r1: object, r2: object, r3: "Callable[..., None]") -> int:
    """Run the kernel r3 on three arguments."""
    data(2, 0x4798)  # blx r3


@micropython.asm_thumb
def _checksum(r0: int, r1: int, r2: int) -> int:
    """Fold the words from r1 to r2 into r0. It cannot be a kernel, since it decides whether they are there."""
    mov(r4, 7)
    label(WORD)
    ldr(r3, [r1, 0])
    ror(r0, r4)
    mul(r0, r4)
    add(r0, r0, r3)
    add(r1, 4)
    cmp(r1, r2)
    bne(WORD)


def require_intact() -> None:
    below = _checksum(_checksum(0, LOW_START, LOW_END), GAP_START, GAP_END)
    if _checksum(_checksum(below, HIGH_START, HIGH_END), BOOT_START, BOOT_END) != INTACT:
        raise OSError("weights missing or damaged: flash the hex again, with a USB cable and a computer")


def read_bytes(start: int, end: int) -> bytes:
    return bytes([mem8[address] for address in range(start, end)])


def read_setting(at: int) -> bytes:
    start = mem32[at] + 1
    return read_bytes(start, start + mem8[start - 1])


def load_model() -> "tuple[bytearray, bytearray, bytearray, list[bytearray], bytearray]":
    """Returns the mailbox with the schedule after it, the logits, the counts, the state, and the kernels' scratch."""
    buffers: list[bytearray] = []
    entry = mem32[BUFFERS_AT]
    while mem16[entry]:
        buffer = bytearray(mem16[entry + 2])
        if not buffers:
            call(buffer, 0, 0, unpack_schedule)
        buffers.append(buffer)
        call(buffers[0], buffer, entry, relocate)
        entry += 4
    return buffers[0], buffers[2], buffers[3], buffers[4:], buffers[1]
