"""What is plugged in, what it runs, and what to do next."""

from bitflow_host.bench.selftest import shipped_name
from bitflow_host.client import Board
from bitflow_host.client.ports import NO_BOARD, V1_BOARD, find_boards
from bitflow_host.flashing.drives import Kind, find_drives

_FIRST_COMMANDS = {
    "text": 'generate "Once upon a time"',
    "chat": "chat",
    "labels": "chat",
    "ids": "generate --ids 1,2,3",
}


def survey() -> tuple[list[str], list[str]]:
    """The ports of the V2 boards, and a sentence on each other thing that is plugged in, or on there being nothing."""
    boards, drives = find_boards(), find_drives()
    remarks = [V1_BOARD.format(device=board.device) for board in boards if board.version == 1]
    with_port = {board.serial_number for board in boards}
    for drive in drives:
        if drive.kind is Kind.MAINTENANCE or drive.unique_id.lower() not in with_port:
            remarks.append(
                drive.refusal
                or f"{drive.path} is {drive.kind} with no serial port. Plug it in again; if the port is still "
                "missing, update its interface firmware from microbit.org, or name the port with --port."
            )
    if not boards and not drives:
        remarks.append(NO_BOARD)
    return [board.device for board in boards if board.version == 2], remarks


def describe(board: Board, options: str) -> list[str]:
    """What a board that answers runs, and what to try. `options` is how a command reaches this board."""
    info = board.info()
    shipped = shipped_name(info)
    return [
        f"Runs BitFlow {info.firmware}, with {info.free_bytes:,} bytes free.",
        f"Model: {info.model} ({'as shipped' if shipped else 'not one that this BitFlow ships'}), "
        f"checksum {info.checksum}, {info.vocabulary_size:,} tokens.",
        f"Next: bitflow {_FIRST_COMMANDS[info.kind]} {options}",
    ]
