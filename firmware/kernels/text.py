"""Between ids and text. Python calls these, so they take up to three arguments in r0-r2 and leave r8-r11 alone."""

import micropython
from assembler_types import Label, Register

from kernels.macros import repeat
from layout import EXPERT, MARKERS, PIECES_AT, TOKEN, VOCABULARY_SIZE_AT

out = r0


def read_setting(target: Register, address: int) -> None:
    movwt(target, address)
    ldr(target, [target, 0])


def find_piece(start: Register, end: Register, pieces: Register, token: Register) -> None:
    add_w(start, pieces, token, lsl=1)
    ldrh(end, [start, 2])
    ldrh(start, [start, 0])
    add(start, start, pieces)
    add(end, end, pieces)


def write_text(text: bytes) -> None:
    for byte in text:
        mov(r7, byte)
        strb_w(r7, [out], 1)


def decimal_routine() -> None:
    """A subroutine that writes r4 in decimal. Uses r5-r7."""
    number, power, ten, digit = r4, r5, r6, r7
    label(DECIMAL)
    mov(ten, 10)
    mov(digit, 1)
    label(LONGER)
    mov(power, digit)
    mul(digit, ten)
    cmp(digit, number)
    bls(LONGER)
    label(DIGIT)
    udiv(digit, number, power)
    mls(number, digit, power, number)
    add(digit, ord("0"))
    strb_w(digit, [out], 1)
    cmp(power, 1)
    it(eq)
    bx(lr)
    udiv(power, power, ten)
    b(DIGIT)


def return_length() -> None:
    pop({r1})
    sub(r0, out, r1)
    pop({pc})


@micropython.asm_thumb
def format_ids(r0: int, r1: int, r2: int) -> None:
    """Write r2 halfword ids from r1 into r0, each with a comma after it. Returns the length."""
    ids, count = r1, r2
    push({out, lr})
    label(ID)
    ldrh_w(r4, [ids], 2)
    bl(DECIMAL)
    write_text(b",")
    repeat(ID, count)
    return_length()
    decimal_routine()


@micropython.asm_thumb
def format_token_line(r0: int, r1: int, r2: int) -> None:
    """Write the T: line of the mailbox at r1 into r0. r2 is twice the milliseconds, plus one for the token's bytes."""
    mailbox, timing, start, end, byte, digit = r1, r2, r2, r3, r4, r5
    push({out, lr})
    write_text(b"T:")
    ldr(r4, [mailbox, TOKEN])
    bl(DECIMAL)
    write_text(b" ")
    lsr(r4, timing, 1)
    bl(DECIMAL)
    write_text(b"ms E")
    ldr(r4, [mailbox, EXPERT])
    bl(DECIMAL)
    lsl(timing, timing, 31)
    beq(END)

    write_text(b" ")
    ldr(r4, [mailbox, TOKEN])
    read_setting(r5, PIECES_AT)
    find_piece(start, end, r5, r4)
    label(BYTE)
    cmp(start, end)
    beq(END)
    ldrb_w(byte, [start], 1)
    for special in b"%|":
        cmp(byte, special)
        beq(ESCAPE)
    cmp(byte, ord(" "))
    blt(ESCAPE)
    strb_w(byte, [out], 1)
    b(BYTE)
    label(ESCAPE)
    write_text(b"%")
    for place in (4, 0):
        ubfx(digit, byte, place, 4)
        cmp(digit, 10)
        it(ge)
        add(digit, ord("A") - ord("0") - 10)
        add(digit, ord("0"))
        strb_w(digit, [out], 1)
    b(BYTE)

    label(END)
    write_text(b"\r\n")
    return_length()
    decimal_routine()


@micropython.asm_thumb
def parse_ids(r0: int, r1: int, r2: int) -> None:
    """Read ids with commas between them from r2 bytes at r1 into r0. Returns the bytes written, or -1.

    Spaces around an id and empty fields are allowed.
    """
    text, left, size, number, byte, ended, ten = r1, r2, r3, r4, r5, r6, r7
    push({out, lr})
    read_setting(size, VOCABULARY_SIZE_AT)
    mov(ten, 10)
    label(FIELD)
    mov(ended, 0)
    sub(number, ended, 1)  # negative until the first digit
    label(BYTE)
    sub(left, 1)
    bmi(STORE)
    ldrb_w(byte, [text], 1)
    cmp(byte, ord(","))
    beq(STORE)
    cmp(byte, ord(" "))
    bne(NOT_SPACE)
    add(ended, number, 1)
    b(BYTE)
    label(NOT_SPACE)
    sub(byte, ord("0"))
    cmp(byte, 9)
    bhi(WRONG)
    cmp(ended, 0)
    bne(WRONG)
    bic_w(number, number, number, asr=31)
    mla(number, number, ten, byte)
    cmp(number, size)
    blt(BYTE)
    label(WRONG)
    ldr_w(out, [sp, 0])
    sub(out, 1)
    b(END)
    label(STORE)
    cmp(number, 0)
    it(ge)
    strh_w(number, [out], 2)
    cmp(left, 0)
    bgt(FIELD)
    label(END)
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
    """Turn r2 bytes of UTF-8 at r1 into ids at r0, by longest match. Returns the bytes written."""
    text, end, best, after_best, limit = r9, r10, r11, r12, lr
    push({out, lr})
    push({r8, r9, r10, r11})
    mov(text, r1)
    add_w(end, r1, r2)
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
    label(MORE)
    cmp_w(text, end)
    bne(PIECE)
    pop({r8, r9, r10, r11})
    return_length()
