"""What the page must know about a board, taken from the Python that owns each fact."""

import ast
from typing import Any

from bitflow_exporter.browser.examples import page_examples
from bitflow_host import hardware
from bitflow_host.build.assembler import layout
from bitflow_host.build.program import LOOK_ALIKES
from bitflow_host.build.shrink import firmware_files
from bitflow_host.client import handshake, protocol
from bitflow_host.files import FIRMWARE_FOLDER
from bitflow_host.flashing import snippets
from bitflow_host.model.config import LARGEST_SETTING

_IDENTITY_BYTES = 256  # its length is one byte
_EXAMPLES_FOLDER = FIRMWARE_FOLDER.parent / "examples"


def board_facts() -> dict[str, Any]:
    """page/site.js gives their types."""
    return {
        "limits": {
            "baudRate": hardware.BAUD_RATE,
            "fileChunks": hardware.FILE_CHUNKS,
            "chunkBytes": hardware.CHUNK_DATA_BYTES,
            "longestRequest": protocol.LONGEST_REQUEST,
            "mostTokens": protocol.MOST_TOKENS,
            "tokensInAReply": protocol.TOKENS_IN_A_REPLY,
            "largestSeed": protocol.LARGEST_SEED,
            "drawnSeeds": protocol.DRAWN_SEEDS,
            "largestSetting": LARGEST_SETTING,
            "pacedBytes": protocol.PACED_BYTES,
            "pacedSeconds": protocol.PACED_SECONDS,
            "pricedTokens": protocol.PRICED_TOKENS,
        },
        "snippets": {
            "defaultProgram": firmware_files()["main.py"].decode(),
            "startServer": handshake.START_SERVER.decode(),
            "prime": str(snippets.PRIME),  # too large for a number in JavaScript
            "defineFileTools": snippets.DEFINE_FILE_TOOLS,
            "listFiles": snippets.LIST_FILES,
            "findDataLog": snippets.FIND_DATA_LOG,
            "readIdentity": "import bitflow\n" + snippets.READ_FLASH.format(layout().IDENTITY_START, _IDENTITY_BYTES),
            "stop": snippets.STOP,
            "defineInput": snippets.DEFINE_INPUT,
            "wantsLine": snippets.WANTS_LINE.decode(),
        },
        "lookAlikes": [{"characters": characters, "plain": plain} for characters, _, plain, _ in LOOK_ALIKES],
        "functions": board_functions(),
        "examples": page_examples(_EXAMPLES_FOLDER),
    }


def board_functions() -> list[dict[str, str]]:
    """What the editor offers after `bitflow.`"""
    module = ast.parse((FIRMWARE_FOLDER / "bitflow.py").read_bytes())
    return [
        {
            "label": node.name,
            "detail": f"({', '.join(argument.arg for argument in node.args.args)})",
            "info": (ast.get_docstring(node) or "").partition("\n\n")[0].replace("`", ""),
        }
        for node in module.body
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
    ]
