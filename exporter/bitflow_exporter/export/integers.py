"""From a trained model to the integers of `weights.bin`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from bitflow_exporter.network.model import Model
from bitflow_exporter.network.quantise import is_packable, to_4_bits, to_4_bits_compensated, to_8_bits
from bitflow_exporter.training.evaluate import evaluate
from bitflow_exporter.training.run import Plan
from bitflow_host.model.weights import Quantised, Weights


@dataclass(frozen=True)
class Cost:
    """What quantising cost, on the text that the run was scored on."""

    bits_per_byte_before: float
    bits_per_byte_after: float
    errors: dict[str, float]  # each tensor's, as a share of its size; worst first


def quantise_model(plan: Plan, tensors: Mapping[str, Tensor], bits: int) -> Weights:
    covariances = _covariances(plan, tensors) if bits < plan.bits else {}

    def quantised(name: str, tensor: Tensor) -> Quantised:
        if bits == 8 or not is_packable(name):
            return to_8_bits(tensor)
        return to_4_bits(tensor) if plan.bits == 4 else to_4_bits_compensated(tensor, covariances.get(name))

    integers = {name: quantised(name, tensor) for name, tensor in tensors.items()}
    return Weights(plan.config, integers, plan.vocabulary, plan.template, plan.temperature, plan.penalty, "model")


def measure_cost(plan: Plan, tensors: Mapping[str, Tensor], weights: Weights) -> Cost:
    before, after = Model(plan.config, tensors), Model.from_weights(weights)
    scores = [evaluate(model, plan.held_out, plan.vocabulary, plan.template).bits_per_byte for model in (before, after)]
    errors = {
        name: ((after.tensors[name] - tensor).norm() / tensor.norm().clamp(min=1e-12)).item()
        for name, tensor in tensors.items()
    }
    return Cost(scores[0], scores[1], dict(sorted(errors.items(), key=lambda item: -item[1])))


def _covariances(plan: Plan, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Of each matrix's inputs, on training text. A tied embedding gets none: its rows are also read one by one."""
    model = Model(plan.config, tensors)
    names = {id(tensor): name for name, tensor in model.tensors.items()}
    covariances: dict[str, Tensor] = defaultdict(lambda: torch.tensor(0.0))

    def observe(matrix: Tensor, inputs: Tensor) -> None:
        covariances[names[id(matrix)]] = covariances[names[id(matrix)]] + inputs.T @ inputs

    model.observe = observe
    evaluate(model, plan.calibration, plan.vocabulary, plan.template)
    return {name: covariance for name, covariance in covariances.items() if name != "embedding"}
