"""Copying a hex to a board's drive, and learning how that went from DAPLink, the board's USB firmware."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from bitflow_host.errors import BitFlowError
from bitflow_host.flashing.drives import Drive, find_again, read_report
from bitflow_host.flashing.user import User

ATTEMPTS = 3
REMOUNT_SECONDS = 60  # DAPLink can take 20 s to give a transfer up, and then the system has to mount the drive
_USUAL_SECONDS = 10  # DAPLink is back in 3 s. A drive that was mounted by hand never is
_POLL_SECONDS = 0.25
_PIECE_BYTES = 4096


class _WorthRetrying(Exception):
    pass


def copy_hex(drive: Drive, hex_text: str, user: User, has_arrived: Callable[[], bool]) -> Drive:
    """Return the drive as it is after a remount that reported no failure.

    If the drive does not come back, `has_arrived` asks the board itself.
    """
    for attempt in range(1, ATTEMPTS + 1):
        try:
            return _copy_once(drive, hex_text.encode(), user, has_arrived)
        except _WorthRetrying as failure:
            cause = str(failure)
            if attempt < ATTEMPTS:
                user.note(f"{cause} Trying again.")
    raise BitFlowError(
        f"Flashing {drive.path} failed {ATTEMPTS} times. {cause} "
        "Try another cable or USB socket, with no hub, and flash again."
    )


def _copy_once(drive: Drive, data: bytes, user: User, has_arrived: Callable[[], bool]) -> Drive:
    before = find_again(drive)
    if not before:
        raise BitFlowError(f"The board at {drive.path} has gone. Plug it in and flash again.")
    interruption = _write(before, data, user)
    # DAPLink ends a bad transfer by taking the drive away, so even after a failed write it may have more to say.
    for seconds in (_USUAL_SECONDS, REMOUNT_SECONDS - _USUAL_SECONDS):
        if remounted := _await_remount(before, seconds):
            break
        if not interruption and has_arrived():
            return before
    if not remounted and interruption:
        raise BitFlowError(
            f"The copy to {before.path} stopped part of the way: {interruption}. Plug the board in and flash again."
        )
    if not remounted:
        raise BitFlowError(
            f"The file was copied to {before.path}, but is not confirmed: the drive did not remount within "
            f"{REMOUNT_SECONDS} s, and the board does not show the new program. Unplug it, plug it in again, "
            "and run `bitflow doctor`."
        )
    after, failure = remounted
    if failure is not None:
        error = failure.get("error", "FAIL.TXT gives no cause").rstrip(".")
        cause = f'The board reported "{error}".'
        # FAIL.TXT has no error numbers. 503, 504, 506 and 521 have this type, and 529 has not.
        if "transient" in failure.get("type", ""):
            raise _WorthRetrying(cause)
        raise BitFlowError(
            f"Flashing {after.path} failed. {cause} Unplug the board, plug it in again, and flash again. If that "
            "fails too, update its USB firmware: https://microbit.org/get-started/user-guide/firmware/"
        )
    if interruption:
        raise _WorthRetrying(f"The copy stopped part of the way: {interruption}.")
    return after


def _write(drive: Drive, data: bytes, user: User) -> str | None:
    """Return what interrupted the copy, if anything did."""
    try:
        file = (drive.path / "bitflow.hex").open("wb")
    except OSError as error:
        raise BitFlowError(
            f"Cannot write to {drive.path}: {error.strerror}. Plug the board in again, and check that this "
            "computer lets you write to USB drives."
        ) from error
    starts = range(0, len(data), _PIECE_BYTES)
    try:
        with user.progress(starts, f"Copying to {drive.path}") as progress:
            for start in progress:
                file.write(data[start : start + _PIECE_BYTES])
                file.flush()
                # DAPLink needs the sectors in order, which a system's cache does not keep.
                if start != starts[-1]:
                    os.fsync(file.fileno())
    except OSError as error:
        return error.strerror or str(error)
    except KeyboardInterrupt:
        user.note(f"The copy to {drive.path} was cut short, so that board will not run until you flash it again.")
        raise
    finally:
        # The drive may go as soon as it has the last record.
        with suppress(OSError), file:
            os.fsync(file.fileno())
    return None


def _await_remount(before: Drive, seconds: float) -> tuple[Drive, dict[str, str] | None] | None:
    """The drive and its FAIL.TXT, if it has one. Until the count rises, that file is about an earlier transfer."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        drive = find_again(before)
        if drive and drive.remount_count > before.remount_count:
            with suppress(OSError):
                has_failed = "FAIL.TXT" in map(str.upper, os.listdir(drive.path))
                return drive, read_report(drive.path / "FAIL.TXT") if has_failed else None
    return None
