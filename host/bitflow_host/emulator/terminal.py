"""An emulated board on a serial port of its own, running no faster than a real one."""

import sys
import time
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress

from bitflow_host.emulator.board import Microbit
from bitflow_host.emulator.panel import front_panel
from bitflow_host.emulator.ports import Port, PtyPort, SocketPort
from bitflow_host.emulator.serial_port import EmulatedSerial

_TURN_SECONDS = 0.005
_MOST_QUEUED_BYTES = 1024  # past this, a fast writer waits, as it would for a real line


def serve(hex_text: str, announce: Callable[[str], object]) -> None:
    """Boot the hex, announce its port's name, and serve it until Ctrl-C or the q key."""
    board = Microbit(hex_text)
    on_terminal = sys.stdin.isatty() and sys.stderr.isatty()
    port: Port = SocketPort() if sys.platform == "win32" else PtyPort()
    with closing(port), suppress(KeyboardInterrupt):
        announce(port.name)
        with front_panel(board) if on_terminal else nullcontext(lambda: True) as keep_going:
            relay(board, port, keep_going)


def relay(board: Microbit, port: Port, keep_going: Callable[[], bool]) -> None:
    """Carry bytes both ways in short turns. Time that a slow laptop loses is not made up later."""
    line = EmulatedSerial(board)
    while keep_going():
        wall_start, board_start = time.monotonic(), board.seconds
        if line.out_waiting < _MOST_QUEUED_BYTES:
            line.write(port.read(_MOST_QUEUED_BYTES))
        board.run(_TURN_SECONDS)
        sent = line.read(line.in_waiting)
        time.sleep(max(0.0, board.seconds - board_start - (time.monotonic() - wall_start)))
        if sent:
            port.write(sent)
