"""Everything in a hex that is the same for every model. It can be built beforehand, for a browser to use."""

import json
from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version

from bitflow_host.build.assembler import assemble_kernels, firmware_allowance
from bitflow_host.build.image import place_tables
from bitflow_host.build.text_tables import firmware_tables

_SERVER_FILES = ("bitflow_answers.py", "bitflow_requests.py", "bitflow_server.py", "bitflow_toy.py", "main.py")


@dataclass(frozen=True)
class Firmware:
    version: str
    flash: dict[int, bytes]  # the kernels and the firmware's own tables, by address
    svc_handler: int
    library: dict[str, bytes]  # the files that `import bitflow` needs
    server: dict[str, bytes]  # the files that a user's program takes the place of

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=lambda data: b64encode(data).decode())

    @classmethod
    def from_json(cls, text: str) -> "Firmware":
        record = json.loads(text)
        flash, library, server = (
            {key: b64decode(data) for key, data in record[name].items()} for name in ("flash", "library", "server")
        )
        by_address = {int(address): data for address, data in flash.items()}
        return cls(record["version"], by_address, record["svc_handler"], library, server)


@cache
def built_firmware() -> Firmware:
    from bitflow_host.build.shrink import firmware_files  # a browser has no minifier

    kernels, allowance = assemble_kernels(), firmware_allowance()
    for code in kernels.code.values():
        allowance.place(code)
    settings = place_tables(firmware_tables(), allowance)
    if min(allowance.rooms) < 0:
        raise RuntimeError(f"The kernels and their tables are {-min(allowance.rooms)} bytes over their allowance.")
    files = firmware_files()
    return Firmware(
        version("bitflow-moe"),
        {address: bytes(data) for address, data in allowance.contents.items()} | settings,
        kernels.entry("stand_in_for_softdevice"),
        library={name: source for name, source in files.items() if name not in _SERVER_FILES},
        server={name: source for name, source in files.items() if name in _SERVER_FILES},
    )
