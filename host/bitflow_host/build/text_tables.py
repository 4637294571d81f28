"""What the firmware's text handling reads from flash.

Both kinds of tables map a setting's address to a number, which is stored there, or to bytes, whose address is.
"""

import struct
from itertools import accumulate

import numpy as np

from bitflow_host.build.assembler import layout
from bitflow_host.errors import BitFlowError
from bitflow_host.model.vocabulary import MARKERS
from bitflow_host.model.weights import Weights

Tables = dict[int, int | bytes]


def firmware_tables() -> Tables:
    """The same for every model, so they count against the firmware's allowance."""
    return {}


def model_tables(weights: Weights) -> Tables:
    at = layout()
    return {
        at.PIECES_AT: _piece_table(weights) if weights.vocabulary else 0,
        at.DEFAULTS_AT: _with_length(struct.pack("<2f", weights.temperature, weights.penalty)),
        at.START_AT: _with_length(np.array(weights.template.start, "<u2").tobytes()),
        at.AFTER_PROMPT_AT: _with_length(np.array(weights.template.after_prompt, "<u2").tobytes()),
    }


def identity(weights: Weights, firmware_version: str) -> bytes:
    return _with_length(
        f"INFO:firmware={firmware_version} model={weights.name} checksum={weights.checksum} "
        f"vocabulary={weights.config.vocabulary_size}".encode()
    )


def _with_length(data: bytes) -> bytes:
    return bytes([len(data)]) + data


def _piece_table(weights: Weights) -> bytes:
    assert weights.vocabulary
    pieces = [*weights.vocabulary.pieces[: -len(MARKERS)], *[b""] * len(MARKERS)]
    offsets = list(accumulate(map(len, pieces), initial=2 * (len(pieces) + 1)))
    if offsets[-1] > 0xFFFF:
        raise BitFlowError("The model's vocabulary takes over 64 KB. Train it again with a smaller one.")
    return struct.pack(f"<{len(offsets)}H", *offsets) + b"".join(pieces)
