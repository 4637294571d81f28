"""Each tensor's bytes, in the order that its kernel reads them. `firmware/kernels/products.py` describes the orders."""

import math
import struct
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitflow_host.build.assembler import layout
from bitflow_host.model.config import Config
from bitflow_host.model.tensors import Role, tensors_of
from bitflow_host.model.weights import Quantised, Weights

_LARGEST_SUM = 65_000  # of a narrowed vector times a row of weights from -1 to 1
_LARGEST_VALUE = 32_000
_SHORTCUT_TOKENS, _SHORTCUT_WIDTH = 512, 48  # the least for which kernels/shortcut.py pays


@dataclass(frozen=True)
class Arranged:
    units: NDArray[np.uint8]  # (units, bytes). A tensor can be cut between them. For most, a unit is a block of rows
    form: int
    scale: float
    column_blocks: int
    is_vector: bool
    rows: int = 0  # only where they are not in blocks


def blocks(count: int) -> int:
    return int(-(-count // layout().BLOCK))


def arrange(weights: Weights) -> dict[str, Arranged]:
    at, declared, arranged = layout(), tensors_of(weights.config), {}
    readers = defaultdict(list)  # the matrices that may read a norm of each block, or the final one
    for name, (role, _) in declared.items():
        is_head = name == head_name(weights.config) and not weights.labels
        if is_head or (role in (Role.READING_MATRIX, Role.ROUTER, Role.READOUT) and name != "router_down"):
            readers[name.split("_")[0] if name.startswith("block") else "final"].append(weights.tensors[name])

    norms = [name.removesuffix("_gain") for name, (role, _) in declared.items() if role is Role.GAIN]
    steps = {norm: _norm_step(weights, norm, readers[norm.split("_")[0]]) for norm in norms}

    for name, (role, shape) in declared.items():
        tensor, rows, scale = weights.tensors[name], 0, weights.tensors[name].scale
        values = np.pad(tensor.values, [(0, -length % at.BLOCK) for length in shape])
        if len(shape) == 1:
            step = steps.get(name.rpartition("_")[0]) if role in (Role.GAIN, Role.BIAS) else None
            header = struct.pack("<2f", step, 1 / shape[0]) if role is Role.GAIN else b""
            scale *= 2 ** (16 + at.NORM_FINE_BITS) / step if step else 1  # as `kernels/norms.py` wants it
            form, units = at.INT8, np.frombuffer(header + values.tobytes(), np.uint8)[None]
        elif role is Role.ROUTER and name != "router_up" and tensor.bits == 8 and shape[0] < at.BLOCK:
            form, rows = at.INT8_BY_ROW, shape[0]
            units = values[:rows].reshape(-1, 2, 2).transpose(0, 2, 1).reshape(1, -1).view(np.uint8)
        else:
            form = _four_bit_form(weights, name, role) if tensor.bits == 4 else at.INT8
            units = _row_blocks(tensor, values, form)
        arranged[name] = Arranged(units, form, scale, blocks(shape[-1]), len(shape) == 1, rows)
    return arranged


def head_name(config: Config) -> str:
    return "embedding" if config.tied_head else "head"


def _four_bit_form(weights: Weights, name: str, role: Role) -> int:
    at, config = layout(), weights.config
    if name == head_name(config) and not config.labels:
        if config.vocabulary_size >= _SHORTCUT_TOKENS and config.width >= _SHORTCUT_WIDTH:
            return int(at.INT4_FOR_GUESSES)
    elif config.squared_relu and role is Role.WRITING_MATRIX and "_down" in name:
        return int(at.INT4_BY_COLUMN if weights.tensors[name.replace("_down", "_up")].bits == 4 else at.INT4)
    return int(at.INT4)


def _row_blocks(tensor: Quantised, values: NDArray[np.int8], form: int) -> NDArray[np.uint8]:
    at = layout()
    block, lanes, by_column = at.BLOCK, 16 // tensor.bits, form in (at.INT4_BY_COLUMN, at.INT4_FOR_GUESSES)
    rows, columns = values.shape
    # (row block, halfword, row within the halfword, column pair, column within the pair)
    split = values.astype(np.int32).reshape(rows // block, block // lanes, lanes, columns // 2, 2)
    offset = (split + (1 << tensor.bits - 1)) << tensor.bits * np.arange(lanes, dtype=np.int32)[:, None, None]
    halfwords = (offset.sum(axis=2) ^ (0 if form == at.INT4_FOR_GUESSES else 0x8000)).transpose(
        (0, 2, 3, 1) if by_column else (0, 2, 1, 3)
    )
    data: NDArray[np.uint8] = halfwords.astype("<u2", order="C").reshape(rows // block, -1).view(np.uint8)
    if tensor.row_scales is not None:
        data = np.hstack([data, np.pad(tensor.row_scales, (0, rows - len(tensor.row_scales))).reshape(-1, block)])
    return data


def _norm_step(weights: Weights, norm: str, readers: list[Quantised]) -> float:
    """The scale of a norm's narrowed output: the finest at which no input can make it, or a product of it, overflow.

    Before its gains and biases, the output's length is at most the root of its width. Cauchy-Schwarz bounds both.
    """
    gain, bias = weights.tensors[f"{norm}_gain"], weights.tensors[f"{norm}_bias"]
    shift = weights.tensors.get(f"{norm}_shift")
    shares = np.abs(shift.dequantise()) if shift else 0
    gains, biases = (np.abs(tensor.dequantise().astype(float)) for tensor in (gain, bias))
    root = math.sqrt(len(gains))
    rows = np.abs(np.vstack([tensor.values / 2 ** (tensor.bits - 1) for tensor in readers]))
    sums = sum(root * np.sqrt(rows**2 @ (gains * part) ** 2) + rows @ (biases * part) for part in (1, shares))
    scale = max(
        np.max(sums) / _LARGEST_SUM,
        np.max((root * gains + biases) * (1 + shares)) / _LARGEST_VALUE,
        max(root * abs(gain.scale), abs(bias.scale)) / 2 ** (14 - layout().NORM_FINE_BITS),  # the kernel's factors
        1e-30,
    )
    return float(scale)
