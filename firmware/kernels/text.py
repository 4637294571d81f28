"""From a prompt to ids."""

import micropython
from assembler_types import Label, Register

from kernels.macros import read_setting
from kernels.text_macros import (
    branch_if_space_is_implied,
    compare_with_letters,
    find_piece,
    out,
    return_length,
)
from layout import LONGEST_PROMPT, VOCABULARY_SIZE_AT
from text_layout import FOLDS_CASE_AT, MARKERS, PIECES_AT


@micropython.asm_thumb
def spell(r0: int, r1: int, r2: int) -> None:
    """Copy text from r1 to r0 as the vocabulary spells it, and return the bytes written.

    The low 12 bits of r2 are the text's length, and above them are the two spelt bytes that it goes on from.
    """
    text, left, spelt, byte, scratch = r1, r2, r3, r4, r5
    push({out, lr})
    lsr(spelt, r2, 12)
    ubfx(left, r2, 0, 12)
    b(MORE)

    label(OPENS)
    compare_with_letters(scratch, byte)
    bls(ADD_SPACE)
    cmp(byte, ord(" "))
    beq(ADD_SPACE)
    cmp(byte, ord('"'))
    itt(eq)
    ubfx(scratch, spelt, 0, 8)
    cmp(scratch, ord("\n"))
    bne(FOLD)
    label(ADD_SPACE)
    mov(spelt, ord(" "))
    strb_w(spelt, [out], 1)
    b(FOLD)

    label(BYTE)
    ldrb_w(byte, [text], 1)
    branch_if_space_is_implied(OPENS, spelt, scratch)
    label(FOLD)
    compare_with_letters(scratch, byte)
    bhi(STORE)
    read_setting(scratch, FOLDS_CASE_AT)
    orr_w(byte, byte, scratch, lsl=5)
    label(STORE)
    strb_w(byte, [out], 1)
    orr_w(spelt, byte, spelt, lsl=8)
    label(MORE)
    sub(left, 1)
    bpl(BYTE)
    return_length()


low, high, middle, pieces, byte, depth = r3, r4, r5, r6, r7, r8


def first_piece_from(loop: Label, done: Label, found: Register, limit: Register) -> None:
    """Move `found` up to the first piece below `limit` whose byte at `depth` is at least `byte`. Overwrites `limit`."""
    label(loop)
    cmp_w(found, limit)
    beq(done)
    add_w(middle, found, limit)
    lsr(middle, middle, 1)
    find_piece(r1, r2, pieces, middle)
    add_w(r1, r1, depth)
    cmp(r1, r2)
    ite(lt)
    ldrb(r1, [r1, 0])
    mov_w(r1, -1)  # a piece that ends here sorts first
    cmp(r1, byte)
    ite(lt)
    add_w(found, middle, 1)
    mov(limit, middle)
    b(loop)
    label(done)


@micropython.asm_thumb
def encode(r0: int, r1: int, r2: int) -> None:
    """As `spell`, and then to ids by longest match. Returns the bytes written, or -1 if there are too many.

    The spelling waits at the far end of the room for the ids, which is twice its length, up to that of a prompt's ids.
    """
    text, end, best, after_best, limit = r9, r10, r11, r12, lr
    push({out, lr})
    push({r8, r9, r10, r11})
    mov(r8, out)
    bl(spell)
    mov(r2, r0)
    mov(out, r8)
    cmp_w(r2, LONGEST_PROMPT)
    ite(lt)
    add_w(end, out, r2, lsl=1)
    add_w(end, out, 2 * LONGEST_PROMPT)
    sub_w(text, end, r2)
    b(MOVED)
    label(MOVE)
    ldrb_w(byte, [out, r2])
    strb_w(byte, [text, r2])
    label(MOVED)
    sub(r2, 1)
    bpl(MOVE)
    read_setting(pieces, PIECES_AT)
    b(MORE)

    label(PIECE)
    read_setting(high, VOCABULARY_SIZE_AT)
    sub(high, MARKERS)
    mov(low, 0)
    mov(depth, low)
    mov(best, high)  # the unknown token, which takes one whole character
    mov(after_best, text)
    label(CHARACTER)
    add_w(after_best, after_best, 1)
    cmp_w(after_best, end)
    beq(NARROW)
    ldrb_w(byte, [after_best, 0])
    lsr(byte, byte, 6)
    cmp(byte, 0b10)
    beq(CHARACTER)

    # The pieces from low to high all start with the text's next `depth` bytes.
    label(NARROW)
    ldrb_w(byte, [text], 1)
    mov(limit, high)
    first_piece_from(FIND_LOW, FOUND_LOW, low, limit)
    mov(limit, high)
    mov(high, low)
    add(byte, 1)
    first_piece_from(FIND_HIGH, FOUND_HIGH, high, limit)
    cmp(low, high)
    beq(LONGEST)
    add_w(depth, depth, 1)
    find_piece(r1, r2, pieces, low)
    sub(r2, r2, r1)
    cmp_w(r2, depth)
    itt(eq)
    mov(best, low)
    mov(after_best, text)
    cmp_w(text, end)
    bne(NARROW)

    label(LONGEST)
    strh_w(best, [out], 2)
    mov(text, after_best)
    cmp_w(out, text)
    bls(MORE)
    ldr_w(out, [sp, 16])  # the ids have caught up with the bytes still to be read
    sub(out, 1)
    mov(text, end)
    label(MORE)
    cmp_w(text, end)
    bne(PIECE)
    pop({r8, r9, r10, r11})
    return_length()


@micropython.asm_thumb
def copy_bytes(r0: int, r1: int, r2: int) -> None:
    """Copy r1 bytes to r0 from r2, which need not be the address of a word."""
    b(MORE)
    label(BYTE)
    ldrb_w(r3, [r2], 1)
    strb_w(r3, [r0], 1)
    label(MORE)
    sub(r1, 1)
    bpl(BYTE)
