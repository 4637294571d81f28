"""Choosing the next token. docs/firmware.md gives the rule, and its random numbers.

Each token's value has Gumbel noise added, times the temperature, and the highest sum wins. That draws from the softmax
with no need for its total, so a token that cannot win needs neither an exact logit nor its exact noise.
"""

import math

import micropython
from assembler_types import Label, float_bits

from kernels.macros import FLOATS, compare_floats, load_float
from kernels.shortcut import DOUBTS, GROUPS_UNSEEN, STRICT_DOUBTS, exact, exact_logit, kept_arguments
from layout import (
    COUNTS,
    HEAD_SPREAD_AT,
    LOGIT_BITS,
    LOGITS,
    PENALTY,
    RANDOM,
    TEMPERATURE,
    TOKEN,
    TOP_K,
)

MULTIPLIER = 0x93D765DD  # from one token's random word to the next's
LOG_BITS = 25  # of fraction
# -log2(1 - f) / f for f up to a half, highest term first. It is within 5 parts in 10,000.
_LOG_CURVE = (0.966078, 0.250255, 0.747106, 1.442178)

cursor, random, token = r0, r1, r5  # the search keeps the first two between its steps
mailbox = r1
logit, penalised, value, noise, reach, bar, lowest, margin, penalty, per_doubling, won_value, won_logit = FLOATS[:12]
kept_logits, kept_counts, kept_step, kept_end, kept_seed, kept_mailbox, chosen, kept_penalty = FLOATS[12:20]


@micropython.asm_thumb
def minus_log(r0: int) -> None:
    """A subroutine that turns r6, a fraction of 2 ** 32, into -log2 of that. It changes r7-r9."""
    fraction, whole, curve, term = r6, r7, r8, r9
    clz(whole, fraction)
    lsl(fraction, whole)
    neg(fraction, fraction)
    lsr(fraction, fraction, 1)  # now f, in a form that halves each product
    first, *others = (round(term * 2 ** (LOG_BITS + 4 - place)) for place, term in enumerate(_LOG_CURVE))
    movwt(curve, first)
    for other in others:
        movwt(term, other)
        smmla(curve, curve, fraction, term)
    lsl(whole, whole, LOG_BITS)
    smmla(fraction, curve, fraction, whole)


@micropython.asm_thumb
def next_contender(r0: int) -> None:
    """The subroutine behind `for_each_contender`. It returns "not equal" unless no token is left.

    The bits of a logit serve as an integer, and a random word's leading zeros bound its noise. That rules most out.
    """
    multiplier, least, step, bound, end, four = r2, r3, r4, r5, r12, (r8, r9, r10, r11)
    hits = HIT_0, HIT_1, HIT_2, HIT_3
    push({lr})
    vsub(reach, bar, margin)
    movwt(multiplier, MULTIPLIER)
    vmov_from_pair(step, end, kept_step)
    vmov(least, reach)
    cmp(least, 0)
    it(lt)
    mov_w(least, 0x80000000)  # negative floats do not sort as integers
    label(SEARCH)
    for _ in range(2):
        ldm(cursor, set(four))
        for bits, hit in zip(four, hits, strict=True):
            mul(random, multiplier)
            clz(bound, random)
            mla(bound, bound, step, bits)
            cmp(bound, least)
            bge(hit)
    cmp_w(cursor, end)
    blt(SEARCH)
    label(NONE_LEFT)
    cmp(r0, r0)
    pop({pc})

    for hit in hits[:-1]:
        label(hit)
        sub(cursor, 4)
    label(hits[-1])
    cmp_w(cursor, end)
    bgt(NONE_LEFT)
    count, offset = r7, r8
    vmov_from_pair(r6, count, kept_logits)
    sub_w(offset, cursor, r6)
    sub_w(offset, offset, 4)
    mov_w(r9, offset, lsr=1)
    ldrh_w(count, [count, r9])
    vmov(r9, kept_penalty)
    mls(bound, count, r9, bound)
    cmp(bound, least)
    blt(SEARCH)
    ldr_w(r6, [r6, offset])
    mov_w(token, offset, lsr=2)
    vmov_to_pair(logit, r6, count)
    vcvt_f32_s32(penalised, penalised)
    vmov(r6, chosen)
    vmul(penalised, penalised, penalty)
    cmp(token, r6)
    beq(SEARCH)
    neg(r6, random)
    bl(minus_log)
    bl(minus_log)
    sub_w(r6, r6, 15 << LOG_BITS - 1)  # which keeps it below the leading zeros
    vmov(noise, r6)
    vcvt_from_fixed(noise, LOG_BITS)
    vmov(r6, margin)
    vmul(noise, noise, per_doubling)

    label(TEST)  # r6 holds how far the logit may yet rise
    vsub(value, logit, penalised)
    vmov(reach, r6)
    vadd(reach, reach, value)
    compare_floats(reach, lowest)
    ble_w(SEARCH)
    vadd(reach, reach, noise)
    compare_floats(reach, bar)
    ble_w(SEARCH)
    cmp(r6, 0)
    beq(FOUND)
    push({cursor, random, multiplier, least, step, token, end})
    bl(exact_logit)
    pop({cursor, random, multiplier, least, step, token, end})
    vmov_w(logit, exact)
    mov(r6, 0)
    b(TEST)
    label(FOUND)
    cmp(cursor, 0)
    pop({pc})


