"""One hex file from the official MicroPython, our firmware and a model."""

import io

from intelhex import IntelHex
from micropython_microbit_fs import File, StorageFullError, add_files, get_bundled_hex

from bitflow_host.build.assembler import layout
from bitflow_host.build.image import VECTOR_TABLE_SIZE, Image
from bitflow_host.build.shrink import firmware_files
from bitflow_host.errors import BitFlowError
from bitflow_host.fit import require_fit
from bitflow_host.weights import Weights

_SERVER_FILES = ("bitflow_requests.py", "bitflow_server.py", "bitflow_toy.py")


def build_hex(weights: Weights, program: bytes | None = None) -> str:
    """`program` becomes `main.py`, in place of the serial server."""
    require_fit(weights)
    files = firmware_files()
    if program is not None:
        files = {name: source for name, source in files.items() if name not in _SERVER_FILES}
        files["main.py"] = program or b"\n"  # the file system has no empty files
    try:
        with_files = add_files(get_bundled_hex(2).content, [File(name, source) for name, source in files.items()])
    except StorageFullError as error:
        taken = sum(len(source) for name, source in files.items() if name != "main.py")
        raise BitFlowError(
            f"The program is too large: it has {len(files['main.py']):,} bytes, and BitFlow's own files take "
            f"{taken:,} of the board's 20,160. Shorten it."
        ) from error

    flash = IntelHex(io.StringIO(with_files))
    flash.start_addr = None
    for address, data in Image(weights).regions(flash.gets(layout().LOW_END, VECTOR_TABLE_SIZE)).items():
        flash.puts(address, data)
    text = io.StringIO()
    flash.write_hex_file(text, byte_count=16)
    return text.getvalue()
