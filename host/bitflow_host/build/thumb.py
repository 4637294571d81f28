"""Encodings of the Thumb-2 instructions that MicroPython's assembler lacks, from the ARMv7-M reference manual.

Names ending in `_w` are the wide forms, which take any register and leave the flags alone unless told otherwise.
Registers arrive as numbers. Each encoder returns the instruction's halfwords.
"""

import struct
from collections.abc import Callable, Iterable, Sequence
from functools import partial

Halfwords = tuple[int, ...]


class Register(int):
    """A core register, numbered as the instructions number it."""

    def __repr__(self) -> str:
        return f"r{int(self)}"


class FloatRegister(Register):
    def __repr__(self) -> str:
        return f"s{int(self)}"


PC = Register(15)


def float_bits(value: float) -> int:
    return int.from_bytes(struct.pack("<f", value), "little")


def branch_and_link(distance: int) -> Halfwords:
    """`distance` is in bytes from this instruction, and under 4 MB."""
    offset = distance - 4
    return 0xF000 | offset >> 12 & 0x7FF, 0xF800 | offset >> 1 & 0x7FF


def _modified_immediate(value: int) -> int:
    value &= 0xFFFFFFFF
    for pattern, spread in enumerate((0x00000001, 0x00010001, 0x01000100, 0x01010101)):
        if value % spread == 0 and value // spread < 0x100:
            return pattern << 8 | value // spread
    shift = value.bit_length() - 8
    if value & ((1 << shift) - 1):
        raise ValueError(f"{value:#x} is not a Thumb-2 immediate")
    return (32 - shift) << 7 | value >> shift & 0x7F


def _shift(lsl: int = 0, lsr: int = 0, asr: int = 0) -> int:
    amount, kind = lsl or lsr or asr, 1 if lsr else 2 if asr else 0
    return amount >> 2 << 12 | (amount & 3) << 6 | kind << 4


def _data(opcode: int, rd: int, rn: int, operand: int, flags: bool = False, **shift: int) -> Halfwords:
    first = opcode << 5 | flags << 4 | rn
    if isinstance(operand, Register):
        return 0xEA00 | first, rd << 8 | _shift(**shift) | operand
    immediate = _modified_immediate(operand)
    return 0xF000 | immediate >> 11 << 10 | first, (immediate >> 8 & 7) << 12 | rd << 8 | immediate & 0xFF


def _transfer(opcode: int, rt: int, address: Sequence[int], step: int = 0, lsl: int = 0) -> Halfwords:
    """`[rn, offset]`, `[rn, rm], lsl=` or, to move rn on afterwards, `[rn], step`."""
    if step:
        return opcode | address[0], rt << 12 | 0xB00 | step
    rn, offset = address
    if isinstance(offset, Register):
        return opcode | rn, rt << 12 | lsl << 4 | offset
    return opcode | 0x80 | rn, rt << 12 | offset


def _multiple(narrow: int, wide: int, rn: int, registers: Iterable[int]) -> Halfwords:
    """Always moves rn on. The lowest register takes the lowest address."""
    mask = sum(1 << register for register in registers)
    return (narrow | rn << 8 | mask,) if rn < 8 and mask < 0x100 else (wide | rn, mask)


def _float_multiple(opcode: int, rn: int, registers: Sequence[int]) -> Halfwords:
    """Always moves rn on. Takes every register from the first named to the last."""
    first, count = registers[0], registers[-1] - registers[0] + 1
    return opcode | (first & 1) << 6 | rn, first >> 1 << 12 | 0xA00 | count


def _multiply(opcode: int, variant: int, rd: int, rn: int, rm: int, ra: int = PC) -> Halfwords:
    return opcode | rn, ra << 12 | rd << 8 | variant << 4 | rm


def _float_unary(first: int, second: int, sd: int, sm: int) -> Halfwords:
    return first | (sd & 1) << 6, second | sd >> 1 << 12 | (sm & 1) << 5 | sm >> 1


def _vmov(sd: int, source: float) -> Halfwords:
    if isinstance(source, FloatRegister):
        return _float_unary(0xEEB0, 0x0A40, sd, source)
    immediate = {0.5: 0x60, 1.0: 0x70}[source]
    return 0xEEB0 | (sd & 1) << 6 | immediate >> 4, sd >> 1 << 12 | 0xA00 | immediate & 0xF


