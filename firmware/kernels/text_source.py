"""Unpacking the Python source that is kept in flash. text_layout.py has the format."""

import micropython

from kernels.macros import repeat
from text_layout import SHORTEST_REPEAT


@micropython.asm_thumb
def unpack_source(r0: int, r1: int, r2: int) -> None:
    """Fill r2 bytes at r0 from the packed source at r1."""
    out, packed, end, byte, length, earlier = r0, r1, r2, r3, r4, r5
    add(end, out, r2)
    label(NEXT)
    mov(earlier, packed)
    mov(length, 1)
    ldrb_w(byte, [packed], 1)
    cmp(byte, 0x80)
    blt(COPY)
    ubfx(length, byte, 4, 3)
    add(length, SHORTEST_REPEAT)
    ldrb_w(earlier, [packed], 1)
    orr_w(earlier, earlier, byte, lsl=8)
    ubfx(earlier, earlier, 0, 12)
    sub(earlier, out, earlier)
    label(COPY)
    ldrb_w(byte, [earlier], 1)
    strb_w(byte, [out], 1)
    repeat(COPY, length)
    cmp(out, end)
    bne(NEXT)
