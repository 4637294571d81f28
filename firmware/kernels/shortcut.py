"""A shortcut through the output head: guess every logit cheaply, and work out only those that could win the draw.

The guess uses half of the columns, those where the input is largest. They go in groups of four positive inputs and
four negative ones, which all count as the group's mean size, so a group's weights need only be added and subtracted,
eight rows to a word. docs/firmware.md says how close the result comes.
"""

import micropython

from kernels.macros import FLOATS, load_float, repeat, to_float
from kernels.products import ROW_SCALE, find_row, load
from kernels.recall import MARK_BITS, recall_one
from layout import (
    BLOCK,
    LOGIT_BITS,
    LOGIT_OFFSET,
    NARROW_SCALE,
    NARROW_SUM,
    NARROW_VALUES,
    TENSOR_COLUMN_BLOCKS,
    TENSOR_DATA,
    TENSOR_GOES_ON,
    TENSOR_ROW_BLOCKS,
    TENSOR_SCALE,
    TENSOR_SIZE,
)

# A logit is taken to be at most this many typical errors above its guess: more at temperature 0 or with top_k.
DOUBTS, STRICT_DOUBTS = 3.25, 3.75
BUCKETS, BUCKET_BITS = 64, 8  # for sorting the inputs roughly
LARGEST_SIZES = 500  # the groups' sizes add up to at most this, so that a row's sum fits a halfword
# A list of groups starts with three words. Each group is then eight columns, as byte offsets, and its size.
GROUPS_UNIT, GROUPS_UNSEEN, GROUPS_END, GROUPS_START = 0, 4, 8, 12
spare, exact, kept_arguments = ROW_SCALE, s24, s25


