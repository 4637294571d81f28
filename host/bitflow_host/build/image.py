"""Laying a model out in its allowance of flash. The layout is private."""

import math
import struct

from bitflow_host.build.allowance import Allowance
from bitflow_host.build.arranging import Arranged, arrange, head_name
from bitflow_host.build.assembler import layout
from bitflow_host.build.text_tables import Tables, model_tables
from bitflow_host.build.thumb import float_bits
from bitflow_host.errors import BitFlowError
from bitflow_host.model.tensors import block_tensors, tensors_of
from bitflow_host.model.weights import Quantised, Weights

_MOST_UNITS = 255  # in one record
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
        arranged, names = arrange(weights), model_names + in_blocks

        # Tables cannot be cut, so they go first, into the largest region.
        most_records = sum(-(-len(tensor.units) // _MOST_UNITS) for tensor in arranged.values()) + _SEAMS
        tables: Tables = {
            at.TENSORS_AT: bytes(most_records * at.TENSOR_SIZE),  # filled in below, at MODEL_START
            at.MODEL_NAMES_AT: _name_table(model_names),
            at.BLOCK_NAMES_AT: _name_table(block_names),
            **{getattr(at, f"{name.upper()}_AT"): int(value) for name, value in config.to_json().items()},
            at.VALUE_WIDTH_AT: config.values,
            at.HEAD_SPREAD_AT: float_bits(_root_mean_square(weights.tensors[head_name(config)])),
            **model_tables(weights),
        }
        table_bytes = sum(len(table) + -len(table) % 4 for table in tables.values() if isinstance(table, bytes))
        if table_bytes > self._allowance.rooms[0]:
            raise BitFlowError(
                f"The model's vocabulary and labels take {table_bytes:,} bytes, and the board has "
                f"{self._allowance.rooms[0]:,} for them. Train it again with fewer or shorter ones."
            )
        self._settings = place_tables(tables, self._allowance)
        matrices, vectors = ([name for name in names if arranged[name].is_vector == wanted] for wanted in (False, True))
        records = {name: self._place_tensor(arranged[name]) for name in matrices + vectors}
        in_order = b"".join(records[name] for name in names)
        self._allowance.contents[at.MODEL_START][: len(in_order)] = in_order

        # Cutting a matrix leaves a gap of less than a unit. The vectors then fill it, to within one of them.
        sizes = [arranged[name].units.size for name in vectors]
        gaps = _SEAMS * max(arranged[name].units.shape[1] for name in matrices)
        unusable = max(gaps - sum(sizes), _SEAMS * max(sizes))
        self.used: int = table_bytes + sum(tensor.units.size for tensor in arranged.values()) + unusable

    @property
    def flash(self) -> dict[int, bytes]:
        """By address. It runs past the last region if the model does not fit."""
        return {address: bytes(data) for address, data in self._allowance.contents.items()} | self._settings

    def _place_tensor(self, tensor: Arranged) -> bytes:
        """Returns its records."""
        records, units = b"", tensor.units
        while len(units):
            count, room = min(len(units), _MOST_UNITS), self._allowance.rooms[self._region] // units.shape[1]
            if count > room and self._region < _SEAMS and not tensor.is_vector:
                count, self._region = room, self._region + 1
            if count:
                address, units = self._allowance.place(units[:count].tobytes()), units[count:]
                shape = tensor.rows or count, tensor.column_blocks
                records += struct.pack("<If3B?", address, tensor.scale, *shape, tensor.form, len(units))
        return records


def place_tables(tables: Tables, allowance: Allowance) -> dict[int, bytes]:
    """Returns the settings' words, by address."""
    return {
        setting: struct.pack("<I", allowance.place(table) if isinstance(table, bytes) else table)
        for setting, table in tables.items()
    }


def _root_mean_square(tensor: Quantised) -> float:
    return math.sqrt((tensor.dequantise().astype(float) ** 2).mean())


def _name_table(names: list[str]) -> bytes:
    text = " ".join(names).encode()
    return struct.pack("<H", len(text)) + text
