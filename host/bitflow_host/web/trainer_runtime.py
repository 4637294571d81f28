"""Pyodide, its packages and onnxruntime-web as the browser's trainer downloads them: trimmed, compiled and gzipped.

A static host may compress nothing, and a browser can undo gzip far more quickly than Python in it can undo anything.
"""

import gzip
import io
import json
import re
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from bitflow_host.web.folders import files_under

# package.json pins the npm packages.
PIP_DOWNLOAD = (
    "--platform=pyemscripten_2026_0_wasm32",
    "--python-version=3.14",
    "numpy==2.6.0",
    # To make a hex:
    "intelhex==2.3.0",
    "micropython-microbit-fs==0.1.2",
    "packaging==26.4",
    "glin-profanity==4.1.0",  # for its lists of rude words
    # To read .xlsx:
    "openpyxl==3.1.5",
    "et-xmlfile==2.0.0",
    "babel==2.19.0",
)
_PYODIDE = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json")
_UNUSED_IN_PACKAGES = re.compile(
    r"^numpy/(.*/)?(tests|testing|f2py|fft|polynomial|include)/|_tests\.|\.(pyi|pxd|a)$|/RECORD$|\.hex$"
    r"|^glin_profanity/(?!__init__.py|data/dictionaries/)|^intelhex/test\.py|\.data/scripts/"
    r"|^babel/(messages/|locale-data/(?!(root|en|de|es|fr)\.dat))"
)
_UNUSED_IN_PYTHON = re.compile(
    r"^(_pyrepl|unittest|multiprocessing|xmlrpc|wsgiref|sqlite3|dbm)/"
    r"|^(pdb|pydoc|doctest|_pydecimal|_pydatetime|_pyio|pickletools|mailbox|imaplib|smtplib|ftplib|optparse)\.py"
)
# onnxruntime reserves all of its memory's largest size, in pages of 64 KB. iPads refuse 4 GB, and we need under 0.2.
_MEMORY_ASKED, _MEMORY_NEEDED = b"initial:256,maximum:65536", b"initial:256,maximum:8192"


def unpack_python(node_modules: Path, wheels: Iterable[Path], folder: Path) -> None:
    """What is used of the standard library and the wheels, for compile_python.mjs."""
    parts = [(node_modules / "pyodide" / "python_stdlib.zip", "standard", _UNUSED_IN_PYTHON)]
    for archive, place, unused in parts + [(wheel, "packages", _UNUSED_IN_PACKAGES) for wheel in wheels]:
        with zipfile.ZipFile(archive) as reader:
            reader.extractall(folder / place, [name for name in reader.namelist() if not unused.search(name)])


def pack_runtime(node_modules: Path, python: Path) -> dict[str, bytes]:
    """`python` is the folder of `unpack_python`."""
    pyodide, onnxruntime = node_modules / "pyodide", node_modules / "onnxruntime-web" / "dist"
    before, after = (onnxruntime / "ort.wasm.bundle.min.mjs").read_bytes().split(_MEMORY_ASKED)
    files = {name: (pyodide / name).read_bytes() for name in _PYODIDE} | {
        "python_stdlib.zip": _stored_zip(files_under(python / "standard")),
        "packages": end_to_end(files_under(python / "packages")),
        "onnxruntime.mjs": before + _MEMORY_NEEDED + after,
        "onnxruntime.wasm": (onnxruntime / "ort-wasm-simd-threaded.wasm").read_bytes(),
    }
    return {name: gzipped(content) for name, content in files.items()}


def gzipped(content: bytes) -> bytes:
    return gzip.compress(content, mtime=0)


def end_to_end(files: Mapping[str, bytes]) -> bytes:
    """A line of JSON that gives each file's size, then the files. The browser uses them where they lie."""
    ordered = dict(sorted(files.items()))
    return b"".join(
        [json.dumps({name: len(data) for name, data in ordered.items()}).encode(), b"\n", *ordered.values()]
    )


def _stored_zip(files: Mapping[str, bytes]) -> bytes:
    """Not compressed, since compressing the whole is smaller."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in sorted(files.items()):
            writer.writestr(zipfile.ZipInfo(name), content)  # undated, so that the same files give the same bytes
    return archive.getvalue()
