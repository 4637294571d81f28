"""Flashing from start to end: save each board's files, ask about those that cannot be read, copy, confirm."""

from collections.abc import Callable
from dataclasses import dataclass

import serial
import typer

from bitflow_host.client import Board, NotServing, ports
from bitflow_host.errors import BitFlowError
from bitflow_host.flashing.backup import read_data_log, read_own_files, require_consent, save
from bitflow_host.flashing.board_files import stopped
from bitflow_host.flashing.drives import Drive
from bitflow_host.flashing.transfer import copy_hex

_BLUETOOTH = "BitFlow turns Bluetooth flashing off. Flashing any ordinary hex over USB turns it on again."


@dataclass(frozen=True)
class Firmware:
    hex_text: str
    name: str
    checksum: str | None  # what INFO must give, or None if a user's program runs in place of the server


def flash_boards(drives: list[Drive], firmware: Firmware, port: str | None, yes: bool) -> None:
    """One board's trouble does not stop the rest of a class set."""
    unsaved: list[Drive] = []

    def prepare(drive: Drive) -> None:
        if drive.refusal:
            raise BitFlowError(drive.refusal)
        _require_same_board(drive, port)
        if not _save_files(drive, port):
            unsaved.append(drive)

    def each(step: Callable[[Drive], None], remaining: list[Drive]) -> list[Drive]:
        passed = []
        for drive in remaining:
            try:
                step(drive)
                passed.append(drive)
            except BitFlowError as error:
                if len(drives) == 1:
                    raise
                typer.echo(f"error: {error}", err=True)
        return passed

    ready = each(prepare, drives)
    if unsaved and not yes:
        boards = ", ".join(str(drive.path) for drive in unsaved)
        loss = f"Flashing erases the program and files on {boards}, and they could not be saved."
        require_consent(loss, "Nothing was flashed.")
    if ready:
        typer.echo(_BLUETOOTH, err=True)
    flashed = each(lambda drive: _flash(drive, firmware, port), ready)
    if failed := [str(drive.path) for drive in drives if drive not in flashed]:
        raise BitFlowError(
            f"Flashed {len(flashed)} of {len(drives)} boards. See above for what to do about {', '.join(failed)}."
        )


def _require_same_board(drive: Drive, port: str | None) -> None:
    """Or we would save one board's files and erase another's."""
    if any(board.device == port and not drive.is_behind(board) for board in ports.find_boards()):
        raise BitFlowError(f"{port} and {drive.path} are different boards. Leave out --port.")


def _open_port(drive: Drive, port: str | None) -> serial.SerialBase:
    device = port or next((board.device for board in ports.find_boards() if drive.is_behind(board)), None)
    if not device:
        raise BitFlowError("The board's serial port was not found. Name it with --port, or run `bitflow doctor`.")
    return ports.open_port(device)


def _save_files(drive: Drive, port: str | None) -> bool:
    """Return whether all of them could be read."""
    files: dict[bytes, bytes] = {}
    is_complete = False
    try:
        files |= read_data_log(drive)
        with _open_port(drive, port) as opened, stopped(opened) as board:
            files |= read_own_files(board, board.listing())
            is_complete = True
    except (BitFlowError, OSError) as error:
        if not is_complete:  # a board that is about to be flashed need not restart
            typer.echo(f"Cannot read the files on {drive.path}. {error}", err=True)
    if files:
        typer.echo(f"Saved {len(files)} file{'s' * (len(files) > 1)} from {drive.path} in {save(files)}")
    return is_complete


def _flash(drive: Drive, firmware: Firmware, port: str | None) -> None:
    drive = copy_hex(drive, firmware.hex_text)
    if firmware.checksum is None:
        typer.echo(f"Flashed {firmware.name} to {drive.path}.")
        return
    unconfirmed = f"The file was copied to {drive.path}, but is not confirmed."
    try:
        with _open_port(drive, port) as opened:
            checksum = _ask_checksum(opened)
    except NotServing as error:
        raise BitFlowError(
            f"{unconfirmed} The board does not answer. Press its reset button and run `bitflow doctor`."
        ) from error
    except (BitFlowError, OSError) as error:
        raise BitFlowError(f"{unconfirmed} {error}") from error
    if checksum != firmware.checksum:
        raise BitFlowError(
            f"{unconfirmed} The board runs a model with checksum {checksum}, not {firmware.checksum}. Flash again."
        )
    typer.echo(f"Flashed {firmware.name} to {drive.path}. The board answers with its checksum, {checksum}.")


def _ask_checksum(port: serial.SerialBase) -> str:
    try:
        return Board(port).info().checksum
    except NotServing:
        port.send_break()  # a reset: with `Auto Reset: 0`, DAPLink leaves the board halted
        return Board(port).info().checksum
