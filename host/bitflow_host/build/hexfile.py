"""One hex file from the official MicroPython, our firmware and a model."""

import struct

from micropython_microbit_fs import StorageFullError
from micropython_microbit_fs.device_info import get_device_info_ih
from micropython_microbit_fs.filesystem import add_files_to_hex

from bitflow_host.build.assembler import layout
from bitflow_host.build.firmware import Firmware, built_firmware
from bitflow_host.build.fit import Fit, require_fit
from bitflow_host.build.image import model_start, place_tables
from bitflow_host.build.intel_hex import hex_text, part_of, spans_of
from bitflow_host.build.linking import Linker, user_of
from bitflow_host.build.scheduling import buffer_table, pack_schedule
from bitflow_host.build.text_tables import identity
from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import FILE_SYSTEM_BYTES
from bitflow_host.model.weights import Weights

_SVC_VECTOR, _SVC_HANDLER = 11 * 4, "stand_in_for_softdevice"
_ONE_SEVENTH = pow(7, -1, 2**32)


def build_hex(weights: Weights, program: bytes | None = None, firmware: Firmware | None = None) -> str:
    """`program` becomes `main.py`, in place of the serial server."""
    fit, firmware = require_fit(weights), firmware or built_firmware()
    # The file system has no empty files.
    files = firmware.library | (firmware.server if program is None else {"main.py": program or b"\n"})
    at = layout()
    flash = part_of(firmware.micropython, at.GAP_END, at.HIGH_START)  # the table that says where the files go
    try:
        add_files_to_hex(flash, get_device_info_ih(flash), files)
    except StorageFullError as error:
        taken = sum(len(source) for name, source in files.items() if name != "main.py")
        raise BitFlowError(
            f"The program is too large: it has {len(files['main.py']):,} bytes, and BitFlow's own files take "
            f"{taken:,} of the board's {FILE_SYSTEM_BYTES:,}. Shorten it.",
            "program_too_large",
        ) from error

    vector_table = part_of(firmware.micropython, at.LOW_END, at.LOW_END + at.VECTOR_TABLE_SIZE).tobinstr()
    regions = _regions(weights, fit, firmware, vector_table)
    return hex_text([*firmware.micropython, *spans_of(flash), *regions.items()])


def link_firmware(weights: Weights, fit: Fit, firmware: Firmware) -> tuple[Linker, dict[int, bytes]]:
    """Fill the firmware's allowance with only what this model uses. Also returns the settings' words, by address."""
    at, user = layout(), user_of(weights.config)
    scheduled = [word for word in fit.planned.words if isinstance(word, str)]
    linker = Linker(firmware.kernels, firmware.resident[user], [*scheduled, _SVC_HANDLER], model_start(weights.config))
    schedule = {at.SCHEDULE_AT: pack_schedule(fit.planned, linker.entries), at.BUFFERS_AT: buffer_table(fit.planned)}
    return linker, place_tables({**firmware.tables[user], **schedule}, linker.allowance)


def kernel_spans(weights: Weights) -> dict[str, range]:
    """Where each kernel lies in this model's hex."""
    return link_firmware(weights, require_fit(weights), built_firmware())[0].spans


def _regions(weights: Weights, fit: Fit, firmware: Firmware, vector_table: bytes) -> dict[int, bytes]:
    """Every byte of the flash that BitFlow takes, by address. `vector_table` is MicroPython's own."""
    at, (linker, settings) = layout(), link_firmware(weights, fit, firmware)
    if linker.room < 0:
        raise RuntimeError(f"The firmware is {-linker.room} bytes over its allowance.")
    stand_in = bytearray(vector_table)
    struct.pack_into("<I", stand_in, _SVC_VECTOR, linker.entries[_SVC_HANDLER])
    parts = {
        at.LOW_START: stand_in,
        at.BOOT_START: stand_in,
        at.IDENTITY_AT: struct.pack("<I", at.IDENTITY_START),
        at.IDENTITY_START: identity(weights, firmware.version),
    }
    memory = bytearray(at.BOOT_END)
    for address, data in (parts | settings | linker.allowance.contents | fit.image.flash).items():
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
