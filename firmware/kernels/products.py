"""Matrix-vector products on weights in flash.

A halfword of weights holds one column of two rows (int8) or four rows (4-bit), so a word holds two columns. The top
row is signed, and the rows below it are stored plus half their range. `smlad` on the raw word therefore sums all of
its rows at once, each times its place value; masking off the top row and repeating sums the rest; and the difference
of two such sums is exactly one row's. No weight is ever unpacked.

A block of eight rows holds its words column pair by column pair, then, at 4 bits, a scale byte for each row.
"""

from collections.abc import Sequence

import micropython
from assembler_types import Register

from kernels.macros import FLOATS, load_float, repeat, to_float
from layout import (
    BLOCK,
    NARROW_SCALE,
    NARROW_SUM,
    NARROW_VALUES,
    TENSOR_BITS,
    TENSOR_COLUMN_BLOCKS,
    TENSOR_DATA,
    TENSOR_GOES_ON,
    TENSOR_ROW_BLOCKS,
    TENSOR_SCALE,
    TENSOR_SIZE,
)


@micropython.asm_thumb
def narrow(r0: int) -> None:
    """Round a vector to 16 bits for the products. Arguments: narrowed, x, blocks.

    The scale brings |x| * sqrt(n) to just under 2 ** 16, so by Cauchy-Schwarz no sum of halfwords overflows.
    """
    out, x, blocks, left, total, ones, header = r1, r2, r3, r4, r9, r10, r11
    block, squares, limit, factor, rounder = FLOATS[:BLOCK], s8, s9, s10, s11
    ldm(r0, {out, x, blocks})
    load_float(squares, 1e-30, left)  # never divide by zero
    mov(left, blocks)
    label(MEASURE)
    vldm(x, block)
    for value in block:
        vmul(value, value, value)
        vadd(squares, squares, value)
    repeat(MEASURE, left)
    sub_w(x, x, blocks, lsl=5)

    to_float(factor, blocks)
    vmul(squares, squares, factor)
    vsqrt(squares, squares)
    load_float(limit, 65000 / BLOCK**0.5, left)
    vdiv(factor, limit, squares)
    load_float(limit, BLOCK**0.5 / 65000, left)
    vmul(squares, squares, limit)
    vmov(left, squares)
    ubfx(r5, left, 23, 8)
    cmp(r5, 0xFF)
    it(eq)
    mov(left, 0)  # an infinity or a NaN stops here: the vector counts as zero
    str(left, [out, NARROW_SCALE])

    mov(header, out)
    add(out, NARROW_VALUES)
    load_float(rounder, 1.5 * 2**23, left)  # adding this leaves the nearest integer in the low bits
    mov_w(total, 0)
    mov_w(ones, 0x00010001)
    label(ROUND)
    vldm(x, block)
    for value in block:
        vmul(value, value, factor)
        vadd(value, value, rounder)
    for index, pair in enumerate((r4, r5, r6, r7)):
        vmov(pair, block[2 * index])
        vmov(r8, block[2 * index + 1])
        pkhbt(pair, pair, r8, lsl=16)
        smlad(total, pair, ones, total)
    stm(out, {r4, r5, r6, r7})
    repeat(ROUND, blocks)
    str_w(total, [header, NARROW_SUM])


weights, inputs = r0, r1
SUMS = (r6, r7, r8, r9, r10, r11, r12, lr)  # one for each row of a block
# All the core registers are taken, so the loops keep these in floating-point ones.
out, out_end, inputs_start, inputs_end, scale = s8, s9, s10, s11, s12
OFFSETS = (s14, s15, s16)  # what the stored offsets add to each row's sum, negated
SCALES = (s17, s18, s19, s20)  # the scale, over each row's place value


