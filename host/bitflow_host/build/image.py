"""Laying a model out in its allowance of flash. The layout is private."""

import math
import struct
from types import SimpleNamespace

from bitflow_host.build.allowance import Allowance
from bitflow_host.build.arranging import Arranged, arrange, head_name
from bitflow_host.build.assembler import layout
from bitflow_host.build.text_tables import Tables, model_tables
from bitflow_host.build.thumb import float_bits
from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import Config
from bitflow_host.model.tensors import block_tensors, tensors_of
from bitflow_host.model.weights import Quantised, Weights

_MOST_UNITS = 255  # in one record
_SEAMS = 2  # between a model's three regions


class Tensor(int):
    """The address of a tensor's record, with what the planner asks about it."""

    form: int
    row_blocks: int
    column_blocks: int


def model_start(config: Config) -> int:
    return int(layout().MEAN_FIRST_START if config.mean_first else layout().MODEL_START)


class Image:
    """A model's flash. Matrices are cut wherever a region ends, so whether a model fits depends on its size alone."""

    def __init__(self, weights: Weights) -> None:
        at, config = layout(), weights.config
        start = model_start(config)
        self._allowance = Allowance(
            range(start, at.LOW_END),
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
        self._allowance.place(bytes(most_records * at.TENSOR_SIZE))  # filled in below
        tables: Tables = {
            at.VOCABULARY_SIZE_AT: config.vocabulary_size,
            at.RECALL_WINDOW_AT: config.recall_window,
            at.LABELS_AT: config.labels,
            at.HEAD_SPREAD_AT: float_bits(_root_mean_square(weights.tensors[head_name(config)])),
            at.ONE_AT: float_bits(1.0),
            **model_tables(weights),
        }
        table_bytes = sum(len(table) + -len(table) % 4 for table in tables.values() if isinstance(table, bytes))
        if table_bytes > self._allowance.rooms[0]:
            raise BitFlowError(
                f"The model's vocabulary and labels take {table_bytes:,} bytes, and the board has "
                f"{self._allowance.rooms[0]:,} for them. Train it again with fewer or shorter ones.",
                "model_too_large",
            )
        self._settings = place_tables(tables, self._allowance)
        matrices, vectors = ([name for name in names if arranged[name].is_vector == wanted] for wanted in (False, True))
        records = {name: self._place_tensor(arranged[name]) for name in matrices + vectors}
        in_order = b"".join(records[name] for name in names)
        self._allowance.contents[start][: len(in_order)] = in_order

        tensors = {}
        for name in names:
            tensor = tensors[name] = Tensor(start)
            tensor.form, tensor.column_blocks = arranged[name].form, arranged[name].column_blocks
            tensor.row_blocks, start = arranged[name].rows or len(arranged[name].units), start + len(records[name])
        self.model = SimpleNamespace(**{name: tensors[name] for name in model_names})
        self.model.head = tensors[head_name(config)]
        self.blocks = [
            SimpleNamespace(**{name: tensors[f"block{block}_{name}"] for name in block_names})
            for block in range(config.blocks)
        ]

        # Cutting a matrix leaves a gap of less than a unit. The vectors then fill it, to within one of them.
        sizes = [arranged[name].units.size for name in vectors]
        gaps = _SEAMS * max(arranged[name].units.shape[1] for name in matrices)
        unusable = max(gaps - sum(sizes), _SEAMS * max(sizes))
        weight_bytes = sum(tensor.units.size for tensor in arranged.values())
        self.used: int = most_records * at.TENSOR_SIZE + table_bytes + weight_bytes + unusable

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
