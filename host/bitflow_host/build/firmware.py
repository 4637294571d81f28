"""Everything in a hex that is the same for every model. It can be built beforehand, for a browser to use."""

import json
from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version

from bitflow_host.build.assembler import layout
from bitflow_host.build.intel_hex import Spans, official_spans
from bitflow_host.build.linking import USERS, WRITERS
from bitflow_host.build.packing import primer
from bitflow_host.build.text_tables import firmware_tables

_SERVER_FILES = (
    "main.py",
    *(
        f"bitflow_{name}.py"
        for name in ("answers", "damaged", "lines", "requests", "server", "serving", "stream", "toy")
    ),
)


@dataclass(frozen=True)
class Firmware:
    version: str
    micropython: Spans
    kernels: dict[str, bytes]  # not yet linked
    # Both of these are by who uses them: "writers" or "labellers".
    resident: dict[str, list[str]]  # the kernels that Python calls
    tables: dict[str, dict[int, bytes]]  # by the setting that points to each
    library: dict[str, bytes]  # the files that `import bitflow` needs
    server: dict[str, bytes]  # the files that a user's program takes the place of

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=lambda data: b64encode(data).decode())

    @classmethod
    def from_json(cls, text: str) -> "Firmware":
        record = json.loads(text)
        record["micropython"] = [(address, b64decode(data)) for address, data in record["micropython"]]
        for name in ("kernels", "library", "server"):
            record[name] = {key: b64decode(data) for key, data in record[name].items()}
        for user, tables in record["tables"].items():
            record["tables"][user] = {int(setting): b64decode(data) for setting, data in tables.items()}
        return cls(**record)


@cache
def built_firmware() -> Firmware:
    from bitflow_host.build.shrink import firmware_modules, kernel_code, resident_kernels  # a browser has no minifier

    modules = firmware_modules()
    tables: dict[str, dict[int, bytes]] = {user: {layout().PRIMER_AT: primer()} for user in USERS}
    for user, own in tables.items():
        own |= {at: table for at, table in firmware_tables().items() if user == WRITERS and isinstance(table, bytes)}
        for module in modules.values():
            own |= module.stored if module.used_by in (None, user) else {}
    return Firmware(
        version("bitflow-moe"),
        official_spans(),
        kernel_code(),
        {user: resident_kernels(user) for user in USERS},
        tables,
        library={name: module.file for name, module in modules.items() if name not in _SERVER_FILES},
        server={name: module.file for name, module in modules.items() if name in _SERVER_FILES},
    )
