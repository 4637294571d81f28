"""Writing files whole or not at all, and finding the files that ship with BitFlow."""

import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from bitflow_host.errors import BitFlowError

_PACKAGE = Path(__file__).parent
# A wheel carries these folders inside the package; a checkout has them at its root.
_SHIPPED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent.parent
FIRMWARE_FOLDER = _SHIPPED / "firmware"
WEIGHTS_FOLDER = _SHIPPED / "weights"


def write_whole(path: Path, data: bytes) -> None:
    """Replace `path` with `data` in one step, so that an interruption leaves the old file."""
    partial = path.parent / f".{path.name}.{os.getpid()}.partial"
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
        raise BitFlowError(f"Cannot write {path}: {error.strerror}. Choose another place or name.") from error


def as_argument(path: str | Path) -> str:
    """For a command that we suggest, so that it can be pasted even if the path has spaces."""
    return shlex.quote(str(path).replace(os.sep, "/"))  # Path would turn ./chat into the name of a shipped model


def refuse_to_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    for path in inputs:
        if output.exists() and path.exists() and output.samefile(path):
            raise BitFlowError(f"{output} is also an input, and would be overwritten. Give -o another name.")
