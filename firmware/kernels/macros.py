"""Runs of instructions that several kernels share. The hex step expands each call in place.

A float result is not ready for the very next instruction, so each step is done for several values before the next.
"""

from collections.abc import Callable, Sequence

from assembler_types import Label, Register, float_bits

FLOATS = (
    s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, s12, s13, s14, s15,
    s16, s17, s18, s19, s20, s21, s22, s23, s24, s25, s26, s27, s28, s29, s30, s31,
)  # fmt: skip

# exp is 2 ** power, with the power as a fixed-point number whose whole part lies where a float's exponent does.
POWER_PER_UNIT = 1.4426950408889634 * 2**23
# 2 ** f - 1 - f as a polynomial in f, highest term first. With f in 15 bits, exp is within 15 parts in a million.
_CURVE = (0.013515317, 0.052017260, 0.241464081, -0.307008294, 0.000003853)
_CURVE_REGISTERS = (r8, r9, r10, r11, r12)

LINES = 64  # in a table that stands for a curve


def each(instruction: Callable[..., None], *operands: "Register | Sequence[Register]") -> None:
    """The instruction once for each register of the first operand. An operand that is one register serves them all."""
    for index in range(len(operands[0])):
        instruction(*(operand if isinstance(operand, int) else operand[index] for operand in operands))


def load_float(target: Register, value: float, scratch: Register) -> None:
    bits = float_bits(value)
    fits_a_byte = bits < 0x100 * (bits & -bits) or not bits  # once shifted, which takes one instruction fewer
    (mov_w if fits_a_byte else movwt)(scratch, bits)
    vmov(target, scratch)


def read_setting(target: Register, address: int) -> None:
    movw(target, address)
    ldr(target, [target, 0])


def to_float(target: Register, integer: Register) -> None:
    vmov(target, integer)
    vcvt_f32_s32(target, target)


def move_to_floats(targets: Sequence[Register], integers: Sequence[Register]) -> None:
    """`targets` are consecutive."""
    each(vmov_to_pair, targets[::2], integers[::2], integers[1::2])


def move_from_floats(targets: Sequence[Register], sources: Sequence[Register]) -> None:
    each(vmov_from_pair, targets[::2], targets[1::2], sources[::2])


def compare_floats(first: Register, second: Register) -> None:
    vcmp(first, second)
    vmrs(APSR_nzcv, FPSCR)


def repeat(loop: Label, count: Register, step: int = 1, is_far: bool = False) -> None:
    """A loop of over 256 bytes is far."""
    sub(count, step)
    (bgt_w if is_far else bgt)(loop)


def prepare_exp() -> None:
    """Load r8-r12, which `exp` reads."""
    *higher, constant = (round(term * 2 ** (27 - place)) for place, term in enumerate(_CURVE))  # `smlawb` halves
    for register, term in zip(_CURVE_REGISTERS, [*higher, constant + float_bits(1.0)], strict=True):
        movwt(register, term)


def exp(target: Register, power: Register) -> None:
    """target = exp(power / POWER_PER_UNIT), in integers, held between 2 ** -64 and 2 ** 64. Uses r5-r7."""
    fixed, fraction, curve = r5, r6, r7
    vcvt_s32_f32(target, power)  # saturates, and makes 0 of a NaN
    vmov(fixed, target)
    ssat(fixed, 30, fixed)
    ubfx(fraction, fixed, 8, 15)
    smlawb(curve, r8, fraction, r9)
    for term in (r10, r11, r12):
        smlawb(curve, curve, fraction, term)
    add(fixed, fixed, curve)
    vmov(target, fixed)


def curve_table(table: Register, curve: Callable[[float], float], start: int, end: int, level: Sequence[int]) -> None:
    """Open a kernel with a table of straight lines that follow `curve` from start to end, and point `table` at it.

    A line is one word, which is both its height at zero and, in its low half, its slope in 65536ths.
    So `smlawb(result, t, line, line)` gives curve(t). The lines numbered in `level` lie flat at a round height.
    """
    mov(table, pc)  # which reads as the address after the next instruction
    b(AFTER_TABLE)
    step = (end - start) / LINES
    for index in range(LINES):
        line = _best_line(curve, [start + step * (index + part / 8) for part in range(9)])
        if index in level:  # it also serves for everything beyond it
            line = round(curve(start + step * index) / 2**24) * 2**24
        data(2, line & 0xFFFF, line >> 16 & 0xFFFF)
    label(AFTER_TABLE)


def _best_line(curve: Callable[[float], float], points: Sequence[float]) -> int:
    chord = round((curve(points[-1]) - curve(points[0])) / (points[-1] - points[0]) * 65536)
    candidates = []
    for slope in range(chord - 4, chord + 5):
        heights = [curve(point) - point * slope / 65536 for point in points]
        line = round((sum(heights) / len(heights) - slope) / 65536) * 65536 + slope
        candidates.append((max(abs(line - height) for height in heights), line))
    return min(candidates)[1]
