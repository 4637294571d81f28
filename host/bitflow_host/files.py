"""Writing files whole or not at all, and finding the files that ship with BitFlow."""

import os
import shlex
from collections.abc import Callable, Iterable
from pathlib import Path

from bitflow_host.errors import BitFlowError, explain_os_error

_PACKAGE = Path(__file__).parent
# A wheel carries these folders inside the package; a checkout has them at its root.
_SHIPPED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent.parent
FIRMWARE_FOLDER = _SHIPPED / "firmware"
WEIGHTS_FOLDER = _SHIPPED / "weights"
PARTIAL_FILES = ".*.[0-9]*.partial"  # what a kill during `write_whole` leaves behind
_LARGEST_OUTPUT = 8_000_000


def write_whole(path: Path, data: bytes) -> None:
    """Replace `path` with `data` in one step, so that an interruption leaves the old file."""
    partial = path.parent / f".{path.name[:40]}.{os.getpid()}.partial"  # short, as the name may be the longest
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise explain_os_error(error, "write", path) from error


def as_argument(path: str | Path) -> str:
    """For a command that we suggest, so that it can be pasted even if the path has spaces."""
    return shlex.quote(str(path).replace(os.sep, "/"))  # Path would turn ./chat into the name of a shipped model


def refuse_to_overwrite(
    output: Path, inputs: Iterable[Path] = (), is_own_kind: Callable[[bytes], bool] = lambda data: True
) -> None:
    """Call this before the work. `output` may be new, empty, or an earlier output that is none of the inputs.

    `is_own_kind` is given the first 8 MB of the file that is there, and says whether this command makes such files.
    """
    try:
        if not output.exists():
            return
        if any(os.path.exists(path) and output.samefile(path) for path in inputs):
            raise BitFlowError(f"{output} is also an input, and would be overwritten. Give -o another name.")
        if not output.is_file():
            raise BitFlowError(f"{output} is a folder or a device. Give -o the name of a file.")
        with output.open("rb") as file:
            data = file.read(_LARGEST_OUTPUT)
    except OSError as error:
        raise explain_os_error(error, "write", output) from error
    if data and not is_own_kind(data):
        raise BitFlowError(
            f"{output} is not a file that this command makes, and would be overwritten. "
            "Give -o another name, or delete that file first."
        )
