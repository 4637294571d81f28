"""Choosing the next token. docs/architecture.md describes the random numbers."""

import micropython
from assembler_types import Label, Register

from kernels.macros import FLOATS, POWER_PER_UNIT, compare_floats, exp, load_float, prepare_exp
from layout import PENALTY, RANDOM, SHORTLIST_BITS, TEMPERATURE, TOKEN, TOP_K

# A token whose weight is under exp(-REACH) of the best one's is never drawn. Even 4,096 of them hold under 1% in all.
REACH = 13
GROUP = 32  # logits that are compared with the floor at once
STAGE_BITS = 5  # the running total is noted in up to 32 stages, so that the draw need not start from the first token

token, group, hits, logits, size = r0, r1, r2, r3, r4  # the search's own; r5-r7 are free between its steps
value, term, floor, best, penalty, total, sharpness, target, high, low = FLOATS[:10]
kept_counts, kept_mailbox, kept_stack, chosen, half, best_penalty, kept_schedule, shortlist, put_aside = FLOATS[10:19]


@micropython.asm_thumb
def next_token(r0: int) -> None:
    """The subroutine behind `for_each_token`. It returns "less than" when no token is left.

    A penalty only lowers a logit, and positive floats sort as integers do, so most are ruled out by their bits alone.
    With a shortlist, that has ruled them out already.
    """
    least, count = r5, r6
    label(NEXT)
    cmp(hits, 0)
    beq(NEXT_GROUP)
    clz(token, hits)
    mov_w(r5, 0x80000000)
    lsr(r5, token)
    bic(hits, r5)
    add(token, token, group)
    sub(token, GROUP)
    cmp(token, size)
    bge(NONE_LEFT)
    vmov(count, kept_counts)
    ldrh_w(count, [count, token], lsl=1)
    ldr_w(r5, [logits, token], lsl=2)
    vmov_to_pair(value, r5, count)  # `term` is the next register, and the bits of no count are those of no penalty
    cmp(count, 0)
    bne(PENALISE)
    label(COMPARE)
    compare_floats(value, floor)
    blt(NEXT)
    bx(lr)
    label(PENALISE)
    vcvt_f32_s32(term, term)
    vmul(term, term, penalty)
    vsub(value, value, term)
    b(COMPARE)

    label(SHORTLISTED)
    add_w(r5, r5, group, lsr=3)
    ldr(hits, [r5, SHORTLIST_BITS - 4])
    b(NEXT)
    label(NEXT_GROUP)
    cmp(group, size)
    bge(NONE_LEFT)
    add_w(token, logits, group, lsl=2)
    add(group, GROUP)
    vmov(r5, shortlist)
    cmp(r5, 0)
    bne(SHORTLISTED)
    vmov(least, floor)
    bic_w(least, least, least, asr=31)
    vmov_to_pair(put_aside, logits, size)
    for _ in range(GROUP // 4):
        ldm(token, {r3, r4, r6, r7})
        for bits in (r3, r4, r6, r7):
            cmp(bits, least)
            adc(hits, hits)  # shifts the comparison's answer in
    vmov_from_pair(logits, size, put_aside)
    cmp(hits, 0)
    beq(NEXT_GROUP)
    b(NEXT)
    label(NONE_LEFT)
    mov(r5, 0)
    cmp(r5, 1)


def for_each_token(loop: Label, done: Label) -> None:
    """Loop over the tokens from `group` on whose `value`, the logit less the penalty `term`, reaches `floor`."""
    mov(hits, 0)
    label(loop)
    bl(next_token)
    blt(done)


@micropython.asm_thumb
def find_likeliest(r0: int) -> None:
    """A subroutine that reads the arguments of `sample`, and leaves the likeliest token in `chosen` and `floor`."""
    ldm(r0, {logits, size, r5, r6, r7})
    push({lr})
    vmov_to_pair(kept_counts, r6, r5)
    vmov_to_pair(kept_schedule, r0, r7)
    vldr(penalty, [r5, PENALTY])
    vldr(sharpness, [r5, TEMPERATURE])
    load_float(floor, float("-inf"), r5)
    mov(group, 0)
    vmov(chosen, group)
    for_each_token(BETTER, FOUND)
    beq(BETTER)  # the first of equals stands
    vmov_w(floor, value)
    vmov_w(best_penalty, term)
    vmov(chosen, token)
    b(BETTER)
    label(FOUND)
    pop({pc})


def add_weight() -> None:
    vsub(value, value, best)
    vmul(value, value, sharpness)
    exp(value, value)
    vadd(total, total, value)


def raise_floor_to_top_k() -> None:
    """Halve the gap between a floor that keeps too many and one that keeps too few, until it keeps top_k."""
    top_k, kept, tries = r8, r9, r10
    vmov(r5, kept_mailbox)
    ldr_w(top_k, [r5, TOP_K])
    cmp_w(top_k, 0)
    beq(FLOOR_SET)
    vmov_w(low, floor)
    vadd(high, best, best)
    vsub(high, high, floor)
    vmov_w(half, 0.5)
    mov_w(tries, 32)  # enough to reach neighbouring floats, where tokens tie
    label(TRY)
    mov_w(kept, 0)
    mov(group, 0)
    for_each_token(COUNT, COUNTED)
    add_w(kept, kept, 1)
    cmp_w(kept, top_k)
    ble(COUNT)
    label(COUNTED)
    cmp_w(kept, top_k)
    beq(FLOOR_SET)
    ite(gt)
    vmov_w(low, floor)
    vmov_w(high, floor)
    vadd(floor, low, high)
    vmul(floor, floor, half)
    compare_floats(low, high)
    beq(FLOOR_SET)  # fewer than top_k are within reach
    sub_w(tries, tries, 1, flags=True)
    bne(TRY)
    vmov_w(floor, low)
    label(FLOOR_SET)


def draw_fraction(result: Register) -> None:
    """From 0 to 1. It is a hash of a counter (MurmurHash3's finaliser), so any seed is a good one."""
    random, constant, mailbox = r5, r6, r7
    vmov(mailbox, kept_mailbox)
    ldr(random, [mailbox, RANDOM])
    movwt(constant, 0x9E3779B9)
    add(random, random, constant)
    str(random, [mailbox, RANDOM])
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        eor_w(random, random, random, lsr=shift)
        movwt(constant, multiplier)
        mul(random, constant)
    lsr(random, random, 8)
    vmov(result, random)
    vcvt_from_fixed(result, 24)


@micropython.asm_thumb
def sample(r0: int) -> None:
    """Draw the mailbox's token, and count it. Arguments: logits, size, mailbox, counts (halfwords), shortlist or 0.

    The logits are left as they were. Whatever they hold, every loop is bounded and the choice is below `size`.
    """
    push({lr})
    bl(find_likeliest)
    load_float(total, 0.0, r5)
    vmov_w(best, floor)
    compare_floats(sharpness, total)
    beq_w(CHOSEN)

    load_float(term, REACH, r5)
    vmul(term, term, sharpness)
    vsub(floor, best, term)
    raise_floor_to_top_k()

    # Add up the weights, exp((value - best) / temperature). A stage pushes its first token and the total so far.
    prepare_exp()
    load_float(term, POWER_PER_UNIT, r5)
    vdiv(sharpness, term, sharpness)
    mov(r5, sp)
    vmov(kept_stack, r5)
    mov(group, 0)
    mov(hits, 0)
    push({group, hits})
    b(WEIGH)
    label(NEW_STAGE)
    vmov(r6, total)
    push({token, r6})
    label(SAME_STAGE)
    add_weight()
    label(WEIGH)
    bl(next_token)
    blt(WEIGHED)
    ldr_w(r6, [sp, 0])
    add_w(r6, r6, size, lsr=STAGE_BITS)
    cmp(token, r6)
    ble(SAME_STAGE)
    b(NEW_STAGE)
    label(WEIGHED)

    first_of_stage = low
    draw_fraction(target)
    vmul(target, target, total)
    vmov(r7, target)
    label(STAGE)
    pop({r5, r6})
    cmp(r6, r7)
    bhi(STAGE)
    bic_w(group, r5, GROUP - 1)
    vmov(total, r6)
    vmov(first_of_stage, r5)
    vmov(r5, kept_stack)
    mov(sp, r5)
    for_each_token(WALK, CHOSEN)  # if rounding leaves none, the likeliest stands
    vmov(r5, first_of_stage)
    cmp(token, r5)
    blt(WALK)
    add_weight()
    compare_floats(total, target)
    ble(WALK)
    vmov(chosen, token)

    counts, mailbox = r6, r5
    label(CHOSEN)
    vmov(token, chosen)
    vmov_from_pair(counts, mailbox, kept_counts)
    str(token, [mailbox, TOKEN])
    add_w(counts, counts, token, lsl=1)
    ldrh(r7, [counts, 0])
    add(r7, 1)
    strh(r7, [counts, 0])
    vmov(r0, kept_schedule)
    pop({pc})
