"""The files that make up the site: the page, a hex for each model, and the list that ties them together."""

import hashlib
import json
import re
from collections.abc import Sequence

from bitflow_host.build.hexfile import build_hex
from bitflow_host.errors import BitFlowError
from bitflow_host.model.credits import credits_text
from bitflow_host.model.shipped import load_model, shipped_models
from bitflow_host.model.weights import Weights
from bitflow_host.model.writing import kind_of
from bitflow_host.web.board_facts import board_facts
from bitflow_host.web.folders import PAGE_FOLDER, files_under
from bitflow_host.web.languages import language_files
from bitflow_host.web.offline import SERVICE_WORKER, WORKBOX, service_worker
from bitflow_host.web.trainer import RUNTIME_FOLDER, trainer_files

MANIFEST = "bitflow.json"
_SOFTWARE = """BitFlow is under the MIT licence. The hex files include MicroPython for the BBC micro:bit (MIT).

The page uses CodeMirror, Workbox and the Micro:bit Educational Foundation's microbit-connection. Their licences (MIT)
are in the folder libraries. The trainer uses onnxruntime-web (MIT), Pyodide (MPL 2.0, source at pyodide.org), Python
(PSF licence), and Python packages whose licences are inside its download.
"""


def offered_models(chosen: Sequence[str]) -> dict[str, Weights]:
    """The chosen models, then the other shipped ones, by the names of their hex files."""
    # By length, so that base-multilingual, which is of least use on a board, comes last.
    shipped = {name: load_model(name) for name in sorted(shipped_models(), key=len)}
    shipped_names = {weights.checksum: name for name, weights in shipped.items()}
    models = {}
    for model in chosen:
        weights = load_model(model)
        if weights.vocabulary is None:
            raise BitFlowError(
                f"{model} has no vocabulary, and the page sends text. Use a model made by `bitflow export`, "
                "or `bitflow generate --ids`."
            )
        own_name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{weights.name}-{weights.checksum}")
        models[shipped_names.get(weights.checksum, own_name)] = weights
    return {_hex_name(name): weights for name, weights in (models | shipped).items()}


def is_shipped(file: str) -> bool:
    return file in map(_hex_name, shipped_models())


def _hex_name(model: str) -> str:
    return f"bitflow-{model}.hex"


def _credits() -> bytes:
    """With a byte-order mark, as a host may not say that it is UTF-8."""
    return f"{_SOFTWARE}\n{credits_text()}".encode("utf-8-sig")


def site_files(models: dict[str, Weights], libraries: dict[str, bytes], bridge: str | None = None) -> dict[str, bytes]:
    """`bridge` is what the server offers the page in place of Web Serial: "emulator" or "board"."""
    languages, catalogues = language_files()
    page = {
        **catalogues,
        "credits.txt": _credits(),
        **{name: content for name, content in files_under(PAGE_FOLDER).items() if not name.startswith("libraries/")},
        **{name: content for name, content in libraries.items() if not name.startswith(RUNTIME_FOLDER)},
    }
    del page[SERVICE_WORKER]
    workbox = page.pop(WORKBOX, None)
    trainer, downloads = trainer_files(libraries)
    files = {file: build_hex(weights).encode() for file, weights in models.items()} | page | downloads
    manifest = {
        "bridge": bridge,
        "hasLibraries": bool(libraries),
        "trainer": trainer,
        "models": [
            {
                "name": weights.name,
                "file": file,
                "checksum": weights.checksum,
                "kind": kind_of(weights),
                "isShipped": is_shipped(file),
            }
            for file, weights in models.items()
        ],
        **languages,
        **board_facts(),
        "exportedFiles": [*files, SERVICE_WORKER],
    }
    manifest["version"] = hashlib.sha256(b"".join([json.dumps(manifest).encode(), *files.values()])).hexdigest()[:12]
    files = {MANIFEST: json.dumps(manifest, indent=2).encode(), **files}
    on_demand = [listed["file"] for listed in trainer["onDemand"].values()]
    # Last, so that a browser which meets an export half done does not yet see a new version.
    return files | {SERVICE_WORKER: service_worker(files, workbox, on_demand)}
