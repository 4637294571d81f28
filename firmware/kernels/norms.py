"""Layer norm and token shift, which work in integers and leave their vector narrowed for the products.

A norm's output is bounded by its own gains, biases and shifts, so its scale is fixed. build/arranging.py works it out,
and stores it and 1 / width as floats in the two words that come before the gains. The scales of the gains and
the biases are relative to it, and times 2 ** (16 + NORM_FINE_BITS), as `smlawb` drops 16 bits.
"""

from collections.abc import Sequence

import micropython
from assembler_types import Register

from kernels.macros import FLOATS, each, load_float, move_from_floats, repeat
from layout import (
    BLOCK,
    NARROW_SCALE,
    NARROW_SUM,
    NARROW_VALUES,
    NORM_FINE_BITS,
    TENSOR_COLUMN_BLOCKS,
    TENSOR_DATA,
    TENSOR_SCALE,
)

HALF_STEP = 1 << NORM_FINE_BITS - 1


def to_pairs(fine: Sequence[Register], total: Register) -> None:
    """Four fine values become two pairs of halfwords, in the first and third registers, and join the total. Uses r7."""
    mov_w(r7, 0x00010001)
    for low, high in (fine[:2], fine[2:]):
        mov_w(low, low, asr=NORM_FINE_BITS)
        pkhbt(low, low, high, lsl=16 - NORM_FINE_BITS)
        smlad(total, low, r7, total)


def add_bytes_times(fine: Sequence[Register], factors: Sequence[Register], word: Register, *start: Register) -> None:
    """fine = start, or else fine, plus each factor times a byte of the word. Uses r7."""
    for first in (0, 1):
        sxtb16(r7, word, 8 * first)
        for index, multiply in ((first, smlawb), (first + 2, smlawt)):
            multiply(fine[index], factors[index], r7, *start or [fine[index]])


@micropython.asm_thumb
def layer_norm(r0: int) -> None:
    """Arguments: narrowed, x, gain tensor, bias tensor."""
    out, x, gain, bias, word, left = r1, r2, r3, r4, r5, r0
    fine, bias_factor, total, half_step = (r8, r9, r10, r11), r12, lr, r6
    block, values = FLOATS[:BLOCK], FLOATS[:4]
    mean, squares, step, share, factor, bias_scale, spare = FLOATS[16:23]
    ldm(r0, {out, x, gain, bias})
    push({r0, out, lr})
    ldrb(r6, [gain, TENSOR_COLUMN_BLOCKS])
    vldr(factor, [gain, TENSOR_SCALE])
    vldr(bias_scale, [bias, TENSOR_SCALE])
    ldr(gain, [gain, TENSOR_DATA])
    ldr(bias, [bias, TENSOR_DATA])
    vldm(gain, [step, share])
    vstr(step, [out, NARROW_SCALE])
    add(out, NARROW_VALUES)

    mov(left, 0)
    vmov_to_pair(mean, left, left)
    label(MEASURE)
    vldm(x, block)
    for value in block:
        vmul(spare, value, value)
        vadd(mean, mean, value)
        vadd(squares, squares, spare)
    add(left, 2)
    repeat(MEASURE, r6)
    sub_w(x, x, left, lsl=4)
    vmul(mean, mean, share)
    vmul(squares, squares, share)
    vmul(spare, mean, mean)
    load_float(step, 1e-5, r6)
    vsub(squares, squares, spare)
    vabs(squares, squares)
    vadd(squares, squares, step)
    vsqrt(squares, squares)
    vdiv(factor, factor, squares)
    vcvt_s32_f32(bias_scale, bias_scale)
    mov(half_step, HALF_STEP + 1)  # and one for the two products' dropped fractions
    vmov(bias_factor, bias_scale)
    mov_w(total, 0)

    label(APPLY)
    vldm(x, values)
    each(vsub, values, values, mean)
    each(vmul, values, values, factor)
    each(vcvt_s32_f32, values, values)  # saturates, and makes 0 of a NaN
    move_from_floats(fine, values)
    ldm(gain, {word})
    add_bytes_times(fine, fine, word, half_step)
    ldm(bias, {word})
    add_bytes_times(fine, [bias_factor] * 4, word)
    to_pairs(fine, total)
    stm(out, set(fine[::2]))
    repeat(APPLY, left)
    pop({r0, out})
    str_w(total, [out, NARROW_SUM])
    pop({pc})


@micropython.asm_thumb
def token_shift(r0: int) -> None:
    """x += share * previous, then previous = the x that came in. Arguments: narrowed x, previous, share tensor."""
    x, previous, share, halves, word, ones, per_step = r1, r2, r3, r0, r4, r7, lr
    now, earlier, terms, total = (r5, r6), (r8, r9), (r10, r11), r12
    ldm(r0, {x, previous, share})
    push({r0, x, lr})
    vldr(s0, [share, TENSOR_SCALE])
    ldrb(halves, [share, TENSOR_COLUMN_BLOCKS])
    ldr(share, [share, TENSOR_DATA])
    load_float(s1, 2.0**32, word)
    vmul(s0, s0, s1)
    add(x, NARROW_VALUES)
    vcvtr(s0, s0)
    lsl(halves, halves, 1)
    mov_w(ones, 0x00010001)
    mov_w(total, 0)
    vmov(per_step, s0)
    label(LOOP)
    for pair in (0, 1):
        ldr(now[pair], [x, 4 * pair])
        ldr_w(earlier[pair], [previous, 4 * pair])
    ldr_w(word, [share], 4)
    stm(previous, set(now))
    for pair in (0, 1):
        for half, term in enumerate(terms):
            sbfx(term, word, 16 * pair + 8 * half, 8)
            (smulbt if half else smulbb)(term, term, earlier[pair])
            smmulr(term, term, per_step)
        pkhbt(terms[0], *terms, lsl=16)
        sadd16(now[pair], now[pair], terms[0])
        smlad(total, now[pair], ones, total)
    stm(x, set(now))
    repeat(LOOP, halves)
    pop({r0, x})
    str_w(total, [x, NARROW_SUM])
    pop({pc})
