"""From a torch function of fixed shapes, its gradients included, to an ONNX graph."""

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime  # type: ignore[import-untyped]
import torch
from torch import Tensor
from torch._decomp import core_aten_decompositions
from torch.fx.experimental.proxy_tensor import make_fx

from bitflow_exporter.browser.graphs import NEXT


@dataclass(frozen=True)
class Definition:
    """The function takes the example's tensors as keywords, and names its results."""

    function: Callable[..., Mapping[str, Tensor]]
    example: Mapping[str, Tensor]


def to_onnx(definition: Definition) -> bytes:
    inputs, outputs = list(definition.example), list[str]()

    def positional(*tensors: Tensor) -> tuple[Tensor, ...]:
        results = definition.function(**dict(zip(inputs, tensors, strict=True)))
        outputs[:] = results
        # The exporter would rename an input that is passed straight out.
        return tuple(result * 1 if any(result is each for each in tensors) else result for result in results.values())

    # Tracing runs autograd, so the gradient becomes plain operations and needs no training runtime.
    example = tuple(tensor.clone() for tensor in definition.example.values())
    decompositions: dict[Any, Any] = {**core_aten_decompositions(), **_OWN_DECOMPOSITIONS}
    traced = make_fx(positional, decomposition_table=decompositions)(*example)
    traced.graph.eliminate_dead_code()
    traced.recompile()
    with torch.no_grad():  # the exporter's own optimiser takes many minutes, and onnxruntime's a second
        program = torch.onnx.export(
            traced.eval(), example, input_names=inputs, output_names=outputs, optimize=False, verbose=False
        )
    assert program
    return _without_notes(_simplified(_simplified(program.model_proto))).SerializeToString()


def disagreement(definition: Definition, graph: bytes) -> float:
    """The worst error of a result against torch's, on the example, as a share of its size or of its change."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # as in the browser
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    inputs = {name: tensor.numpy() for name, tensor in definition.example.items()}
    expected = {name: tensor.detach().numpy() for name, tensor in definition.function(**definition.example).items()}
    for arrays, declared in ((inputs, session.get_inputs()), (expected, session.get_outputs())):
        if {each.name: tuple(each.shape) for each in declared} != {name: each.shape for name, each in arrays.items()}:
            return math.inf
    errors = []
    for (name, wanted), found in zip(expected.items(), session.run(list(expected), inputs), strict=True):
        size = np.linalg.norm(wanted - inputs.get(name.removeprefix(NEXT), 0))
        errors.append(np.linalg.norm(found - wanted) / max(float(size), 1e-12))
    return float(np.nan_to_num(np.max(errors), nan=math.inf))


def _slices(tensor: Tensor, sizes: Sequence[int], dim: int = 0) -> list[Tensor]:
    """A split would become an ONNX sequence, whose parts are copied twice."""
    return [tensor.narrow(dim, start, end - start) for start, end in pairwise(accumulate(sizes, initial=0))]


def _clamp(tensor: Tensor, low: float | None = None, high: float | None = None) -> Any:
    """The exporter fails on one whole and one fractional limit."""
    return tensor.clamp(min=low).clamp(max=high) if {type(low), type(high)} == {int, float} else NotImplemented


_OWN_DECOMPOSITIONS = {torch.ops.aten.split_with_sizes.default: _slices, torch.ops.aten.clamp.default: _clamp}


def _simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    """Fold constants, or every browser would. One pass leaves some. The basic level keeps to standard operators."""
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(Path(folder, "graph.onnx"))
        options.log_severity_level = 3
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        return onnx.load(options.optimized_model_filepath)


def _without_notes(model: onnx.ModelProto) -> onnx.ModelProto:
    """The notes are most of the file, and hold paths of the machine that made it."""
    graph = model.graph
    del graph.value_info[:]
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    for node in graph.node:
        node.ClearField("name")
    return model
