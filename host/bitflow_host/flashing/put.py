"""Replacing a program on a board that has BitFlow, keeping its weights."""

import keyword
from contextlib import suppress
from pathlib import Path

import serial

from bitflow_host.build.shrink import firmware_files
from bitflow_host.client.ports import find_boards
from bitflow_host.errors import BitFlowError
from bitflow_host.files import as_argument
from bitflow_host.flashing.backup import is_whole_log, read_data_log, read_own_files, save
from bitflow_host.flashing.board_files import MAIN, BoardFiles, Fingerprint, Listing, is_unchanged_firmware, stopped
from bitflow_host.flashing.drives import Drive, find_drives
from bitflow_host.flashing.trial import LIBRARY, Program, Trial, needs
from bitflow_host.flashing.user import User
from bitflow_host.hardware import CHUNK_DATA_BYTES, FILE_CHUNKS, LONGEST_FILE_NAME

_OWN_MODULE = "{name} is one of BitFlow's own modules, and would replace it. Rename your file."


def name_on_board(path: Path, as_module: bool) -> str:
    if path.suffix.lower() != ".py":
        raise BitFlowError(
            f"{path} is not a .py file. `put` takes a program; for a model, use `bitflow flash --model`."
        )
    name = f"{path.stem}.py" if as_module else MAIN
    if name != MAIN and name in firmware_files():
        raise BitFlowError(_OWN_MODULE.format(name=name))
    is_importable = path.stem.isidentifier() and not keyword.iskeyword(path.stem)
    if as_module and not (is_importable and name.isascii() and len(name) <= LONGEST_FILE_NAME):
        raise BitFlowError(
            f"The board could not import {name!r}. Give it a short name of letters, digits and _, such as my_tools.py."
        )
    return name


def put_program(port: serial.SerialBase, name: str, program: Program, user: User) -> None:
    """Have the board try the program, then write it under `name` and restart the board."""
    with stopped(port, user.note) as board:
        listing = _bitflow_listing(board)
        if name.startswith(f"{LIBRARY}_") and name.encode() in listing and not _is_this_version(listing):
            raise BitFlowError(_OWN_MODULE.format(name=name))
        require_room(listing, {name: program.source})
        trial = Trial(board, listing)
        if name == MAIN:
            trial.judge(program)
        else:
            trial.judge_module(name.removesuffix(".py"), program)
        _replace(board, listing, {name: program.source}, _drive_of(port), user)
    note_modules_to_put(trial, user)


def put_server(port: serial.SerialBase, user: User) -> None:
    with stopped(port, user.note) as board:
        listing = _bitflow_listing(board)
        files = _server_files(listing)
        require_room(listing, files)
        _replace(board, listing, files, _drive_of(port), user)


def add_modules(port: serial.SerialBase, program: Program) -> None:
    """A new emulated board has none of the user's modules, so it is given those that are beside the program."""
    if not any(program.module_beside(need.module) for need in needs(program)):
        return
    with stopped(port) as board:
        listing = board.listing()
        trial = Trial(board, listing)
        trial.judge(program)
        modules = {path.name: Program.read(path).source for path in trial.still_to_put.values()}
        require_room(listing, modules)
        for name, source in modules.items():
            board.write(name, source)


def note_modules_to_put(trial: Trial, user: User) -> None:
    for module, path in trial.still_to_put.items():
        user.note(f"It imports {module}, so the board also needs `bitflow put {as_argument(path)} --module`.")


def _bitflow_listing(board: BoardFiles) -> Listing:
    listing = board.listing()
    if f"{LIBRARY}.py".encode() not in listing:
        raise BitFlowError("This board does not have BitFlow on it. Run `bitflow flash` first.")
    return listing


def _replace(board: BoardFiles, listing: Listing, files: dict[str, bytes], drive: Drive | None, user: User) -> None:
    changes = {name: source for name, source in files.items() if listing.get(name.encode()) != Fingerprint.of(source)}
    old = read_own_files(board, {name: listing[name] for name in map(str.encode, changes) if name in listing})
    if MAIN in changes:
        old |= _data_log_to_save(board, drive, user)
    if old:
        user.note(f"Saved the board's old {b', '.join(old).decode()} in {save(old)}")
    # main.py goes first, since the server's modules may need the room that the old one took.
    for name in sorted(changes, key=lambda name: name != MAIN):
        board.write(name, changes[name])
    board.may_restart = True


def _data_log_to_save(board: BoardFiles, drive: Drive | None, user: User) -> dict[bytes, bytes]:
    """MicroPython clears the data log when main.py is written."""
    saved: dict[bytes, bytes] = {}
    with suppress(OSError):
        saved = read_data_log(drive) if drive else {}
    has_log = board.has_data_log()
    if (has_log and not is_whole_log(board, saved)) or (has_log is None and not saved):
        user.require_consent(
            f"The board {'keeps' if has_log else 'may keep'} a data log, which changing main.py clears. To have it "
            f"saved, {'plug the board in again' if drive else 'open the MICROBIT drive'} first.",
            "Nothing was changed.",
        )
    return saved


def _drive_of(port: serial.SerialBase) -> Drive | None:
    drives = (
        drive
        for board in find_boards()
        if board.device == port.name
        for drive in find_drives()
        if drive.is_behind(board)
    )
    return next(drives, None)


def _is_this_version(listing: Listing) -> bool:
    present = [name.encode() for name in firmware_files() if name != MAIN and name.encode() in listing]
    return all(is_unchanged_firmware(name, listing[name]) for name in present)


def _server_files(listing: Listing) -> dict[str, bytes]:
    """main.py, and the modules that `--main` left out."""
    main = firmware_files()[MAIN]
    if _is_this_version(listing):
        return {name: source for name, source in firmware_files().items() if name.encode() not in listing} | {
            MAIN: main
        }
    # Modules hold the addresses of the kernels that were flashed with them, so versions must not be mixed.
    if any(f"{need.module}.py".encode() not in listing for need in needs(Program(MAIN, main))):
        raise BitFlowError("This board has another version of BitFlow, without its server. Run `bitflow flash`.")
    return {MAIN: main}


def require_room(listing: Listing, changes: dict[str, bytes]) -> None:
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
