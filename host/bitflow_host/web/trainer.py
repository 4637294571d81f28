"""The part of the site that trains in the browser: its downloads, and the list of them that the page reads."""

import base64
import hashlib
import re
from pathlib import Path
from typing import Any

import bitflow_exporter
import bitflow_host
from bitflow_exporter.browser.reading import LARGEST_TEXT
from bitflow_exporter.browser.requests import FIRMWARE_FILE
from bitflow_exporter.browser.trying import can_try
from bitflow_host.build.firmware import built_firmware
from bitflow_host.files import FIRMWARE_FOLDER, WEIGHTS_FOLDER
from bitflow_host.model.shipped import load_model, shipped_models
from bitflow_host.web.trainer_runtime import end_to_end, gzipped

RUNTIME_FOLDER = "libraries/trainer/"
_OTHER_LANGUAGE = re.compile(r"-(?!en$)[a-z]{2}$")  # ends the name of a dictionary
# These need a board, a terminal or torch.
_NOT_FOR_THE_BROWSER = {"__pycache__", "bench", "bundled", "cli", "client", "emulator", "flashing", "network", "web"}


def trainer_files(libraries: dict[str, bytes]) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Returns the manifest's entry and the downloads."""
    packed = {
        path.removeprefix(RUNTIME_FOLDER): data for path, data in libraries.items() if path.startswith(RUNTIME_FOLDER)
    }
    parts: dict[str, dict[str, bytes]] = {"downloads": packed, "keptOffline": {}, "onDemand": {}}
    if packed:
        packed["bitflow"] = gzipped(end_to_end(_own_files()))
        for path in sorted(WEIGHTS_FOLDER.glob("dictionary*")):
            if path.suffix != ".md":
                part = "onDemand" if _OTHER_LANGUAGE.search(path.stem) else "keptOffline"
                parts[part][path.name] = gzipped(path.read_bytes())
    files: dict[str, bytes] = {}

    def listed(name: str, data: bytes) -> dict[str, Any]:
        digest = hashlib.sha256(data).digest()
        # A browser keeps these for good, so each name changes with the content. No host acts on this suffix, as on .gz.
        files[file := f"downloads/{name}.{digest.hex()[:12]}.pack"] = data
        return {"file": file, "bytes": len(data), "sha256": base64.b64encode(digest).decode()}

    entry = {
        **{part: {name: listed(name, data) for name, data in named.items()} for part, named in parts.items()},
        "largestText": LARGEST_TEXT,
        "models": [name for name in shipped_models() if can_try(load_model(name))],
    }
    return entry, files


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
