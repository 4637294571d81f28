"""Finding the files that a path stands for."""

from collections.abc import Iterator
from pathlib import Path

from bitflow_exporter.reading.formats import SUFFIXES
from bitflow_exporter.reading.options import quoted
from bitflow_host.errors import BitFlowError


def files_in(path: Path) -> tuple[list[Path], list[str]]:
    """Returns the files to read, in order, and a note that names whatever else a folder holds."""
    if not path.exists():
        if " " in path.name and not path.suffix[1:].isalnum():
            raise BitFlowError(
                f"There is no file or folder {quoted(str(path), 80)}. Check its name or, if this is the text itself, "
                "save it in a file and name that."
            )
        raise BitFlowError(f"There is no file or folder {path}. Check its name.")
    if not path.is_dir():
        return [path], []
    files, skipped = [], []
    for entry in _entries(path):
        # Word and Excel keep a file named ~$... beside one that is open.
        if entry.suffix.lower() in SUFFIXES and entry.is_file() and not entry.name.startswith("~$"):
            files.append(entry)
        else:
            skipped.append(quoted(entry.relative_to(path).as_posix() + "/" * entry.is_dir(), 300))
    kinds, others = ", ".join(SUFFIXES), ", ".join(skipped)
    if not files:
        has = (
            f"It has only {others}. Name one of those to see how to convert it." if skipped else "Put your text in it."
        )
        raise BitFlowError(f"The folder {path} has no {kinds} files. {has}")
    return files, [f"Skipped in {path}: {others}. A folder means its {kinds} files."] * bool(skipped)


def _entries(folder: Path) -> Iterator[Path]:
    """All that is not hidden. A training run, or a link to a folder, is one entry."""
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        is_run = entry.is_dir() and (entry / "run.json").exists()
        if entry.is_dir() and not entry.is_symlink() and not is_run:
            yield from _entries(entry)
        else:
            yield entry
