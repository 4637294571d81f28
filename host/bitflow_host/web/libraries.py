"""The page's libraries. They are fetched from npm and PyPI once for each set of pins, and kept in the user's cache."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from bitflow_host.errors import BitFlowError
from bitflow_host.files import FIRMWARE_FOLDER
from bitflow_host.web import trainer_runtime

_PACKER = Path(trainer_runtime.__file__)
_EDITOR = Path(__file__).parent / "page" / "libraries" / "codemirror.js"
_PINS = [FIRMWARE_FOLDER.parent / name for name in ("package.json", "package-lock.json")]
_LONGEST_FETCH_SECONDS = 600


class NoLibraries(BitFlowError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"The page has a plain program box and no trainer, as {cause}. {remedy}, and run this again.")


def library_files(on_fetch: Callable[[], None] = lambda: None) -> dict[str, bytes]:
    """By their paths in the site. `on_fetch` is called first if they are not in the cache."""
    pins = hashlib.sha256(b"".join(path.read_bytes() for path in [*_PINS, _PACKER, _EDITOR])).hexdigest()
    folder = platformdirs.user_cache_path("bitflow", appauthor=False) / f"libraries-{pins[:12]}"
    try:
        if not folder.is_dir():
            _fetch(folder, on_fetch)
        return {f"libraries/{name}": content for name, content in files_under(folder).items()}
    except OSError as error:
        raise NoLibraries(f"its libraries cannot be kept in {folder} ({error.strerror})", "Put that right") from error


def files_under(folder: Path) -> dict[str, bytes]:
    paths = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _fetch(folder: Path, on_fetch: Callable[[], None]) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise NoLibraries("fetching its libraries needs npm", "Install Node.js 20 or later")
    on_fetch()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as name:
        work = Path(name)
        for path in [*_PINS, _EDITOR]:
            shutil.copy(path, work)
        _run("npm", [npm, "ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--fetch-retries=0"], work)
        bundle = [_EDITOR.name, "--bundle", "--minify", "--format=esm", "--outdir=libraries"]
        _run("esbuild", [npm, "exec", "--offline", "--", "esbuild", *bundle], work)
        for place in ("codemirror", "trainer"):
            (work / "libraries" / place).mkdir()
        shutil.copy(work / "node_modules" / "@codemirror" / "view" / "LICENSE", work / "libraries" / "codemirror")
        download = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
        _run("pip", [*download, *trainer_runtime.PIP_DOWNLOAD], work)
        for file, content in trainer_runtime.pack_runtime(work / "node_modules", work.glob("*.whl")).items():
            (work / "libraries" / "trainer" / file).write_bytes(content)
        try:
            (work / "libraries").rename(folder)  # in one step, so that a folder in the cache is whole
        except OSError:
            if not folder.is_dir():  # or another process got there first
                raise


def _run(tool: str, command: list[str], folder: Path) -> None:
    try:
        subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=_LONGEST_FETCH_SECONDS)
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        said = (error.stderr or b"").decode(errors="replace").strip().partition("\n")[0].strip() or "no answer"
        raise NoLibraries(f"{tool} could not get its libraries ({said})", "Check the network") from error
