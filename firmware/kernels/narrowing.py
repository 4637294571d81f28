"""Turning a vector of floats into the 16-bit integers that the products read.

The integers' sizes add up to less than 2 ** 16, so that no sum of them times halfwords of weights can overflow.
"""

import micropython
from assembler_types import Register

from kernels.macros import FLOATS, each, load_float, repeat, to_float
from kernels.products import COLUMN_SHIFT, found, multiply_int4, scale
from layout import BLOCK, NARROW_SCALE, NARROW_SUM, NARROW_VALUES

out, x, gain_at, left = r1, r2, r3, r4
total, ones, header = r9, r10, r11
size, factor, rounder, gain = FLOATS[8:12]


def begin_narrowed() -> None:
    """Store the scale, which is `size` times the gain."""
    vldr(gain, [gain_at, 0])
    vmul(gain, gain, size)
    vmov(r5, gain)
    ubfx(r6, r5, 23, 8)
    cmp(r6, 0xFF)
    it(eq)
    mov(r5, 0)  # an infinity or a NaN stops here: the vector counts as zero
    str(r5, [out, NARROW_SCALE])
    mov(header, out)
    add(out, NARROW_VALUES)
    mov_w(total, 0)
    mov_w(ones, 0x00010001)


def join_pair(pair: Register, second: Register) -> None:
    pkhbt(pair, pair, second, lsl=16)
    smlad(total, pair, ones, total)


@micropython.asm_thumb
def narrow(r0: int) -> None:
    """Round x times a gain. Arguments: narrowed, x, &gain, blocks.

    The length of x times the root of its width is never less than the sum of its sizes.
    """
    block, sums, blocks = FLOATS[:BLOCK], (size, factor), r7
    ldm(r0, {out, x, gain_at, left})
    load_float(size, 1e-30, r5)  # never divide by zero
    vmov(factor, r5)
    mov(blocks, left)
    label(MEASURE)
    vldm(x, block)
    each(vmul, block, block, block)
    each(vadd, sums * 4, sums * 4, block)
    repeat(MEASURE, left)
    vadd(size, size, factor)
    to_float(factor, blocks)
    sub_w(x, x, blocks, lsl=5)
    vmul(size, size, factor)
    vsqrt(size, size)

    load_float(rounder, BLOCK**0.5 / 65000, r5)
    vmul(size, size, rounder)
    vmov_w(factor, 1.0)
    vdiv(factor, factor, size)
    begin_narrowed()
    load_float(rounder, 1.5 * 2**23, r5)  # adding this leaves the nearest integer in the low bits
    mov(left, blocks)
    label(ROUND)
    vldm(x, block)
    each(vmul, block, block, factor)
    each(vadd, block, block, rounder)
    for index, pair in enumerate((r3, r5, r6, r7)):
        vmov_from_pair(pair, r8, block[2 * index])
        join_pair(pair, r8)
    stm(out, {r3, r5, r6, r7})
    repeat(ROUND, left)
    str_w(total, [header, NARROW_SUM])


@micropython.asm_thumb
def multiply_squared_relu(r0: int) -> None:
    """Narrow relu(matrix @ x) ** 2 times a gain, leaving out its zeros.

    Arguments: room for a word for each row and one more, a 4-bit matrix, narrowed x, LIST_POSITIVES, narrowed, &gain.
    The list starts with the address of its end. Then for each two rows it has three words: their values, and each row.
    """
    end, first, second, low, high, multiplier = r4, r6, r7, r5, r8, r8
    ldr(x, [r0, 0])
    push({x, lr})
    bl(multiply_int4)
    ldm(r0, {out, gain_at})
    ldr_w(x, [sp, 0])
    vmov(end, found)
    mov(low, 0)
    str(low, [end, 0])  # to pair with the last, if there is an odd number
    cmp(x, end)
    it(eq)
    str(low, [end, 4])
    mov(high, low)
    label(MEASURE)
    ldm(x, {first, second})
    for entry in (first, second):
        ubfx(entry, entry, 0, COLUMN_SHIFT)
        smlal(low, high, entry, entry)
    cmp(x, end)
    blt(MEASURE)

    # Each value v becomes (v * multiplier / 2 ** 23) ** 2 / 2 ** 32. One may be the whole sum, and must fit a halfword.
    lsr(low, low, 22)
    orr_w(low, low, high, lsl=10)
    add(low, 1)
    to_float(size, low)
    load_float(factor, 32000 * 2.0**56, r5)
    vdiv(factor, factor, size)
    vsqrt(factor, factor)
    vcvt_s32_f32(factor, factor)  # saturates
    vmov(multiplier, factor)
    vcvt_from_fixed(factor, 32)
    load_float(size, 16, r5)
    vmul(size, size, scale)
    vdiv(size, size, factor)
    vmul(size, size, size)
    begin_narrowed()
    add(out, 4)
    pop({x})
    label(ROUND)
    ldm(x, {first, second})
    for value, entry in ((r3, first), (r5, second)):
        lsl(value, entry, 32 - COLUMN_SHIFT)
        smmul(value, value, multiplier)
        smmulr(value, value, value)
        lsr(entry, entry, COLUMN_SHIFT)
    join_pair(r3, r5)
    stm(out, {r3, first, second})
    cmp(x, end)
    blt(ROUND)
    str_w(total, [header, NARROW_SUM])
    str_w(out, [header, NARROW_VALUES])
    pop({pc})


@micropython.asm_thumb
def widen(r0: int) -> None:
    """A narrowed vector as floats again. Arguments: out, narrowed, width."""
    narrowed, width, value = r2, r3, s0
    ldm(r0, {out, narrowed, width})
    vldr(scale, [narrowed, NARROW_SCALE])
    add(narrowed, NARROW_VALUES)
    label(LOOP)
    ldrsh_w(r4, [narrowed], 2)
    to_float(value, r4)
    vmul(value, value, scale)
    vstm(out, [value])
    repeat(LOOP, width)
