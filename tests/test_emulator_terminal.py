"""The emulated board on a port of its own, as other programs meet it."""

import os
import select
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import microfs
import pytest
import serial
from micropython_microbit_fs import File, add_files, get_bundled_hex

from bitflow_host.emulator import Microbit
from bitflow_host.emulator.ports import PtyPort, SocketPort
from bitflow_host.emulator.terminal import relay

STOCK_HEX = get_bundled_hex(2).content
SERVE = """
import sys
from bitflow_host.cli.emulate import announce_port
from bitflow_host.emulator.terminal import serve
serve(open(sys.argv[1]).read(), announce_port)
"""
PATIENCE = 60

needs_pty = pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminals")


@contextmanager
def relayed(port_class):
    board, stop = Microbit(STOCK_HEX, seed=1), threading.Event()
    board.run(1)
    with closing(port_class()) as port:
        thread = threading.Thread(target=relay, args=(board, port, lambda: not stop.is_set()))
        thread.start()
        try:
            yield port.name
        finally:
            stop.set()
            thread.join()


@contextmanager
def served(tmp_path, program, **streams):
    path = tmp_path / "board.hex"
    path.write_text(add_files(STOCK_HEX, [File.from_text("main.py", program)]))
    with subprocess.Popen([sys.executable, "-c", SERVE, path], stdout=subprocess.PIPE, text=True, **streams) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.mark.parametrize("port_class", [pytest.param(PtyPort, marks=needs_pty), SocketPort])
def test_microfs_copies_a_file_there_and_back_over_two_connections(port_class, tmp_path):
    original, copy = tmp_path / "poem.txt", tmp_path / "copy.txt"
    original.write_bytes(b"Twinkle, twinkle, little star\n" * 5)
    with relayed(port_class) as name:
        with serial.serial_for_url(name, 115_200, timeout=PATIENCE) as line:
            microfs.put(str(original), serial=line)
        with serial.serial_for_url(name, 115_200, timeout=PATIENCE) as line:
            assert microfs.ls(line) == ["poem.txt"]
            microfs.get("poem.txt", str(copy), serial=line)
    assert copy.read_bytes() == original.read_bytes()


def test_the_board_runs_no_faster_than_real_time():
    board, started = Microbit(STOCK_HEX), time.monotonic()
    with closing(SocketPort()) as port:
        relay(board, port, lambda: board.seconds < 1)
    assert time.monotonic() - started >= board.seconds >= 1


@needs_pty
def test_without_a_terminal_it_prints_the_port_and_stops_at_ctrl_c(tmp_path):
    program = "from microbit import *\nwhile True:\n print('tick')\n sleep(50)"
    streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with served(
        tmp_path, program, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **streams
    ) as running:
        process, name = running
        with serial.Serial(name, 115_200, timeout=PATIENCE) as line:
            assert line.read_until(b"tick\r\n").endswith(b"tick\r\n")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0
        assert "Traceback" not in process.stderr.read()


@needs_pty
def test_on_a_terminal_a_key_presses_a_button_and_the_leds_show(tmp_path):
    import termios

    program = "from microbit import *\ndisplay.set_pixel(0, 0, 9)\nwhile not button_a.was_pressed(): sleep(10)\n"
    program += "display.show(Image('99999:' * 5))"
    user, terminal = os.openpty()
    settings = termios.tcgetattr(terminal)

    def wait_for(text):
        screen = b""
        while text.encode() not in screen:
            assert select.select([user], [], [], PATIENCE)[0], screen
            screen += os.read(user, 4096)

    environment = os.environ | {"NO_COLOR": "1", "TERM": "xterm", "PYTHONUTF8": "1"}
    with served(tmp_path, program, stdin=terminal, stderr=terminal, env=environment) as (process, _):
        wait_for("██ ·· ·· ·· ··")
        os.write(user, b"a")
        wait_for("██ ██ ██ ██ ██")
        os.write(user, b"q")
        assert process.wait(PATIENCE) == 0
    assert termios.tcgetattr(terminal) == settings
    os.close(user)
    os.close(terminal)
