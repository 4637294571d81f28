"""Finding the boards' USB drives, and telling what each one is."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import psutil

from bitflow_host.client.ports import VERSIONS_BY_ID, BoardPort
from bitflow_host.errors import BitFlowError

_LONGEST_REPORT = 4096  # DAPLink's text files are a few hundred characters


class Kind(StrEnum):
    V2 = "a micro:bit V2"
    V1 = "a micro:bit V1"
    MAINTENANCE = "a board in MAINTENANCE mode"


_WHY_NOT = {
    Kind.V1: "It has too little memory for BitFlow: use a V2, which has a notched gold edge and a speaker.",
    Kind.MAINTENANCE: "That drive is for its USB chip. Unplug the board, and plug it in without holding reset.",
}


@dataclass(frozen=True)
class Drive:
    path: Path
    kind: Kind
    unique_id: str  # also the USB serial number of the board's port
    remount_count: int

    def is_behind(self, port: BoardPort) -> bool:
        return port.serial_number == self.unique_id.lower()

    @property
    def refusal(self) -> str | None:
        """Why BitFlow must not be copied here, and what to do. None for a V2."""
        return None if self.kind is Kind.V2 else f"{self.path} is {self.kind}. {_WHY_NOT[self.kind]}"


def find_drives() -> list[Drive]:
    """Every mounted micro:bit, in order of path."""
    # Windows shows no volume name in the path, and other systems have several names for FAT.
    # Looking no further than these keeps us off network mounts, which can hang.
    paths = {
        Path(mount.mountpoint)
        for mount in psutil.disk_partitions(all=True)
        if re.search("fat|msdos", mount.fstype, re.IGNORECASE)
        or Path(mount.mountpoint).name.startswith(("MICROBIT", "MAINTENANCE"))
    }
    return [drive for path in sorted(paths) if (drive := read_drive(path))]


def read_drive(path: Path) -> Drive | None:
    """None if `path` is not a micro:bit's drive, or is away for a remount."""
    try:
        details = read_report(path / "DETAILS.TXT")
        # The first V1 firmware gave no id.
        is_early_v1 = "Unique ID" not in details and (path / "MICROBIT.HTM").exists()
    except OSError:
        return None
    unique_id, remounts = details.get("Unique ID", ""), details.get("Remount count", "")
    if details.get("Daplink Mode") == "Bootloader" or path.name.startswith("MAINTENANCE"):
        kind = Kind.MAINTENANCE
    elif VERSIONS_BY_ID.get(unique_id[:4]) == 1 or is_early_v1:
        kind = Kind.V1
    elif VERSIONS_BY_ID.get(unique_id[:4]) == 2:
        kind = Kind.V2
    else:
        return None
    return Drive(path, kind, unique_id, int(remounts) if remounts.isdecimal() else 0)


def find_again(drive: Drive) -> Drive | None:
    """The same board as it is now. After a remount it can have another path, and another board its old one."""
    same_place = read_drive(drive.path)
    for found in [same_place] if same_place and same_place.unique_id == drive.unique_id else find_drives():
        if (found.unique_id, found.kind) == (drive.unique_id, drive.kind):
            return found
    return None


def choose_drives(path: Path | None, every: bool) -> list[Drive]:
    """The drives that `--drive` and `--all` ask for."""
    if path and every:
        raise BitFlowError("--drive picks one board and --all picks every board. Give only one of them.")
    if path:
        if drive := read_drive(path.absolute()):
            return [drive]
        raise BitFlowError(
            f"{path} is not a micro:bit's drive: it has no DETAILS.TXT from one. Give --drive the MICROBIT drive "
            "itself, or use `bitflow hex` to write a file."
        )
    drives = find_drives()
    if not drives:
        raise BitFlowError(
            "No MICROBIT drive found. Plug the board in with a cable that carries data, and open the drive once "
            "so that it is mounted. If you can see it, give its path with --drive."
        )
    if len(drives) > 1 and not every:
        listing = "".join(f"\n  {drive.path} is {drive.kind}" for drive in drives)
        raise BitFlowError(f"Several boards are plugged in. Pick one with --drive, or give --all.{listing}")
    return drives


def read_report(path: Path) -> dict[str, str]:
    """The `name: value` lines of DETAILS.TXT or FAIL.TXT."""
    with path.open(encoding="ascii", errors="replace") as file:
        return dict(re.findall(r"^([\w ]+): *([ -~]*)", file.read(_LONGEST_REPORT), re.MULTILINE))
