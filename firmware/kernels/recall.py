"""Recall over a window of recent tokens, newest first. Empty slots cost the same as full ones, so time is constant."""

import micropython

from kernels.macros import FLOATS, POWER_PER_UNIT, exp, load_float, prepare_exp, repeat, to_float
from layout import RECALL_KEY_SIZE, RECALL_LONGEST_MATCH, RECALL_SLOT_SIZE

STEPS_PER_UNIT = 512  # of keys and queries as halfwords
BONUSES_AT, AGE_SLOPE_AT, LOGIT_SLOPE_AT = 64, 84, 88  # in the signals, after the key and the query
# log(1 + e) / e for e from 0 to 1, highest term first. The logarithm is within 0.00005.
_LOG_CURVE = (0.041555613, -0.157854982, 0.306578416, -0.497037003, 0.999945557)


@micropython.asm_thumb
def recall_note(r0: int) -> None:
    """Move every slot one age on, and put this token first. Arguments: signals, slots, keys, window, &token.

    The key and the query at the start of the signals are left there as halfwords.
    """
    signals, slots, keys, left, token, moving, old, length, window = r1, r2, r3, r4, r5, r6, r7, r8, r12
    ldm(r0, {signals, slots, keys, left, token})
    mov(window, left)
    ldr(token, [token, 0])
    add(token, 1)
    mov(moving, token)
    label(SLOT)
    ldrh(old, [slots, 0])  # the token just before the one that now has this age
    ldrh_w(length, [slots, 2])
    cmp(old, token)
    bne(NO_MATCH)
    cmp_w(length, RECALL_LONGEST_MATCH)
    it(lt)
    add_w(length, length, 1)
    orr_w(moving, moving, length, lsl=16)
    label(NO_MATCH)
    stm(slots, {moving})
    mov(moving, old)
    repeat(SLOT, left)

    source, half, target, value, steps = r2, r5, r6, s0, s1
    load_float(steps, STEPS_PER_UNIT, half)
    mov(source, signals)
    mov(target, signals)
    mov(left, RECALL_KEY_SIZE)
    label(ROUND)
    vldm(source, [value])
    vmul(value, value, steps)
    vcvtr(value, value)
    vmov(half, value)
    ssat(half, 15, half)
    strh_w(half, [target], 2)
    repeat(ROUND, left)

    vldm(signals, FLOATS[:4])
    mov(target, keys)
    mov(left, window)
    label(SHIFT)
    vldm(keys, FLOATS[4:8])
    vstm(target, FLOATS[:4])
    for carried, older in zip(FLOATS[:4], FLOATS[4:8], strict=True):
        vmov_w(carried, older)
    repeat(SHIFT, left)


@micropython.asm_thumb
def recall_score(r0: int) -> None:
    """A logit for repeating each slot's token. Arguments: scores, signals, slots, keys, &logits[-1], window."""
    signals, slots, keys, age, total, spare, other, query = r2, r3, r4, r0, r5, r6, r7, (r8, r9, r10, r11)
    scores, logits, window = r1, r12, lr
    score, term, per_step, age_slope, logit_slope = FLOATS[:5]
    push({lr})
    ldm(r0, {scores, signals, slots, keys, logits, window})
    push({r0})
    add_w(spare, signals, RECALL_KEY_SIZE)
    ldm(spare, set(query))
    load_float(per_step, STEPS_PER_UNIT**-2, spare)
    vldr(age_slope, [signals, AGE_SLOPE_AT])
    vldr(logit_slope, [signals, LOGIT_SLOPE_AT])
    vmov_w(term, 1.0)
    vadd(logit_slope, logit_slope, term)
    mov(age, 0)

    label(SLOT)
    ldm(keys, {total, spare, other})
    smuad(total, total, query[0])
    smlad(total, spare, query[1], total)
    smlad(total, other, query[2], total)
    ldm(keys, {spare})
    smlad(total, spare, query[3], total)
    to_float(score, total)
    vmul(score, score, per_step)

    clz(total, age)
    rsb_w(total, total, 32)  # the age's length in binary digits
    to_float(term, total)
    vmul(term, term, age_slope)
    vadd(score, score, term)

    ldrh(spare, [slots, 0])
    ldrh(other, [slots, 2])
    add(slots, RECALL_SLOT_SIZE)
    add_w(spare, logits, spare, lsl=2)
    add_w(other, signals, other, lsl=2)
    vldr(term, [spare, 0])
    vldr(s5, [other, BONUSES_AT])
    vmul(term, term, logit_slope)
    vadd(score, score, term)
    vadd(score, score, s5)
    vstm(scores, [score])
    add(age, 1)
    cmp_w(age, window)
    bne(SLOT)
    pop({r0, pc})


@micropython.asm_thumb
def recall_mix(r0: int) -> None:
    """For each slot, logit = log(exp(logit) + exp(score)). Arguments: scores, slots, window, &logits[-1]."""
    scores, slots, window, at, logits = r1, r2, r3, r4, lr
    score, logit, gap, curve, half, negated_unit, *terms = FLOATS[: 6 + len(_LOG_CURVE)]
    push({lr})
    ldm(r0, {scores, slots, window, logits})
    prepare_exp()
    for register, term in zip(terms, _LOG_CURVE, strict=True):
        load_float(register, term, at)
    load_float(negated_unit, -POWER_PER_UNIT, at)
    vmov_w(half, 0.5)
    label(SLOT)
    ldrh_w(at, [slots], RECALL_SLOT_SIZE)
    add_w(at, logits, at, lsl=2)
    vldr(logit, [at, 0])
    vldm(scores, [score])
    vsub(score, score, logit)
    vabs(gap, score)
    vadd(score, score, gap)
    vmul(score, score, half)
    vadd(logit, logit, score)  # the larger of the two
    vmul(gap, gap, negated_unit)
    exp(gap, gap)
    vmul(curve, gap, terms[0])
    for register in terms[1:]:
        vadd(curve, curve, register)
        vmul(curve, curve, gap)
    vadd(logit, logit, curve)
    vstr(logit, [at, 0])
    repeat(SLOT, window)
    mov(r5, 0)
    str_w(r5, [logits, 0])  # where the empty slots went
    pop({pc})