def begin_product(offsets: Sequence[int], places: Sequence[float]) -> None:
    """Read the arguments of either product: out, tensor, narrowed."""
    target, tensor, narrowed, total = r3, r4, r5, r6
    ldm(r0, {target, tensor, narrowed})
    push({r0, lr})
    label(RECORD)
    push({tensor, narrowed})
    ldr(weights, [tensor, TENSOR_DATA])
    ldrb(r7, [tensor, TENSOR_ROW_BLOCKS])
    ldrb(r2, [tensor, TENSOR_COLUMN_BLOCKS])
    ldr(total, [narrowed, NARROW_SUM])
    vldr(scale, [tensor, TENSOR_SCALE])
    vldr(s0, [narrowed, NARROW_SCALE])
    vmul(scale, scale, s0)
    vmov(out, target)
    add_w(target, target, r7, lsl=5)
    vmov(out_end, target)
    add(narrowed, NARROW_VALUES)
    vmov(inputs_start, narrowed)
    add_w(narrowed, narrowed, r2, lsl=4)
    vmov(inputs_end, narrowed)
    neg(total, total)
    for register, offset in zip(OFFSETS, offsets, strict=False):
        movw(r2, offset)
        mul(r2, total)
        vmov(register, r2)
    for register, place in zip(SCALES, places, strict=False):
        load_float(register, 1 / place, r2)
        vmul(register, register, scale)


def end_of_columns(weight_bytes: int, end: Register) -> None:
    add(weights, weight_bytes)
    add(inputs, 2 * BLOCK)
    cmp(inputs, end)
    bne_w(COLUMNS)


def end_of_rows() -> None:
    vmov(r2, out)
    vstm(r2, FLOATS[:BLOCK])
    vmov(out, r2)
    vmov(r3, out_end)
    cmp(r2, r3)
    bne_w(ROWS)
    pop({r4, r5})
    ldrb(r2, [r4, TENSOR_GOES_ON])
    add(r4, TENSOR_SIZE)
    cmp(r2, 0)
    bne_w(RECORD)
    pop({r0, pc})


def add_two_rows(pair: Register, word: Register, index: int) -> None:
    low, high = SUMS[2 * index : 2 * index + 2]
    smlad(high, word, pair, high)
    uxtb16(word, word)
    smlad(low, word, pair, low)


def add_words(pair: Register, first_word: int, *words: Register) -> None:
    """Load some words of weights, one straight after another so that each takes a cycle, and add them in."""
    for index, word in enumerate(words, first_word):
        ldr(word, [weights, 4 * index])
    for index, word in enumerate(words, first_word):
        add_two_rows(pair, word, index % 4)


@micropython.asm_thumb
def multiply_int8(r0: int) -> None:
    begin_product(offsets=(0x80,), places=(1, 0x100))
    label(ROWS)
    vmov(inputs, inputs_start)
    for total in SUMS:
        vmov(total, OFFSETS[0])

    label(COLUMNS)
    for step in (0, 2):  # two column pairs take ten loads, which four registers allow in three runs
        ldr(r2, [inputs, 4 * step])
        add_words(r2, 4 * step, r3, r4, r5)
        ldr(r3, [inputs, 4 * step + 4])
        ldr(r4, [weights, 16 * step + 16])
        add_words(r2, 4 * step + 3, r5)
        add_two_rows(r3, r4, 0)
        add_words(r3, 4 * step + 5, r2, r4, r5)
    vmov(r2, inputs_end)
    end_of_columns(BLOCK * BLOCK, r2)

    for row, total in enumerate(SUMS):
        if row % 2:
            sub_w(total, total, SUMS[row - 1])
        to_float(FLOATS[row], total)
        vmul(FLOATS[row], FLOATS[row], SCALES[row % 2])
    end_of_rows()


def add_four_rows(pair: Register, word: Register, index: int) -> None:
    first, second, third, fourth = SUMS[4 * index : 4 * index + 4]
    smlad(fourth, word, pair, fourth)
    bic_w(word, word, 0xF000F000)
    smlad(third, word, pair, third)
    uxtb16(word, word)
    smlad(second, word, pair, second)
    and_w(word, word, 0x000F000F)
    smlad(first, word, pair, first)


