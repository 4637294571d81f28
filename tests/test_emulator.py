"""The official MicroPython on the emulated board."""

import textwrap

import pytest
import serial
from micropython_microbit_fs import File, add_files, get_bundled_hex

from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.hardware import CYCLES_PER_SECOND

STOCK_HEX = get_bundled_hex(2).content
BYTE_CYCLES = 10 * CYCLES_PER_SECOND / 115_200


def boot(seed=1):
    line = EmulatedSerial(Microbit(STOCK_HEX, seed=seed), timeout=5)
    assert b"micro:bit v2.1.2" in line.read_until(b">>> ")
    line.write(b"\x01")
    line.read_until(b"exit\r\n>")
    run(line, "from microbit import *\nimport machine, music, os, radio, random, speech, time")
    return line


def start(line, source):
    line.write(textwrap.dedent(source).encode() + b"\x04")
    assert line.read(2) == b"OK"


def run(line, source):
    start(line, source)
    output, error, prompt = line.read_until(b"\x04>").decode().split("\x04")
    assert (error, prompt) == ("", ">")
    return output.strip()


@pytest.fixture
def line():
    return boot()


def test_main_py_runs_at_power_on_and_after_a_break():
    hex_text = add_files(STOCK_HEX, [File.from_text("main.py", "print(6 * 7, 1.5 ** 2)")])
    line = EmulatedSerial(Microbit(hex_text), timeout=2)
    for _ in range(4):
        assert line.readline() == b"42 2.25\r\n"
        line.read_until(b">>> ")
        line.send_break()


def test_files_are_written_removed_and_kept_through_a_reset(line):
    run(
        line,
        "for name in 'abcdef':\n with open(name, 'w') as f: f.write(name * 9000)\n if name != 'f': os.remove(name)",
    )
    line.board.reset()
    line.read_until(b">>> ")
    line.write(b"import os; os.listdir(), open('f').read() == 'f' * 9000\r")
    assert b"(['f'], True)" in line.read_until(b">>> ")


def test_main_py_can_be_written_after_both_of_the_runtimes_compares_fell_within_one_erase(line):
    # With the first lost, the write waits for the second, up to 10 s later. With both lost, it never ends.
    source = """
        @micropython.asm_thumb
        def store_both(r0, r1, r2):
            str(r1, [r0, 0])
            str(r1, [r2, 0])
        capture, captured, fallback_compare = 0x4000904C, 0x4000954C, 0x40009540
        machine.mem32[capture] = 1
        machine.mem32[fallback_compare] = machine.mem32[captured] + 40000
        machine.mem32[0x4001E504] = 2  # allow erasing
        store_both(0x4001E508, 0x68000, capture)
        with open('main.py', 'w') as file:
            file.write('pass')
    """
    before = line.board.seconds
    run(line, source)
    assert line.board.seconds - before < 1


def test_a_seed_fixes_the_whole_run():
    lines = [boot(seed) for seed in (1, 1, 2, None, None)]
    numbers = [run(line, "print(random.getrandbits(30))") for line in lines]
    assert (numbers[0], lines[0].board.cycles) == (numbers[1], lines[1].board.cycles)
    assert len(set(numbers)) == 4


def test_bytes_cross_the_wire_at_115200_baud(line):
    start(line, "uart.write(bytes(range(32, 232)))")
    line.board.run(0.1)  # so that the times come from the wire, not from the reads
    first, first_cycle = line.read(1), line.last_read_cycle
    assert first + line.read(199) == bytes(range(32, 232))
    assert line.last_read_cycle - first_cycle == pytest.approx(199 * BYTE_CYCLES, rel=0.02)
    before = line.board.cycles
    line.write(b" " * 500)
    line.flush()
    assert line.board.cycles - before == pytest.approx(500 * BYTE_CYCLES, rel=0.001)


def test_a_busy_program_loses_what_its_receive_buffer_cannot_hold(line):
    start(line, "sleep(100)\nprint(len(uart.read()))")
    line.write(b"x" * 300)
    assert 120 <= int(line.readline()) <= 128


def test_timeouts_count_board_time_and_polling_moves_the_board(line):
    line.timeout, before = 0.25, line.board.seconds
    assert line.read(1) == line.read_until(b"never") == b""
    assert line.board.seconds - before == pytest.approx(0.5, abs=0.001)
    line.write(b"print(12345)\x04")
    assert any(line.in_waiting for _ in range(20))
    assert line.read_until(b"\n", size=4) == b"OK12"
    line.board.run(0.05)
    line.reset_input_buffer()
    assert line.in_waiting == 0
    line.close()
    with pytest.raises(serial.PortNotOpenError):
        line.read()


