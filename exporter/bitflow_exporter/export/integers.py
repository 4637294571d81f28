"""From a trained model to the integers of `weights.bin`."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from bitflow_exporter.network.model import Model
from bitflow_exporter.network.quantise import dequantised, to_4_bits, to_4_bits_compensated, to_8_bits
from bitflow_exporter.tasks import task_of
from bitflow_exporter.training.plan import Plan
from bitflow_host.model.tensors import Role, tensors_of
from bitflow_host.model.weights import Quantised, Weights


@dataclass(frozen=True)
class Cost:
    """What quantising cost, on the text that the run was scored on."""

    bits_before: float
    bits_after: float
    errors: dict[str, float]  # each tensor's, as a share of its size; worst first


def quantise_model(plan: Plan, tensors: Mapping[str, Tensor], bits: int) -> Weights:
    covariances = _covariances(plan, tensors) if bits < plan.bits else {}
    declared = tensors_of(plan.config)

    def quantised(name: str, tensor: Tensor) -> Quantised:
        if bits == 8 or not declared[name].role.is_packable:
            return to_8_bits(tensor)
        return to_4_bits(tensor) if plan.bits == 4 else to_4_bits_compensated(tensor, covariances.get(name))

    return plan.weights({name: quantised(name, tensor) for name, tensor in tensors.items()})


def measure_cost(plan: Plan, tensors: Mapping[str, Tensor], weights: Weights) -> Cost:
    task = task_of(plan.config)
    before = task.loss(Model(plan.config, tensors), plan.held_out, plan)
    after = task.loss(Model.from_weights(weights), plan.held_out, weights)
    errors, declared = {}, tensors_of(plan.config)
    for name, rounded in dequantised(weights).items():
        exact = tensors[name][plan.exported_ids] if declared[name].role is Role.TOKEN_TABLE else tensors[name]
        errors[name] = ((rounded - exact).norm() / exact.norm().clamp(min=1e-12)).item()
    return Cost(before.bits, after.bits, dict(sorted(errors.items(), key=lambda item: -item[1])))


def _covariances(plan: Plan, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Of each matrix's inputs, on training text. A tied embedding gets none: its rows are also read one by one."""
    model = Model(plan.config, tensors)
    names = {id(tensor): name for name, tensor in model.tensors.items()}
    covariances: dict[str, Tensor] = defaultdict(lambda: torch.tensor(0.0))

    def observe(matrix: Tensor, inputs: Tensor) -> None:
        covariances[names[id(matrix)]] = covariances[names[id(matrix)]] + inputs.T @ inputs

    model.observe = observe
    task_of(plan.config).loss(model, plan.calibration, plan)
    return {name: covariance for name, covariance in covariances.items() if name != "embedding"}
