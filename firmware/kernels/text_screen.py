"""Keeping rude words out of a text, as bitflow_host/model/screen.py does."""

import micropython
from assembler_types import Label

from kernels.macros import read_setting
from kernels.text_macros import compare_with_letters
from text_layout import (
    ANY_LETTERS,
    ENDS_WORD,
    HAS_SIBLING,
    HELD_END,
    IS_LAST,
    IS_LEAF,
    IS_PROMPT,
    IS_SCREENED_AT,
    IS_WORD,
    OWN_WORDS_AT,
    PIECE,
    RUDE_ENDINGS_AT,
    RUDE_WORDS_AT,
    SCREEN,
    SHOWN,
    SHOWN_ROOM,
    SHOWN_SIZE,
    WORD_HASH_FACTOR,
)

USED_BY = "writers"

# The screen's words. The first four are zero between two words of the text.
NODE = 0  # the address of the nodes of the trie that may come next, or 0
VERDICT = 4  # on the word, were it to end here
LISTED, PAST_STEM = 1, 2
WORD = 8  # its hash
IS_BEGUN = 12  # its start has been shown, or is the prompt's
CHARACTER, BYTES_TO_COME = 16, 20
TYPED_COUNT, TYPED = 24, 28  # a ring of hashes, with a zero after it
TYPED_WORDS = 8
BUFFER = SHOWN - SCREEN

# What is held back lies from `start` to `out`.
state, out, start, character, scratch, other, entry, node = r0, r1, r2, r3, r4, r5, r6, r7
at, stop, how, left_out = r8, r9, r10, r11


def branch_if_among_hashes(found: Label, loop: Label) -> None:
    """Looks for `other` among those at `node`."""
    label(loop)
    ldm(node, {entry})
    cmp(entry, other)
    beq(found)
    cmp(entry, 0)
    bne(loop)


@micropython.asm_thumb
def judge_word() -> None:
    """For `screen`: leaves `scratch` at 0 unless the word is rude. Notes a prompt's word that only starts like one."""
    ldr(scratch, [state, VERDICT])
    cmp(scratch, 0)
    beq(END)
    ldr(other, [state, WORD])
    read_setting(node, OWN_WORDS_AT)
    cmp(node, 0)
    beq(NOT_OWN)
    branch_if_among_hashes(INNOCENT, OWN_WORD)
    label(NOT_OWN)
    add_w(node, state, TYPED)
    branch_if_among_hashes(INNOCENT, TYPED_WORD)
    cmp(scratch, PAST_STEM)
    bne(END)
    tst_w(how, IS_PROMPT)
    beq(END)
    ldr(entry, [state, TYPED_COUNT])
    add_w(node, state, entry, lsl=2)
    str(other, [node, TYPED])
    add(entry, 1)
    and_w(entry, entry, TYPED_WORDS - 1)
    str(entry, [state, TYPED_COUNT])
    label(INNOCENT)
    mov(scratch, 0)
    label(END)


@micropython.asm_thumb
def end_word() -> None:
    """For `screen`: leaves `scratch` at 0 unless a word was left out that had no space of its own."""
    push({lr})
    bl(judge_word)
    cmp(scratch, 0)
    beq(CLEAR)
    sub(other, out, start)
    add_w(left_out, left_out, other)
    mov(out, start)
    ldrb(scratch, [start, 0])
    sub(scratch, ord(" "))
    ldr(other, [state, IS_BEGUN])
    cmp(other, 0)
    it(ne)
    mov(scratch, 0)
    label(CLEAR)
    mov(other, 0)
    for word in (NODE, VERDICT, WORD, IS_BEGUN):
        str(other, [state, word])
    pop({pc})


@micropython.asm_thumb
def follow_letter() -> None:
    """For `screen`: move on through the trie by the letter in `scratch`, from 0."""
    letter, verdict, skip = scratch, other, r12
    add(letter, 1)
    ldr(node, [state, NODE])
    ldr(other, [state, WORD])
    cmp(other, 0)
    bne(HASH)
    read_setting(node, RUDE_WORDS_AT)
    read_setting(entry, IS_SCREENED_AT)
    mul(node, entry)
    label(HASH)
    add(other, other, letter)
    movwt(entry, WORD_HASH_FACTOR)
    mul(other, entry)
    str(other, [state, WORD])
    ldr(verdict, [state, VERDICT])
    and_w(verdict, verdict, PAST_STEM)
    cmp(node, 0)
    beq(END)

    label(SIBLING)
    ldrb(entry, [node, 0])
    cmp(entry, ANY_LETTERS)
    beq(LIST)
    add(node, 1)
    tst_w(entry, HAS_SIBLING)
    it(ne)
    ldrb_w(skip, [node], 1)
    cmp_w(letter, entry, lsr=3)
    beq(FOUND)
    add_w(node, node, skip)
    tst_w(entry, HAS_SIBLING)
    bne(SIBLING)
    mov(node, 0)
    b(END)

    label(FOUND)
    tst_w(entry, IS_WORD | IS_LEAF)
    beq(END)
    tst_w(entry, IS_LEAF)
    beq(LIST)
    mov(node, 0)
    tst_w(entry, IS_WORD)
    bne(LIST)
    mov(verdict, PAST_STEM)
    read_setting(node, RUDE_ENDINGS_AT)
    label(LIST)
    add(verdict, LISTED)
    label(END)
    str(node, [state, NODE])
    str(verdict, [state, VERDICT])


