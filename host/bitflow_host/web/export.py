"""Writing the site to a folder. An earlier export there is replaced whole, and nobody else's files are touched."""

import json
import re
from contextlib import suppress
from pathlib import Path

from bitflow_host.errors import BitFlowError
from bitflow_host.files import write_whole
from bitflow_host.web.site import MANIFEST

# Release 0.2.0's manifest had no list of files, and it left the hex of each earlier --model in the folder.
_OLD_PAGE = re.compile(
    r"(bytes|connection|conversation|dom|link|model|page|problems|program-panel|programs|protocol|repl|shelf"
    r"|talk-panel|transcript|transports)\.js|icon\.svg|index\.html|page\.css|bitflow-[\w-]+-[0-9a-f]{8}\.hex"
)
_MOST_NAMED = 5


def export_site(folder: Path, files: dict[str, bytes]) -> None:
    if folder.exists() and not folder.is_dir():
        raise BitFlowError(f"{folder} is a file. Give --export a new folder.")
    own = _earlier_export(folder)
    if in_the_way := [name for name in files if name not in own and (folder / name).exists()]:
        cause = "which the earlier export did not write" if own else "and is not an earlier export"
        named = ", ".join(in_the_way[:_MOST_NAMED]) + (" and more" if len(in_the_way) > _MOST_NAMED else "")
        raise BitFlowError(f"{folder} already has {named}, {cause}. Give --export a new folder.")
    # The manifest lists every file of ours at each moment, so an export that was cut short is cleared up by the next.
    for name in own - files.keys():
        _remove(folder, name)
    for name in [MANIFEST, *(name for name in files if name != MANIFEST)]:
        write_whole(folder / name, files[name])


def _earlier_export(folder: Path) -> set[str]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if "findLogging" in manifest:
            page = (path.name for path in folder.iterdir() if _OLD_PAGE.fullmatch(path.name))
            names = [*page, *(model["file"] for model in manifest["models"])]
        else:
            names = manifest["exportedFiles"]
        return {
            MANIFEST,
            *(name for name in names if (folder / name).parent.resolve().is_relative_to(folder.resolve())),
        }
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return set()


def _remove(folder: Path, name: str) -> None:
    (folder / name).unlink(missing_ok=True)
    with suppress(OSError):  # a folder that still holds anything stays
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()
