"""Element-by-element work on vectors of floats. `blocks` counts eights; the zeros that pad a vector stay zero."""

import math

import micropython

from kernels.macros import (
    FLOATS,
    LINES,
    curve_table,
    each,
    load_float,
    move_from_floats,
    move_to_floats,
    repeat,
    to_float,
)
from layout import TENSOR_DATA, TENSOR_SCALE

FIRST, SECOND = FLOATS[:4], FLOATS[4:8]  # half a block each, which keeps the code small
GELU_BITS = 29  # of fraction, so that a word holds -4 to 4


@micropython.asm_thumb
def clear(r0: int, r1: int) -> None:
    """Called from Python with a buffer and its length, a multiple of four bytes."""
    mov(r2, 0)
    b(MORE)
    label(WORD)
    stm(r0, {r2})
    label(MORE)
    sub(r1, 4)
    bge(WORD)


@micropython.asm_thumb
def copy(r0: int, r1: int, r2: int) -> None:
    """As `clear`, but fills the buffer from another. This MicroPython cannot assign to a slice."""
    label(WORD)
    ldm(r2, {r3})
    stm(r0, {r3})
    repeat(WORD, r1, 4)


@micropython.asm_thumb
def count_up(r0: int) -> None:
    """Add one to a word, up to a limit. Arguments: &count, limit."""
    count_at, limit, count = r1, r2, r3
    ldm(r0, {count_at, limit})
    ldr(count, [count_at, 0])
    cmp(count, limit)
    it(lt)
    add(count, 1)
    str(count, [count_at, 0])


@micropython.asm_thumb
def add_vector(r0: int) -> None:
    """total += x. Arguments: total, x, blocks."""
    total, x, blocks, out = r1, r2, r3, r4
    ldm(r0, {total, x, blocks})
    mov(out, total)
    lsl(blocks, blocks, 1)
    label(LOOP)
    vldm(total, FIRST)
    vldm(x, SECOND)
    each(vadd, FIRST, FIRST, SECOND)
    vstm(out, FIRST)
    repeat(LOOP, blocks)


@micropython.asm_thumb
def multiply_if(r0: int) -> None:
    """x *= factors, unless a word is zero. Arguments: x, factors, blocks, &word."""
    x, factors, blocks, word, out = r1, r2, r3, r4, r4
    ldm(r0, {x, factors, blocks, word})
    ldr(word, [word, 0])
    cmp(word, 0)
    beq(DONE)
    mov(out, x)
    lsl(blocks, blocks, 1)
    label(LOOP)
    vldm(x, FIRST)
    vldm(factors, SECOND)
    each(vmul, FIRST, FIRST, SECOND)
    vstm(out, FIRST)
    repeat(LOOP, blocks)
    label(DONE)


@micropython.asm_thumb
def add_bias(r0: int) -> None:
    """x += tensor. Arguments: x, tensor, count."""
    x, bias, count, byte, value, addition, scale = r1, r2, r3, r4, s0, s1, s2
    ldm(r0, {x, bias, count})
    vldr(scale, [bias, TENSOR_SCALE])
    ldr(bias, [bias, TENSOR_DATA])
    label(LOOP)
    ldrsb_w(byte, [bias], 1)
    to_float(addition, byte)
    vldr(value, [x, 0])
    vmul(addition, addition, scale)
    sub(count, 1)
    vadd(value, value, addition)
    vstm(x, [value])
    bgt(LOOP)


@micropython.asm_thumb
def running_mean(r0: int) -> None:
    """The mean of x over all tokens so far. Arguments: mean, x, state (a count, then the sums), blocks."""
    mean, x, state, blocks, count, out, share = r1, r2, r3, r4, r5, r6, s16
    ldm(r0, {mean, x, state, blocks})
    ldr(count, [state, 0])
    add(count, 1)
    stm(state, {count})
    to_float(share, count)
    vmov_w(s0, 1.0)
    vdiv(share, s0, share)
    mov(out, state)
    lsl(blocks, blocks, 1)
    label(LOOP)
    vldm(state, FIRST)
    vldm(x, SECOND)
    each(vadd, FIRST, FIRST, SECOND)
    each(vmul, SECOND, FIRST, share)
    vstm(out, FIRST)
    vstm(mean, SECOND)
    repeat(LOOP, blocks)


@micropython.asm_thumb
def relu(r0: int) -> None:
    """Arguments: x, blocks."""
    x, blocks, out, values = r1, r2, r3, (r4, r5, r6, r7)
    ldm(r0, {x, blocks})
    mov(out, x)
    lsl(blocks, blocks, 1)
    label(LOOP)
    ldm(x, set(values))
    for bits in values:
        bic_w(bits, bits, bits, asr=31)  # the sign, spread over the word, clears a negative float
    stm(out, set(values))
    repeat(LOOP, blocks)


def gelu_share(fixed: float) -> float:
    """gelu(x) / x, with both in fixed point."""
    x = fixed / 2**GELU_BITS
    return float(2**GELU_BITS * (1 + math.tanh(0.7978845608 * (x + 0.044715 * x**3))) / 2)


@micropython.asm_thumb
def gelu(r0: int) -> None:
    """x *= gelu(x) / x, which is read from a table to within 0.0003. Arguments: x, blocks."""
    x, blocks, out, table, unit = r1, r2, r3, r12, s16
    fixed, lines = (r4, r5, r6, r7), (r8, r9, r10, r11)
    curve_table(table, gelu_share, -(2**31), 2**31, level=(0, LINES - 1))
    add_w(table, table, 4 * LINES // 2)
    ldm(r0, {x, blocks})
    load_float(unit, 2**GELU_BITS, out)
    mov(out, x)
    lsl(blocks, blocks, 1)
    label(LOOP)
    vldm(x, FIRST)
    each(vmul, SECOND, FIRST, unit)
    each(vcvt_s32_f32, SECOND, SECOND)  # saturates
    move_from_floats(fixed, SECOND)
    for line, value in zip(lines, fixed, strict=True):
        mov_w(line, value, asr=26)
    for line in lines:
        ldr_w(line, [table, line], lsl=2)
    each(smlawb, fixed, fixed, lines, lines)
    move_to_floats(SECOND, fixed)
    each(vcvt_from_fixed, SECOND, GELU_BITS)
    each(vmul, FIRST, FIRST, SECOND)
    vstm(out, FIRST)
    repeat(LOOP, blocks)