def _from_fixed(sd: int, fraction_bits: int) -> Halfwords:
    """A signed word with that many bits of fraction becomes a float, in place."""
    if not fraction_bits:
        return _float_unary(0xEEB8, 0x0AC0, sd, sd)
    return _float_unary(0xEEBA, 0x0AC0, sd, 32 - fraction_bits)


def _move_pair(opcode: int, sm: int, rt: int, rt2: int) -> Halfwords:
    """Between two core registers and two floats, of which `sm` is the first."""
    return opcode | rt2, rt << 12 | 0xA10 | (sm & 1) << 5 | sm >> 1


def _field(opcode: int, rd: int, rn: int, low: int, bits: int) -> Halfwords:
    return opcode | rn, _shift(lsl=low) | rd << 8 | bits - 1


ENCODERS: dict[str, Callable[..., Halfwords]] = {
    "and_w": partial(_data, 0),
    "bic_w": partial(_data, 1),
    "orr_w": partial(_data, 2),
    "eor_w": partial(_data, 4),
    "add_w": partial(_data, 8),
    "adc_w": partial(_data, 10),
    "sub_w": partial(_data, 13),
    "rsb_w": partial(_data, 14),
    "mov_w": lambda rd, operand, **shift: _data(2, rd, PC, operand, **shift),
    "tst_w": partial(_data, 0, PC, flags=True),
    "cmp_w": partial(_data, 13, PC, flags=True),
    "pkhbt": partial(_data, 6),
    "pkhtb": partial(_data, 6),
    "ldr_w": partial(_transfer, 0xF850),
    "ldrh_w": partial(_transfer, 0xF830),
    "ldrb_w": partial(_transfer, 0xF810),
    "ldrsb_w": partial(_transfer, 0xF910),
    "ldrsh_w": partial(_transfer, 0xF930),
    "str_w": partial(_transfer, 0xF840),
    "strh_w": partial(_transfer, 0xF820),
    "strb_w": partial(_transfer, 0xF800),
    "ldm": partial(_multiple, 0xC800, 0xE8B0),
    "stm": partial(_multiple, 0xC000, 0xE8A0),
    "mul_w": partial(_multiply, 0xFB00, 0),
    "mla": partial(_multiply, 0xFB00, 0),
    "mls": partial(_multiply, 0xFB00, 1),
    "smuad": partial(_multiply, 0xFB20, 0),
    "smlad": partial(_multiply, 0xFB20, 0),
    "smulbb": partial(_multiply, 0xFB10, 0),
    "smulbt": partial(_multiply, 0xFB10, 1),
    "smulwb": partial(_multiply, 0xFB30, 0),
    "smlawb": partial(_multiply, 0xFB30, 0),
    "smlawt": partial(_multiply, 0xFB30, 1),
    "smmul": partial(_multiply, 0xFB50, 0),
    "smmulr": partial(_multiply, 0xFB50, 1),
    "smlal": lambda low, high, rn, rm: _multiply(0xFBC0, 0, high, rn, rm, low),
    "smmla": partial(_multiply, 0xFB50, 0),
    "uxtb16": lambda rd, rm: (0xFA3F, 0xF080 | rd << 8 | rm),
    "sxtb16": lambda rd, rm, rotation: (0xFA2F, 0xF080 | rd << 8 | rotation << 1 | rm),
    "sadd16": lambda rd, rn, rm: (0xFA90 | rn, 0xF000 | rd << 8 | rm),
    "usat": lambda rd, bits, rn: (0xF380 | rn, rd << 8 | bits),
    "ssat": lambda rd, bits, rn: (0xF300 | rn, rd << 8 | bits - 1),
    "ubfx": partial(_field, 0xF3C0),
    "sbfx": partial(_field, 0xF340),
    "blx": lambda rm: (0x4780 | rm << 3,),
    "mrs_psp": lambda rd: (0xF3EF, 0x8009 | rd << 8),
    "vldm": partial(_float_multiple, 0xECB0),
    "vstm": partial(_float_multiple, 0xECA0),
    "vpush": partial(_float_multiple, 0xED20, 13),
    "vpop": partial(_float_multiple, 0xECB0, 13),
    "vabs": partial(_float_unary, 0xEEB0, 0x0AC0),
    "vcvtr": partial(_float_unary, 0xEEBD, 0x0A40),
    "vcvt_from_fixed": _from_fixed,
    "vmov_to_pair": partial(_move_pair, 0xEC40),
    "vmov_from_pair": lambda rt, rt2, sm: _move_pair(0xEC50, sm, rt, rt2),
    "vmov_w": _vmov,
}
