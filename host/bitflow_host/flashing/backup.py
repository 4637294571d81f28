"""Keeping the user's own files on the laptop before they are erased from the board."""

import sys
import tempfile
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import platformdirs
import typer
from pathvalidate import sanitize_filename

from bitflow_host.build.shrink import firmware_files
from bitflow_host.errors import BitFlowError
from bitflow_host.files import write_whole
from bitflow_host.flashing.board_files import BoardFiles, Fingerprint
from bitflow_host.flashing.drives import Drive

_DATA_LOG = "MY_DATA.HTM"  # on the drive, once a MakeCode or MicroPython program has logged data
_LONGEST_NAME = 140  # the board allows 120 bytes


def is_unchanged_firmware(name: bytes, fingerprint: Fingerprint) -> bool:
    ours = firmware_files().get(name.decode(errors="replace"))
    return ours is not None and Fingerprint.of(ours) == fingerprint


def read_own_files(board: BoardFiles, listing: dict[bytes, Fingerprint]) -> dict[bytes, bytes]:
    """Those of the listed files that BitFlow could not make again."""
    return {
        name: board.read(name, fingerprint)
        for name, fingerprint in listing.items()
        if not is_unchanged_firmware(name, fingerprint)
    }


def read_data_log(drive: Drive) -> dict[bytes, bytes]:
    try:
        return {_DATA_LOG.encode(): (drive.path / _DATA_LOG).read_bytes()}
    except FileNotFoundError:
        return {}


def save(files: dict[bytes, bytes]) -> Path:
    """Write the files to a new folder, and return it."""
    parent = platformdirs.user_data_path("bitflow", appauthor=False) / "saved"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{datetime.now():%Y-%m-%d_%H-%M-%S}_", dir=parent))
        for name, content in zip(plain_names(files), files.values(), strict=True):
            write_whole(folder / name, content)
    except (OSError, BitFlowError) as error:
        cause = getattr(error.__cause__ or error, "strerror", error)
        raise BitFlowError(
            f"Cannot save the board's files in {parent}: {cause}. Nothing was erased. Make that folder writable, "
            "or free some space, and try again."
        ) from error
    return folder


def require_consent(loss: str, refusal: str) -> None:
    """For what is about to be erased and could not be saved."""
    if not sys.stdin.isatty():
        raise BitFlowError(f"{loss} {refusal} To go ahead anyway, give --yes.")
    if not typer.confirm(f"{loss} Go ahead?", err=True):
        raise BitFlowError(refusal)


def plain_names(names: Iterable[bytes]) -> list[str]:
    """Names that stay in one folder and apart from each other, on any system. On the board `../a` is just a name."""
    plain: dict[str, str] = {}
    for name in names:
        safe = sanitize_filename(name.decode(errors="replace"), "_", max_len=_LONGEST_NAME)
        candidate = safe if safe.strip(". ") else "_"
        # Windows and macOS take `A.py` and `a.py` for one file.
        while (key := unicodedata.normalize("NFD", candidate).casefold()) in plain:
            candidate = f"{len(plain)}_{candidate}"
        plain[key] = candidate
    return list(plain.values())
