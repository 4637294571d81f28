"""Gated linear attention."""

import micropython

from kernels.macros import FLOATS, POWER_PER_UNIT, exp, load_float, prepare_exp, repeat, times_sigmoid, widen
from layout import BLOCK, TENSOR_DATA, TENSOR_SCALE


@micropython.asm_thumb
def attention_features(r0: int) -> None:
    """For each key, the three floats elu(query) + 1, elu(key) + 1 and sigmoid(gate) * decay.

    Arguments: features, queries, the bytes from a query to its key and on to its gate, decay tensor, keys.
    """
    features, queries, stride, decay, keys, at = r1, r2, r3, r4, lr, r5
    query, key, gate, size, power, decay_scale, half_unit, negated_unit, half, one = FLOATS[:10]
    push({lr})
    ldm(r0, {features, queries, stride, decay, keys})
    vldr(decay_scale, [decay, TENSOR_SCALE])
    ldr(decay, [decay, TENSOR_DATA])
    prepare_exp()
    load_float(half_unit, POWER_PER_UNIT / 2, at)
    load_float(negated_unit, -POWER_PER_UNIT, at)
    vmov_w(half, 0.5)
    vmov_w(one, 1.0)
    label(KEY)
    add(r5, queries, stride)
    add(r6, r5, stride)
    vldr(key, [r5, 0])
    vldr(gate, [r6, 0])
    vldm(queries, [query])
    for value in (query, key):  # exp(min(value, 0)) + max(value, 0), with no branch
        vabs(size, value)
        vsub(power, value, size)
        vmul(power, power, half_unit)
        exp(power, power)
        vadd(value, value, size)
        vmul(value, value, half)
        vadd(value, value, power)
    widen([size], decay, decay_scale, [at])
    vmul(power, gate, negated_unit)
    times_sigmoid(gate, size, power, one)
    vstm(features, [query, key, gate])
    sub_w(keys, keys, 1, flags=True)
    bne_w(KEY)
    pop({pc})


@micropython.asm_thumb
def attend(r0: int) -> None:
    """One head: state = gate * state + key * value, and out = query . state over query . normaliser.

    Arguments: out, values, features, state, keys, blocks. The state is the normaliser, then for each block of values
    a row for each key. A last, partial block runs on into the next head's values and output, which that head rewrites.
    """
    out, values, features, state, keys, blocks, state_out, left, cursor = r1, r2, r3, r4, r5, r6, r8, r7, r9
    value_block, sums, row = FLOATS[:BLOCK], FLOATS[BLOCK : 2 * BLOCK], FLOATS[2 * BLOCK :]
    query, key, gate, term, denominator, zero = s24, s25, s26, s27, s28, s29
    ldm(r0, {out, values, features, state, keys, blocks})
    mov(state_out, state)
    load_float(denominator, 1e-6, left)
    vsub(zero, denominator, denominator)

    mov(left, keys)
    mov(cursor, features)
    label(NORMALISER)
    vldm(cursor, [query, key, gate])
    vldm(state, [term])
    vmul(term, term, gate)
    vadd(term, term, key)
    vstm(state_out, [term])
    vmul(term, term, query)
    vadd(denominator, denominator, term)
    repeat(NORMALISER, left)
    vmov_w(term, 1.0)
    vdiv(denominator, term, denominator)

    label(VALUES)
    vldm(values, value_block)
    for total in sums:
        vmov_w(total, zero)
    mov(left, keys)
    mov(cursor, features)
    label(KEY)
    vldm(cursor, [query, key, gate])
    vldm(state, row)
    for cell, value, total in zip(row, value_block, sums, strict=True):
        vmul(cell, cell, gate)
        vmul(term, key, value)
        vadd(cell, cell, term)
        vmul(term, query, cell)
        vadd(total, total, term)
    vstm(state_out, row)
    repeat(KEY, left)
    for total in sums:
        vmul(total, total, denominator)
    vstm(out, sums)
    repeat(VALUES, blocks)
