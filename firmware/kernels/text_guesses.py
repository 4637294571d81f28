"""From scores to probabilities, for `predict` and `choose`."""

import micropython

from kernels.macros import FLOATS, POWER_PER_UNIT, compare_floats, exp, load_float, prepare_exp, repeat


@micropython.asm_thumb
def find_best(r0: int, r1: int) -> None:
    """Returns the place of the first greatest of r1 floats at r0, and leaves it in s0."""
    scores, count, place, found = r0, r1, r2, r3
    best, score = FLOATS[:2]
    vldr(best, [scores, 0])
    mov(place, 0)
    mov(found, 0)
    label(FIND)
    vldm(scores, [score])
    compare_floats(score, best)
    itt(gt)
    vmov_w(best, score)
    mov(found, place)
    add(place, 1)
    cmp(place, count)
    blt(FIND)
    mov(r0, found)


@micropython.asm_thumb
def softmax(r0: int, r1: int) -> None:
    """Turn r1 scores at r0 into probabilities. None comes out as zero, so each has a logarithm."""
    scores, count, left = r4, r1, r2
    best, score, total, per_unit = FLOATS[:4]
    push({r8, r9, r10, r11, lr})
    mov(scores, r0)
    bl(find_best)
    prepare_exp()
    load_float(per_unit, POWER_PER_UNIT, left)
    load_float(total, 0.0, left)
    mov(r0, scores)
    mov(left, count)
    label(WEIGH)
    vldr(score, [r0, 0])
    vsub(score, score, best)
    vmul(score, score, per_unit)
    exp(score, score)
    vstm(r0, [score])
    vadd(total, total, score)
    repeat(WEIGH, left)
    vmov_w(best, 1.0)
    vdiv(total, best, total)
    label(SHARE)
    vldr(score, [scores, 0])
    vmul(score, score, total)
    vstm(scores, [score])
    repeat(SHARE, count)
    pop({r8, r9, r10, r11, pc})
