"""The bytes of the serial protocol."""

import micropython

from kernels.macros import repeat
from kernels.text_macros import out, return_length
from text_layout import CHECK


def write_text(text: bytes) -> None:
    for byte in text:
        mov(r7, byte)
        strb_w(r7, [out], 1)


@micropython.asm_thumb
def write_decimal() -> None:
    """For other kernels: writes r4 at `out`. Uses r5-r7."""
    number, power, ten, digit = r4, r5, r6, r7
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


@micropython.asm_thumb
def format_ids(r0: int, r1: int, r2: int) -> None:
    """Write r2 halfword ids from r1 into r0, each with a comma after it. Returns the length."""
    ids, count = r1, r2
    push({out, lr})
    label(ID)
    ldrh_w(r4, [ids], 2)
    bl(write_decimal)
    write_text(b",")
    repeat(ID, count)
    return_length()


@micropython.asm_thumb
def escape(r0: int, r1: int, r2: int) -> None:
    """Percent-encode r2 bytes from r1 into r0. Returns the length."""
    text, left, byte, digit = r1, r2, r4, r5
    push({out, lr})
    b(MORE)
    label(ESCAPE)
    write_text(b"%")
    for place in (4, 0):
        ubfx(digit, byte, place, 4)
        cmp(digit, 10)
        it(ge)
        add(digit, ord("A") - ord("0") - 10)
        add(digit, ord("0"))
        strb_w(digit, [out], 1)
    b(MORE)
    label(BYTE)
    ldrb_w(byte, [text], 1)
    for special in b"%|":
        cmp(byte, special)
        beq(ESCAPE)
    cmp(byte, ord(" "))
    blt(ESCAPE)
    strb_w(byte, [out], 1)
    label(MORE)
    sub(left, 1)
    bpl(BYTE)
    return_length()


@micropython.asm_thumb
def unescape(r0: int, r1: int) -> None:
    """Percent-decode r1 bytes at r0 where they lie. Returns the length, or -1 for a control byte or a wrong escape."""
    left, text, byte, digit, digits = r1, r2, r3, r4, r5
    push({out, lr})
    mov(text, out)
    b(MORE)
    label(BYTE)
    ldrb_w(byte, [text], 1)
    cmp(byte, ord(" "))
    blt(WRONG)
    cmp(byte, ord("%"))
    bne(STORE)
    mov(digits, 2)
    sub(left, 2)
    bmi(WRONG)
    label(DIGIT)
    ldrb_w(digit, [text], 1)
    sub(digit, ord("0"))
    cmp(digit, 9)
    bls(ADD)
    add(digit, ord("0"))
    orr_w(digit, digit, 0x20)
    sub(digit, ord("a"))
    cmp(digit, 5)
    bhi(WRONG)
    add(digit, 10)
    label(ADD)
    orr_w(byte, digit, byte, lsl=4)
    repeat(DIGIT, digits)
    label(STORE)
    strb_w(byte, [out], 1)
    label(MORE)
    sub(left, 1)
    bpl(BYTE)
    b(END)
    label(WRONG)
    ldr_w(out, [sp, 0])
    sub(out, 1)
    label(END)
    return_length()


@micropython.asm_thumb
def add_to_check(r0: int, r1: int, r2: int) -> None:
    """Go on with the CRC-32 in the mailbox at r0, as zlib does, over r2 bytes at r1."""
    mailbox, data, left, check, byte, polynomial = r0, r1, r2, r3, r4, r5
    movwt(polynomial, 0xEDB88320)
    ldr_w(check, [mailbox, CHECK])
    mvn(check, check)
    b(MORE)
    label(BYTE)
    ldrb_w(byte, [data], 1)
    eor(check, byte)
    mov(byte, 8)
    label(BITS)
    for _ in range(2):
        lsr(check, check, 1)
        it(cs)
        eor(check, polynomial)
    repeat(BITS, byte, 2)
    label(MORE)
    sub(left, 1)
    bpl(BYTE)
    mvn(check, check)
    str_w(check, [mailbox, CHECK])


@micropython.asm_thumb
def rest(r0: int) -> None:
    """Sleep through r0 interrupts. MicroPython's own `sleep` does CODAL's housekeeping after each one."""
    label(SLEEP)
    wfi()
    repeat(SLEEP, r0)
