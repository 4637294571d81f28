"""The files that make up the site: the page, a hex for each model, and the list that ties them together."""

import json
import re
from pathlib import Path

from bitflow_host.build.hexfile import build_hex
from bitflow_host.build.shrink import firmware_files
from bitflow_host.errors import BitFlowError
from bitflow_host.files import write_whole
from bitflow_host.flashing.board_files import FIND_LOGGING
from bitflow_host.model.shipped import load_model, shipped_models
from bitflow_host.model.vocabulary import Markers
from bitflow_host.model.weights import Weights
from bitflow_host.web.libraries import files_under

MANIFEST = "bitflow.json"
_PAGE_FOLDER = Path(__file__).parent / "page"
_NO_LIBRARIES = (
    "This copy of the page cannot train. Ask whoever set it up to install Node.js and run `bitflow web` again."
)


def offered_models(first: str) -> dict[str, Weights]:
    """`first` and the shipped models, by the names of their hex files."""
    chosen = load_model(first)
    if chosen.vocabulary is None:
        raise BitFlowError(
            f"{first} has no vocabulary, and the page sends text. Use a model made by `bitflow export`, "
            "or `bitflow generate --ids`."
        )
    shipped = {name: load_model(name) for name in shipped_models()}
    own_name = re.sub(r"[^A-Za-z0-9_-]", "_", f"{chosen.name}-{chosen.checksum}")
    name = next((name for name, weights in shipped.items() if weights.checksum == chosen.checksum), own_name)
    return {f"bitflow-{name}.hex": weights for name, weights in ({name: chosen} | shipped).items()}


def site_files(models: dict[str, Weights], libraries: dict[str, bytes], bridge: str | None = None) -> dict[str, bytes]:
    """`bridge` is what the server offers the page in place of Web Serial: "emulator" or "board"."""
    manifest = {
        "bridge": bridge,
        "hasLibraries": bool(libraries),
        "noLibraries": _NO_LIBRARIES,
        "trainer": None,
        "defaultProgram": firmware_files()["main.py"].decode(),
        "findLogging": FIND_LOGGING,
        "models": [
            {
                "name": weights.name,
                "file": file,
                "checksum": weights.checksum,
                "answers": weights.template.after_prompt[-1:]
                == (Markers.of(weights.config.vocabulary_size).prompt_end,),
            }
            for file, weights in models.items()
        ],
    }
    return {
        MANIFEST: json.dumps(manifest, indent=2).encode(),  # first, so that a half-written export is known as ours
        **{file: build_hex(weights).encode() for file, weights in models.items()},
        **{name: content for name, content in files_under(_PAGE_FOLDER).items() if not name.startswith("libraries/")},
        **libraries,
    }


def export_site(folder: Path, files: dict[str, bytes]) -> None:
    """An earlier export is replaced. Nobody else's files are."""
    in_the_way = [name for name in files if (folder / name).exists()]
    if in_the_way and MANIFEST not in in_the_way:
        raise BitFlowError(
            f"{folder} already has {', '.join(in_the_way)}, and is not an earlier export. Give --export a new folder."
        )
    for name, content in files.items():
        write_whole(folder / name, content)
