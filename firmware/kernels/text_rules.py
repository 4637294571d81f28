"""Writing a token by the rules of bitflow_host/model/writing.py."""

import micropython
from assembler_types import Register, float_bits

from kernels.control import run
from kernels.macros import read_setting
from kernels.text import copy_bytes
from kernels.text_macros import branch_if_space_is_implied, find_piece
from kernels.text_screen import screen
from layout import COUNTS, DRAW_PART, LOGITS, LOGITS_PART, SAMPLE_PART, TOKEN, TRUNK_PART, VOCABULARY_SIZE_AT
from text_layout import (
    ENDS_WORD,
    GAP,
    HELD_END,
    IS_FED,
    IS_LAST,
    IS_PROMPT,
    LONGEST_RUN,
    MARKERS,
    NEXT_PLACE,
    NO_GAP,
    OWED,
    PAID,
    PIECE,
    PIECE_SIZE,
    PIECES_AT,
    PLACE,
    SHOWN,
    SHOWN_SIZE,
    SPELT,
    TOKENS_LEFT,
)

USED_BY = "writers"
FROM_END = 2  # the end marker's distance from the vocabulary's size


def compare_with_end(token: Register, scratch: Register) -> None:
    """Leaves in `scratch` the token's distance from the vocabulary's size."""
    read_setting(scratch, VOCABULARY_SIZE_AT)
    sub(scratch, scratch, token)
    cmp(scratch, FROM_END)


@micropython.asm_thumb
def judge(r0: int, r1: int) -> None:
    """Returns 0 if the token r1 may come next. Leaves what it would add and lead to in the mailbox at r0."""
    mailbox, token, at, stop, byte, shown, refused, scratch, gap = r0, r1, r1, r2, r3, r4, r5, r6, r7
    spelt, before = r8, r12

    def refuse_if(owing: int) -> None:
        and_w(scratch, gap, owing)
        orr(refused, scratch)

    push({spelt, lr})
    ldr_w(spelt, [mailbox, SPELT])
    ldr_w(gap, [mailbox, GAP])
    add_w(shown, mailbox, PIECE)
    mov(refused, 0)
    mov(byte, ord("\n"))
    compare_with_end(token, scratch)
    beq(END_MARKER)
    cmp(scratch, MARKERS)
    bhi(TEXT)
    it(eq)
    mov(byte, 0xFD)
    orr_w(spelt, byte, spelt, lsl=8)
    refuse_if(OWED)
    b(DONE)
    label(END_MARKER)
    mov(spelt, byte)
    mov(gap, NO_GAP)
    b(DONE)

    label(TEXT)
    read_setting(scratch, PIECES_AT)
    find_piece(at, stop, scratch, token)
    label(BYTE)
    cmp(at, stop)
    beq(DONE)
    ldrb_w(byte, [at], 1)
    mov(before, spelt)
    orr_w(spelt, byte, spelt, lsl=8)
    cmp(byte, ord(" "))
    bne(NOT_SPACE)
    cmp(gap, OWED)
    bne(NOT_OWED)
    mov(gap, PAID)
    b(BYTE)
    label(NOT_OWED)
    refuse_if(PAID)
    mov(gap, NO_GAP)
    branch_if_space_is_implied(BYTE, before, scratch)
    label(NOT_SPACE)
    cmp(byte, ord("\n"))
    itt(ne)
    refuse_if(OWED)
    mov(gap, NO_GAP)
    strb_w(byte, [shown], 1)
    b(BYTE)

    label(DONE)
    ubfx(spelt, spelt, 0, 16)
    str_w(spelt, [mailbox, NEXT_PLACE])
    str_w(gap, [mailbox, NEXT_PLACE + 4])
    sub(shown, shown, mailbox)
    sub(shown, PIECE)
    str_w(shown, [mailbox, PIECE_SIZE])
    mov(r0, refused)
    pop({spelt, pc})


@micropython.asm_thumb
def take_token(r0: int, r1: int, r2: int) -> None:
    """Take the token r1, which was last judged, through the screen as r2 says. Returns what that does."""
    mailbox, token, how = r0, r1, r2
    push({lr})
    compare_with_end(token, r3)
    it(eq)
    orr_w(how, how, ENDS_WORD)
    mov(r1, how)
    for word in (0, 4):
        ldr_w(r2, [mailbox, NEXT_PLACE + word])
        str_w(r2, [mailbox, PLACE + word])
    ldr_w(r2, [mailbox, PIECE_SIZE])
    bl(screen)
    pop({pc})


# The kernels below call others, which keep only r8-r11.
mailbox, cursor, limit = r8, r9, r10


def enter() -> None:
    push({mailbox, cursor, limit, lr})
    mov(mailbox, r0)


def leave() -> None:
    pop({mailbox, cursor, limit, pc})


