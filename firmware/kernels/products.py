"""Matrix-vector products on weights in flash.

A halfword of weights holds one column of two rows (int8) or four rows (4-bit), so a word holds two columns. The top
row is signed, and the rows below it are stored plus half their range. `smlad` on the raw word therefore sums all of
its rows at once, each times its place value; masking off the top row and repeating sums the rest; and the difference
of two such sums is exactly one row's. No weight is ever unpacked.

A block of eight rows holds its words column pair by column pair, then, at 4 bits, a scale byte for each row.
The forms that are read by column have a word for each column instead, with all eight rows.

Every product takes the arguments: out, tensor, narrowed, and what to do with the result, such as ACCUMULATE.
"""

from collections.abc import Sequence

import micropython
from assembler_types import Register, float_bits

from kernels.macros import FLOATS, each, load_float, move_to_floats, repeat, to_float
from layout import (
    ACCUMULATE,
    AS_LOGITS,
    BLOCK,
    INT4,
    INT4_FOR_GUESSES,
    INT8,
    LIST_POSITIVES,
    LOGIT_OFFSET,
    NARROW_SCALE,
    NARROW_SUM,
    NARROW_VALUES,
    TENSOR_COLUMN_BLOCKS,
    TENSOR_DATA,
    TENSOR_FORM,
    TENSOR_GOES_ON,
    TENSOR_ROW_BLOCKS,
    TENSOR_SCALE,
    TENSOR_SIZE,
)

weights, inputs = r0, r1
SUMS = (r6, r7, r8, r9, r10, r11, r12, lr)  # one for each row of a block
ROWS, ADDENDS = FLOATS[:BLOCK], FLOATS[BLOCK : 2 * BLOCK]
# All the core registers are taken, so the loops keep these in floating-point ones.
out, mode, out_end, scale, inputs_start, inputs_end = FLOATS[16:22]
OFFSETS = FLOATS[22:25]  # what the stored offsets add to each row's sum, negated
form, block_bytes, found, ROW_SCALE = s25, s26, s27, s23
COLUMN_SHIFT = 23  # a listed positive has its column from this bit up, and below it the value, in steps of `scale` / 8


def begin_product(offsets: Sequence[int], gain: int = 1, can_list: bool = False) -> None:
    """Leaves the number of column blocks in r2, and the record in r4."""
    target, tensor, narrowed, how, total = r3, r4, r5, r6, r6
    ldm(r0, {target, tensor, narrowed, how})
    push({r0, lr})
    vmov(mode, how)
    cmp(how, AS_LOGITS)
    if can_list:
        vmov(found, target)
        it(gt)
        mov(target, 0)  # for a list, `out` only counts the rows
    bne(RECORD)
    movwt(r2, float_bits(LOGIT_OFFSET))
    move_to_floats(ADDENDS, [r2] * BLOCK)
    label(RECORD)
    push({tensor, narrowed})
    ldr(weights, [tensor, TENSOR_DATA])
    ldrb(r7, [tensor, TENSOR_ROW_BLOCKS])
    ldrb(r2, [tensor, TENSOR_COLUMN_BLOCKS])
    ldr(total, [narrowed, NARROW_SUM])
    vldr(scale, [tensor, TENSOR_SCALE])
    vldr(s0, [narrowed, NARROW_SCALE])
    vmul(scale, scale, s0)
    if gain != 1:
        load_float(s0, gain, r1)
        vmul(scale, scale, s0)
    vmov(out, target)
    add_w(target, target, r7, lsl=5)
    vmov(out_end, target)
    add(narrowed, NARROW_VALUES)
    add_w(r1, narrowed, r2, lsl=4)
    vmov_to_pair(inputs_start, narrowed, r1)
    neg(total, total)
    for register, offset in zip(OFFSETS, offsets, strict=False):
        movw(r1, offset)
        mul(r1, total)
        vmov(register, r1)


def end_of_rows(extra_bits: Sequence[int]) -> None:
    """Store the block's sums, each of which is too large by its `extra_bits`, and go on to the next block.

    `out` is in r4, and `mode` in r5.
    """
    move_to_floats(ROWS, SUMS)
    for row, bits in zip(ROWS, extra_bits, strict=True):
        vcvt_from_fixed(row, bits)
    each(vmul, ROWS, ROWS, scale)
    cmp(r5, ACCUMULATE)
    blt(STORE)
    bgt(ADD)
    mov(r3, r4)
    vldm(r3, ADDENDS)
    label(ADD)
    each(vadd, ROWS, ROWS, ADDENDS)
    label(STORE)
    vstm(r4, ROWS)
    label(NEXT_BLOCK)
    vmov(r2, out_end)
    vmov(out, r4)
    cmp(r4, r2)
    bne_w(BLOCKS)
    mov(r3, r4)
    pop({r4, r5})
    ldrb(r2, [r4, TENSOR_GOES_ON])
    add(r4, TENSOR_SIZE)
    cmp(r2, 0)
    bne_w(RECORD)
    pop({r0, pc})


