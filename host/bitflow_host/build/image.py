"""Laying a model out in its allowance of flash. The layout is private."""

import struct
from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from bitflow_host.build.allowance import Allowance
from bitflow_host.build.assembler import layout
from bitflow_host.build.text_tables import Tables, model_tables
from bitflow_host.errors import BitFlowError
from bitflow_host.model.tensors import block_tensors, tensors_of
from bitflow_host.model.weights import Quantised, Weights

_MOST_ROW_BLOCKS = 255  # in one record
_SEAMS = 2  # between a model's three regions


class Image:
    """A model's flash. Matrices are cut wherever a region ends, so whether a model fits depends on its size alone."""

    def __init__(self, weights: Weights) -> None:
        at, config = layout(), weights.config
        self._allowance = Allowance(
            range(at.MODEL_START, at.LOW_END),
            range(at.HIGH_START, at.HIGH_END),
            range(at.BOOT_START + at.VECTOR_TABLE_SIZE, at.BOOT_END),
        )
        self._region = 0  # the one being filled
        self.capacity = self._allowance.size

        block_names = list(block_tensors(config))
        in_blocks = [f"block{block}_{name}" for block in range(config.blocks) for name in block_names]
        model_names = sorted(set(tensors_of(config)).difference(in_blocks))
        tensors = [weights.tensors[name] for name in model_names + in_blocks]
        row_blocks = list(map(_row_blocks, tensors))

        # Tables cannot be cut, so they go first, into the largest region.
        most_records = sum(-(-len(each) // _MOST_ROW_BLOCKS) for each in row_blocks) + _SEAMS
        tables: Tables = {
            at.TENSORS_AT: bytes(most_records * at.TENSOR_SIZE),  # filled in below, at MODEL_START
            at.MODEL_NAMES_AT: _name_table(model_names),
            at.BLOCK_NAMES_AT: _name_table(block_names),
            **{getattr(at, f"{name.upper()}_AT"): int(value) for name, value in asdict(config).items()},
            at.VALUE_WIDTH_AT: config.values,
            **model_tables(weights),
        }
        table_bytes = sum(len(table) + -len(table) % 4 for table in tables.values() if isinstance(table, bytes))
        if table_bytes > self._allowance.rooms[0]:
            raise BitFlowError(
                f"The model's vocabulary and labels take {table_bytes:,} bytes, and the board has "
                f"{self._allowance.rooms[0]:,} for them. Train it again with fewer or shorter ones."
            )
        self._settings = place_tables(tables, self._allowance)
        records = b"".join(map(self._place_tensor, tensors, row_blocks))
        self._allowance.contents[at.MODEL_START][: len(records)] = records

        # Less than one block of rows goes unused at each seam.
        unusable = _SEAMS * max(each.shape[1] for each in row_blocks)
        self.used: int = table_bytes + sum(each.size for each in row_blocks) + unusable

    @property
    def flash(self) -> dict[int, bytes]:
        """By address. It runs past the last region if the model does not fit."""
        return {address: bytes(data) for address, data in self._allowance.contents.items()} | self._settings

    def _place_tensor(self, tensor: Quantised, row_blocks: NDArray[np.uint8]) -> bytes:
        """Returns its records."""
        records, size = b"", row_blocks.shape[1]
        while len(row_blocks):
            count, room = min(len(row_blocks), _MOST_ROW_BLOCKS), self._allowance.rooms[self._region] // size
            if count > room and self._region < _SEAMS:
                count, self._region = room, self._region + 1
            if not count:
                continue
            placed, row_blocks = np.split(row_blocks, [count])
            shape = len(placed), blocks(tensor.values.shape[-1])
            address = self._allowance.place(placed.tobytes())
            records += struct.pack("<If3B?", address, tensor.scale, *shape, tensor.bits, len(row_blocks))
        return records


def place_tables(tables: Tables, allowance: Allowance) -> dict[int, bytes]:
    """Returns the settings' words, by address."""
    return {
        setting: struct.pack("<I", allowance.place(table) if isinstance(table, bytes) else table)
        for setting, table in tables.items()
    }


def blocks(count: int) -> int:
    return int(-(-count // layout().BLOCK))


def _name_table(names: list[str]) -> bytes:
    text = " ".join(names).encode()
    return struct.pack("<H", len(text)) + text


def _row_blocks(tensor: Quantised) -> NDArray[np.uint8]:
    """The bytes of each block of rows, in the order that `firmware/kernels/products.py` describes. A vector is one."""
    block = layout().BLOCK
    values = np.pad(tensor.values, [(0, -length % block) for length in tensor.values.shape])
    if values.ndim == 1:
        return values.view(np.uint8)[None]
    rows, columns = values.shape
    lanes = 16 // tensor.bits
    # (row block, word, row within the halfword, column pair, column within the pair)
    split = values.astype(np.int32).reshape(rows // block, block // lanes, lanes, columns // 2, 2)
    offset = (split + (1 << tensor.bits - 1)) << tensor.bits * np.arange(lanes, dtype=np.int32)[:, None, None]
    halfwords = (offset.sum(axis=2) ^ 0x8000).transpose(0, 2, 1, 3).astype("<u2", order="C")
    data: NDArray[np.uint8] = halfwords.reshape(rows // block, -1).view(np.uint8)
    if tensor.row_scales is not None:
        data = np.hstack([data, np.pad(tensor.row_scales, (0, rows - len(tensor.row_scales))).reshape(-1, block)])
    return data
