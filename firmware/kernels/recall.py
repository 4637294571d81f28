"""Recall over a window of recent tokens.

The slots lie newest first, after a word that says how many are full. Their keys lie in a ring, after a word that says
where in it the newest is.
A logit plus LOGIT_OFFSET is a float whose lowest bits count steps of 2 ** -13, so these kernels work on it in integers.
"""

import math

import micropython
from assembler_types import Register, float_bits

from kernels.macros import FLOATS, LINES, curve_table, each, load_float, repeat, to_float
from layout import LOGIT_BITS, LOGIT_OFFSET, RECALL_KEY_SIZE, RECALL_LONGEST_MATCH, RECALL_SLOT_SIZE

KEY_BITS = 9  # of fraction, in keys and queries as halfwords
SCORE_BITS, CURVE_BITS = 2 * KEY_BITS, 27
BONUSES_AT = 64  # in the signals, after the key and the query. The two slopes follow
LENGTHS = RECALL_LONGEST_MATCH + 1
MARK_BITS = 4  # the lowest bits of a logit are all set once recall has added to it


@micropython.asm_thumb
def recall_note(r0: int) -> None:
    """Move every slot one age on, put this token first, and find each slot's match.

    Arguments: slots, window, &token, and two words for the longest match: its length and the token that followed it.
    """
    slots, left, token, best_at, moving, old, length, best_length, best_token = r1, r2, r3, r4, r5, r6, r7, r8, r9
    ldm(r0, {slots, left, token, best_at})
    ldm(slots, {length})
    cmp(length, left)
    it(lt)
    add(left, length, 1)
    sub(length, slots, 4)
    str(left, [length, 0])
    ldr(token, [token, 0])
    add(token, 1)
    mov(moving, token)
    mov_w(best_length, 0)
    mov(best_token, best_length)
    b(SLOT)

    label(MATCH)  # `old` stood just before `moving`, so its match goes on by one token
    ldrh(length, [slots, 2])
    cmp(length, RECALL_LONGEST_MATCH)
    it(lt)
    add(length, 1)
    cmp_w(length, best_length)
    itt(gt)
    mov(best_length, length)
    sub_w(best_token, moving, 1)
    orr_w(moving, moving, length, lsl=16)
    b(STORE)
    label(SLOT)
    ldrh(old, [slots, 0])
    cmp(old, token)
    beq(MATCH)
    label(STORE)
    str_w(moving, [slots], RECALL_SLOT_SIZE)
    mov(moving, old)
    repeat(SLOT, left)
    stm(best_at, {best_length, best_token})


@micropython.asm_thumb
def recall_keep_key(r0: int) -> None:
    """Make halfwords of the key and the query, and add the key to the ring. Arguments: signals, ring, window."""
    signals, ring, window, source, target, half, left, value, steps = r1, r2, r3, r4, r5, r6, r7, s0, s1
    ldm(r0, {signals, ring, window})
    load_float(steps, 2**KEY_BITS, half)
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

    newest = r4
    ldr(newest, [ring, 0])
    sub(newest, 1)
    it(mi)
    add(newest, newest, window)
    stm(ring, {newest})
    add_w(ring, ring, newest, lsl=4)
    vldm(signals, FLOATS[:4])
    vstm(ring, FLOATS[:4])


def add_own_logit(score: Register, rest: Register, logit: Register, slope: Register) -> None:
    """score = rest + slope * logit, in the form of a logit. It changes `logit`."""
    lsl(logit, logit, 10)  # drops the offset
    smmla(score, logit, slope, rest)
    usat(score, 23, score)
    orr_w(score, score, float_bits(LOGIT_OFFSET) & 0xFF800000)


