"""`bitflow run`, and `put --emulator`, which shows its program the same way."""

import os
import select
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bitflow_host.cli import app, flashing
from bitflow_host.client import Board, ports
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.errors import BitFlowError
from bitflow_host.flashing.board_files import stopped
from bitflow_host.flashing.run import run_program
from bitflow_host.flashing.trial import Program
from bitflow_host.hardware import HEAP_BYTES
from flashing_commands import OLD_MODEL, STORY, bitflow_hex, listing, once, run, set_desk

needs_a_pty = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")


class Script:
    """Gives lines, keeps the output, and presses Ctrl-C on seeing `stop_at`."""

    def __init__(self, lines=(), stop_at=None):
        self.lines, self.stop_at, self.output, self.turns = list(lines), stop_at, "", 0

    def show(self, text):
        self.output += text

    def next_line(self, is_awaited):
        return self.lines.pop(0) if self.lines else ""

    def attend(self):
        self.turns += 1
        assert self.turns < 500, "it never ends"
        if self.stop_at and self.stop_at in self.output:
            raise KeyboardInterrupt
        return True


@pytest.fixture(scope="module")
def port():
    return EmulatedSerial(Microbit(bitflow_hex(), seed=0))


@pytest.fixture
def desk(tmp_path, monkeypatch):
    return set_desk(tmp_path, monkeypatch)


def output_of(port, text, script=None):
    script = script or Script()
    run_program(port, Program("a.py", text.encode()), script, pytest.fail)
    return script.output


def test_a_program_has_the_whole_heap_and_prints_what_it_likes(port):
    text = "import gc\ngc.collect()\nprint(gc.mem_free())\nprint('caf\u00e9 \\x04 >>> ', end='')"
    free, rest = output_of(port, text).split("\n")
    assert int(free) > HEAP_BYTES - 1500 and rest == "caf\u00e9 \x04 >>> "


def test_each_line_waits_until_the_program_asks(port):
    lines = ["Zo\u00eb\r\n", "x" * 2000 + "\n", "\n", "\x03\x04stop"]
    text = "from microbit import sleep\nfor _ in range(4):\n    sleep(700)\n    print(len(input('?')))\n"
    assert output_of(port, text, Script(lines)) == "?3\n?2000\n?0\n?4\n"


def test_a_program_that_polls_the_uart_gets_its_lines(port):
    text = "from microbit import *\nwhile not uart.any():\n    sleep(5)\nsleep(20)\nprint(uart.read())\n"
    assert output_of(port, text, Script(["on\n"])) == "b'on\\r\\n'\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f():\n    1 / 0\nf()\n", "a.py stopped on line 2: ZeroDivisionError"),
        ("print(1)\ninput()\n", "a.py stopped on line 2: EOFError. The input ended"),
        ("print(1)\nx = [*'a']\n", "syntax error on line 2"),
        ("x = 1\nx = bytearray(99999)\n", "stopped on line 2: MemoryError"),
    ],
)
def test_an_error_comes_with_its_line(port, text, message):
    with pytest.raises(BitFlowError, match=message):
        output_of(port, text)


@pytest.mark.parametrize("on_ctrl_c", ["raise", "pass"])
def test_ctrl_c_leaves_the_board_serving(port, on_ctrl_c):
    text = f"import time\nprint('go')\nwhile 1:\n try:\n  while 1:time.sleep(1)\n except:{on_ctrl_c}\n"
    with pytest.raises(KeyboardInterrupt):
        output_of(port, text, Script(stop_at="go"))
    port.timeout = 5
    assert port.read_until(b"READY").endswith(b"READY")
    assert Board(port).info().checksum == OLD_MODEL.checksum


def test_a_program_that_resets_the_board_has_ended(port):
    assert output_of(port, "import microbit\nprint('bye')\nmicrobit.sleep(9)\nmicrobit.reset()").startswith("bye\n")


def test_the_command_changes_no_file_and_runs_nothing_that_lost_a_byte(desk):
    board = desk.plug_in(bitflow_hex())
    before = listing(board)
    (desk.folder / "story.py").write_text(STORY + "print(input(), 1234)")
    desk.damage = once(b"1234", b"134")
    assert run("run", "story.py", answer="hello\n").endswith("the end\nhello 1234\n")
    assert "has another model" in run("run", "story.py", "--model", "new.bin")
    assert listing(board) == before


@pytest.mark.parametrize("command", ["run", "put"])
def test_an_emulated_board_shows_its_leds_and_has_the_programs_modules(desk, monkeypatch, command):
    monkeypatch.setattr(flashing, "_UNATTENDED_SECONDS", 0.5)
    Path("tools.py").write_text("WORD = 'shown'\n")
    ending = "while True:\n    sleep(50)\n" * (command == "put")
    Path("a.py").write_text(
        "from microbit import *\nimport tools\ndisplay.show(Image.HEART)\nprint(tools.WORD)\n" + ending
    )
    result = CliRunner().invoke(app, [command, "a.py", "--emulator", "--model", "new.bin"])
    assert result.exit_code == 0 and result.stdout.endswith("shown\n")
    assert "LEDs 09090:99999:99999:09990:00900" in result.stderr


@needs_a_pty
def test_keys_are_buttons_until_the_program_asks_for_a_line(desk):
    Path("a.py").write_text(
        "from microbit import *\nprint('ready')\nwhile not button_b.was_pressed():\n    sleep(20)\n"
        "print(input('Name?').upper())\nwhile not accelerometer.was_gesture('shake'):\n    sleep(20)\n"
        "display.show(Image.HEART)\nwhile True:\n    sleep(20)\n"
    )
    near, far = os.openpty()
    command = [sys.executable, "-m", "bitflow_host", "run", "a.py", "--emulator", "--model", "new.bin"]
    with subprocess.Popen(command, stdin=far, stdout=far, stderr=far, env=os.environ | {"TERM": "xterm"}) as process:
        try:
            for awaited, keys in (("ready", "b"), ("Name?_", "basqx\x7f\r"), ("BASQ\r", "s"), ("██", "q")):
                screen = b""
                while awaited.encode() not in screen:
                    assert select.select([near], [], [], 60)[0], screen
                    screen += os.read(near, 4096)
                os.write(near, keys.encode())
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(near)
            os.close(far)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a port open")
def test_a_program_that_reads_the_same_port_is_named():
    near, far = os.openpty()
    with ports.open_port(os.ttyname(far)) as port:
        assert ports.explain_silence(port, "Reflash.") == f"{ports.OTHER_READERS} Otherwise: Reflash."
        with subprocess.Popen(["sleep", "60"], stdin=far) as monitor:
            try:
                with pytest.raises(BitFlowError, match=rf"sleep \(process {monitor.pid}\)") as caught, stopped(port):
                    pass
            finally:
                monitor.kill()
    os.close(near)
    os.close(far)
    assert "MakeCode program" not in str(caught.value)