def run_part(part: int) -> None:
    ldr_w(r0, [mailbox, part])
    mov(r1, mailbox)
    bl(run)


def judge_r1() -> None:
    mov(r0, mailbox)
    bl(judge)


@micropython.asm_thumb
def follow(r0: int, r1: int, r2: int) -> None:
    """Move the place in the mailbox at r0 on through r2 halfword ids at r1, whatever the rules say of them."""
    enter()
    mov(cursor, r1)
    add_w(limit, r1, r2, lsl=1)
    b(MORE)
    label(ID)
    ldrh_w(r1, [cursor, 0])
    judge_r1()
    mov(r0, mailbox)
    ldrh_w(r1, [cursor], 2)
    mov(r2, IS_PROMPT)
    bl(take_token)
    label(MORE)
    cmp_w(cursor, limit)
    bne(ID)
    leave()


@micropython.asm_thumb
def ban_refused(r0: int) -> None:
    """Leave no chance in the logits for any token that may not come next."""
    enter()
    read_setting(r1, VOCABULARY_SIZE_AT)
    mov(cursor, r1)
    label(EACH)
    sub_w(cursor, cursor, 1)
    mov(r1, cursor)
    judge_r1()
    cmp(r0, 0)
    beq(ALLOWED)
    movwt(r0, float_bits(-1e30))
    ldr_w(r1, [mailbox, LOGITS])
    str_w(r0, [r1, cursor], lsl=2)
    label(ALLOWED)
    cmp_w(cursor, 0)
    bne(EACH)
    leave()


@micropython.asm_thumb
def feed_ahead(r0: int) -> None:
    """Do the first part of the next token, if there is to be one. Returns 0 if not."""
    enter()
    ldr_w(r0, [mailbox, TOKENS_LEFT])
    cmp(r0, 0)
    beq(END)
    ldr_w(r1, [mailbox, IS_FED])
    cmp(r1, 0)
    bne(END)
    run_part(TRUNK_PART)
    mov(r0, 1)
    str_w(r0, [mailbox, IS_FED])
    label(END)
    leave()


@micropython.asm_thumb
def write_tokens(r0: int, r1: int) -> None:
    """Write a token, and leave what there is to show in the mailbox at r0. Returns 0 if there are none left to write.

    Unless r1 is 0, it goes on until there are that many bytes and no word is held back.
    Few draws are refused, so only then are all tokens judged. Drawing again from the rest gives the same odds.
    """
    left, least = r9, r10
    enter()
    mov(least, r1)
    ldr_w(r2, [mailbox, SHOWN_SIZE])  # what was shown makes way for what is held
    ldr_w(r1, [mailbox, HELD_END])
    sub(r1, r1, r2)
    str_w(r1, [mailbox, HELD_END])
    mov(r3, 0)
    str_w(r3, [mailbox, SHOWN_SIZE])
    add_w(r0, mailbox, SHOWN)
    add(r2, r2, r0)
    bl(copy_bytes)

    label(NEXT)
    mov(r0, mailbox)
    bl(feed_ahead)
    cmp(r0, 0)
    beq(END)
    mov(r0, 0)
    str_w(r0, [mailbox, IS_FED])
    ldr_w(left, [mailbox, TOKENS_LEFT])
    run_part(DRAW_PART)
    read_setting(r1, PIECES_AT)
    cmp(r1, 0)
    beq(COUNT)
    mov(r1, r0)
    judge_r1()
    cmp(r0, 0)
    beq(TAKE)

    ldr_w(r0, [mailbox, COUNTS])
    ldr_w(r1, [mailbox, TOKEN])
    ldrh_w(r2, [r0, r1], lsl=1)
    sub(r2, 1)
    strh_w(r2, [r0, r1], lsl=1)
    run_part(LOGITS_PART)
    mov(r0, mailbox)
    bl(ban_refused)
    run_part(SAMPLE_PART)
    mov(r1, r0)
    judge_r1()

    label(TAKE)
    ldr_w(r1, [mailbox, TOKEN])
    compare_with_end(r1, r0)
    it(eq)
    mov_w(left, 1)
    mov(r2, 0)
    cmp_w(left, 1)
    it(eq)
    mov(r2, IS_LAST)
    mov(r0, mailbox)
    bl(take_token)
    label(COUNT)
    sub_w(left, left, 1, flags=True)
    str_w(left, [mailbox, TOKENS_LEFT])
    it(ne)
    cmp_w(least, 0)
    beq(WRITTEN)
    ldr_w(r0, [mailbox, SHOWN_SIZE])
    cmp(r0, LONGEST_RUN)
    bge(WRITTEN)
    cmp_w(r0, least)
    blt(NEXT)
    ldr_w(r1, [mailbox, HELD_END])
    cmp(r0, r1)
    bne(NEXT)
    label(WRITTEN)
    mov(r0, 1)
    label(END)
    leave()