@micropython.asm_thumb
def recall_score(r0: int) -> None:
    """A logit for repeating each slot's token. Arguments: scores, signals, slots, ring, logits, window.

    It goes in runs of slots whose keys lie together and whose ages have as many binary digits. The stack holds what
    the run's age and each length of match add to a score.
    `scores` gets the factor for a token's own logit, then each slot's score without that term and with it.
    """
    scores, signals, slots, ring, logits, window = r1, r2, r3, r4, r12, lr
    keys, query, slope, run_end = r4, (r8, r9, r10, r11), lr, r0
    bonuses, age_slope, logit_slope = FLOATS[:LENGTHS], s5, s6
    term, unit, middle, kept_age, kept_full, kept_window, kept_ring = FLOATS[7:14]  # s14 has the ring's newest place
    push({lr})
    ldm(r0, {scores, signals, slots, ring, logits, window})
    sub_w(logits, logits, 4)  # as slots count tokens from 1
    push({r0})
    ldm(slots, {r5})
    vmov(kept_full, r5)
    sub_w(sp, sp, 4 * LENGTHS)
    add_w(r5, signals, RECALL_KEY_SIZE)
    ldm(r5, set(query))
    add(signals, BONUSES_AT)
    vldm(signals, [*bonuses, age_slope, logit_slope])
    load_float(unit, 2**SCORE_BITS, r5)
    load_float(middle, 2 ** (22 - LOGIT_BITS), r5)  # halfway along the floats that share LOGIT_OFFSET's exponent
    for bonus in bonuses:
        vadd(bonus, bonus, middle)
    vmov_w(term, 1.0)
    vadd(logit_slope, logit_slope, term)
    load_float(term, 2**22, r5)
    vmul(logit_slope, logit_slope, term)
    vmov(kept_window, window)
    vcvt_s32_f32(logit_slope, logit_slope)
    ldm(ring, {r5})
    vmov(slope, logit_slope)
    str_w(slope, [scores], 4)
    vmov_to_pair(kept_ring, ring, r5)
    mov(r2, 0)

    age, digits, limit, place = r2, r5, r6, r7
    label(RUN)
    clz(digits, age)
    rsb_w(digits, digits, 32)
    to_float(term, digits)
    vmul(term, term, age_slope)
    results = FLOATS[16 : 16 + LENGTHS]
    each(vadd, results, bonuses, term)
    each(vmul, results, results, unit)
    each(vcvt_s32_f32, results, results)
    mov(limit, sp)
    vstm(limit, results)
    mov(run_end, 1)
    lsl(run_end, digits)  # the first age with more digits
    vmov_from_pair(digits, limit, kept_full)
    vmov_from_pair(keys, place, kept_ring)
    cmp(run_end, digits)
    it(gt)
    mov(run_end, digits)
    add(place, place, age)
    sub(digits, place, limit)
    it(ge)
    mov(place, digits)
    add_w(keys, keys, place, lsl=4)
    sub(limit, limit, place)  # how many keys there are before the ring's end
    sub(run_end, run_end, age)
    cmp(run_end, limit)
    it(gt)
    mov(run_end, limit)
    add(age, age, run_end)
    vmov(kept_age, age)

    left, logit, total, first, second = r0, r2, r5, r6, r7
    label(SLOT)
    ldrh(logit, [slots, 0])
    ldrh(total, [slots, 2])
    ldr(first, [keys, 0])
    ldr(second, [keys, 4])
    ldr_w(logit, [logits, logit], lsl=2)
    ldr_w(total, [sp, total], lsl=2)
    smlad(total, first, query[0], total)
    smlad(total, second, query[1], total)
    ldr(first, [keys, 8])
    ldr(second, [keys, 12])
    smlad(total, first, query[2], total)
    smlad(total, second, query[3], total)
    asr(total, total, SCORE_BITS - LOGIT_BITS)
    add_own_logit(first, total, logit, slope)
    stm(scores, {total, first})
    add(slots, RECALL_SLOT_SIZE)
    add(keys, RECALL_KEY_SIZE)
    repeat(SLOT, left)
    vmov_from_pair(age, limit, kept_age)
    cmp(age, limit)
    blt_w(RUN)
    add_w(sp, sp, 4 * LENGTHS)
    pop({r0, pc})


