"""Reading the ids of a `GEN:` request."""

import micropython

from kernels.macros import read_setting
from kernels.text_macros import out, return_length
from layout import VOCABULARY_SIZE_AT

USED_BY = "writers"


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
