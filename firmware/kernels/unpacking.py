"""Unpacking what is kept small in flash: the schedule, and Python source. layout.py has both formats."""

import micropython
from assembler_types import Register

from kernels.macros import read_setting, repeat
from layout import (
    BUFFERS_AT,
    DISTANCE_BITS,
    EXTRAPOLATE,
    PRIMER_AT,
    PRIMER_SIZE,
    SCHEDULE_AT,
    STAND_INS_START,
)


def read_schedule_size(size: Register) -> None:
    read_setting(size, BUFFERS_AT)
    ldrh(size, [size, 2])


@micropython.asm_thumb
def unpack_schedule(r0: int) -> None:
    """Fill the mailbox at r0, and the schedule that follows it."""
    out, packed, end, word, back, count, earlier = r0, r1, r2, r3, r4, r5, r6
    read_setting(packed, SCHEDULE_AT)
    read_schedule_size(end)
    add(end, end, out)
    label(NEXT)
    ldrh_w(word, [packed], 2)
    mov(count, 1)
    cmp_w(word, STAND_INS_START // 4)
    blt(STORE)
    sub_w(back, word, EXTRAPOLATE, flags=True)
    mov_w(word, word, lsl=2)
    blt(STORE)
    lsl(back, back, 2)
    ldrh_w(count, [packed], 2)
    label(GO_ON)
    sub(earlier, out, back)
    ldr(word, [earlier, 0])
    sub(earlier, earlier, back)
    ldr(earlier, [earlier, 0])
    rsb_w(word, earlier, word, lsl=1)
    label(STORE)
    stm(out, {word})
    repeat(GO_ON, count)
    cmp(out, end)
    bne(NEXT)


@micropython.asm_thumb
def relocate(r0: int, r1: int, r2: int) -> None:
    """Point the mailbox and schedule at r0 to the buffer r1, whose entry in the table of buffers is at r2."""
    schedule, buffer, entry, stand_in, size, left, offset = r0, r1, r2, r3, r2, r4, r5
    ldrh(stand_in, [entry, 0])
    ldrh(size, [entry, 2])
    read_schedule_size(left)
    label(WORD)
    ldr(offset, [schedule, 0])
    sub_w(offset, offset, stand_in, lsl=2)
    cmp(offset, size)
    itt(cc)
    add(offset, offset, buffer)
    str(offset, [schedule, 0])
    add(schedule, 4)
    repeat(WORD, left, 4)


packed, bits, number, count = r1, r3, r4, r5


@micropython.asm_thumb
def read_bits() -> None:
    """A subroutine that shifts `count` more bits into `number`. `bits` holds a byte's unread ones, then a 1."""
    label(BIT)
    lsl(bits, bits, 1)
    bne(TAKE)
    ldrb_w(bits, [packed], 1)
    sub_w(r12, bits, ord("\n"))
    cmp_w(r12, ord("\r") - ord("\n"))
    it(ls)
    add(packed, 1)
    lsl(bits, bits, 25)
    orr_w(bits, bits, 1 << 24)
    label(TAKE)
    adc(number, number)
    repeat(BIT, count)


@micropython.asm_thumb
def read_number() -> None:
    """A subroutine that reads a number with r7 plain bits, and leaves it plus 2 ** r7 in `number`."""
    push({lr})
    mov(number, 0)
    label(ZERO)
    add(r7, 1)
    bl(read_bits)  # one bit, as `count` is not above 1
    cmp(number, 0)
    beq(ZERO)
    sub(count, r7, 1)
    beq(DONE)
    bl(read_bits)
    label(DONE)
    pop({pc})


@micropython.asm_thumb
def unpack_module(r0: int, r1: int, r2: int) -> None:
    """Fill r2 bytes at r0 from the packed source that starts at the first # from r1 on."""
    out, end, length, earlier = r0, r2, r6, r7
    push({out, lr})
    add(end, out, r2)
    label(FIND)
    ldrb_w(bits, [packed], 1)
    cmp(bits, ord("#"))
    bne(FIND)
    mov(bits, 0)
    mov(count, 0)
    label(NEXT)
    mov(r7, 0)
    bl(read_number)
    mov(length, number)
    cmp(number, 1)
    bne(COPY)
    mov(count, 7)
    mov(number, 0)
    bl(read_bits)
    b(STORE)
    label(COPY)
    mov(r7, DISTANCE_BITS)
    bl(read_number)
    sub(earlier, out, number)
    add(earlier, 2**DISTANCE_BITS - 1)
    ldr_w(number, [sp, 0])
    sub(number, earlier, number)
    bge(BYTE)
    read_setting(earlier, PRIMER_AT)
    add(earlier, earlier, number)
    add_w(earlier, earlier, PRIMER_SIZE)
    label(BYTE)
    ldrb_w(number, [earlier], 1)
    label(STORE)
    strb_w(number, [out], 1)
    repeat(BYTE, length)
    cmp(out, end)
    bne(NEXT)
    pop({out, pc})
