"""The bytes that the firmware could still grow by, in flash and in the file system.

python benchmarks/firmware_room.py
"""

from micropython_microbit_fs.filesystem import calculate_file_size

from bitflow_host.bench.room import DEMANDING_SHAPES, firmware_room
from bitflow_host.build.firmware import built_firmware
from bitflow_host.hardware import CHUNK_DATA_BYTES, FILE_CHUNKS
from bitflow_host.model.shipped import load_model


def main() -> None:
    for name, config in ({"stories": load_model("stories").config} | DEMANDING_SHAPES).items():
        print(f"{firmware_room(config):6,} bytes of flash are spare with {name}")
    firmware = built_firmware()
    for place, files in (("in place of", firmware.library), ("beside", firmware.library | firmware.server)):
        chunks = sum(calculate_file_size(name, source) for name, source in files.items()) // 128
        print(f"{(FILE_CHUNKS - chunks) * CHUNK_DATA_BYTES:6,} bytes are left for a program {place} the server")


if __name__ == "__main__":
    main()
