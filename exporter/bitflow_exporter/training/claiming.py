"""Keeping a run's folder to one training at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bitflow_exporter.training.run import CHECKPOINT_FILE, LOCK_FILE, PLAN_FILE, is_unstarted
from bitflow_host.errors import BitFlowError, explain_os_error
from bitflow_host.files import PARTIAL_FILES, as_argument


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system holds the lock, so a training that is killed leaves the folder free."""
    lock = FileLock(folder / LOCK_FILE, timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise BitFlowError(
            f"Another training is using {folder}. Wait for it to end, or give -o another name."
        ) from error
    except OSError as error:
        raise explain_os_error(error, "write", folder) from error
    try:
        yield
    finally:
        lock.release()


def require_unused(folder: Path) -> None:
    """A look that creates nothing, so that a wrong -o is refused before the text is read."""
    if (folder / LOCK_FILE).is_file():
        with locked(folder):
            pass
    _require_no_work_in(folder)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Lock a folder for a new run, and clear what a start that was killed left there."""
    with locked(folder):
        _require_no_work_in(folder)
        for path in (folder / CHECKPOINT_FILE, folder / PLAN_FILE, *folder.glob(PARTIAL_FILES)):
            path.unlink(missing_ok=True)
        yield


def _require_no_work_in(folder: Path) -> None:
    if not folder.exists() or is_unstarted(folder) or (folder.is_dir() and not any(folder.iterdir())):
        return
    resume = f", or go on with that run: bitflow train --resume -o {as_argument(folder)}"
    raise BitFlowError(f"{folder} already exists. Give -o a new name{resume if (folder / PLAN_FILE).exists() else '.'}")
