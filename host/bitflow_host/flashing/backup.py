"""Keeping the user's own files on the laptop before they are erased from the board."""

import tempfile
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import platformdirs
from pathvalidate import sanitize_filename

from bitflow_host.errors import BitFlowError
from bitflow_host.files import write_whole
from bitflow_host.flashing import snippets
from bitflow_host.flashing.board_files import BoardFiles, Listing, is_unchanged_firmware
from bitflow_host.flashing.drives import Drive

_DATA_LOG = "MY_DATA.HTM"  # on the drive, once a MakeCode or MicroPython program has logged data
_ERASED = b"\xff"
_LONGEST_NAME = 140  # the board allows 120 bytes


def read_own_files(board: BoardFiles, listing: Listing) -> dict[bytes, bytes]:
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


def is_whole_log(board: BoardFiles, saved: dict[bytes, bytes]) -> bool:
    """Whether the drive gave the log that the board has. A system may go on giving the file as it first read it."""
    if (copy := saved.get(_DATA_LOG.encode())) is None:
        return False
    header = copy[snippets.LOG_HEADER_AT :]
    try:
        end = copy.index(_ERASED, int(header[snippets.LOG_DATA_FIELD], 16))
    except ValueError:  # it is full, or in a form that we cannot compare
        return True
    start = end - end % 4 - 32  # the last row or so, and the first byte after it
    source = f"{snippets.DEFINE_LOG_TOOLS}print(stored({start},36))"
    return bool(board.evaluate("read the data log", source) == copy[start : start + 36])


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
