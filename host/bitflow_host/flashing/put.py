"""Replacing a program on a board that has BitFlow, keeping its weights."""

from pathlib import Path

import serial
import typer

from bitflow_host.build.program import read_program
from bitflow_host.build.shrink import firmware_files
from bitflow_host.client.ports import find_boards
from bitflow_host.errors import BitFlowError
from bitflow_host.flashing.backup import is_unchanged_firmware, read_data_log, read_own_files, require_consent, save
from bitflow_host.flashing.board_files import Fingerprint, stopped
from bitflow_host.flashing.drives import Drive, find_drives
from bitflow_host.hardware import CHUNK_DATA_BYTES, FILE_CHUNKS, LONGEST_FILE_NAME

MAIN = "main.py"
_LOG_AT_RISK = (
    "The board's program keeps a data log, which changing main.py clears. "
    "To have it saved, open the MICROBIT drive first."
)


def read_for_board(path: Path, as_module: bool) -> dict[str, bytes]:
    """The checked program, under the name that it will have on the board."""
    if path.suffix.lower() != ".py":
        raise BitFlowError(
            f"{path} is not a .py file. `put` takes a program; for a model, use `bitflow flash --model`."
        )
    name = f"{path.stem}.py" if as_module else MAIN
    if name != MAIN and name in firmware_files():
        raise BitFlowError(f"{name} is one of BitFlow's own modules, and would replace it. Rename your file.")
    if as_module and not (path.stem.isidentifier() and name.isascii() and len(name) <= LONGEST_FILE_NAME):
        raise BitFlowError(
            f"The board could not import {name!r}. Give it a short name of letters, digits and _, such as my_tools.py."
        )
    return {name: read_program(path)}


def put_files(port: serial.SerialBase, files: dict[str, bytes] | None, yes: bool) -> None:
    """Write the files and restart the board. None stands for whatever the default server needs."""
    with stopped(port) as board:
        listing = board.listing()
        if b"bitflow_engine.py" not in listing:
            raise BitFlowError("This board does not have BitFlow on it. Run `bitflow flash` first.")
        changes = {
            name: content
            for name, content in (files or _server_files(listing)).items()
            if listing.get(name.encode()) != Fingerprint.of(content)
        }
        _require_room(listing, changes)
        replaced = {name: listing[name] for name in map(str.encode, changes) if name in listing}
        old = read_own_files(board, replaced)
        if MAIN in changes:  # MicroPython clears the data log when main.py is written
            if drive := _drive_of(port):
                old |= read_data_log(drive)
            elif not yes and board.may_have_data_log():
                require_consent(_LOG_AT_RISK, "Nothing was changed.")
        if old:
            typer.echo(f"Saved the board's old {b', '.join(old).decode()} in {save(old)}", err=True)
        # main.py goes first, since the server's modules may need the room that the old one took.
        for name in sorted(changes, key=lambda name: name != MAIN):
            board.write(name, changes[name])


def _drive_of(port: serial.SerialBase) -> Drive | None:
    drives = (
        drive
        for board in find_boards()
        if board.device == port.name
        for drive in find_drives()
        if drive.is_behind(board)
    )
    return next(drives, None)


def _server_files(listing: dict[bytes, Fingerprint]) -> dict[str, bytes]:
    """main.py, and the modules that `--main` left out."""
    modules = {name: source for name, source in firmware_files().items() if name != MAIN}
    missing = {name: source for name, source in modules.items() if name.encode() not in listing}
    present = [name.encode() for name in modules if name not in missing]
    # Modules hold the addresses of the kernels that were flashed with them, so versions must not be mixed.
    if missing and not all(is_unchanged_firmware(name, listing[name]) for name in present):
        raise BitFlowError("This board has another version of BitFlow, without its server. Run `bitflow flash`.")
    return {MAIN: firmware_files()[MAIN], **missing}


def _require_room(listing: dict[bytes, Fingerprint], changes: dict[str, bytes]) -> None:
    """The board deletes the old file as soon as the new one is opened, so this has to be known first."""
    sizes = {name: fingerprint.size for name, fingerprint in listing.items()}
    sizes |= {name.encode(): len(content) for name, content in changes.items()}
    # A file starts with two bytes and its name, and takes a further chunk as soon as one is full.
    chunks = sum((2 + len(name) + size) // CHUNK_DATA_BYTES + 1 for name, size in sizes.items())
    if chunks > FILE_CHUNKS:
        raise BitFlowError(
            f"There is no room on the board for {', '.join(changes)}: it is short of up to "
            f"{(chunks - FILE_CHUNKS) * CHUNK_DATA_BYTES:,} bytes. Nothing was changed. Shorten the program, or use "
            "`bitflow flash`, which saves and clears the board's files and with --main leaves out the server."
        )
