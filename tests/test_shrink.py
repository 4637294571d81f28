"""The firmware's Python, made small: what it leaves of the file system, and the packing of what is kept in flash."""

import re
from itertools import islice

from hypothesis import given, settings
from hypothesis import strategies as st
from micropython_microbit_fs.filesystem import calculate_file_size

from bitflow_host.build.firmware import built_firmware
from bitflow_host.build.packing import pack_source, primer
from bitflow_host.hardware import FILE_CHUNKS


def unpacked(packed, size):
    assert all(line.startswith(b"#") for line in packed.splitlines())
    source, bits = (
        bytearray(primer()),
        iter("".join(f"{byte:08b}" for byte in re.sub(rb"([\n-\r])#", rb"\1", packed[1:]))),
    )

    def number(plain_bits):
        digits = plain_bits + len(list(iter(bits.__next__, "1")))
        return int("1" + "".join(islice(bits, digits)), 2) - 2**plain_bits

    while len(source) < len(primer()) + size:
        if (length := number(0) + 1) == 1:
            source.append(int("".join(islice(bits, 7)), 2))
            continue
        distance = number(7) + 1
        for _ in range(length):
            source.append(source[-distance])
    return bytes(source[len(primer()) :])


@settings(max_examples=20)
@given(
    st.lists(
        st.sampled_from([b"a", b"ab", b"\n\t", b"\x7f", b"return A", primer()[-9:], bytes(range(128)) * 2]), max_size=9
    )
)
def test_packed_source_comes_back(parts):
    source = b"".join(parts)[:600]
    assert unpacked(pack_source(source), len(source)) == source


def test_a_program_has_14_kb_in_place_of_the_server_and_9_kb_beside_it():
    firmware = built_firmware()
    for ours, room in ((firmware.library, 14_000), (firmware.library | firmware.server, 9_000)):
        files = ours | {"main.py": bytes(room)}
        assert sum(calculate_file_size(name, source) for name, source in files.items()) <= 128 * FILE_CHUNKS