def add_two_rows(pair: Register, word: Register, index: int, start: Register | None = None) -> None:
    """With `start`, the two sums begin from that."""
    low, high = SUMS[2 * index : 2 * index + 2]
    smlad(high, word, pair, start or high)
    uxtb16(word, word)
    smlad(low, word, pair, start or low)


def load(register: Register, pointer: Register, word: int, words: int) -> None:
    """One of so many words. Word 0 must come last, as it also moves the pointer on past them all."""
    if word:
        ldr(register, [pointer, 4 * word])
    else:
        ldr_w(register, [pointer], 4 * words)


def add_words(pair: Register, last_word: int, *words: Register, start: Register | None = None) -> None:
    """Load some words of weights, one straight after another so that each takes a cycle, and add them in."""
    for back, word in enumerate(words):
        load(word, weights, last_word - back, 16)
    for back, word in enumerate(words):
        add_two_rows(pair, word, (last_word - back) % 4, start)


def add_int8_block(is_first: bool = False) -> None:
    """For the first block of columns, only the first sum need hold the offset."""
    for pair in (3, 1):  # two column pairs take ten loads, which four registers allow in three runs
        start = SUMS[0] if is_first and pair == 3 else None
        load(r2, inputs, pair, 4)
        add_words(r2, 4 * pair + 3, r3, r4, r5, start=start)
        load(r3, inputs, pair - 1, 4)
        load(r4, weights, 4 * pair - 1, 16)
        add_words(r2, 4 * pair, r5, start=start)
        add_two_rows(r3, r4, 3)
        add_words(r3, 4 * pair - 2, r2, r4, r5)


def end_of_int8_rows() -> None:
    each(sub_w, SUMS[1::2], SUMS[1::2], SUMS[::2])
    vmov_from_pair(r4, r5, out)
    end_of_rows(extra_bits=(0, 8) * 4)


@micropython.asm_thumb
def multiply_int8(r0: int) -> None:
    begin_product(offsets=(0x80,))
    label(BLOCKS)
    vmov(inputs, inputs_start)
    each(vmov, SUMS, OFFSETS[0])
    label(COLUMNS)
    add_int8_block()
    vmov(r2, inputs_end)
    cmp(inputs, r2)
    bne_w(COLUMNS)
    end_of_int8_rows()


