"""The part of the site that trains in the browser: its downloads, and the list of them that the page reads."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bitflow_exporter
import bitflow_host
from bitflow_exporter.browser.reading import LARGEST_TEXT, TOO_LARGE
from bitflow_exporter.browser.requests import FIRMWARE_FILE
from bitflow_exporter.browser.trying import can_try
from bitflow_host.build.firmware import built_firmware
from bitflow_host.files import FIRMWARE_FOLDER
from bitflow_host.model.shipped import load_model, shipped_models
from bitflow_host.web.trainer_runtime import gzipped, stored_zip

RUNTIME_FOLDER = "libraries/trainer/"
# These need a board, a terminal or torch.
_NOT_FOR_THE_BROWSER = {"__pycache__", "bench", "bundled", "cli", "client", "emulator", "flashing", "network", "web"}


def trainer_files(libraries: dict[str, bytes], page_files: Iterable[str]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Returns the manifest's entry and the downloads. `page_files` are what the page needs to open offline."""
    packed = {
        path.removeprefix(RUNTIME_FOLDER): data for path, data in libraries.items() if path.startswith(RUNTIME_FOLDER)
    }
    if packed:
        packed["bitflow.zip"] = gzipped(stored_zip(_own_files()))
    # A browser keeps these for good, so each name changes with the content. No host acts on this suffix, as on .gz.
    paths = {name: f"downloads/{name}.{hashlib.sha256(data).hexdigest()[:12]}.pack" for name, data in packed.items()}
    entry = {
        "downloads": {name: {"file": paths[name], "bytes": len(data)} for name, data in packed.items()},
        "pageFiles": list(page_files),
        "largestText": LARGEST_TEXT,
        "tooLarge": TOO_LARGE,
        "models": [name for name in shipped_models() if can_try(load_model(name))],
    }
    return entry, {paths[name]: data for name, data in packed.items()}


def _own_files() -> dict[str, bytes]:
    """Our packages, laid out as a wheel lays them out."""
    paths = {}
    for package in (bitflow_host, bitflow_exporter):
        root = Path(package.__path__[0]).parent
        for path in (root / package.__name__).rglob("[!.]*"):
            if path.is_file() and _NOT_FOR_THE_BROWSER.isdisjoint(path.relative_to(root).parts):
                paths[path.relative_to(root).as_posix()] = path
    paths |= {f"bitflow_host/bundled/firmware/{path.name}": path for path in FIRMWARE_FOLDER.glob("*.py")}
    paths |= {f"bitflow_host/bundled/weights/{path.name}": path for path in shipped_models().values()}
    built = {f"bitflow_exporter/browser/{FIRMWARE_FILE.name}": built_firmware().to_json().encode()}
    return {name: path.read_bytes() for name, path in paths.items()} | built
