"""The page's source, and reading a folder whole."""

from pathlib import Path

PAGE_FOLDER = Path(__file__).parent / "page"


def files_under(folder: Path) -> dict[str, bytes]:
    paths = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
