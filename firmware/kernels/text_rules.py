"""Writing a token by the rules of bitflow_host/model/writing.py."""

import micropython
from assembler_types import Register, float_bits

from kernels.control import run
from kernels.text_macros import branch_if_space_is_implied, compare_with_letters, find_piece, read_setting
from layout import DRAW_PART, LOGITS, LOGITS_PART, SAMPLE_PART, TOKEN, TRUNK_PART, VOCABULARY_SIZE_AT
from text_layout import (
    COUNTS,
    IS_FED,
    MARKERS,
    MUST_GO_ON,
    NEXT_PLACE,
    OWED,
    OWN_VERDICTS_AT,
    PAID,
    PIECES_AT,
    PLACE,
    RUDE_WORDS_AT,
    SHOWN,
    SHOWN_SIZE,
    STEM,
    TOKENS_LEFT,
    WORD_HASH_FACTOR,
)

PLACE_REGISTERS = spelt, gap, word, verdict, bytes_to_come = r8, r9, r10, r11, r12
FROM_END = 2  # the end marker's distance from the vocabulary's size


@micropython.asm_thumb
def look_up_word() -> None:
    """For `judge`: if the table at r6 has `word`, set `verdict`, and return with `eq`. Uses r6 and r7."""
    table, entry, low, high, middle = r6, r7, r0, r1, r2
    push({low, high, middle})
    mov(low, 0)
    ldm(table, {high})
    label(HALVE)
    cmp(high, low)
    beq(MISSING)
    add(middle, low, high)
    lsr(middle, middle, 1)
    ldr_w(entry, [table, middle], lsl=2)
    cmp_w(entry, word)
    ite(cc)
    add_w(low, middle, 1)
    mov(high, middle)
    eor_w(middle, entry, word)
    lsr(middle, middle, 2)
    bne(HALVE)
    and_w(verdict, entry, 3)
    b(END)
    label(MISSING)
    cmp(table, 0)
    label(END)
    pop({low, high, middle})


