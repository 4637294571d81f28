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
from bitflow_host.web.folders import PAGE_FOLDER, files_under

_PACKER = Path(trainer_runtime.__file__)
_COMPILER = Path(__file__).with_name("compile_python.mjs")
# What esbuild bundles, with its format and the licence of its library.
_BUNDLES = {
    "codemirror": ("esm", "@codemirror/view/LICENSE"),
    "microbit": ("esm", "@microbit/microbit-connection/LICENSE.md"),
    "workbox": ("iife", "workbox-precaching/LICENSE"),
}
_SCRIPTS = [_COMPILER, *(PAGE_FOLDER / "libraries" / f"{name}.js" for name in _BUNDLES)]
_PINS = [FIRMWARE_FOLDER.parent / name for name in ("package.json", "package-lock.json")]
_LONGEST_FETCH_SECONDS = 600


class NoLibraries(BitFlowError):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"The page has a plain program box and no trainer, as {cause}. {remedy}, and run this again.")


def library_files(on_fetch: Callable[[], None] = lambda: None) -> dict[str, bytes]:
    """By their paths in the site. `on_fetch` is called first if they are not in the cache."""
    pins = hashlib.sha256(b"".join(path.read_bytes() for path in [*_PINS, _PACKER, *_SCRIPTS])).hexdigest()
    folder = platformdirs.user_cache_path("bitflow", appauthor=False) / f"libraries-{pins[:12]}"
    try:
        if not folder.is_dir():
            _fetch(folder, on_fetch)
        return {f"libraries/{name}": content for name, content in files_under(folder).items()}
    except OSError as error:
        raise NoLibraries(f"its libraries cannot be kept in {folder} ({error.strerror})", "Put that right") from error


def _fetch(folder: Path, on_fetch: Callable[[], None]) -> None:
    npm, node = shutil.which("npm"), shutil.which("node")
    if npm is None or node is None:
        raise NoLibraries("fetching its libraries needs npm", "Install Node.js 20 or later")
    on_fetch()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as name:
        work = Path(name)
        for path in [*_PINS, *_SCRIPTS]:
            shutil.copy(path, work)
        omitted = ["--omit=dev", "--omit=peer"]  # the peers are for Bluetooth in phone apps
        _run("npm", [npm, "ci", *omitted, "--ignore-scripts", "--no-audit", "--fetch-retries=0"], work)
        modules = work / "node_modules"
        for library, (form, licence) in _BUNDLES.items():
            bundle = [f"{library}.js", "--bundle", "--minify", f"--format={form}", "--outdir=libraries"]
            _run("esbuild", [npm, "exec", "--offline", "--", "esbuild", *bundle], work)
            shutil.copy(modules / licence, work / "libraries" / f"{library}-licence.txt")
        download = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
        _run("pip", [*download, *trainer_runtime.PIP_DOWNLOAD], work)
        trainer_runtime.unpack_python(modules, work.glob("*.whl"), work / "python")
        _run("node", [node, _COMPILER.name, str(work / "python")], work)
        (work / "libraries" / "trainer").mkdir()
        for file, content in trainer_runtime.pack_runtime(modules, work / "python").items():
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
