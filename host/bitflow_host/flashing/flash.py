"""Flashing from start to end: save each board's files, ask about those that cannot be read, copy, confirm."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial

import serial
from micropython_microbit_fs import get_files
from micropython_microbit_fs.hex_utils import load_hex

from bitflow_host.client import Board, NotServing, PortShared, ports
from bitflow_host.errors import BitFlowError
from bitflow_host.flashing import snippets
from bitflow_host.flashing.backup import is_whole_log, read_data_log, read_own_files, save
from bitflow_host.flashing.board_files import Fingerprint, stopped
from bitflow_host.flashing.drives import Drive
from bitflow_host.flashing.transfer import copy_hex
from bitflow_host.flashing.user import User

_BLUETOOTH = "BitFlow turns Bluetooth flashing off. Flashing any ordinary hex over USB turns it on again."


@dataclass(frozen=True)
class Firmware:
    hex_text: str
    name: str
    checksum: str | None  # what INFO must give, or None if a user's program runs in place of the server


def flash_boards(drives: list[Drive], firmware: Firmware, port: str | None, user: User) -> None:
    """One board's trouble does not stop the rest of a class set."""
    unsaved: list[Drive] = []

    def prepare(drive: Drive) -> None:
        if drive.refusal:
            raise BitFlowError(drive.refusal)
        _require_same_board(drive, port)
        if not _save_files(drive, port, user):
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
                user.note(f"error: {error}")
        return passed

    ready = each(prepare, drives)
    if unsaved:
        boards = ", ".join(str(drive.path) for drive in unsaved)
        loss = f"Flashing erases the program and files on {boards}, and they could not be saved."
        user.require_consent(loss, "Nothing was flashed.")
    if ready:
        user.note(_BLUETOOTH)
    flashed = each(lambda drive: _flash(drive, firmware, port, user), ready)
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


def _save_files(drive: Drive, port: str | None, user: User) -> bool:
    """Return whether all of them could be read."""
    files: dict[bytes, bytes] = {}
    is_complete = False
    with ExitStack() as while_stopped:
        try:
            files |= (log := read_data_log(drive))
            opened = while_stopped.enter_context(_open_port(drive, port))
            board = while_stopped.enter_context(stopped(opened, user.note))
            files |= read_own_files(board, board.listing())
            if board.has_data_log() and not is_whole_log(board, log):
                raise BitFlowError("The drive does not show all of the board's data log. Plug the board in again.")
            is_complete = True
        except (BitFlowError, OSError) as error:
            user.note(f"Cannot read the files on {drive.path}. {error}")
        if files:
            user.report(f"Saved {len(files)} file{'s' * (len(files) > 1)} from {drive.path} in {save(files)}")
        if is_complete:
            board.may_restart = True
        with suppress(BitFlowError):  # a board that is about to be flashed need not restart
            while_stopped.close()
    return is_complete


def _holds(drive: Drive, port: str | None, hex_text: str) -> bool:
    """Whether the board has this hex's files and model. INFO is not enough: the old program may give the same."""
    files = {file.name.encode(): Fingerprint.of(file.content) for file in get_files(hex_text)}
    flash = load_hex(hex_text)
    sampled = sum(flash[address] for address in snippets.SAMPLED_FLASH)
    with suppress(BitFlowError, OSError), _open_port(drive, port) as opened, stopped(opened) as board:
        board.may_restart = True
        # The new program may have made files of its own by now.
        has_files = files.items() <= board.listing().items()
        return has_files and bool(board.evaluate("read the board's flash", snippets.SUM_FLASH) == sampled)
    return False


def _flash(drive: Drive, firmware: Firmware, port: str | None, user: User) -> None:
    drive = copy_hex(drive, firmware.hex_text, user, partial(_holds, drive, port, firmware.hex_text))
    if firmware.checksum is None:
        user.report(f"Flashed {firmware.name} to {drive.path}.")
        return
    unconfirmed = f"The file was copied to {drive.path}, but is not confirmed."
    try:
        with _open_port(drive, port) as opened:
            checksum = _ask_checksum(opened)
    except (BitFlowError, OSError) as error:
        raise BitFlowError(f"{unconfirmed} {error}") from error
    if checksum != firmware.checksum:
        raise BitFlowError(
            f"{unconfirmed} The board runs a model with checksum {checksum}, not {firmware.checksum}. Flash again."
        )
    user.report(f"Flashed {firmware.name} to {drive.path}. The board answers with its checksum, {checksum}.")


def _ask_checksum(port: serial.SerialBase) -> str:
    with suppress(NotServing):
        return Board(port).info().checksum
    port.send_break()  # a reset: with `Auto Reset: 0`, DAPLink leaves the board halted
    try:
        return Board(port).info().checksum
    except PortShared:
        raise
    except NotServing as error:
        silent = "The board does not answer. Press its reset button and run `bitflow doctor`."
        raise BitFlowError(ports.explain_silence(port, silent)) from error