@micropython.asm_thumb
def screen(r0: int, r1: int, r2: int) -> None:
    """Add r2 bytes of the piece in the mailbox at r0 to what it shows, as r1 says. Returns how many were left out."""
    push({r8, r9, r10, r11, lr})
    mov(how, r1)
    add_w(at, r0, PIECE)
    add_w(stop, at, r2)
    mov_w(left_out, 0)
    add(state, SCREEN)
    ldr(start, [state, SHOWN_SIZE - SCREEN])
    ldr(out, [state, HELD_END - SCREEN])
    tst_w(how, IS_PROMPT)  # whose bytes are not shown
    itt(ne)
    mov(start, 0)
    mov(out, 0)
    add_w(scratch, state, BUFFER)
    add(start, start, scratch)
    add(out, out, scratch)

    # Bytes that make no character are dropped, so they cannot hide a word by splitting it.
    label(BYTE)
    cmp_w(at, stop)
    beq(DONE)
    ldrb_w(character, [at], 1)
    lsl(other, character, 24)
    mvn(other, other)
    clz(other, other)  # 0 for ASCII, 1 within a character, or the length of the one that it starts
    sub(other, 1)
    bmi(ASCII)
    bne(STARTS)
    ldr(other, [state, BYTES_TO_COME])
    sub(other, 1)
    bmi(BYTE)
    ldr(scratch, [state, CHARACTER])
    orr_w(character, character, scratch, lsl=8)
    label(STARTS)
    cmp(other, 3)
    bls(NOTE)
    mov(other, 0)
    str(other, [state, BYTES_TO_COME])
    b(BYTE)
    label(ASCII)
    mov(other, 0)
    label(NOTE)
    str(character, [state, CHARACTER])
    str(other, [state, BYTES_TO_COME])
    cmp(other, 0)
    bne(BYTE)

    ldr(other, [state, WORD])
    cmp(other, 0)
    bne(IN_WORD)
    cmp(start, out)
    beq(IN_WORD)
    sub(start, out, 1)  # a word may start here, and the space before it is held with it
    ldrb(other, [start, 0])
    cmp(other, ord(" "))
    it(ne)
    mov(start, out)
    label(IN_WORD)
    compare_with_letters(scratch, character)
    bhi(NOT_A_TO_Z)
    bl(follow_letter)
    b(ADD)
    label(NOT_A_TO_Z)
    cmp_w(character, 0xC300)  # the letters from U+00C0 to U+1FFF
    bcc(NOT_LETTER)
    cmp_w(character, 0xE20000)
    bcs(NOT_LETTER)
    mov(other, 0)
    str(other, [state, NODE])
    str(other, [state, VERDICT])
    str(character, [state, WORD])
    b(ADD)
    label(NOT_LETTER)
    bl(end_word)
    cmp(character, ord(" "))
    bne(ADD)
    cmp(scratch, 0)
    bne(BYTE)

    label(ADD)
    sub(scratch, out, state)
    cmp_w(scratch, BUFFER + SHOWN_ROOM - 4)
    bhi(BYTE)
    orr_w(scratch, character, 1)
    clz(scratch, scratch)
    rsb_w(scratch, scratch, 31)
    bic_w(scratch, scratch, 7)
    label(ADD_BYTE)
    mov(other, character)
    lsr(other, scratch)
    strb_w(other, [out], 1)
    sub(scratch, 8)
    bpl(ADD_BYTE)
    b(BYTE)

    label(DONE)
    tst_w(how, ENDS_WORD)
    beq(GOES_ON)
    bl(end_word)
    label(GOES_ON)
    ldr(scratch, [state, NODE])
    ldr(other, [state, VERDICT])
    orr(scratch, other)
    tst_w(how, IS_LAST)
    beq(JUDGED)
    bl(judge_word)
    tst_w(how, IS_PROMPT)
    bne(SHOW)
    label(JUDGED)
    cmp(scratch, 0)
    bne(HOLD)
    label(SHOW)
    mov(start, out)
    ldr(other, [state, WORD])
    str(other, [state, IS_BEGUN])
    label(HOLD)
    add_w(scratch, state, BUFFER)
    sub(start, start, scratch)
    sub(out, out, scratch)
    str(start, [state, SHOWN_SIZE - SCREEN])
    str(out, [state, HELD_END - SCREEN])
    mov(r0, left_out)
    pop({r8, r9, r10, r11, pc})