def test_micropython_passes_the_alignment_check(line):
    with line.board.checking_alignment():
        assert run(line, "print(sorted([2.5, 1, 7 // 2]))") == "[1, 2.5, 3]"


def test_ctrl_c_stops_a_program(line):
    start(line, "while True: pass")
    line.board.run(0.05)
    line.write(b"\x03")
    assert b"KeyboardInterrupt" in line.read_until(b"\x04>")


@pytest.mark.parametrize("priced", [False, True])
def test_the_programs_clock_is_board_time(line, priced):
    line.board.priced, before = priced, line.board.seconds
    assert 200 <= int(run(line, "t = time.ticks_ms()\nsleep(200)\nprint(time.ticks_ms() - t)")) <= 206
    assert 0.2 < line.board.seconds - before < 0.22


@pytest.mark.parametrize("priced", [False, True])
@pytest.mark.parametrize(
    ("statement", "turns", "cycles"),
    [
        ("pass", 2000, 420),
        ("'T:%d %dms E%d\\r\\n' % (i, 3, 1)", 50, 17_000),
        ("uart.write('#' * 14)", 20, 80_000),
    ],
)
def test_known_operations_cost_their_reference_figures(line, priced, statement, turns, cycles):
    # The figures leave out flash waits and cache misses, which add up to a quarter.
    source = f"""
        def timed():
            start = machine.mem32[0xE0001004]
            for i in range({turns}): {statement}
            return machine.mem32[0xE0001004] - start
    """
    run(line, source)
    line.board.priced = priced
    assert int(run(line, "print(timed())").strip("#")) / turns == pytest.approx(cycles, rel=0.25)


def test_leds_show_each_level_and_go_dark_with_the_display(line):
    run(line, "display.show(Image('01234:56789:00000:90000:00300'))\nsleep(50)")
    assert line.board.leds() == ((0, 1, 2, 3, 4), (5, 6, 7, 8, 9), (0,) * 5, (9, 0, 0, 0, 0), (0, 0, 3, 0, 0))
    run(line, "display.off()\nsleep(50)")
    assert line.board.leds() == ((0,) * 5,) * 5


def test_text_scrolls(line):
    start(line, "display.scroll('I', delay=40)")
    frames = set()
    assert line.board.run_until(lambda: frames.add(line.board.leds()) or line.board.uart.from_board, 2)
    assert len(frames) > 5


def test_buttons(line):
    look = "sleep(100)\nprint(button_a.is_pressed(), button_b.is_pressed(), pin_logo.is_touched())"
    line.board.press("b")
    assert run(line, look) == "False True False"
    line.board.release("b")
    assert run(line, look) == "False False False"
    line.board.click("a")
    assert run(line, "sleep(300)\nprint(button_a.get_presses(), button_a.is_pressed())") == "1 False"


def test_tilting_and_shaking(line):
    assert run(line, "accelerometer.get_x()\nsleep(300)\nprint(accelerometer.current_gesture())") == "face up"
    line.board.tilt(100, -200, 900)
    assert run(line, "sleep(50)\nprint(accelerometer.get_values())") == "(100, -200, 900)"
    assert run(line, "print(accelerometer.was_gesture('shake'))") == "False"
    line.board.shake()
    assert run(line, "sleep(800)\nprint(accelerometer.was_gesture('shake'))") == "True"


def test_music_and_speech_drive_the_speaker(line):
    assert line.board.speaker_seconds == 0
    run(line, "music.pitch(440, 300)\nsleep(300)")
    assert line.board.speaker_seconds == pytest.approx(0.3, abs=0.03)
    run(line, "speech.say('hello')")
    assert line.board.speaker_seconds > 0.5


def test_other_sensors_answer(line):
    assert run(line, "print(temperature(), pin0.read_analog(), microphone.sound_level())") == "21 0 0"


def test_radio_reaches_linked_boards_in_the_same_group():
    sender, friend, stranger = lines = [boot(seed) for seed in range(3)]
    for line, group in zip(lines, (7, 7, 8), strict=True):
        run(line, f"radio.on()\nradio.config(group={group})")
        sender.board.link_radio(line.board)
    run(sender, "radio.send('once')\nradio.send('upon')")
    received = [run(line, "sleep(10)\nprint(radio.receive(), radio.receive())") for line in (sender, friend, stranger)]
    assert received == ["None None", "once upon", "None None"]
