"""Runs of instructions that several kernels share. The hex step expands each call in place."""

from collections.abc import Sequence

from assembler_types import Label, Register, float_bits

FLOATS = (s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11, s12, s13, s14, s15, s16, s17, s18, s19, s20, s21, s22, s23)

# exp is 2 ** power, with the power as a fixed-point number whose whole part lies where a float's exponent does.
POWER_PER_UNIT = 1.4426950408889634 * 2**23
# 2 ** f - 1 - f as a polynomial in f - 0.5, highest term first. The result is within 6 parts in a million.
_CURVE = (0.013520672, 0.079079224, 0.339764579, -0.019777584, -0.085787585)
_CURVE_REGISTERS = (r8, r9, r10, r11, r12)


def load_float(target: Register, value: float, scratch: Register) -> None:
    movwt(scratch, float_bits(value))
    vmov(target, scratch)


def to_float(target: Register, integer: Register) -> None:
    vmov(target, integer)
    vcvt_f32_s32(target, target)


def compare_floats(first: Register, second: Register) -> None:
    vcmp(first, second)
    vmrs(APSR_nzcv, FPSCR)


def repeat(loop: Label, count: Register, step: int = 1) -> None:
    sub(count, step)
    bgt_w(loop)


def widen(targets: Sequence[Register], source: Register, scale: Register, scratch: Sequence[Register]) -> None:
    """Read int8 values from `source`, which moves past them, as scaled floats."""
    for offset, register in enumerate(scratch):
        ldrsb_w(register, [source, offset])
    add(source, len(targets))
    for target, register in zip(targets, scratch, strict=True):
        to_float(target, register)
        vmul(target, target, scale)


def prepare_exp() -> None:
    """Load r8-r12, which `exp` and `sigmoid` read."""
    *higher, constant = (round(term * 2**23) for term in _CURVE)
    for register, term in zip(_CURVE_REGISTERS, [*higher, constant + float_bits(1.0)], strict=True):
        movwt(register, term)


def exp(target: Register, power: Register) -> None:
    """target = exp(power / POWER_PER_UNIT), in integers, held between 2 ** -64 and 2 ** 64. Uses r5-r7."""
    fixed, fraction, curve = r5, r6, r7
    vcvt_s32_f32(target, power)  # saturates, and makes 0 of a NaN
    vmov(fixed, target)
    ssat(fixed, 30, fixed)
    lsl(fraction, fixed, 9)
    eor_w(fraction, fraction, 0x80000000)
    smmla(curve, fraction, r8, r9)
    smmla(curve, fraction, curve, r10)
    smmla(curve, fraction, curve, r11)
    smmla(curve, fraction, curve, r12)
    add(fixed, fixed, curve)
    vmov(target, fixed)


def times_sigmoid(target: Register, factor: Register, negated_power: Register, one: Register) -> None:
    """target = factor / (1 + exp(negated_power / POWER_PER_UNIT)). Overwrites negated_power."""
    exp(negated_power, negated_power)
    vadd(negated_power, negated_power, one)
    vdiv(target, factor, negated_power)
