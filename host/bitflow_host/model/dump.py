"""A model as plain files, for taking it to other hardware. docs/formats.md describes them."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from bitflow_host.errors import BitFlowError
from bitflow_host.files import write_whole
from bitflow_host.model.weights import Quantised, Weights

MANIFEST = "manifest.yaml"


def dump(weights: Weights, folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BitFlowError(f"{folder} already exists. Give --dump a new or empty folder.")
    manifest = {
        "name": weights.name,
        "config": asdict(weights.config),
        "template": asdict(weights.template),
        "temperature": weights.temperature,
        "penalty": weights.penalty,
        "tensors": [_dump_tensor(folder, name, tensor) for name, tensor in weights.tensors.items()],
        "labels": list(weights.labels),
        "threshold": weights.threshold,
        "allowed_words": None if weights.allowed_words is None else list(weights.allowed_words),
        "otherwise": weights.otherwise,
        "knows": list(weights.knows),
        "implies_spaces": bool(weights.vocabulary and weights.vocabulary.implies_spaces),
        "folds_case": bool(weights.vocabulary and weights.vocabulary.folds_case),
        "vocabulary": weights.vocabulary and [_readable(piece) for piece in weights.vocabulary.pieces],
    }
    text = yaml.safe_dump(manifest, sort_keys=False, default_flow_style=None)
    write_whole(folder / MANIFEST, text.encode())  # last, so that a dump with a manifest is whole


def _dump_tensor(folder: Path, name: str, tensor: Quantised) -> dict[str, Any]:
    values = tensor.values
    tables = {"dense": np.atleast_2d(values), "coo": np.column_stack([np.argwhere(values), values[values != 0]])}
    texts = {form: "".join(",".join(map(str, row)) + "\n" for row in table.tolist()) for form, table in tables.items()}
    form = min(texts, key=lambda form: len(texts[form]))
    write_whole(folder / f"{name}.csv", texts[form].encode())
    entry = {"name": name, "shape": values.shape, "encoding": f"int{tensor.bits}", "scale": tensor.scale}
    row_scales = {} if tensor.row_scales is None else {"row_scales": tensor.row_scales.tolist()}
    return entry | row_scales | {"file": f"{name}.csv", "layout": form}


def _readable(piece: bytes) -> str | list[int]:
    try:
        return piece.decode()
    except UnicodeDecodeError:
        return list(piece)
