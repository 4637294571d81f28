"""One hex file from the official MicroPython, our firmware and a model."""

from micropython_microbit_fs import StorageFullError, get_bundled_hex
from micropython_microbit_fs.device_info import get_device_info_ih
from micropython_microbit_fs.filesystem import add_files_to_hex
from micropython_microbit_fs.hex_utils import hex_to_string, load_hex

from bitflow_host.build.assembler import layout
from bitflow_host.build.fit import require_fit
from bitflow_host.build.image import VECTOR_TABLE_SIZE
from bitflow_host.build.shrink import firmware_files
from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import FILE_SYSTEM_BYTES
from bitflow_host.model.weights import Weights

_SERVER_FILES = ("bitflow_requests.py", "bitflow_server.py", "bitflow_toy.py")


def build_hex(weights: Weights, program: bytes | None = None) -> str:
    """`program` becomes `main.py`, in place of the serial server."""
    image = require_fit(weights).image
    files = firmware_files()
    if program is not None:
        files = {name: source for name, source in files.items() if name not in _SERVER_FILES}
        files["main.py"] = program or b"\n"  # the file system has no empty files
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
    for address, data in image.regions(flash.gets(layout().LOW_END, VECTOR_TABLE_SIZE)).items():
        flash.puts(address, data)
    return hex_to_string(flash)
