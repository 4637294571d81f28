"""The line that the server sends for each token."""

import micropython

from kernels.text_lines import add_to_check, escape, write_decimal, write_text
from kernels.text_macros import out
from layout import EXPERT, TOKEN
from text_layout import CLOCK, SENDS_TEXT, SHOWN, SHOWN_SIZE, WRITTEN

USED_BY = "writers"


@micropython.asm_thumb
def format_token_line(r0: int, r1: int, r2: int) -> None:
    """Write the T: line of the mailbox at r1 into r0, and note it for the reply's end. Returns the length.

    r2 is a reading of the clock, which counts milliseconds in 30 bits. The line gives the time since the last.
    """
    mailbox = r3
    push({out, lr})
    mov(mailbox, r1)
    write_text(b"T:")
    ldr(r4, [mailbox, TOKEN])
    ldr_w(r5, [mailbox, WRITTEN])
    strh_w(r4, [r5], 2)
    str_w(r5, [mailbox, WRITTEN])
    bl(write_decimal)
    write_text(b" ")
    ldr_w(r4, [mailbox, CLOCK])
    str_w(r2, [mailbox, CLOCK])
    sub(r4, r2, r4)
    ubfx(r4, r4, 0, 30)
    bl(write_decimal)
    write_text(b"ms E")
    ldr(r4, [mailbox, EXPERT])
    bl(write_decimal)
    ldr_w(r4, [mailbox, SENDS_TEXT])
    cmp(r4, 0)
    beq(END)
    write_text(b" ")
    add_w(r1, mailbox, SHOWN)
    ldr_w(r2, [mailbox, SHOWN_SIZE])
    mov(r6, out)
    bl(escape)
    add(out, out, r6)
    label(END)
    write_text(b"\r\n")
    pop({r1})
    sub(r6, out, r1)
    mov(r2, r6)
    mov(r0, mailbox)
    bl(add_to_check)
    mov(r0, r6)
    pop({pc})