@micropython.asm_thumb
def multiply_int8_40_columns(r0: int) -> None:
    """Quicker for the original's width. It is large, so only a model with no 4-bit kernel has room for it."""
    begin_product(offsets=(0x80,))
    label(BLOCKS)
    vmov(inputs, inputs_start)
    vmov(SUMS[0], OFFSETS[0])
    for block in range(40 // BLOCK):
        add_int8_block(is_first=not block)
    end_of_int8_rows()


def add_four_rows(pair: Register, word: Register, index: int) -> None:
    first, second, third, fourth = SUMS[4 * index : 4 * index + 4]
    smlad(fourth, word, pair, fourth)
    bic_w(word, word, 0xF000F000)
    smlad(third, word, pair, third)
    uxtb16(word, word)
    smlad(second, word, pair, second)
    and_w(word, word, 0x000F000F)
    smlad(first, word, pair, first)


def add_column_block() -> None:
    for pair in reversed(range(BLOCK // 2)):
        load(r2, inputs, pair, BLOCK // 2)
        load(r4, weights, 2 * pair + 1, BLOCK)
        load(r3, weights, 2 * pair, BLOCK)
        add_four_rows(r2, r3, 0)
        add_four_rows(r2, r4, 1)


def add_two_columns(flip: int = 0) -> None:
    """From a matrix that has a word for each column: the words in r3 and r4, times the pair in r2."""
    pkhbt(r5, r3, r4, lsl=16)
    pkhtb(r4, r4, r3, asr=16)
    for index, word in enumerate((r5, r4)):
        if flip:
            eor_w(word, word, flip)
        add_four_rows(r2, word, index)


def add_listed_pair() -> None:
    for register, word in ((r3, 1), (r4, 2), (r2, 0)):
        load(register, inputs, word, 3)
    for column in (r3, r4):
        ldr_w(column, [weights, column], lsl=2)
    add_two_columns()


def list_positives() -> None:
    """Add the block's positive rows to the list at `found`. Their scales are in r2 and r3, and `out` is in r4."""
    entry, column, end = r1, r4, r5
    vmov(end, found)
    lsl(column, r4, COLUMN_SHIFT - 2)
    for row, skip in enumerate((ROW_0, ROW_1, ROW_2, ROW_3, ROW_4, ROW_5, ROW_6, ROW_7)):
        place = row % 4
        value = SUMS[row - 1] if place else SUMS[row]
        sub_w(value, SUMS[row], value, flags=True) if place else cmp_w(value, 0)
        ble(skip)
        ubfx(entry, r2 if row < 4 else r3, 8 * place, 8)
        smulwb(entry, value, entry) if place >= 2 else mul_w(entry, value, entry)
        add_w(entry, column, entry, **({"lsr": 5}, {"lsr": 9}, {"lsl": 3}, {"lsr": 1})[place])
        if row:
            add_w(entry, entry, row << COLUMN_SHIFT)
        str_w(entry, [end], 4)
        label(skip)
    vmov(found, end)
    vmov(r4, out)
    add(r4, 4 * BLOCK)


@micropython.asm_thumb
def multiply_int4(r0: int) -> None:
    """For every 4-bit form. INT4_BY_COLUMN takes the list that `multiply_squared_relu` makes."""
    begin_product(offsets=(0x8, 0x88, 0x888), gain=0x100, can_list=True)
    ldrb(r3, [r4, TENSOR_FORM])
    sub(r3, INT4)
    it(eq)
    lsl(r3, r2, 31)  # negative for an odd number of column blocks, which starts halfway through the loop
    lsl(r2, r2, 5)
    vmov_to_pair(form, r3, r2)
    label(BLOCKS)
    each(vmov, SUMS, [OFFSETS[min(row % 4, 2)] for row in range(BLOCK)])
    vmov_from_pair(inputs, r5, inputs_start)
    vmov(r2, form)
    cmp(r2, 0)
    bgt_w(BY_COLUMN)
    blt_w(HALFWAY)
    label(COLUMNS)
    add_column_block()
    label(HALFWAY)
    add_column_block()
    cmp(inputs, r5)
    bne_w(COLUMNS)

    label(SUMMED)
    ldm(weights, {r2, r3})
    vmov_from_pair(r4, r5, out)
    cmp(r5, LIST_POSITIVES)
    beq_w(POSITIVES)
    for row_scales, sums in ((r2, SUMS[:4]), (r3, SUMS[4:])):
        for place in (3, 2, 1, 0):
            if place:
                sub_w(sums[place], sums[place], sums[place - 1])
            ubfx(r1, row_scales, 8 * place, 8)
            # The upper two rows times their scales would overflow, so `smulwb` drops their lowest 16 bits.
            (smulwb if place >= 2 else mul_w)(sums[place], sums[place], r1)
    end_of_rows(extra_bits=(8, 12, 0, 4) * 2)

    label(POSITIVES)
    list_positives()
    b(NEXT_BLOCK)

    label(BY_COLUMN)
    cmp(r2, INT4_FOR_GUESSES - INT4)
    beq(EVERY_COLUMN)
    ldr_w(r2, [inputs], 4)
    vmov(inputs_end, r2)
    sub(r2, r2, inputs)
    lsl(r2, r2, 29)  # negative for an odd number of pairs
    bmi(SECOND_PAIR)
    label(LISTED)
    add_listed_pair()
    label(SECOND_PAIR)
    add_listed_pair()
    vmov(r2, inputs_end)
    cmp(inputs, r2)
    bne(LISTED)
    vmov(r2, block_bytes)
    add(weights, weights, r2)
    b(SUMMED)

    label(EVERY_COLUMN)
    load(r2, inputs, 0, 1)
    load(r4, weights, 1, 2)
    load(r3, weights, 0, 2)
    add_two_columns(flip=0x80008000)
    vmov(r2, inputs_end)
    cmp(inputs, r2)
    bne(EVERY_COLUMN)
    b(SUMMED)


@micropython.asm_thumb
def multiply_int8_rows(r0: int) -> None:
    """For a router, whose few rows would waste most of a block. They lie one after another, and replace `out`.

    Each word holds columns 0, 2, 1 and 3.
    """
    target, tensor, narrowed, rows, at, left, total, spare, blocks, word = r1, r2, r3, r4, r5, r6, r7, r12, lr, r0
    ldm(r0, {target, tensor, narrowed, rows})
    push({r0, lr})
    vldr(scale, [tensor, TENSOR_SCALE])
    vldr(s0, [narrowed, NARROW_SCALE])
    ldrb(rows, [tensor, TENSOR_ROW_BLOCKS])
    ldrb_w(blocks, [tensor, TENSOR_COLUMN_BLOCKS])
    ldr(tensor, [tensor, TENSOR_DATA])
    vmul(scale, scale, s0)
    label(ROW)
    add_w(at, narrowed, NARROW_VALUES)
    mov(left, blocks)
    mov(total, 0)
    label(COLUMNS)
    ldm(at, {r8, r9, r10, r11})
    for pairs in ((r8, r9), (r10, r11)):
        ldr_w(word, [tensor], 4)
        for place, pair in enumerate(pairs):
            sxtb16(spare, word, 8 * place)
            smlad(total, spare, pair, total)
    repeat(COLUMNS, left)
    to_float(s0, total)
    vmul(s0, s0, scale)
    vstm(target, [s0])
    repeat(ROW, rows)
    pop({r0, pc})


@micropython.asm_thumb
def find_row(r0: int) -> None:
    """A subroutine that finds row r3 of the matrix r2.

    It leaves the address of the row's block in r4, the form in r5, the column blocks in r6, the row's place in the
    block in r7, and its scale in ROW_SCALE. It changes r1-r3.
    """
    size, tensor, row, at, form, blocks, place = r1, r2, r3, r4, r5, r6, r7
    sub(tensor, TENSOR_SIZE)
    label(RECORD)
    add(tensor, TENSOR_SIZE)
    ldrb(blocks, [tensor, TENSOR_ROW_BLOCKS])
    sub_w(row, row, blocks, lsl=3, flags=True)
    bge(RECORD)
    add_w(row, row, blocks, lsl=3)
    ldr(at, [tensor, TENSOR_DATA])
    ldrb(form, [tensor, TENSOR_FORM])
    ldrb(blocks, [tensor, TENSOR_COLUMN_BLOCKS])
    vldr(ROW_SCALE, [tensor, TENSOR_SCALE])
    and_w(place, row, BLOCK - 1)
    lsr(row, row, 3)
    lsl(size, blocks, 6)
    cmp(form, INT8)
    itt(eq)
    mla(at, row, size, at)
    bx(lr)
    lsr(size, size, 1)
    add(size, BLOCK)  # with the rows' scales, which end the block
    mla(at, row, size, at)
    add(size, size, at)
    sub(size, BLOCK)
    ldrb_w(size, [size, place])
    to_float(s24, size)
    vmul(ROW_SCALE, ROW_SCALE, s24)


@micropython.asm_thumb
def look_up(r0: int) -> None:
    """Copy one row of a matrix as floats. Arguments: out, tensor, &row."""
    ldm(r0, {r1, r2, r3})
    push({r0, r1, lr})
    ldr(r3, [r3, 0])
    bl(find_row)
    pop({r0, r1})
    target, halves, at, bits, blocks, place, flip, stride, apart = r1, (r2, r3), r4, r5, r6, r7, r8, r9, r10
    # The halfwords of a pair of columns are 2 bytes `apart` and the next rows' are 4 on, or the other way round.
    cmp(bits, INT4_FOR_GUESSES)
    mov_w(apart, 2)
    itt(eq)
    mov(bits, INT4)
    mov_w(apart, 4)
    mul(place, bits)
    lsr(r2, place, 4)
    rsb_w(r3, apart, 6)
    mla(at, r2, r3, at)
    mov_w(stride, bits, lsl=1)
    and_w(place, place, 15)  # the row's lowest bit within its halfword
    rsb_w(bits, bits, 32)
    sub(place, bits, place)  # now how far that is from where a word's top row would be
    mov_w(flip, 0x80000000)
    cmp_w(place, apart, lsl=3)
    it(eq)
    mov_w(flip, 0)  # the row is a signed one: at the top of its halfword, with `apart` 2
    lsl(blocks, blocks, 2)
    label(PAIR)
    ldrh(halves[0], [at, 0])
    ldrh_w(halves[1], [at, apart])
    add_w(at, at, stride)
    each(lsl, halves, place)
    each(eor_w, halves, halves, flip)
    each(asr, halves, bits)
    move_to_floats(ROWS[:2], halves)
    each(vcvt_f32_s32, ROWS[:2], ROWS[:2])
    each(vmul, ROWS[:2], ROWS[:2], ROW_SCALE)
    vstm(target, ROWS[:2])
    repeat(PAIR, blocks)
    pop({pc})
