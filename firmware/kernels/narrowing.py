"""Turning a vector of floats into the 16-bit integers that the products read.

The integers' sizes add up to less than 2 ** 16, so that no sum of them times halfwords of weights can overflow.
"""

import micropython
from assembler_types import Register

from kernels.macros import FLOATS, each, load_float, move_from_floats, repeat, to_float
from layout import BLOCK, NARROW_SCALE, NARROW_SUM, NARROW_VALUES

out, x, gain_at, left = r1, r2, r3, r4
total, ones, header = r9, r10, r11
size, factor, rounder, gain = FLOATS[8:12]


def begin_rounding(limit: float) -> None:
    """Choose the scale that takes `size` to `limit`, and store it times the gain."""
    vldr(gain, [gain_at, 0])
    load_float(rounder, 1 / limit, r5)
    vmul(size, size, rounder)
    vmov_w(factor, 1.0)
    vmul(gain, gain, size)
    vdiv(factor, factor, size)
    vmov(r5, gain)
    ubfx(r6, r5, 23, 8)
    cmp(r6, 0xFF)
    it(eq)
    mov(r5, 0)  # an infinity or a NaN stops here: the vector counts as zero
    str(r5, [out, NARROW_SCALE])
    mov(header, out)
    add(out, NARROW_VALUES)
    load_float(rounder, 1.5 * 2**23, r5)  # adding this leaves the nearest integer in the low bits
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

    begin_rounding(65000 / BLOCK**0.5)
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
def narrow_squared_relu(r0: int) -> None:
    """Round relu(x) ** 2 times a gain, leaving out its zeros. Arguments: narrowed, x, &gain, blocks.

    For each two that are left, there are three words: their values, and four times each one's column, counted from 1.
    A column of 0 ends the list. `narrowed` needs 8 bytes for each column and 24 more.
    """
    found, column, values, cursor = r12, r10, (r5, r6, r7, r8), r7
    first, _, second, _ = entries = FLOATS[:4]
    ldm(r0, {out, x, gain_at, left})
    add_w(found, out, NARROW_VALUES)
    mov_w(column, 4)
    lsl(left, left, 1)
    label(GATHER)
    ldm(x, set(values))
    for index, (value, skip) in enumerate(zip(values, (SKIP_0, SKIP_1, SKIP_2, SKIP_3), strict=True)):
        cmp_w(value, 0)  # a float's bits have its sign
        ble(skip)
        add_w(r9, column, 4 * index)
        str_w(r9, [found, 4])
        str_w(value, [found], 8)
        label(skip)
    add_w(column, column, 16)
    repeat(GATHER, left)
    mov(r5, 0)
    mov(r6, 4)
    stm(found, {r5, r6})  # a zero to pair with the last, if there is an odd number
    sub_w(left, found, out)
    sub(left, NARROW_VALUES)
    lsr(left, left, 4)

    load_float(size, 1e-30, r5)
    vmov(factor, r5)
    add_w(cursor, out, NARROW_VALUES)
    mov(r6, left)
    b(MORE_TO_MEASURE)
    label(MEASURE)
    vldm(cursor, entries)
    each(vmul, (first, second), (first, second), (first, second))
    each(vadd, (size, factor), (size, factor), (first, second))
    label(MORE_TO_MEASURE)
    sub(r6, 1)
    bge(MEASURE)
    vadd(size, size, factor)

    begin_rounding(32000)  # one value may be the whole sum, and must fit a signed halfword
    mov(x, out)
    b(MORE_TO_ROUND)
    label(ROUND)
    vldm(x, entries)
    each(vmul, (first, second), (first, second), (first, second))
    each(vmul, (first, second), (first, second), factor)
    each(vadd, (first, second), (first, second), rounder)
    move_from_floats((r3, r5, r7, r6), entries)
    join_pair(r3, r7)
    stm(out, {r3, r5, r6})
    label(MORE_TO_ROUND)
    sub(left, 1)
    bge(ROUND)
    mov(r5, 0)
    str(r5, [out, 4])
    str_w(total, [header, NARROW_SUM])


@micropython.asm_thumb
def list_columns(r0: int) -> None:
    """A narrowed vector as a list like the one above, of every column. Arguments: list, narrowed, blocks."""
    narrowed, pairs, pair, first, second = r2, r3, r4, r5, r6
    ldm(r0, {out, narrowed, pairs})
    ldm(narrowed, {r4, r5})  # its scale and its sum
    stm(out, {r4, r5})
    lsl(pairs, pairs, 2)
    mov(second, 0)
    label(PAIR)
    ldm(narrowed, {pair})
    add(first, second, 4)
    add(second, 8)
    stm(out, {pair, first, second})
    repeat(PAIR, pairs)
    str(pairs, [out, 4])


@micropython.asm_thumb
def widen(r0: int) -> None:
    """A narrowed vector as floats again. Arguments: out, narrowed, width."""
    narrowed, width, value, scale = r2, r3, s0, s1
    ldm(r0, {out, narrowed, width})
    vldr(scale, [narrowed, NARROW_SCALE])
    add(narrowed, NARROW_VALUES)
    label(LOOP)
    ldrsh_w(r4, [narrowed], 2)
    to_float(value, r4)
    vmul(value, value, scale)
    vstm(out, [value])
    repeat(LOOP, width)
