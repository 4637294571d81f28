"""The core by itself, on hand-assembled programs: time, exceptions and faults."""

import io
import signal
import struct

import pytest
from intelhex import IntelHex

from bitflow_host.emulator import Microbit
from bitflow_host.errors import BitFlowError

RAM, STACK_TOP = 0x2000_0000, 0x2002_0000
MAIN, SVC_HANDLER = 0x100, 0x200
MISS = 3  # cycles to bring 16 bytes of code into the cache
SLEEP = "bf30 e7fd"  # wfi, for ever
R0_IS_RAM = "f04f 5000"
R0_IS_UART = "f242 0000 f2c4 0000"

both_modes = pytest.mark.parametrize("priced", [False, True])


def thumb(code):
    return b"".join(struct.pack("<H", int(half, 16)) for half in code.split())


def as_hex(pieces):
    image, text = IntelHex(), io.StringIO()
    for address, data in pieces.items():
        image.puts(address, data)
    image.write_hex_file(text)
    return text.getvalue()


def bare_board(main, svc_handler="4770", priced=False):
    vectors = struct.pack("<II36xI", STACK_TOP, MAIN | 1, SVC_HANDLER | 1)
    return Microbit(as_hex({0: vectors, MAIN: thumb(main), SVC_HANDLER: thumb(svc_handler)}), priced=priced)


def first_word(board):
    return int.from_bytes(board.read_memory(RAM, 4), "little")


@pytest.mark.parametrize("turn_seconds", [1e-3, 1e-7])
def test_a_loop_costs_the_same_however_often_it_is_paused(turn_seconds):
    # movs r2, #200; loop: ldr r1, [r0]; adds r1, #1; str r1, [r0]; subs r2, #1; bne loop
    board = bare_board(f"{R0_IS_RAM} 22c8 6801 3101 6001 3a01 d1fa {SLEEP}")
    with board.profile() as profile:
        while board.seconds < 1e-4:
            board.run(turn_seconds)
    loop, after = MAIN + 6, MAIN + 16
    assert first_word(board) == 200
    assert profile.runs_by_block == {MAIN: 1, loop: 199, after: 1}
    assert profile.cycles_by_block == {MAIN: 2 + 8 + MISS, loop: 199 * 8 - 2, after: 1 + MISS}
    assert not board.priced


def test_board_time_is_the_sum_of_the_prices():
    board = bare_board("fb91 f0f2 e7fc", priced=True)  # loop: sdiv; b loop
    with board.profile() as profile:
        board.run(0.001)
    assert board.cycles == sum(profile.cycles_by_block.values()) == 10 * profile.runs_by_block[MAIN] + MISS == 64_003


@pytest.mark.parametrize("from_the_start", [True, False])
@pytest.mark.parametrize(("base", "waits"), [("2000 bf00", 2 * 6), (R0_IS_RAM, 0)])
def test_each_word_read_from_flash_waits_two_cycles(base, waits, from_the_start):
    # loop: ldr r1, [r0]; ldrb r1, [r0]; ldm.w r0, {r1, r2, r3}; vldr s0, [r0]; b loop
    board = bare_board(f"{base} 6801 7801 e890 000e ed90 0a00 e7f8", priced=from_the_start)
    board.run(0.0001)
    with board.profile():
        board.run(0.0001)
    before = board.cycles
    with board.profile() as profile:
        board.run(0.0001)
    runs = profile.runs_by_block[MAIN + 4]
    assert profile.flash_waits_by_block[MAIN + 4] == waits * runs
    assert board.cycles - before == profile.cycles_by_block[MAIN + 4] == (12 + waits) * runs > 0


@pytest.mark.parametrize(("instructions", "misses"), [(1000, 0), (1024 + 39, 10), (2047, 256)])
def test_a_loop_misses_the_cache_only_where_it_is_longer_than_2_kib(instructions, misses):
    # adds r1, #1 many times; bx r0, which leads back to them
    loop = "3101 " * instructions + "4700"
    vectors = struct.pack("<II", STACK_TOP, MAIN | 1)
    board = Microbit(as_hex({0: vectors, MAIN: thumb("f241 0001 4700"), 0x1000: thumb(loop)}), priced=True)
    board.run(0.001)
    with board.profile() as profile:
        board.run(0.02)
    missed = sum(profile.cache_waits_by_block.values()) / MISS / profile.runs_by_block[0x1000]
    assert missed == pytest.approx(misses, rel=0.01)


def test_time_asleep_is_counted():
    board = bare_board(f"22c8 3a01 d1fd {SLEEP}", priced=True)  # 200 turns of a loop of four cycles
    board.run(0.001)
    assert (board.seconds - board.asleep_seconds) * 64e6 == pytest.approx(800, abs=10)


@both_modes
def test_a_supervisor_call_returns_through_its_stacked_registers(priced):
    # movs r1, #5; movs r4, #2; svc 0x12; adds r1, r1, r4; str r1, [r0]
    # The handler adds the call's number, which it finds before the stacked PC, to the stacked r1.
    handler = "9806 f810 0c02 9901 1809 9101 4770"
    board = bare_board(f"{R0_IS_RAM} 2105 2402 df12 1909 6001 {SLEEP}", handler, priced)
    board.run(0.001)
    assert first_word(board) == 5 + 0x12 + 2


