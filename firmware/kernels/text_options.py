"""An option's chance, where pieces may span words."""

import micropython

from kernels.macros import FLOATS, load_float, read_setting
from kernels.text_macros import find_piece
from layout import VOCABULARY_SIZE_AT
from text_layout import MARKERS, PIECES_AT

USED_BY = "writers"


@micropython.asm_thumb
def add_up_longer_pieces(r0: int, r1: int, r2: int) -> None:
    """Of the probabilities at r0, add up those of pieces that spell r2 bytes of ids at r1, and then leave the word.

    The sum takes the place of the last marker's. Pieces are in order, so all that start with the first id follow it.
    """
    chances, at, stop, wanted, wanted_stop, token, pieces = r0, r2, r3, r4, r5, r6, r7
    ids, ids_end, next_id, markers = r8, r9, r10, r11
    total, chance = FLOATS[:2]
    push({r8, r9, r10, r11, lr})
    mov(ids, r1)
    add_w(ids_end, r1, r2)
    ldrh(token, [r1, 0])
    read_setting(pieces, PIECES_AT)
    read_setting(r1, VOCABULARY_SIZE_AT)
    sub_w(markers, r1, MARKERS)
    load_float(total, 0.0, r1)
    label(NEXT)
    add(token, 1)
    cmp_w(token, markers)
    bge(DONE)
    find_piece(at, stop, pieces, token)
    mov(next_id, ids)
    label(ID)
    ldrh_w(r1, [next_id], 2)
    find_piece(wanted, wanted_stop, pieces, r1)
    label(BYTE)
    cmp(at, stop)
    beq(DIFFERS)
    cmp(wanted, wanted_stop)
    beq(SAME)
    ldrb_w(r1, [at], 1)
    ldrb_w(r12, [wanted], 1)
    cmp_w(r1, r12)
    beq(BYTE)
    label(DIFFERS)
    sub_w(r1, next_id, ids)
    cmp(r1, 2)
    bne(NEXT)
    b(DONE)
    label(SAME)
    cmp_w(next_id, ids_end)
    bne(ID)
    ldrb(r1, [at, 0])
    cmp(r1, ord("0"))  # spaces and punctuation come before it
    bge(NEXT)
    add_w(r1, chances, token, lsl=2)
    vldr(chance, [r1, 0])
    vadd(total, total, chance)
    b(NEXT)
    label(DONE)
    add_w(r1, chances, markers, lsl=2)
    vstr(total, [r1, 4 * (MARKERS - 1)])
    pop({r8, r9, r10, r11, pc})