@micropython.asm_thumb
def multiply_int4(r0: int) -> None:
    # The upper two rows times their scales would overflow, so `smulwb` drops their lowest 16 bits.
    begin_product(offsets=(0x8, 0x88, 0x888), places=(1, 0x10, 0x100 / 2**16, 0x1000 / 2**16))
    label(ROWS)
    vmov(inputs, inputs_start)
    vmov(r5, inputs_end)
    for row, total in enumerate(SUMS):
        vmov(total, OFFSETS[min(row % 4, 2)])

    label(COLUMNS)
    for step in range(BLOCK // 2):
        ldr(r2, [inputs, 4 * step])
        ldr(r3, [weights, 8 * step])
        ldr(r4, [weights, 8 * step + 4])
        add_four_rows(r2, r3, 0)
        add_four_rows(r2, r4, 1)
    end_of_columns(BLOCK * BLOCK // 2, r5)

    for first in (0, 4):
        row_scales = (r2, r3, r4, r5)
        for place, row_scale in enumerate(row_scales):
            ldrb(row_scale, [weights, first + place])
        for place in (3, 2, 1, 0):
            row = first + place
            if place:
                sub_w(SUMS[row], SUMS[row], SUMS[row - 1])
            (smulwb if place >= 2 else mul_w)(SUMS[row], SUMS[row], row_scales[place])
            to_float(FLOATS[row], SUMS[row])
            vmul(FLOATS[row], FLOATS[row], SCALES[place])
    add(weights, BLOCK)
    end_of_rows()


@micropython.asm_thumb
def look_up(r0: int) -> None:
    """Copy one row of a matrix as floats. Arguments: out, tensor, &row."""
    target, tensor, row, at, bits, blocks, place, size, row_scale = r1, r2, r3, r4, r5, r6, r7, r8, r9
    ldm(r0, {target, tensor, row})
    ldr(row, [row, 0])
    sub(tensor, TENSOR_SIZE)
    label(RECORD)
    add(tensor, TENSOR_SIZE)
    ldrb(blocks, [tensor, TENSOR_ROW_BLOCKS])
    sub_w(row, row, blocks, lsl=3, flags=True)
    bge(RECORD)
    add_w(row, row, blocks, lsl=3)
    ldr(at, [tensor, TENSOR_DATA])
    ldrb(bits, [tensor, TENSOR_BITS])
    ldrb(blocks, [tensor, TENSOR_COLUMN_BLOCKS])
    vldr(scale, [tensor, TENSOR_SCALE])
    and_w(place, row, BLOCK - 1)
    lsr(row, row, 3)
    mul_w(size, blocks, bits)
    mov_w(size, size, lsl=3)  # the bytes of weights in a block of rows
    mla(at, row, size, at)
    cmp(bits, 8)
    beq(SCALED)
    add_w(at, at, row, lsl=3)  # past the row scales of earlier blocks
    add_w(row_scale, at, size)
    ldrb_w(row_scale, [row_scale, place])
    to_float(s0, row_scale)
    vmul(scale, scale, s0)
    label(SCALED)

    word, value, mask, half = r2, r3, r8, r9
    mul(place, bits)
    lsr(word, place, 4)
    add_w(at, at, word, lsl=2)
    and_w(place, place, 15)  # the row's lowest bit within its halfword
    mov(word, 1)
    lsl(word, bits)
    sub_w(mask, word, 1)
    mov_w(half, word, lsr=1)
    lsl(blocks, blocks, 2)
    label(PAIR)
    ldr(word, [at, 0])
    add_w(at, at, bits, lsl=1)
    eor_w(word, word, 0x80008000)  # now the top rows are offset like the others
    lsr(word, place)
    for column in (0, 1):
        and_w(value, mask, word, lsr=16 * column)
        sub_w(value, value, half)
        to_float(FLOATS[column], value)
        vmul(FLOATS[column], FLOATS[column], scale)
    vstm(target, FLOATS[:2])
    repeat(PAIR, blocks)
