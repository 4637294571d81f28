"""What the text kernels share. Python calls those, so they take up to three arguments in r0-r2 and keep r8-r11."""

from assembler_types import Label, Register

from kernels.macros import read_setting
from text_layout import IMPLIES_SPACES_AT

out = r0


def find_piece(start: Register, end: Register, pieces: Register, token: Register) -> None:
    add_w(start, pieces, token, lsl=1)
    ldrh(end, [start, 2])
    ldrh(start, [start, 0])
    add(start, start, pieces)
    add(end, end, pieces)


def branch_if_space_is_implied(target: Label, spelt: Register, scratch: Register) -> None:
    """A word that opens a line or a quotation is spelt with a space before it."""
    read_setting(scratch, IMPLIES_SPACES_AT)
    cmp(scratch, 0)
    beq(SPACES_ARE_SPELT)
    ubfx(scratch, spelt, 0, 8)
    cmp(scratch, ord("\n"))
    beq(target)
    cmp(scratch, ord('"'))
    itt(eq)
    ubfx(scratch, spelt, 8, 8)
    cmp(scratch, ord(" "))
    beq(target)
    label(SPACES_ARE_SPELT)


def compare_with_letters(place: Register, byte: Register) -> None:
    """`ls` then holds if the byte is from A to Z in either case, and `place` is from 0 to 25."""
    orr_w(place, byte, 0x20)
    sub(place, ord("a"))
    cmp(place, 25)


def return_length() -> None:
    """The end of a kernel that began with push({out, lr})."""
    pop({r1})
    sub(r0, out, r1)
    pop({pc})
