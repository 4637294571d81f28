"""Large files of `weights/`, such as a dictionary, which a browser fetches only when they are needed."""

from collections.abc import Awaitable, Callable
from pathlib import Path

download: Callable[[str], Awaitable[bytes]] | None = None  # by the file's name. `on_pyodide` sets it


async def fetch(path: Path) -> None:
    """After this, the file can be read as on a laptop."""
    if download and not path.exists():
        path.write_bytes(await download(path.name))
