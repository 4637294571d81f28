"""What Thumb-2 code costs on a Cortex-M4, after the instruction timings in its Technical Reference Manual."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

TAKEN_BRANCH = 2
EXCEPTION_ENTRY = 12
EXCEPTION_RETURN = 10
FLASH_READ_WAIT = 2  # the data sheet's most
CACHE_MISS = 3  # likewise
_INTEGER_DIVIDE = 7  # 2 to 12, by the operands
_FLOAT_DIVIDE = 14
_FLOAT_MULTIPLY_ADD = 3
_ACCUMULATING = (0x00, 0x10, 0x90, 0xA0)  # vmla, vnmla, vfnma, vfma and their subtracting twins
_PC = 15


class _Kind(Enum):
    PLAIN = auto()
    LOAD = auto()  # one core register: a cycle cheaper straight after another such load
    JUMP = auto()  # writes the PC
    CONDITIONAL_JUMP = auto()


class BlockPrice(NamedTuple):
    cycles: int  # leaving out the TAKEN_BRANCH that a jump at the end adds
    instructions: int
    float_stalls: int  # these are among the cycles
    always_jumps: bool
    has_it_block: bool
    ends_inside_it_block: bool


@dataclass
class Profile:
    """Priced cycles and runs, by the address of each basic block's first instruction.

    The last three say how many of those cycles went on waiting.
    """

    cycles_by_block: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    runs_by_block: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    flash_waits_by_block: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    float_stalls_by_block: dict[int, int] = field(default_factory=lambda: defaultdict(int))
    cache_waits_by_block: dict[int, int] = field(default_factory=lambda: defaultdict(int))


@lru_cache(maxsize=1 << 16)
def price_block(code: bytes) -> BlockPrice:
    """Price straight-line code. An instruction that an IT block skips is charged as though it ran."""
    halfwords = iter(memoryview(code).cast("H"))
    total = instructions = stalls = left_in_it_block = late_result = 0
    previous, always_jumps, has_it_block = _Kind.PLAIN, False, False
    for first in halfwords:
        second = next(halfwords, 0) if first >= 0xE800 else 0
        cycles, kind = _price_wide(first, second) if first >= 0xE800 else _price_narrow(first)
        operands, result = _float_registers(first, second)
        stalls += bool(operands & late_result)
        total += cycles - (kind is previous is _Kind.LOAD)
        instructions += 1
        previous, late_result, always_jumps = kind, result, kind is _Kind.JUMP and not left_in_it_block
        if first >> 8 == 0xBF and first & 0xF:
            left_in_it_block, has_it_block = 5 - (first & -first).bit_length(), True
        elif left_in_it_block:
            left_in_it_block -= 1
    return BlockPrice(total + stalls, instructions, stalls, always_jumps, has_it_block, left_in_it_block > 0)


def _price_narrow(code: int) -> tuple[int, _Kind]:
    if 0x4800 <= code < 0x5000 or 0x5600 <= code < 0x6000 or (0x6000 <= code < 0xA000 and code & 0x800):
        return 2, _Kind.LOAD
    if code >> 12 == 0xC:  # ldm, stm
        return 1 + (code & 0xFF).bit_count(), _Kind.PLAIN
    if code & 0xF600 == 0xB400:  # push, pop
        return 1 + (code & 0x1FF).bit_count(), _Kind.JUMP if code >> 8 == 0xBD else _Kind.PLAIN
    if code >> 8 == 0x47 or code >= 0xE000 or code & 0xFD87 == 0x4487:  # bx, blx, b, add or mov to the PC
        return 1, _Kind.JUMP
    if 0xD000 <= code < 0xDE00 or code & 0xF500 == 0xB100:  # b<cond>, cbz, cbnz
        return 1, _Kind.CONDITIONAL_JUMP
    return 1, _Kind.PLAIN


def _price_wide(first: int, second: int) -> tuple[int, _Kind]:
    if first & 0xFE40 == 0xE800:  # ldm, stm, push, pop
        return 1 + second.bit_count(), _Kind.JUMP if second >> _PC else _Kind.PLAIN
    if first & 0xFE40 == 0xE840:
        if first & 0x120:  # ldrd, strd
            return 3, _Kind.PLAIN
        table_branch = first & 0xFFF0 == 0xE8D0 and second & 0xE0 == 0
        return 2, _Kind.JUMP if table_branch else _Kind.PLAIN  # otherwise ldrex, strex
    if first & 0xFC00 == 0xEC00:
        return _price_float(first, second), _Kind.PLAIN
    if first & 0xF800 == 0xF000 and second & 0x8000:
        if second & 0x5000:  # b, bl
            return 1, _Kind.JUMP
        return 1, _Kind.PLAIN if first & 0x380 == 0x380 else _Kind.CONDITIONAL_JUMP
    if first & 0xFE10 == 0xF810:
        return 2, _Kind.JUMP if second >> 12 == _PC and first & 0x40 else _Kind.LOAD
    if first & 0xFFD0 == 0xFB90:  # sdiv, udiv
        return _INTEGER_DIVIDE, _Kind.PLAIN
    return 1, _Kind.PLAIN


def _price_float(first: int, second: int) -> int:
    if first & 0xFFE0 == 0xEC40:  # vmov of two core registers
        return 2
    if first & 0xFF20 == 0xED00:  # vldr, vstr
        return 3 if second & 0x100 else 2
    if first & 0xFE00 == 0xEC00:  # vldm, vstm, vpush, vpop: the count is in words
        return 1 + (second & 0xFF)
    if second & 0x10:  # vmov of one core register, vmrs, vmsr
        return 1
    operation = first & 0xB0
    if operation in _ACCUMULATING:
        return _FLOAT_MULTIPLY_ADD
    square_root = first & 0xBF == 0xB1 and second & 0xC0 == 0xC0
    return _FLOAT_DIVIDE if operation == 0x80 or square_root else 1


def _float_registers(first: int, second: int) -> tuple[int, int]:
    """As bit masks of s0 to s31: what an instruction reads, and what it writes too late for the next one."""
    if first & 0xFC00 != 0xEC00:
        return 0, 0
    d = 1 << (second >> 12 << 1 | first >> 6 & 1)
    n = 1 << ((first & 0xF) << 1 | second >> 7 & 1)
    m = 1 << ((second & 0xF) << 1 | second >> 5 & 1)
    if first & 0xFFE0 == 0xEC40:  # vmov of two core registers
        return (3 * m if first & 0x10 else 0), 0
    if first & 0xFE00 == 0xEC00:  # loads and stores
        words = 1 + (second >> 8 & 1) if first & 0xFF20 == 0xED00 else second & 0xFF
        return (0 if first & 0x10 else (d << words) - d), 0
    if second & 0x10:
        return (n if first & 0xF0 == 0x10 else 0), 0  # only a vmov to a core register reads one
    if first & 0xB0 != 0xB0:  # arithmetic on two operands
        return n | m | (d if first & 0xB0 in _ACCUMULATING else 0), d
    if not second & 0x40:  # vmov of a constant
        return 0, 0
    operation = first & 0xF
    if operation in (4, 5):  # vcmp, with a register or with zero
        return d | (m if operation == 4 else 0), 0
    if operation == 0 or (operation == 1 and not second & 0x80):  # vmov, vabs, vneg
        return m, 0
    return (d if operation & 0xA == 0xA else m), d  # vsqrt and vcvt, which converts fixed point in place