@micropython.asm_thumb
def judge(r0: int, r1: int) -> None:
    """Returns 0 if the token r1 may come next. Leaves what it would show and lead to in the mailbox at r0."""
    mailbox, token, at, stop, byte, shown, refused, scratch, before = r0, r1, r1, r2, r3, r4, r5, r6, r7

    def refuse_if(state: Register, bit: int) -> None:
        and_w(scratch, state, bit)
        orr(refused, scratch)

    def clear(*registers: Register) -> None:
        for register in registers:
            mov_w(register, 0)

    push({r8, r9, r10, r11, lr})
    add_w(scratch, mailbox, PLACE)
    ldm(scratch, set(PLACE_REGISTERS))
    add_w(shown, mailbox, SHOWN)
    mov(refused, 0)
    read_setting(scratch, VOCABULARY_SIZE_AT)
    sub(scratch, scratch, token)
    cmp(scratch, MARKERS)
    bhi(PIECE)
    mov(byte, ord("\n"))
    cmp(scratch, FROM_END)
    beq(END_MARKER)
    it(hi)
    mov(byte, 0xFD)
    orr_w(spelt, byte, spelt, lsl=8)
    refuse_if(gap, OWED)
    b(DONE)
    label(END_MARKER)
    refuse_if(verdict, MUST_GO_ON)
    mov(spelt, byte)
    clear(gap, word, verdict, bytes_to_come)
    b(DONE)

    label(PIECE)
    read_setting(scratch, PIECES_AT)
    find_piece(at, stop, scratch, token)
    label(BYTE)
    cmp(at, stop)
    beq_w(DONE)
    ldrb_w(byte, [at], 1)
    mov(before, spelt)
    orr_w(spelt, byte, spelt, lsl=8)
    cmp(byte, ord(" "))
    bne(NOT_SPACE)
    cmp_w(gap, OWED)
    bne(NOT_OWED)
    mov_w(gap, PAID)
    b(NEW_WORD)
    label(NOT_OWED)
    refuse_if(gap, PAID)
    clear(gap)
    branch_if_space_is_implied(BYTE, before, scratch)
    label(NOT_SPACE)
    cmp(byte, ord("\n"))
    itt(ne)
    refuse_if(gap, OWED)
    clear(gap)
    strb_w(byte, [shown], 1)
    compare_with_letters(scratch, byte)
    bhi(NOT_LETTER)

    clear(bytes_to_come)
    cmp_w(verdict, STEM)
    beq(JUDGED)
    add(scratch, 1)
    add_w(word, word, scratch)
    movwt(scratch, WORD_HASH_FACTOR)
    mul_w(word, word, scratch)
    clear(verdict)
    read_setting(scratch, OWN_VERDICTS_AT)
    cmp(scratch, 0)
    beq(LISTED)
    bl(look_up_word)
    beq(JUDGED)
    label(LISTED)
    read_setting(scratch, RUDE_WORDS_AT)
    bl(look_up_word)
    label(JUDGED)
    refuse_if(verdict, STEM)
    b(BYTE)

    # Bytes that make no character are not shown, so only a whole one ends a word.
    label(NOT_LETTER)
    refuse_if(verdict, MUST_GO_ON)
    lsl(scratch, byte, 24)
    mvn(scratch, scratch)
    clz(scratch, scratch)  # 0 for ASCII, 1 within a character, or the length of the one that it starts
    sub(scratch, 1)
    bmi(NEW_WORD)
    ite(eq)
    sub_w(bytes_to_come, bytes_to_come, 1)
    mov(bytes_to_come, scratch)
    cmp_w(bytes_to_come, 0)
    bne(BYTE)
    label(NEW_WORD)
    clear(word, verdict, bytes_to_come)
    b(BYTE)

    label(DONE)
    ldr_w(scratch, [mailbox, TOKENS_LEFT])
    cmp(scratch, 1)
    itt(eq)
    refuse_if(verdict, MUST_GO_ON)
    ubfx(spelt, spelt, 0, 16)
    add_w(scratch, mailbox, NEXT_PLACE)
    stm(scratch, set(PLACE_REGISTERS))
    sub(shown, shown, mailbox)
    sub(shown, SHOWN)
    str_w(shown, [mailbox, SHOWN_SIZE])
    mov(r0, refused)
    pop({r8, r9, r10, r11, pc})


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


def take_place() -> None:
    add_w(r0, mailbox, NEXT_PLACE)
    ldm(r0, {r1, r2, r3, r4, r5})
    add_w(r0, mailbox, PLACE)
    stm(r0, {r1, r2, r3, r4, r5})


@micropython.asm_thumb
def follow(r0: int, r1: int, r2: int) -> None:
    """Move the place in the mailbox at r0 on through r2 halfword ids at r1, whatever the rules say of them."""
    enter()
    mov(cursor, r1)
    add_w(limit, r1, r2, lsl=1)
    b(MORE)
    label(ID)
    ldrh_w(r1, [cursor], 2)
    judge_r1()
    take_place()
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
    """Do the first part of the next `write_token`, if there is to be one. Returns 0 if not."""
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
def write_token(r0: int) -> None:
    """Leave the next token and what it shows in the mailbox at r0. Returns 0 if there are none left to write.

    Few draws are refused, so only then are all tokens judged. Drawing again from the rest gives the same odds.
    """
    left = r9
    enter()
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
    take_place()
    read_setting(r0, VOCABULARY_SIZE_AT)
    ldr_w(r1, [mailbox, TOKEN])
    sub(r0, r0, r1)
    cmp(r0, FROM_END)
    it(eq)
    mov_w(left, 1)
    label(COUNT)
    sub_w(left, left, 1)
    str_w(left, [mailbox, TOKENS_LEFT])
    mov(r0, 1)
    label(END)
    leave()
