"""Pyodide, its packages and onnxruntime-web as the browser's trainer downloads them: trimmed and compressed.

A static host may compress nothing, and the files as published are three times the size. The browser can undo only
gzip, but Python can undo xz, so that is used for whatever is not needed to start Python.
"""

import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path

# package.json pins the npm packages.
PIP_DOWNLOAD = (
    "--platform=pyemscripten_2026_0_wasm32",
    "--python-version=3.14",
    "numpy==2.6.0",
    # To make a hex:
    "intelhex==2.3.0",
    "micropython-microbit-fs==0.1.2",
    "packaging==26.4",
    "glin-profanity==4.1.0",  # for its list of rude words
    # To read .xlsx and .docx:
    "openpyxl==3.1.5",
    "et-xmlfile==2.0.0",
    "mammoth==1.13.1",
    "cobble==0.1.4",
)
_PYODIDE = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json")
_UNUSED_IN_PACKAGES = re.compile(
    r"^numpy/(.*/)?(tests|testing|f2py|fft|polynomial|include)/|_tests\.|\.(pyi|pxd|a)$|/RECORD$|/microbitv1/.*hex$"
    r"|^glin_profanity/(?!__init__.py|data/dictionaries/english.json)"
)
_UNUSED_IN_PYTHON = re.compile(r"^(_pyrepl|unittest|multiprocessing|xmlrpc|wsgiref)/|^(pdb|pydoc|doctest)\.py")


def pack_runtime(node_modules: Path, wheels: Iterable[Path]) -> dict[str, bytes]:
    pyodide, onnxruntime = node_modules / "pyodide", node_modules / "onnxruntime-web" / "dist"
    files = {name: (pyodide / name).read_bytes() for name in _PYODIDE} | {
        "python_stdlib.zip": _trimmed([pyodide / "python_stdlib.zip"], _UNUSED_IN_PYTHON),
        "packages.zip.xz": lzma.compress(_trimmed(wheels, _UNUSED_IN_PACKAGES)),
        "onnxruntime.mjs": (onnxruntime / "ort.wasm.bundle.min.mjs").read_bytes(),
        "onnxruntime.wasm.xz": lzma.compress((onnxruntime / "ort-wasm-simd-threaded.wasm").read_bytes()),
    }
    return {name: gzipped(content) for name, content in files.items()}


def gzipped(content: bytes) -> bytes:
    """Every download is, even an xz file: the page relies on the checksum."""
    return gzip.compress(content, mtime=0)


def stored_zip(files: Mapping[str, bytes]) -> bytes:
    """Not compressed, since compressing the whole is smaller."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in sorted(files.items()):
            writer.writestr(zipfile.ZipInfo(name), content)  # undated, so that the same files give the same bytes
    return archive.getvalue()


def _trimmed(archives: Iterable[Path], unused: re.Pattern[str]) -> bytes:
    files: dict[str, bytes] = {}
    for archive in archives:
        with zipfile.ZipFile(archive) as reader:
            files |= {name: reader.read(name) for name in reader.namelist() if not unused.search(name)}
    return stored_zip(files)
