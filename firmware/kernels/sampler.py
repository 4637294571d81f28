"""Choosing the next token."""

import micropython

from kernels.macros import FLOATS, POWER_PER_UNIT, compare_floats, exp, load_float, prepare_exp, repeat, to_float
from layout import PENALTY, RANDOM, TEMPERATURE, TOKEN, TOP_K


@micropython.asm_thumb
def sample(r0: int) -> None:
    """Leave the choice in the mailbox and count it. Arguments: logits, size, mailbox, counts (halfwords).

    The logits are overwritten. Whatever they hold, every loop is bounded and the choice is below `size`.
    """
    logits, size, mailbox, counts = r1, r2, r3, r4
    value, term, best, penalty, sharpness, total, zero = FLOATS[:7]
    ldm(r0, {logits, size, mailbox, counts})
    push({r0, counts, lr})
    left, count, chosen = r0, r5, lr  # `chosen` counts from the end, as `left` does
    vldr(penalty, [mailbox, PENALTY])
    load_float(zero, 0.0, count)
    load_float(best, float("-inf"), count)
    mov(left, size)
    mov(chosen, size)
    b(PENALISE)

    label(REPEATED)
    to_float(term, count)
    vmul(term, term, penalty)
    vsub(value, value, term)
    sub(logits, 4)
    vstm(logits, [value])
    b(COMPARE)
    label(PENALISE)
    vldm(logits, [value])
    ldrh_w(count, [counts], 2)
    cmp(count, 0)
    bne(REPEATED)
    label(COMPARE)
    compare_floats(value, best)
    itt(gt)
    vmov_w(best, value)
    mov(chosen, left)
    repeat(PENALISE, left)
    sub_w(logits, logits, size, lsl=2)
    vldr(sharpness, [mailbox, TEMPERATURE])
    compare_floats(sharpness, zero)
    beq_w(CHOSEN)

    # Each logit becomes its weight, exp((logit - best) / temperature).
    out = r4
    prepare_exp()
    load_float(term, POWER_PER_UNIT, count)
    vdiv(sharpness, term, sharpness)
    vmov_w(total, zero)
    mov(left, size)
    mov(out, logits)
    label(WEIGH)
    vldm(logits, [value])
    vsub(value, value, best)
    vmul(value, value, sharpness)
    exp(value, value)
    vstm(out, [value])
    vadd(total, total, value)
    repeat(WEIGH, left)
    sub_w(logits, logits, size, lsl=2)

    # Positive floats sort as integers do, so the least weight that top_k keeps is found one bit at a time.
    top_k, least, bit, trial, weight, kept = r4, r5, r6, r7, r8, r9
    ldr(top_k, [mailbox, TOP_K])
    cmp(top_k, 0)
    beq(DRAW)
    mov(least, 0)
    mov_w(bit, 1 << 29)
    label(BIT)
    add(trial, least, bit)
    mov_w(kept, 0)
    sub(left, size, 1)
    label(COUNT)
    ldr_w(weight, [logits, left], lsl=2)
    cmp_w(weight, trial)
    adc_w(kept, kept, 0)
    sub(left, 1)
    bpl(COUNT)
    cmp_w(kept, top_k)
    it(ge)
    mov(least, trial)
    beq(CUT)
    lsr(bit, bit, 1)
    bne(BIT)
    label(CUT)
    vmov_w(total, zero)
    mov(left, size)
    label(KEEP)
    ldr(trial, [logits, 0])
    cmp(trial, least)
    it(lt)
    mov(trial, 0)
    stm(logits, {trial})
    vmov(value, trial)
    vadd(total, total, value)
    repeat(KEEP, left)
    sub_w(logits, logits, size, lsl=2)

    # The random number is a hash of a counter (MurmurHash3's finaliser), so any seed is a good one.
    random, constant, target = r5, r6, r7
    label(DRAW)
    ldr(random, [mailbox, RANDOM])
    movwt(constant, 0x9E3779B9)
    add(random, random, constant)
    str(random, [mailbox, RANDOM])
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        eor_w(random, random, random, lsr=shift)
        movwt(constant, multiplier)
        mul(random, constant)
    lsr(random, random, 8)
    to_float(term, random)
    load_float(value, 2**-24, constant)
    vmul(term, term, value)
    vmul(term, term, total)
    vmov(target, term)
    vmov_w(total, zero)
    mov(left, size)
    label(WALK)
    vldm(logits, [value])
    vadd(total, total, value)
    vmov(constant, total)
    cmp(constant, target)
    bgt(FOUND)
    repeat(WALK, left)
    b(CHOSEN)  # rounding left none: the likeliest stands
    label(FOUND)
    mov(chosen, left)

    token = r2
    label(CHOSEN)
    sub_w(token, size, chosen)
    str(token, [mailbox, TOKEN])
    pop({r0, counts})
    add_w(counts, counts, token, lsl=1)
    ldrh(count, [counts, 0])
    add(count, 1)
    strh(count, [counts, 0])
    pop({pc})
