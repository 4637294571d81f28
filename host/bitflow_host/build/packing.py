"""Packing the firmware's minified source, in the format that `firmware/layout.py` describes."""

import re
from functools import cache

from bitflow_host.build.assembler import layout

_LONGEST_COPY = 64  # that is looked for
# What many modules say. A module copies from this as from its own earlier text, and the end is cheapest to reach.
_PRIMER = (
    b" must be a number of options.startswith(b'\\r\\n')\n\t\telif not in range(len(bytes"
    b"):return False\n\twhile True:\n\t\traise ValueError('def =None\nimport struct\nfrom microbit import uart"
    b"\nimport bitflow_engine as bitflow_writer as requests\nfrom machine import mem16,mem32 as "
    b"\nfrom bitflow_engine import context as mailbox as label_count,within"
    b"\nfrom bitflow_flash import address_of as call as "
)


def primer() -> bytes:
    assert len(_PRIMER) <= layout().PRIMER_SIZE
    return _PRIMER.rjust(layout().PRIMER_SIZE)


def pack_source(source: bytes) -> bytes:
    """By the shortest way to do so. The source must be ASCII."""
    assert source.isascii()
    before, distance_bits = primer(), layout().DISTANCE_BITS
    # From each place to the end: the fewest bits, and the length and bits of the first step.
    best = {len(source): (0, 0, "")}
    for at in reversed(range(len(source))):
        ways = [(8 + best[at + 1][0], 1, f"1{source[at]:07b}")]
        for length in range(2, min(_LONGEST_COPY, len(source) - at) + 1):
            wanted = source[at : at + length]
            if (earlier := source.rfind(wanted, 0, at + length - 1)) < 0:
                if wanted not in before:
                    break
                earlier = before.rfind(wanted) - len(before)
            copy = _number_bits(length - 1, 0) + _number_bits(at - earlier - 1, distance_bits)
            ways.append((len(copy) + best[at + length][0], length, copy))
        best[at] = min(ways)
    bits, at = "", 0
    while at < len(source):
        bits, at = bits + best[at][2], at + best[at][1]
    packed = bytes(int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8))
    return b"#" + re.sub(rb"([\n-\r])", rb"\1#", packed)


@cache
def _number_bits(number: int, plain_bits: int) -> str:
    digits = f"{number + 2**plain_bits:b}"
    return "0" * (len(digits) - plain_bits - 1) + digits
