"""Flash as runs of bytes, and as a hex. A browser never makes an IntelHex of it all, which takes 40 MB."""

from intelhex import IntelHex
from micropython_microbit_fs import get_bundled_hex
from micropython_microbit_fs.hex_utils import hex_to_string, load_hex

Spans = list[tuple[int, bytes]]  # by address. Where two overlap, the later one counts

_PART = 0x20000  # of 64 KB or less, IntelHex would leave out the first part's address
_LAST_RECORD = ":00000001FF\n"


def official_spans() -> Spans:
    """MicroPython for the micro:bit V2."""
    return spans_of(load_hex(get_bundled_hex(2).content))


def spans_of(flash: IntelHex) -> Spans:
    return [(start, flash.gets(start, end - start)) for start, end in flash.segments()]


def part_of(spans: Spans, start: int, end: int) -> IntelHex:
    part = IntelHex()
    for address, data in spans:
        part.frombytes(data[max(start - address, 0) : max(end - address, 0)], max(start, address))
    return part


def hex_text(spans: Spans) -> str:
    starts = {start for at, data in spans for start in range(at - at % _PART, at + len(data), _PART)}
    parts = (hex_to_string(part_of(spans, start, start + _PART)) for start in sorted(starts))
    return "".join(part.removesuffix(_LAST_RECORD) for part in parts) + _LAST_RECORD
