"""Finding a micro:bit's serial port and opening it."""

import errno
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import serial
from serial.tools import list_ports

from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import BAUD_RATE

_DAPLINK = (0x0D28, 0x0204)  # other makers' boards have this USB id too, so the serial number decides
VERSIONS_BY_ID = {"9900": 1, "9901": 1, "9903": 2, "9904": 2, "9905": 2, "9906": 2}
_WRITE_SECONDS = 5.0

NO_BOARD = (
    "No micro:bit found. Plug one in with a USB data cable (some only charge), name its port with --port, "
    "or try without a board: add --emulator."
)
OTHER_READERS = (
    "If another program is reading the board, such as a MakeCode or Python editor tab or a serial monitor, "
    "it takes the board's answers: close it first."
)
V1_BOARD = "The micro:bit on {device} is a V1, which is too small for BitFlow. Use a V2, or add --emulator."


@dataclass(frozen=True)
class BoardPort:
    device: str
    serial_number: str  # the `Unique ID` in DETAILS.TXT on the board's drive
    version: int


def find_boards() -> list[BoardPort]:
    """Every micro:bit that is plugged in, V1 included."""
    return [
        BoardPort(port.device, number.lower(), VERSIONS_BY_ID[number[:4]])  # Windows gives the number in capitals
        for port in sorted(list_ports.comports())
        if (port.vid, port.pid) == _DAPLINK and (number := port.serial_number or "")[:4] in VERSIONS_BY_ID
    ]


def open_port(port: str | None = None) -> serial.SerialBase:
    """Open a device or a pyserial URL, or with None, the one micro:bit V2 that is plugged in."""
    name = _only_board() if port is None else port
    try:
        # Without the lock, two programs would each read a part of every reply.
        return serial.serial_for_url(name, BAUD_RATE, write_timeout=_WRITE_SECONDS, exclusive=True)
    except (OSError, ValueError) as error:
        raise BitFlowError(_explain(name, error)) from error


def explain_silence(port: serial.SerialBase, otherwise: str) -> str:
    """Why a board's answers are missing or have holes. `otherwise` is the message if nobody else has the port open.

    A serial monitor that takes no lock, or an editor tab over WebUSB, leaves the port free to open.
    """
    if not isinstance(port, serial.Serial):  # an emulated board or a socket has one reader
        return otherwise
    if others := other_programs(port.name or ""):
        return (
            f"Another program has {port.name} open, and takes the board's answers: {', '.join(others)}. "
            "Close it and try again."
        )
    return f"{OTHER_READERS} Otherwise: {otherwise}"


def other_programs(device: str) -> list[str]:
    """The user's other processes that have the port open. Only Linux tells; Windows lets no second one in."""
    wanted, found = os.path.realpath(device), []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # somebody else's, or it has just ended
            files = _open_files(process)
            is_far_end = not files.isdisjoint({"/dev/ptmx", "/dev/pts/ptmx"})  # `bitflow emulate`, say
            if wanted in files and not is_far_end and int(process.name) != os.getpid():
                found.append(f"{(process / 'comm').read_text(errors='replace').strip()} (process {process.name})")
    return found


def _open_files(process: Path) -> set[str]:
    files = set()
    for descriptor in (process / "fd").iterdir():
        with suppress(FileNotFoundError):  # closed meanwhile
            files.add(os.readlink(descriptor))
    return files


def _only_board() -> str:
    boards = find_boards()
    usable = [board.device for board in boards if board.version == 2]
    if len(usable) > 1:
        raise BitFlowError(f"Several micro:bits are plugged in: {', '.join(usable)}. Choose one with --port.")
    if not usable:
        raise BitFlowError(V1_BOARD.format(device=boards[0].device) if boards else NO_BOARD)
    return usable[0]


def _explain(name: str, error: Exception) -> str:
    number = getattr(error, "errno", None)
    # On Windows a port in use is "access denied", and pyserial keeps only that error's repr.
    if number in (errno.EBUSY, errno.EAGAIN) or "PermissionError(" in str(error):
        return (
            f"The port {name} is busy. Close whatever else is using the board "
            "(the online editor's tab, Mu, Thonny, a serial monitor, another bitflow) and try again."
        )
    if number in (errno.EACCES, errno.EPERM):
        return (
            f"You have no permission to use {name}. On Linux, run `sudo usermod -aG dialout $USER` "
            "(the group is uucp on Arch), then log out and in again."
        )
    if number == errno.ENOENT or "FileNotFoundError(" in str(error):
        return f"There is no port {name}. `bitflow doctor` lists the boards that are plugged in."
    return f"Cannot open {name} as a serial port ({error}). `bitflow doctor` lists the boards that are plugged in."
