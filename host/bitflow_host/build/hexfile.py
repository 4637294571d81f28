"""One hex file from the official MicroPython, our firmware and a model."""

import struct

from micropython_microbit_fs import StorageFullError, get_bundled_hex
from micropython_microbit_fs.device_info import get_device_info_ih
from micropython_microbit_fs.filesystem import add_files_to_hex
from micropython_microbit_fs.hex_utils import hex_to_string, load_hex

from bitflow_host.build.assembler import layout
from bitflow_host.build.firmware import Firmware, built_firmware
from bitflow_host.build.fit import Fit, require_fit
from bitflow_host.build.text_tables import identity
from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import FILE_SYSTEM_BYTES
from bitflow_host.model.weights import Weights

_SVC_VECTOR = 11 * 4
_ONE_SEVENTH = pow(7, -1, 2**32)


def build_hex(weights: Weights, program: bytes | None = None, firmware: Firmware | None = None) -> str:
    """`program` becomes `main.py`, in place of the serial server."""
    fit, firmware = require_fit(weights), firmware or built_firmware()
    # The file system has no empty files.
    files = firmware.library | (firmware.server if program is None else {"main.py": program or b"\n"})
    flash = load_hex(get_bundled_hex(2).content)
    try:
        add_files_to_hex(flash, get_device_info_ih(flash), files)
    except StorageFullError as error:
        taken = sum(len(source) for name, source in files.items() if name != "main.py")
        raise BitFlowError(
            f"The program is too large: it has {len(files['main.py']):,} bytes, and BitFlow's own files take "
            f"{taken:,} of the board's {FILE_SYSTEM_BYTES:,}. Shorten it."
        ) from error

    flash.start_addr = None
    vector_table = flash.gets(layout().LOW_END, layout().VECTOR_TABLE_SIZE)
    for address, data in _regions(weights, fit, firmware, vector_table).items():
        flash.puts(address, data)
    return hex_to_string(flash)


def _regions(weights: Weights, fit: Fit, firmware: Firmware, vector_table: bytes) -> dict[int, bytes]:
    """Every byte of the flash that BitFlow takes, by address. `vector_table` is MicroPython's own."""
    at = layout()
    stand_in = bytearray(vector_table)
    struct.pack_into("<I", stand_in, _SVC_VECTOR, firmware.svc_handler)
    parts = {
        at.LOW_START: stand_in,
        at.BOOT_START: stand_in,
        at.SCHEDULE_SIZE_AT: struct.pack("<I", fit.schedule_bytes),
        at.IDENTITY_AT: struct.pack("<I", at.IDENTITY_START),
        at.IDENTITY_START: identity(weights, firmware.version),
    }
    memory = bytearray(at.BOOT_END)
    for address, data in (parts | firmware.flash | fit.image.flash).items():
        memory[address : address + len(data)] = data

    spans = [(getattr(at, f"{name}_START"), getattr(at, f"{name}_END")) for name in ("LOW", "GAP", "HIGH", "BOOT")]
    before, after = memory[at.LOW_START : at.BALANCE_AT + 4], memory[at.BALANCE_AT + 4 : at.LOW_END]
    after += b"".join(memory[start:end] for start, end in spans[1:])
    struct.pack_into("<I", memory, at.BALANCE_AT, _balance(before, after))
    return {start: bytes(memory[start:end]) for start, end in spans}


def _balance(before: bytearray, after: bytearray) -> int:
    """What the last word of `before`, now zero, must be for the board's checksum of both to come out as INTACT."""
    reached, wanted = 0, int(layout().INTACT)
    for (word,) in struct.iter_unpack("<I", before):
        reached = (reached >> 7 | reached << 25) * 7 + word & 0xFFFFFFFF
    for (word,) in struct.iter_unpack(">I", after[::-1]):  # the checksum's steps, undone from the end
        wanted = (wanted - word) * _ONE_SEVENTH & 0xFFFFFFFF
        wanted = (wanted << 7 | wanted >> 25) & 0xFFFFFFFF
    return wanted - reached & 0xFFFFFFFF
