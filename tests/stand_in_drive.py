"""Boards on a desk: each has a folder that behaves as DAPLink's drive does, and an emulator behind its port.

Time passes only through `Clock.sleep`, so nothing waits.
"""

import errno
import os
import shutil
from contextlib import nullcontext
from types import SimpleNamespace

import platformdirs
import psutil
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from bitflow_host.client import ports
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.flashing import transfer

# The number that a board shows, with the message and types that DAPLink's error.c gives it.
FAILURES = {
    503: ("An error occurred during the transfer", "transient"),
    504: ("The transfer timed out.", "transient, user"),
    506: ("File sent out of order by PC. Target might not be programmed correctly.", "transient"),
    521: ("The hex file cannot be decoded. Checksum calculation failure occurred.", "transient, user"),
    529: ("The application image is not compatible with the target.", "user"),
}
# Not MicroPython: a vector table, and a branch to itself.
SILENT_HEX = ":0A0000000000022009000000FEE7E6\n:00000001FF\n"
_END_RECORD = b":00000001FF"
_real_fsync = os.fsync


class QuietUser:
    def note(self, remark):
        pass

    def progress(self, steps, label):
        return nullcontext(steps)


class Clock:
    def __init__(self):
        self.now = 0.0
        self._events = []

    def monotonic(self):
        return self.now

    def after(self, seconds, event):
        self._events.append((self.now + seconds, event))
        self._events.sort(key=lambda entry: entry[0])

    def sleep(self, seconds):
        self.now += seconds
        while self._events and self._events[0][0] <= self.now:
            self._events.pop(0)[1]()


class StandInBoard:
    """`fates` says how each transfer ends: a number in FAILURES, or one of the words in `_finish`. Then, well."""

    def __init__(self, clock, path, unique_id, hex_text, fates=(), failure=None, mode="Interface", returns_at=None):
        self.clock, self.path, self.unique_id, self.mode = clock, path, unique_id, mode
        self.fates, self.failure, self.returns_at = list(fates), failure, returns_at
        self.device = f"port-{unique_id[-4:]}"
        self.remounts = 0
        self.received = []
        self.synced_sizes = []
        self._boot(hex_text)
        self._mount()

    @property
    def microbit(self):
        self._microbit = self._microbit or Microbit(self._hex_text, seed=0)
        return self._microbit

    def on_sync(self, file):
        data = file.read_bytes()
        self.synced_sizes.append(len(data))
        if self.fates[:1] in ([521], ["unplugged"]) and len(data) > 20_000:
            self._finish(data)
            self._unmount()
            raise OSError(errno.EIO, "Input/output error")
        if data.rstrip().endswith(_END_RECORD):
            self._finish(data)
            raise OSError(errno.EIO, "Input/output error")  # as when the drive goes before the last sync ends

    def _finish(self, data):
        fate = self.fates.pop(0) if self.fates else "well"
        self.received.append(data)
        delay = 20 if fate == 504 else 0.5
        if fate in ("unplugged", "never notices"):
            return
        self.clock.after(delay, self._unmount)
        if fate == "never remounts":
            self.clock.after(delay, lambda: self._boot(data.decode()))
        if fate in ("never remounts", "fails unseen"):
            return

        def remount():
            self.remounts = 0 if fate == "loses power" else self.remounts + 1
            self.failure = fate if fate in FAILURES else None
            if fate != "keeps the old program":
                self._boot(data.decode() if fate in ("well", "halts") else SILENT_HEX)
            self.is_halted = fate == "halts"
            self.path = self.returns_at or self.path
            self._mount()

        self.clock.after(delay + 2.5, remount)

    def _boot(self, hex_text):
        self._hex_text, self._microbit, self.is_halted = hex_text, None, False

    def _mount(self):
        self.path.mkdir(parents=True)
        details = [
            "# DAPLink Firmware - see https://daplink.io",
            f"Unique ID: {self.unique_id}",
            f"Daplink Mode: {self.mode}",
            f"Remount count: {self.remounts}",
        ]
        (self.path / "DETAILS.TXT").write_bytes("".join(f"{line}\r\n" for line in details).encode())
        if self.failure:
            (self.path / "FAIL.TXT").write_bytes("error: {}\r\ntype: {}\r\n".format(*FAILURES[self.failure]).encode())

    def _unmount(self):
        # An open file cannot be deleted on Windows.
        for path in self.path.glob("*.TXT"):
            path.unlink()
        shutil.rmtree(self.path, ignore_errors=True)


class StandInPort(EmulatedSerial):
    """`damage` edits what the laptop writes, and `garble` what it reads."""

    def __init__(self, desk, stand_in):
        super().__init__(Microbit(SILENT_HEX) if stand_in.is_halted else stand_in.microbit)
        self.desk, self.stand_in, self.name = desk, stand_in, stand_in.device

    def write(self, data):
        return super().write(self.desk.damage(bytes(data)))

    def read_until(self, expected=b"\n", size=None):
        return self.desk.garble(super().read_until(expected, size))

    def send_break(self, duration=0.25):
        self.stand_in.is_halted = False
        self.board = self.stand_in.microbit
        self._uart = self.board.uart
        super().send_break()


class Desk:
    """Stands where the operating system would: its mounts, its ports, its clock and its data folder."""

    def __init__(self, folder, monkeypatch, clock=None):
        self.folder, self.clock = folder, clock or Clock()
        self.boards = []
        self.has_ports = True
        self.damage = self.garble = lambda data: data
        monkeypatch.setattr(psutil, "disk_partitions", self._mounts)
        monkeypatch.setattr(list_ports, "comports", self._ports)
        monkeypatch.setattr(ports.serial, "serial_for_url", self._open_port)
        monkeypatch.setattr(os, "fsync", self._fsync)
        monkeypatch.setattr(transfer, "time", self.clock)
        monkeypatch.setattr(platformdirs, "user_data_path", lambda name, **_: folder / "data" / name)

    def plug_in(self, hex_text=SILENT_HEX, name="MICROBIT", board_id="9904", **behaviour):
        unique_id = f"{board_id}360258824e45{len(self.boards):032x}"
        board = StandInBoard(self.clock, self.folder / "Ada Lovelace" / name, unique_id, hex_text, **behaviour)
        self.boards.append(board)
        return board

    def saved(self):
        """The contents of each saved folder."""
        folders = sorted(self.folder.glob("data/bitflow/saved/*"))
        return [{path.name: path.read_bytes() for path in folder.iterdir()} for folder in folders]

    def _mounts(self, all):
        return [SimpleNamespace(mountpoint=str(board.path), fstype="vfat") for board in self.boards]

    def _ports(self):
        listed = []
        for board in self.boards if self.has_ports else []:
            port = ListPortInfo(board.device)
            port.vid, port.pid, port.serial_number = 0x0D28, 0x0204, board.unique_id.upper()
            listed.append(port)
        return listed

    def _open_port(self, device, *_, **__):
        (board,) = (board for board in self.boards if board.device == device)
        return StandInPort(self, board)

    def _fsync(self, descriptor):
        for board in self.boards:
            for file in board.path.glob("*.hex"):
                if os.path.samestat(file.stat(), os.fstat(descriptor)):
                    return board.on_sync(file)
        return _real_fsync(descriptor)