@micropython.asm_thumb
def group_columns(r0: int) -> None:
    """Arguments: groups, narrowed, blocks, room for BUCKETS words and one for each column.

    It also stores the value of one step of size, and the length of the part of the input that the groups leave out.
    """
    groups, narrowed, blocks, room, left, entry, at, energy, places = r1, r2, r3, r4, r5, r6, r7, r8, r9
    columns, low, high, bucket, total = r10, r4, r7, r11, r8
    scale, unit, unseen, size, eighth = FLOATS[:5]

    def read_bucket() -> None:
        ldrsh_w(entry, [narrowed, left])
        mov_w(bucket, entry, asr=BUCKET_BITS)
        ssat(bucket, 6, bucket)
        ldr_w(at, [places, bucket], lsl=2)

    ldm(r0, {groups, narrowed, blocks, room})
    vldr(scale, [narrowed, NARROW_SCALE])
    add(narrowed, NARROW_VALUES - 2)
    add_w(places, room, 4 * BUCKETS // 2)
    mov(left, BUCKETS)
    mov(entry, 0)
    label(CLEAR)
    stm(room, {entry})
    repeat(CLEAR, left)

    lsl(left, blocks, 4)
    mov(energy, left)  # more than is lost in rounding down
    label(COUNT)
    read_bucket()
    add(at, 4)
    str_w(at, [places, bucket], lsl=2)
    mul(entry, entry)
    add_w(energy, energy, entry, lsr=8)
    repeat(COUNT, left, 2)

    mov(at, room)
    sub_w(columns, room, 4 * BUCKETS)
    mov(left, BUCKETS)
    label(START)
    ldr_w(entry, [columns, 0])
    str_w(at, [columns], 4)
    add(at, at, entry)
    repeat(START, left)

    lsl(left, blocks, 4)
    label(SORT)
    read_bucket()
    pkhbt(entry, left, entry, lsl=16)
    stm(at, {entry})
    str_w(at, [places, bucket], lsl=2)
    repeat(SORT, left, 2)

    # By Cauchy-Schwarz, the groups' sums add up to at most the root of 8 * groups * the input's squared length.
    add_w(high, room, blocks, lsl=5)
    lsr(blocks, blocks, 1)
    to_float(unseen, energy)
    load_float(size, 2**8, left)
    vmul(unseen, unseen, size)
    to_float(unit, blocks)
    load_float(size, 8 / LARGEST_SIZES**2, left)
    vmul(unit, unit, size)
    vmul(unit, unit, unseen)
    vsqrt(unit, unit)
    load_float(eighth, 1 / 8, left)
    add_w(r2, groups, GROUPS_START)
    label(GROUP)
    mov_w(total, 0)
    mov(left, 4)
    label(PAIR)
    sub(high, 4)
    for end, count_in in ((high, add_w), (low, sub_w)):
        ldr(entry, [end, 0])
        count_in(total, total, entry, asr=16)
        ubfx(entry, entry, 0, 16)
        add(entry, entry, entry)
        sub(entry, 4)
        stm(r2, {entry})
    add(low, 4)
    repeat(PAIR, left)
    to_float(size, total)
    vmul(spare, size, eighth)
    vmul(spare, spare, size)
    vdiv(size, size, unit)
    vsub(unseen, unseen, spare)
    vcvtr(size, size)
    vstm(r2, [size])
    repeat(GROUP, blocks)
    str(r2, [groups, GROUPS_END])
    vmul(unit, unit, eighth)
    vabs(unseen, unseen)
    vsqrt(unseen, unseen)
    vmul(unit, unit, scale)
    vmul(unseen, unseen, scale)
    vstm(groups, [unit, unseen])


@micropython.asm_thumb
def guess_logits(r0: int) -> None:
    """Arguments: logits, head, groups.

    The even rows are summed in the bytes of one word and the odd rows in another. A byte that goes below zero borrows
    from the next, which is far less than the guess's own error.
    """
    weights, cursor, words, even, odd, end, size = r0, r1, (r2, r3, r4, r5), r6, r7, r12, lr
    totals = (r8, r9, r10, r11)  # halfwords: rows 0 and 4, 1 and 5, 2 and 6, 3 and 7
    out, _, factor, offset, start, block_bytes, record, unit = FLOATS[:8]  # the end of `out` is beside it
    ldm(r0, {r1, r2, r3})
    push({r0, lr})
    vldr(unit, [r3, GROUPS_UNIT])
    ldr_w(end, [r3, GROUPS_END])
    add(r3, GROUPS_START)
    vmov(start, r3)
    load_float(offset, LOGIT_OFFSET, r3)
    load_float(factor, 2 ** (16 + LOGIT_BITS), r3)
    vmul(unit, unit, factor)
    label(RECORD)
    vmov(record, r2)
    vldr(factor, [r2, TENSOR_SCALE])
    ldr(weights, [r2, TENSOR_DATA])
    ldrb(r3, [r2, TENSOR_ROW_BLOCKS])
    ldrb(r4, [r2, TENSOR_COLUMN_BLOCKS])
    vmul(factor, factor, unit)
    add_w(r3, r1, r3, lsl=5)
    vmov_to_pair(out, r1, r3)
    vcvt_s32_f32(factor, factor)
    lsl(r4, r4, 5)
    vmov(block_bytes, r4)

    label(BLOCKS)
    vmov(cursor, start)
    for total in totals:
        mov_w(total, 0)
    label(GROUP)
    for half in (0, 1):
        if half:
            ldr_w(size, [cursor, 16])
        for index in (3, 2, 1, 0):
            load(words[index], cursor, index, 4 + half)
        for word in words:
            ldr_w(word, [weights, word])
        for index, word in enumerate(words, 4 * half):
            if index == 0:
                lsr(odd, word, 4)
                and_w(even, word, 0x0F0F0F0F)
            else:
                count_in = sub_w if index % 2 else add_w
                count_in(odd, odd, word, lsr=4)
                and_w(word, word, 0x0F0F0F0F)
                (sub if index % 2 else add)(even, even, word)
    sub_w(odd, odd, even, asr=4)
    for row, total in enumerate(totals):
        sxtb16(r2, odd if row % 2 else even, 8 * (row // 2))
        mla(total, r2, size, total)
    cmp_w(cursor, end)
    bne(GROUP)

    target, per_step, middle, result = r1, r6, r7, r4
    vmov(r2, block_bytes)
    add(weights, weights, r2)
    ldm(weights, {r2, r3})
    vmov_from_pair(per_step, middle, factor)
    vmov_from_pair(target, r5, out)
    for row in range(BLOCK):
        ubfx(result, r2 if row < 4 else r3, 8 * (row % 4), 8)
        mul(result, per_step)
        (smlawb if row < 4 else smlawt)(result, result, totals[row % 4], middle)
        str(result, [target, 4 * row])
    add(target, 4 * BLOCK)
    vmov(out, target)
    cmp(target, r5)
    bne_w(BLOCKS)
    vmov(r2, record)
    ldrb(r3, [r2, TENSOR_GOES_ON])
    add(r2, TENSOR_SIZE)
    cmp(r3, 0)
    bne_w(RECORD)
    pop({r0, pc})


@micropython.asm_thumb
def exact_logit(r0: int) -> None:
    """A subroutine that works out the logit of token r5, whose guess is in s0, and leaves it in `exact`.

    `kept_arguments` points to: head, narrowed, and recall's slots and scores, or zeros.
    """
    vmov(r0, kept_arguments)
    ldm(r0, {r2, r3})
    push({r0, r3, r5, lr})
    mov(r3, r5)
    bl(find_row)
    at, place, inputs, end, mask, total, first, second, pair = r4, r7, r0, r6, r1, r2, r3, r5, r7
    ldr_w(inputs, [sp, 4])
    vldr(exact, [inputs, NARROW_SCALE])
    ldr(total, [inputs, NARROW_SUM])
    add(inputs, NARROW_VALUES)
    add_w(end, inputs, r6, lsl=4)
    vmul(spare, spare, exact)
    add_w(at, at, place, lsr=1)
    neg(total, total)
    lsl(total, total, 3)
    mov_w(mask, 0x000F000F)
    lsr(place, place, 1)
    bcc(COLUMNS)
    lsl(mask, mask, 4)  # an odd row lies in the upper half of its bytes, and its sum is 16 times too large
    lsl(total, total, 4)
    load_float(exact, 1 / 16, first)
    vmul(spare, spare, exact)
    label(COLUMNS)
    for step in range(BLOCK // 2):
        ldr(pair, [inputs, 4 * step])
        ldrb(first, [at, 8 * step])
        ldrb(second, [at, 8 * step + 4])
        pkhbt(first, first, second, lsl=16)
        and_(first, mask)
        smlad(total, first, pair, total)
    add(at, 4 * BLOCK)
    add(inputs, 2 * BLOCK)
    cmp(inputs, end)
    bne(COLUMNS)
    to_float(exact, total)
    pop({r0, r3, r5})
    vmul(exact, exact, spare)
    load_float(spare, LOGIT_OFFSET, r3)
    vadd(exact, exact, spare)
    vmov(r3, s0)
    mvn(r3, r3)
    ldm(r0, {r1, r2})
    lsl(r3, r3, 32 - MARK_BITS)
    bne(DONE)
    cmp(r1, 0)
    beq(DONE)
    vmov(r7, exact)
    bl(recall_one)
    vmov(exact, r7)
    label(DONE)
    pop({pc})