@both_modes
@pytest.mark.parametrize("base", [R0_IS_RAM, R0_IS_UART, "2000"])
def test_an_it_block_that_touches_memory_ends_where_it_should(base, priced):
    # movs r2, #0; itt eq; ldreq r1, [r0]; moveq r1, r1; movs r3, #1; b next; next: adds r2, #1 three times; store r2
    code = f"{base} 2200 bf04 6801 4609 2301 e7ff 3201 3201 3201 {R0_IS_RAM} 6002 {SLEEP}"
    board = bare_board(code, priced=priced)
    board.run(0.001)
    assert first_word(board) == 3


@both_modes
def test_code_that_the_program_rewrites_in_ram_runs_in_its_new_form(priced):
    # Twice: store "adds r4, #n; bx lr" at RAM + 64 and call it.
    calls = " ".join(f"f243 41{n:02x} f2c4 7170 6401 f100 0241 4790" for n in (1, 16))
    board = bare_board(f"{R0_IS_RAM} 2400 {calls} 6004 {SLEEP}", priced=priced)
    board.run(0.001)
    assert first_word(board) == 17


def test_patched_flash_is_run_and_priced_anew():
    board = bare_board("bf00 bf00 e7fc", priced=True)
    board.run(0.0001)
    board.write_memory(MAIN, thumb("fb91 f0f2"))
    with board.profile() as profile:
        board.run(0.0001)
    assert profile.cycles_by_block[MAIN] == 10 * profile.runs_by_block[MAIN] > 0


@both_modes
@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("f04f 5040 6801", "PC 0x00000104: it read from 0x30000000"),
        ("f04f 5040 6001", "PC 0x00000104: it wrote to 0x30000000"),
        ("2040 6001", "PC 0x00000102: it wrote to 0x00000040, which is read-only"),
        ("f04f 5040 3001 4700", "jumped to 0x30000000"),
        ("bf00 de00", "PC 0x00000102"),
        ("bf00 be00", "PC 0x00000102: HardFault"),
        ("2040 4700", "PC 0x00000040"),
        ("2000 4685 df00", "outside RAM"),
    ],
)
def test_a_crash_names_its_place_and_lasts_until_a_reset(code, message, priced):
    board = bare_board(f"{code} {SLEEP}", priced=priced)
    for _ in range(2):
        with pytest.raises(BitFlowError, match=message):
            board.run(0.001)
    board.write_memory(MAIN, thumb(f"{R0_IS_RAM} 2107 6001 {SLEEP}"))
    board.reset()
    board.run(0.001)
    assert first_word(board) == 7


@both_modes
@pytest.mark.parametrize("code", ["c80e", "e8a0 0106", "e9d0 2300", "ed90 0a00", "ed80 0a00", "ecb0 0a04"])
def test_multiple_and_float_accesses_must_be_aligned_when_that_is_checked(code, priced):
    # adds r0, #2; ldr r1, [r0], which may be unaligned; then ldm, stm.w, ldrd, vldr, vstr or vldm
    board = bare_board(f"{R0_IS_RAM} 3002 6801 {code} {SLEEP}", priced=priced)
    board.run(0.001)
    board.reset()
    with board.checking_alignment(), pytest.raises(BitFlowError, match=r"PC 0x00000108: .* has 0x20000002"):
        board.run(0.001)


def test_ctrl_c_waits_for_the_end_of_a_step():
    board, finished = bare_board(f"{R0_IS_UART} 6801 e7fd"), []

    def read_register(_offset):
        signal.raise_signal(signal.SIGINT)
        finished.append(True)
        return 0

    board.uart.read = read_register
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            board.run(1)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert finished
    assert 0 < board.seconds < 0.001


@pytest.mark.parametrize(
    ("hex_text", "message"),
    [
        ("print('hello')", "cannot be read"),
        (":0400000000000220FF\n", "cannot be read"),
        ("", "no vector table"),
        (as_hex({0: bytes(8), 0x8_0000: b"x"}), "outside the board's flash"),
    ],
)
def test_a_bad_hex_is_refused(hex_text, message):
    with pytest.raises(BitFlowError, match=message):
        Microbit(hex_text)


def test_bad_addresses_and_buttons_are_refused():
    board = bare_board(SLEEP)
    with pytest.raises(BitFlowError, match="0x2001fffe"):
        board.read_memory(STACK_TOP - 2, 4)
    with pytest.raises(BitFlowError, match="no button"):
        board.press("c")


def store(address, value):
    """movw and movt into r0 and r1, then str r1, [r0]."""

    def move(opcode, register, half):
        return f"{opcode | half >> 12 | half >> 1 & 0x400:x} {half << 4 & 0x7000 | register << 8 | half & 0xFF:x}"

    words = enumerate((address, value))
    return " ".join(f"{move(0xF240, r, word & 0xFFFF)} {move(0xF2C0, r, word >> 16)}" for r, word in words) + " 6001"


@both_modes
def test_a_timer_compare_that_falls_due_while_flash_is_written_is_not_lost(priced):
    # The runtime reads its clock straight after writing a file. A lost compare stops every sleep for up to 10 s.
    start, capture, event, enable_interrupt, compare = (0x4000_9000 + at for at in (0, 0x4C, 0x144, 0x304, 0x544))
    set_up = [store(compare, 20), store(enable_interrupt, 1 << 17), store(start, 1), store(0x4001_E504, 1)]
    write_for_42_microseconds = store(0x2000, 0)
    pause = "22c8 3a01 d1fd"
    copy_event_to_ram = f"{store(event - 4, 0)} 6841 {R0_IS_RAM} 6001"
    code = [*set_up, write_for_42_microseconds, store(capture, 1), pause, copy_event_to_ram, SLEEP]
    board = bare_board(" ".join(code), priced=priced)
    board.run(0.001)
    assert first_word(board) == 1