def for_each_contender(loop: Label, done: Label) -> None:
    """Loop over each other `token` than the chosen whose `value` is above `lowest` and, with its noise, above `bar`.

    That sum is left in `reach`. While there is a `margin`, the logits are guesses that may be so much too low.
    """
    vmov(cursor, kept_logits)
    vmov(random, kept_seed)
    label(loop)
    bl(next_contender)
    beq(done)


@micropython.asm_thumb
def find_winner(r0: int) -> None:
    """A subroutine that chooses the highest contender, if there is one. The first of equals stands."""
    push({lr})
    for_each_contender(BETTER, DONE)
    vmov(chosen, token)
    vmov_w(bar, reach)
    vmov_w(won_value, value)
    vmov_w(won_logit, logit)
    b(BETTER)
    label(DONE)
    pop({pc})


@micropython.asm_thumb
def set_temperature(r0: int) -> None:
    """A subroutine that takes it from `per_doubling`."""
    load_float(reach, math.log(2), r5)
    vmul(per_doubling, per_doubling, reach)
    load_float(reach, 2**LOGIT_BITS, r5)
    vmul(reach, reach, per_doubling)
    vcvtr(kept_step, reach)


def take_seed() -> None:
    """A hash of a counter (most of MurmurHash3's finaliser), so that any seed is a good one."""
    seed, constant = r5, r6
    ldr(seed, [mailbox, RANDOM])
    movwt(constant, 0x9E3779B9)
    add(seed, seed, constant)
    str(seed, [mailbox, RANDOM])
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        eor_w(seed, seed, seed, lsr=shift)
        movwt(constant, multiplier)
        mul(seed, constant)
    orr_w(seed, seed, 1)
    vmov_to_pair(kept_seed, seed, mailbox)


def keep_to_top_k() -> None:
    """While top_k others have a higher value than the chosen token, draw again from those that do."""
    left = r7
    label(DRAW)
    bl(find_winner)
    vmov(r5, kept_mailbox)
    ldr(left, [r5, TOP_K])
    cmp(left, 0)
    beq(CHOSEN)
    vsub(per_doubling, per_doubling, per_doubling)
    bl(set_temperature)
    vmov_w(bar, won_value)
    push({left})
    for_each_contender(HIGHER, COUNTED)
    pop({left})
    sub(left, 1)
    push({left})
    bne(HIGHER)
    label(COUNTED)
    pop({left})
    vmov(r5, kept_mailbox)
    vldr(per_doubling, [r5, TEMPERATURE])
    bl(set_temperature)
    vmov_w(lowest, won_value)
    load_float(bar, -math.inf, r5)
    cmp(left, 0)
    beq(DRAW)
    label(CHOSEN)


