"""The one error type that users see, and the operating system's errors in its terms."""

import errno
from typing import NamedTuple

Fact = str | int | float

FULL_DISK = "Free some space on that disk or, if it is the temporary folder that is full, set TMPDIR to another one."
_NO_PERMISSION = "Check that you may use it and each folder above it, and that no other program has it open."
_NEXT_STEPS = {
    errno.EACCES: _NO_PERMISSION,
    errno.EPERM: _NO_PERMISSION,
    errno.ENAMETOOLONG: "Give a shorter name.",
    errno.ENOSPC: FULL_DISK,
    errno.EDQUOT: FULL_DISK,
    errno.EFBIG: FULL_DISK,
    errno.EROFS: "Choose a place where you may write.",
    errno.EEXIST: "A file is in the way of a folder, so choose another name.",
    errno.ENOTDIR: "A part of that path is a file and not a folder, so check its name.",
}
_LONGEST_SHOWN = 200


class BitFlowError(Exception):
    """Something the user can put right. The message names the cause and the next step, for the command line.

    An error that can reach the page also has a code and its facts, from which the page words it in its own way.
    """

    def __init__(self, message: str, code: str = "", **facts: Fact) -> None:
        super().__init__(message)
        self.code, self.facts = code, facts


class Remark(NamedTuple):
    """Something that the user should know, and that stops nothing. Its parts are those of an error."""

    message: str
    code: str
    facts: dict[str, Fact]


def remark(message: str, code: str, **facts: Fact) -> Remark:
    return Remark(message, code, facts)


def explain_os_error(error: OSError, verb: str = "use", path: object = None) -> BitFlowError:
    """For example "Cannot write x.bin: Permission denied. Check that...". By default the path is the error's own."""
    cause = error.strerror or str(error)
    if cause.startswith("No usable temporary directory"):  # how tempfile reports that every one is full
        return BitFlowError("The temporary folder is full or read-only. Free some space, or set TMPDIR to another one.")
    name = str(path or error.filename or "a file")
    shown = name if len(name) <= _LONGEST_SHOWN else f"{name[:60]}..."
    next_step = _NEXT_STEPS.get(error.errno or 0, "Check that, and try again.")
    if error.errno == errno.ENAMETOOLONG and verb == "read":
        next_step += " If this is the text itself, save it in a file and name that."
    return BitFlowError(f"Cannot {verb} {shown}: {cause}. {next_step}")
