"""Element-by-element work on vectors of floats. `blocks` counts eights; the zeros that pad a vector stay zero."""

import micropython
from assembler_types import Register

from kernels.macros import FLOATS, POWER_PER_UNIT, load_float, prepare_exp, repeat, times_sigmoid, to_float, widen
from layout import BLOCK, TENSOR_COLUMN_BLOCKS, TENSOR_DATA, TENSOR_SCALE

FIRST, SECOND, THIRD = FLOATS[:4], FLOATS[4:8], FLOATS[8:12]  # half a block each, which keeps the code small
SCRATCH = (r8, r9, r10, r11)


def open_vector(tensor: Register, scale: Register, halves: Register) -> None:
    """Turn the address of a tensor record into the address of its data."""
    vldr(scale, [tensor, TENSOR_SCALE])
    ldrb(halves, [tensor, TENSOR_COLUMN_BLOCKS])
    ldr(tensor, [tensor, TENSOR_DATA])
    lsl(halves, halves, 1)


@micropython.asm_thumb
def clear(r0: int, r1: int) -> None:
    """Called from Python with a buffer and its length, a multiple of four bytes."""
    mov(r2, 0)
    label(WORD)
    stm(r0, {r2})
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
def add_scaled(r0: int) -> None:
    """total += x * gain. Arguments: total, x, &gain, blocks."""
    total, x, gain_at, blocks, out, gain = r1, r2, r3, r4, r5, s16
    ldm(r0, {total, x, gain_at, blocks})
    vldr(gain, [gain_at, 0])
    mov(out, total)
    label(LOOP)
    vldm(total, FLOATS[:BLOCK])
    vldm(x, FLOATS[BLOCK : 2 * BLOCK])
    for value, addition in zip(FLOATS[:BLOCK], FLOATS[BLOCK : 2 * BLOCK], strict=True):
        vmul(addition, addition, gain)
        vadd(value, value, addition)
    vstm(out, FLOATS[:BLOCK])
    repeat(LOOP, blocks)


@micropython.asm_thumb
def add_bias(r0: int) -> None:
    """x += tensor. Arguments: x, tensor."""
    x, bias, halves, out, scale = r1, r2, r3, r4, s16
    ldm(r0, {x, bias})
    open_vector(bias, scale, halves)
    mov(out, x)
    label(LOOP)
    widen(SECOND, bias, scale, SCRATCH)
    vldm(x, FIRST)
    for value, addition in zip(FIRST, SECOND, strict=True):
        vadd(value, value, addition)
    vstm(out, FIRST)
    repeat(LOOP, halves)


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
    for total, value in zip(FIRST, SECOND, strict=True):
        vadd(total, total, value)
        vmul(value, total, share)
    vstm(out, FIRST)
    vstm(mean, SECOND)
    repeat(LOOP, blocks)


@micropython.asm_thumb
def layer_norm(r0: int) -> None:
    """Arguments: out, x, gain tensor, bias tensor, width."""
    out, x, gain, bias, width, halves, left = r1, r2, r3, r4, r5, r6, r7
    mean, variance, share, gain_scale, bias_scale, spare = FLOATS[16:22]
    ldm(r0, {out, x, gain, bias, width})
    open_vector(gain, gain_scale, halves)
    open_vector(bias, bias_scale, halves)
    to_float(share, width)
    vmov_w(spare, 1.0)
    vdiv(share, spare, share)

    vsub(mean, spare, spare)
    mov(left, halves)
    label(MEAN)
    vldm(x, FLOATS[:BLOCK])
    for value in FLOATS[:BLOCK]:
        vadd(mean, mean, value)
    repeat(MEAN, left, 2)
    sub_w(x, x, halves, lsl=4)
    vmul(mean, mean, share)

    # Each zero of padding will add the square of the mean, so start that much below.
    sub_w(width, width, halves, lsl=2)
    to_float(variance, width)
    vmul(variance, variance, mean)
    vmul(variance, variance, mean)
    mov(left, halves)
    label(VARIANCE)
    vldm(x, FIRST)
    for value in FIRST:
        vsub(value, value, mean)
        vmul(value, value, value)
        vadd(variance, variance, value)
    repeat(VARIANCE, left)
    sub_w(x, x, halves, lsl=4)
    vabs(variance, variance)
    vmul(variance, variance, share)
    load_float(spare, 1e-5, left)
    vadd(variance, variance, spare)
    vsqrt(variance, variance)
    vdiv(gain_scale, gain_scale, variance)

    label(APPLY)
    widen(SECOND, gain, gain_scale, SCRATCH)
    widen(THIRD, bias, bias_scale, SCRATCH)
    vldm(x, FIRST)
    for value, factor, addition in zip(FIRST, SECOND, THIRD, strict=True):
        vsub(value, value, mean)
        vmul(value, value, factor)
        vadd(value, value, addition)
    vstm(out, FIRST)
    repeat(APPLY, halves)


@micropython.asm_thumb
def token_shift(r0: int) -> None:
    """x += share * previous, then previous = the x that came in. Arguments: x, previous, share tensor."""
    x, previous, share, halves, x_out, previous_out, scale = r1, r2, r3, r4, r5, r6, s16
    ldm(r0, {x, previous, share})
    open_vector(share, scale, halves)
    mov(x_out, x)
    mov(previous_out, previous)
    label(LOOP)
    widen(THIRD, share, scale, SCRATCH)
    vldm(x, FIRST)
    vldm(previous, SECOND)
    vstm(previous_out, FIRST)
    for value, earlier, factor in zip(FIRST, SECOND, THIRD, strict=True):
        vmul(earlier, earlier, factor)
        vadd(value, value, earlier)
    vstm(x_out, FIRST)
    repeat(LOOP, halves)


@micropython.asm_thumb
def relu(r0: int) -> None:
    """Arguments: x, count."""
    x, count, bits = r1, r2, r3
    ldm(r0, {x, count})
    label(LOOP)
    ldr(bits, [x, 0])
    bic_w(bits, bits, bits, asr=31)  # the sign, spread over the word, clears a negative float
    stm(x, {bits})
    repeat(LOOP, count)


@micropython.asm_thumb
def gelu(r0: int) -> None:
    """x = x * sigmoid(1.596 * (x + 0.044715 * x ** 3)). Arguments: x, blocks."""
    x, blocks, out = r1, r2, r3
    power, linear, cubic, one = FLOATS[16:20]
    ldm(r0, {x, blocks})
    prepare_exp()
    load_float(linear, -2 * 0.7978845608 * POWER_PER_UNIT, out)
    load_float(cubic, -2 * 0.7978845608 * 0.044715 * POWER_PER_UNIT, out)
    vmov_w(one, 1.0)
    mov(out, x)
    lsl(blocks, blocks, 2)
    label(LOOP)
    vldm(x, FLOATS[:2])
    for value in FLOATS[:2]:
        vmul(power, value, value)
        vmul(power, power, cubic)
        vadd(power, power, linear)
        vmul(power, power, value)
        times_sigmoid(value, value, power, one)
    vstm(out, FLOATS[:2])
    repeat(LOOP, blocks)
