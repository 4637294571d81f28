"""Cycle prices of hand-assembled Thumb-2, against the Cortex-M4's instruction timings."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitflow_host.emulator.pricing import price_block

LDR, STR, ADDS = "6801", "6001", "3101"
PRICES = {
    "adds r1, #1": (ADDS, 1),
    "muls r0, r1": ("4348", 1),
    "mla r0, r1, r2, r3": ("fb01 3002", 1),
    "smlad r0, r1, r2, r3": ("fb21 3002", 1),
    "umull r0, r1, r2, r3": ("fba2 0103", 1),
    "sxtb16 r0, r1": ("fa2f f081", 1),
    "ssat r0, #16, r1": ("f301 000f", 1),
    "sdiv r0, r1, r2": ("fb91 f0f2", 7),
    "udiv r0, r1, r2": ("fbb1 f0f2", 7),
    "ldr r1, [r0]": (LDR, 2),
    "ldrb r1, [r0]": ("7801", 2),
    "ldrh r1, [r0]": ("8801", 2),
    "ldrsb r1, [r0, r2]": ("5681", 2),
    "ldr r0, [sp]": ("9800", 2),
    "ldr r0, [pc, #0]": ("4800", 2),
    "ldr r1, [r0], #4": ("f850 1b04", 2),
    "ldrsh.w r1, [r0]": ("f9b0 1000", 2),
    "str r1, [r0]": (STR, 1),
    "strb r1, [r0, r2]": ("5481", 1),
    "str r1, [r0], #4": ("f840 1b04", 1),
    "ldrd r2, r3, [r0]": ("e9d0 2300", 3),
    "strd r2, r3, [r0], #8": ("e8e0 2302", 3),
    "ldm r0!, {r1, r2, r3}": ("c80e", 4),
    "stm r0!, {r1, r2}": ("c006", 3),
    "ldm.w r0!, {r4, r5, r8, lr}": ("e8b0 4130", 5),
    "push {r4, r5, lr}": ("b530", 4),
    "push.w {r4, r8, lr}": ("e92d 4110", 4),
    "vldr s0, [r0]": ("ed90 0a00", 2),
    "vstr s0, [r0]": ("ed80 0a00", 2),
    "vldr d0, [r0]": ("ed90 0b00", 3),
    "vldmia r0!, {s0, s1, s2, s3}": ("ecb0 0a04", 5),
    "vpush {d8, d9}": ("ed2d 8b04", 5),
    "vmov s0, r0": ("ee00 0a10", 1),
    "vmov r0, r1, s0, s1": ("ec51 0a10", 2),
    "vmul.f32 s0, s1, s2": ("ee20 0a81", 1),
    "vadd.f32 s0, s1, s2": ("ee30 0a81", 1),
    "vmla.f32 s0, s1, s2": ("ee00 0a81", 3),
    "vfma.f32 s0, s1, s2": ("eea0 0a81", 3),
    "vdiv.f32 s1, s1, s2": ("eec0 0a81", 14),
    "vsqrt.f32 s0, s1": ("eeb1 0ae0", 14),
    "vneg.f32 s0, s1": ("eeb1 0a60", 1),
    "vcvt.f32.s32 s0, s0": ("eeb8 0ac0", 1),
}
# Each is (code, cycles before the branch is taken, whether it always is).
BRANCHES = {
    "b": ("e7fe", 1, True),
    "bl": ("f000 f800", 1, True),
    "bx lr": ("4770", 1, True),
    "mov pc, r0": ("4687", 1, True),
    "pop {r4, pc}": ("bd10", 3, True),
    "pop.w {r8, pc}": ("e8bd 8100", 3, True),
    "ldr pc, [sp], #4": ("f85d fb04", 2, True),
    "tbb [pc, r0]": ("e8df f000", 2, True),
    "bne": ("d1fe", 1, False),
    "bne.w": ("f040 8000", 1, False),
    "cbz": ("b100", 1, False),
    "it eq; bxeq lr": ("bf08 4770", 2, False),
}


def price(*instructions):
    return price_block(b"".join(struct.pack("<H", int(half, 16)) for half in " ".join(instructions).split()))


@pytest.mark.parametrize("name", PRICES)
def test_each_instruction_has_its_price(name):
    code, cycles = PRICES[name]
    assert (price(code).cycles, price(code).instructions, price(code).always_jumps) == (cycles, 1, False)


@pytest.mark.parametrize("name", BRANCHES)
def test_branches(name):
    code, cycles, always_jumps = BRANCHES[name]
    assert (price(code).cycles, price(code).always_jumps) == (cycles, always_jumps)


def test_only_a_single_load_straight_after_another_is_cheaper():
    assert price(LDR, LDR, LDR).cycles == 4
    assert price(LDR, ADDS, LDR).cycles == 5
    assert price(LDR, STR, LDR).cycles == 5
    assert price("c80e", LDR).cycles == 6
    assert price(LDR, "ed90 0a00", "ed90 0a00").cycles == 6


WRITES_S5 = {
    "vadd.f32 s5, s0, s1": ("ee70 2a20", True),
    "vsub.f32 s5, s0, s1": ("ee70 2a60", True),
    "vmul.f32 s5, s0, s1": ("ee60 2a20", True),
    "vdiv.f32 s5, s0, s1": ("eec0 2a20", True),
    "vsqrt.f32 s5, s0": ("eef1 2ac0", True),
    "vcvt.f32.s32 s5, s0": ("eef8 2ac0", True),
    "vmov.f32 s5, s0": ("eef0 2a40", False),
    "vneg.f32 s5, s0": ("eef1 2a40", False),
    "vmov s5, r0": ("ee02 0a90", False),
    "vldr s5, [r0]": ("edd0 2a00", False),
}
READS_S5 = {
    "vadd.f32 s0, s5, s1": ("ee32 0aa0", True),
    "vmul.f32 s0, s1, s5": ("ee20 0aa2", True),
    "vmla.f32 s5, s0, s1": ("ee40 2a20", True),
    "vcmp.f32 s5, #0": ("eef5 2a40", True),
    "vcvt.s32.f32 s0, s5": ("eebd 0ae2", True),
    "vmov r0, s5": ("ee12 0a90", True),
    "vmov r0, r1, s4, s5": ("ec51 0a12", True),
    "vstr s5, [r0]": ("edc0 2a00", True),
    "vstmia r0!, {s4, s5}": ("eca0 2a02", True),
    "vstmia r0!, {s3, s4}": ("ece0 1a02", False),
    "vadd.f32 s5, s0, s4": ("ee70 2a02", False),
    "vmov s5, r0": ("ee02 0a90", False),
    "vldr s5, [r0]": ("edd0 2a00", False),
    "adds r1, #1": (ADDS, False),
}


def test_using_the_result_of_float_arithmetic_at_once_stalls_for_a_cycle():
    for first, (writer, is_late) in WRITES_S5.items():
        for second, (reader, reads) in READS_S5.items():
            apart = price(writer).cycles + price(reader).cycles
            assert price(writer, reader).cycles == apart + (is_late and reads), (first, second)
            assert price(writer, ADDS, reader).cycles == apart + 1


def test_it_blocks_are_followed_to_their_end():
    itte_eq = "bf06"
    assert [price(itte_eq, *[ADDS] * count).ends_inside_it_block for count in range(5)] == [1, 1, 1, 0, 0]


@given(st.lists(st.integers(0, 0xFFFF), min_size=1, max_size=40))
def test_no_instruction_is_free(halfwords):
    block = price_block(struct.pack(f"<{len(halfwords)}H", *halfwords))
    assert block.cycles >= block.instructions >= len(halfwords) / 2
