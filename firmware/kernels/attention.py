"""Gated linear attention: state = gate * state + key * value, read as query . state over query . normaliser.

Each key's row of the state is stored times that key's latest query. Reading it is then a plain sum, which saves one
multiplication in every cell, and the update becomes row = kept * row + added * value.
"""

import micropython
from assembler_types import Register

from kernels.macros import FLOATS, POWER_PER_UNIT, each, exp, load_float, prepare_exp, repeat, to_float
from layout import BLOCK, TENSOR_DATA, TENSOR_SCALE


@micropython.asm_thumb
def attention_features(r0: int) -> None:
    """For each key, kept = sigmoid(gate) * decay * query / the last query, and added = query * key.

    Queries and keys go through elu + 1 first. Arguments: features, queries, the bytes from a query to its key and on
    to its gate, decay tensor, keys, last queries.
    """
    features, queries, stride, decay, keys, last_queries = r1, r2, r3, r4, lr, r0
    query, key, gate, last, power, share, kept, added, decay_scale, unit, negated_unit, one, tiny = FLOATS[:13]
    ldm(r0, {features, queries, stride, decay, r5, r6})
    push({r0, lr})
    mov(keys, r5)
    mov(last_queries, r6)
    vldr(decay_scale, [decay, TENSOR_SCALE])
    ldr(decay, [decay, TENSOR_DATA])
    prepare_exp()
    load_float(unit, POWER_PER_UNIT, r5)
    vneg(negated_unit, unit)
    load_float(tiny, 1e-30, r5)  # a fresh state's last query is zero, and its rows are too
    vmov_w(one, 1.0)
    label(KEY)
    add_w(r5, queries, stride, lsl=1)
    vldr(gate, [r5, 0])
    vmul(gate, gate, negated_unit)
    for value, done in ((key, KEY_DONE), (query, QUERY_DONE)):
        ldr_w(r5, [queries, stride]) if value is key else ldm(queries, {r5})
        vmov(value, r5)
        vmul(power, value, unit)
        vadd(value, value, one)
        cmp(r5, 0)
        bge(done)
        exp(value, power)
        label(done)
    exp(gate, gate)
    vadd(gate, gate, one)
    ldrsb_w(r5, [decay], 1)
    to_float(share, r5)
    vldr(last, [last_queries, 0])
    vmul(gate, gate, last)
    vmul(share, share, decay_scale)
    vadd(gate, gate, tiny)
    vmul(share, share, query)
    vmul(added, query, key)
    vdiv(kept, share, gate)
    vstm(last_queries, [query])
    vstm(features, [kept, added])
    sub_w(keys, keys, 1, flags=True)
    bgt(KEY)
    pop({r0, pc})


@micropython.asm_thumb
def attend(r0: int) -> None:
    """Move each head's state on, and read it. Arguments: out, values, features, state, keys, values a head, heads.

    A head's state is its normaliser, then for each block of values a row for each key. A last, partial block runs on
    into the next head's values and output, which that head rewrites.
    """
    out, values, features, state, keys, width, heads = r1, r2, r3, r4, r5, r6, r7
    left, columns, state_out, cursor = r0, r8, r9, r10
    value_block, sums, row, terms = FLOATS[:BLOCK], FLOATS[BLOCK : 2 * BLOCK], FLOATS[16:24], FLOATS[24:26]
    kept, added, denominator, zero = FLOATS[28:]

    def update_row(kept: Register, added: Register) -> None:
        vldm(state, row)
        each(vmul, row, row, kept)
        for first in range(0, BLOCK, 2):
            each(vmul, terms, value_block[first:], added)
            each(vadd, row[first : first + 2], row[first:], terms)
        each(vadd, sums, sums, row)
        vstm(state_out, row)

    ldm(r0, {out, values, features, state, keys, width, heads})
    push({r0, lr})
    mov(state_out, state)
    load_float(zero, 0.0, left)

    label(HEAD)
    load_float(denominator, 1e-6, left)
    mov(left, keys)
    mov(cursor, features)
    label(NORMALISER)
    vldm(cursor, [kept, added])
    vldm(state, row[:1])
    vmul(row[0], row[0], kept)
    sub(left, 1)
    vadd(row[0], row[0], added)
    vadd(denominator, denominator, row[0])
    vstm(state_out, row[:1])
    bgt(NORMALISER)
    vmov_w(kept, 1.0)
    vdiv(denominator, kept, denominator)

    mov(columns, width)
    label(VALUES)
    vldm(values, value_block)
    each(vmov_w, sums, zero)
    mov(cursor, features)
    add(left, keys, 1)
    lsr(left, left, 1)
    bcs(TWO_KEYS)
    vldm(cursor, FLOATS[28:30])
    b(SECOND_KEY)  # an odd number of them
    label(TWO_KEYS)
    vldm(cursor, FLOATS[26:30])
    update_row(s26, s27)
    label(SECOND_KEY)
    update_row(kept, added)
    repeat(TWO_KEYS, left, is_far=True)
    each(vmul, sums, sums, denominator)
    sub_w(columns, columns, BLOCK, flags=True)
    vstm(out, sums)
    bgt_w(VALUES)

    add_w(out, out, columns, lsl=2)  # back over what ran on
    add_w(values, values, columns, lsl=2)
    mov(features, cursor)
    repeat(HEAD, heads, is_far=True)
    pop({r0, pc})