def excess(gap: float) -> float:
    """How far log(exp(a) + exp(b)) is above the larger of a and b, given their gap, plus a half to round it."""
    return float(2**CURVE_BITS * math.log1p(math.exp(-gap / 2**CURVE_BITS)) + 2 ** (CURVE_BITS - LOGIT_BITS - 1))


@micropython.asm_thumb
def find_excess_table(r0: int) -> None:
    """A subroutine that leaves its address in r12."""
    curve_table(r12, excess, 0, 2**31, level=(LINES - 1,))


def add_as_exponentials(logit: Register, score: Register, gap: Register) -> None:
    """logit = log(exp(logit) + exp(score)). It changes the other two."""
    line = score
    sub(gap, logit, score)
    itt(lt)
    neg(gap, gap)
    mov(logit, score)
    usat(gap, 31 - CURVE_BITS + LOGIT_BITS, gap)
    lsl(gap, gap, CURVE_BITS - LOGIT_BITS)
    lsr(line, gap, 25)
    ldr_w(line, [r12, line], lsl=2)
    smlawb(gap, gap, line, line)
    add_w(logit, logit, gap, asr=CURVE_BITS - LOGIT_BITS)


@micropython.asm_thumb
def recall_mix(r0: int) -> None:
    """Add each slot's weight to that of its token. Arguments: logits, scores, slots."""
    logits, scores, slots, left, gap, score, logit, token = r1, r2, r3, r4, r5, r6, r7, r8
    ldm(r0, {logits, scores, slots})
    push({lr})
    bl(find_excess_table)
    sub(logits, 4)
    add(scores, 8)
    ldm(slots, {left})
    push({slots, left})
    label(SLOT)
    ldrh_w(token, [slots], RECALL_SLOT_SIZE)
    ldr_w(score, [scores], 8)
    ldr_w(logit, [logits, token], lsl=2)
    add_as_exponentials(logit, score, gap)
    str_w(logit, [logits, token], lsl=2)
    repeat(SLOT, left)

    pop({slots, left})
    label(MARK)  # only now, as it would round away a token's many small weights
    ldrh_w(token, [slots], RECALL_SLOT_SIZE)
    ldr_w(logit, [logits, token], lsl=2)
    orr_w(logit, logit, 2**MARK_BITS - 1)
    str_w(logit, [logits, token], lsl=2)
    repeat(MARK, left)
    pop({pc})


@micropython.asm_thumb
def recall_one(r0: int) -> None:
    """A subroutine that does as `recall_mix` for token r5 alone, from a new logit in r7. r1 has slots and r2 scores."""
    slots, scores, end, gap, token, score, logit, own, slope = r1, r2, r0, r3, r5, r6, r7, r8, r9
    four, matches = (r3, r4, r6, r10), (MATCH_0, MATCH_1, MATCH_2, MATCH_3)
    push({lr})
    bl(find_excess_table)
    mov(own, logit)
    ldr(gap, [scores, 0])
    mov(slope, gap)
    sub_w(scores, scores, slots, lsl=1)  # a slot's score is now at twice the address after that slot
    sub(scores, 12)
    ldm(slots, {end})
    add_w(end, slots, end, lsl=2)
    add(token, 1)
    lsl(token, token, 16)
    label(SEARCH)  # it may run on into three empty slots
    ldm(slots, set(four))
    for slot, match in zip(four, matches, strict=True):
        cmp_w(token, slot, lsl=16)
        beq(match)
    label(NEXT)
    cmp(slots, end)
    blt(SEARCH)
    pop({pc})
    for match in matches[:-1]:
        label(match)
        sub(slots, RECALL_SLOT_SIZE)
    label(matches[-1])
    ldr_w(score, [scores, slots], lsl=1)
    mov(gap, own)
    add_own_logit(score, score, gap, slope)
    add_as_exponentials(logit, score, gap)
    b(NEXT)