@micropython.asm_thumb
def begin_draw(r0: int) -> None:
    """A subroutine that reads the arguments of `sample`."""
    tokens = r2
    ldm(r0, {mailbox, tokens})
    take_seed()
    ldr(r3, [mailbox, LOGITS])
    ldr(r4, [mailbox, COUNTS])
    vmov_to_pair(kept_logits, r3, r4)
    add_w(r4, r3, tokens, lsl=2)
    vmov(kept_end, r4)
    vldr(penalty, [mailbox, PENALTY])
    vldr(per_doubling, [mailbox, TEMPERATURE])
    load_float(reach, 2**LOGIT_BITS, r5)
    vmul(reach, reach, penalty)
    vcvt_s32_f32(reach, reach)
    vmov(r5, reach)
    usat(r5, 19, r5)  # so that no count makes it overflow. Too little only rules fewer out
    vmov(kept_penalty, r5)
    load_float(margin, 0.0, r5)
    load_float(lowest, -math.inf, r5)
    vmov_w(bar, lowest)
    vmov(chosen, r5)  # a negative number, so none
    push({lr})
    bl(set_temperature)
    pop({pc})


@micropython.asm_thumb
def finish_draw(r0: int) -> None:
    """A subroutine that leaves the winner in the mailbox, and counts it."""
    push({r0, lr})
    keep_to_top_k()

    counts, count = r6, r7
    vmov_from_pair(mailbox, token, kept_mailbox)
    bic_w(token, token, token, asr=31)
    str(token, [mailbox, TOKEN])
    vmov(counts, kept_counts)
    add_w(counts, counts, token, lsl=1)
    ldrh(count, [counts, 0])
    add(count, 1)
    strh(count, [counts, 0])
    pop({r0, pc})


@micropython.asm_thumb
def sample(r0: int) -> None:
    """Draw the mailbox's token from its logits, and count it. Arguments: mailbox, how many tokens there are.

    The logits are left as they were. Whatever they hold, every loop is bounded and the choice is a token.
    """
    push({lr})
    bl(begin_draw)
    bl(finish_draw)
    pop({pc})


@micropython.asm_thumb
def sample_from_guesses(r0: int) -> None:
    """As `sample`, with more arguments: the groups that the guesses were made from, then those of `exact_logit`."""
    groups = r2
    push({lr})
    bl(begin_draw)
    ldm(r0, {groups})
    vmov(kept_arguments, r0)
    add(r0, 16)
    push({r0, groups})
    bl(find_winner)  # among the guesses. Its exact logit sets a bar that few others can reach
    vmov(token, chosen)
    bic_w(token, token, token, asr=31)
    vmov_w(logit, won_logit)
    bl(exact_logit)
    vsub(logit, exact, won_logit)
    pop({r0, groups})
    vadd(bar, bar, logit)
    vadd(won_value, won_value, logit)
    movw(r5, HEAD_SPREAD_AT)
    vldr(margin, [r5, 0])
    vldr(reach, [groups, GROUPS_UNSEEN])
    vmul(margin, margin, reach)
    vmov(r6, kept_mailbox)
    ldr(r7, [r6, TOP_K])
    ldr(r6, [r6, TEMPERATURE])
    movwt(r5, float_bits(DOUBTS))
    cmp(r7, 1)
    it(cc)
    rsb_w(r6, r6, 0, flags=True)  # the carry is now set if there is a top_k, or no temperature
    it(cs)
    add_w(r5, r5, float_bits(STRICT_DOUBTS) - float_bits(DOUBTS))
    vmov(reach, r5)
    vmul(margin, margin, reach)
    bl(finish_draw)
    pop({pc})
