"""Laying a model and the kernels out in the flash that MicroPython leaves free. The layout is private."""

import struct
from dataclasses import dataclass
from importlib.metadata import version
from itertools import accumulate

import numpy as np

from bitflow_host.build.assembler import assemble_kernels, layout
from bitflow_host.errors import BitFlowError
from bitflow_host.model.tensors import shapes_of
from bitflow_host.model.vocabulary import MARKERS
from bitflow_host.model.weights import Quantised, Weights

VECTOR_TABLE_SIZE = 256
_SVC_VECTOR = 11 * 4


@dataclass
class _Region:
    start: int
    end: int
    data: bytearray

    @property
    def room(self) -> int:
        return self.end - self.start - len(self.data)


class Image:
    """The two free regions of flash, filled largest part first."""

    def __init__(self, weights: Weights) -> None:
        at, kernels = layout(), assemble_kernels()
        self._low = _Region(at.LOW_START, at.LOW_END, bytearray(at.KERNELS_START - at.LOW_START) + kernels.code)
        self._high = _Region(at.HIGH_START, at.HIGH_END - 4, bytearray(at.SETTINGS_END - at.HIGH_START))
        self.capacity: int = at.LOW_END - at.LOW_START + at.HIGH_END - at.HIGH_START

        tensors = {name: weights.tensors[name] for name in shapes_of(weights.config)}
        parts = {name: _tensor_data(tensor) for name, tensor in tensors.items()}
        addresses = {name: self._place(parts[name]) for name in sorted(parts, key=lambda name: -len(parts[name]))}
        identity = (
            f"INFO:firmware={version('bitflow-moe')} model={weights.name} checksum={weights.checksum} "
            f"vocabulary={weights.config.vocabulary_size}"
        )
        settings = weights.config.to_json() | {
            "pieces": self._place(_piece_table(weights)) if weights.vocabulary else 0,
            "tensors": self._place(b"".join(_record(addresses[name], tensor) for name, tensor in tensors.items())),
            "identity": self._place_short(identity.encode()),
            "defaults": self._place_short(struct.pack("<2f", weights.temperature, weights.penalty)),
            "start": self._place_short(np.array(weights.template.start, "<u2").tobytes()),
            "after_prompt": self._place_short(np.array(weights.template.after_prompt, "<u2").tobytes()),
        }
        for name, value in settings.items():
            struct.pack_into("<I", self._high.data, getattr(at, f"{name.upper()}_AT") - at.HIGH_START, value)

    @property
    def used(self) -> int:
        """Over `capacity` if the model does not fit, even where the high region has room that no part could use."""
        return self.capacity - self._low.room - (self._high.room if self._low.room >= 0 else 0)

    def regions(self, vector_table: bytes) -> dict[int, bytes]:
        """The bytes to flash, by address, for a model that fits. `vector_table` is MicroPython's own."""
        low, high = (region.data + bytes(region.room) for region in (self._low, self._high))
        low[:VECTOR_TABLE_SIZE] = vector_table
        struct.pack_into("<I", low, _SVC_VECTOR, assemble_kernels().entry("stand_in_for_softdevice"))
        total = 0
        for (word,) in struct.iter_unpack("<I", low + high + bytes(4)):
            total = (total >> 7 | total << 25) + word & 0xFFFFFFFF
        high += struct.pack("<I", layout().INTACT - total & 0xFFFFFFFF)
        return {self._low.start: bytes(low), self._high.start: bytes(high)}

    def _place(self, data: bytes) -> int:
        """Past the room that there is, the low region goes on growing, so that `used` says by how much."""
        region = self._high if len(data) + 3 <= self._high.room else self._low
        region.data += bytes(-len(region.data) % 4)
        region.data += data
        return region.start + len(region.data) - len(data)

    def _place_short(self, data: bytes) -> int:
        return self._place(bytes([len(data)]) + data)


def blocks(count: int) -> int:
    return int(-(-count // layout().BLOCK))


def _record(address: int, tensor: Quantised) -> bytes:
    rows, columns = np.atleast_2d(tensor.values).shape
    return struct.pack("<IfHBB", address, tensor.scale, blocks(rows), blocks(columns), tensor.bits)


def _tensor_data(tensor: Quantised) -> bytes:
    """Padded to whole blocks, and for a matrix, in the order that `firmware/kernels/products.py` describes."""
    block = layout().BLOCK
    values = np.pad(tensor.values, [(0, -length % block) for length in tensor.values.shape])
    if values.ndim == 1:
        return values.tobytes()
    rows, columns = values.shape
    lanes = 16 // tensor.bits
    # (row block, word, row within the halfword, column pair, column within the pair)
    split = values.astype(np.int32).reshape(rows // block, block // lanes, lanes, columns // 2, 2)
    offset = (split + (1 << tensor.bits - 1)) << tensor.bits * np.arange(lanes)[:, None, None]
    halfwords = (offset.sum(axis=2) ^ 0x8000).transpose(0, 2, 1, 3).astype("<u2", order="C")
    data = halfwords.reshape(rows // block, -1).view(np.uint8)
    if tensor.row_scales is not None:
        data = np.hstack([data, np.pad(tensor.row_scales, (0, rows - len(tensor.row_scales))).reshape(-1, block)])
    return bytes(data.tobytes())


def _piece_table(weights: Weights) -> bytes:
    assert weights.vocabulary
    pieces = [*weights.vocabulary.pieces[: -len(MARKERS)], *[b""] * len(MARKERS)]
    offsets = list(accumulate(map(len, pieces), initial=2 * (len(pieces) + 1)))
    if offsets[-1] > 0xFFFF:
        raise BitFlowError("The model's vocabulary takes over 64 KB. Train it again with a smaller one.")
    return struct.pack(f"<{len(offsets)}H", *offsets) + b"".join(pieces)
