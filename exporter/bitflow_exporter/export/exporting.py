"""A run's model, as `weights.bin` will hold it."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from torch import Tensor

from bitflow_exporter.export.integers import quantise_model
from bitflow_exporter.tasks import task_of
from bitflow_exporter.torch_runner import TorchRunner, result_of
from bitflow_exporter.training.plan import Plan
from bitflow_exporter.training.run import Checkpoint, load_run
from bitflow_host.model.weights import Weights, with_name


class Exported(NamedTuple):
    weights: Weights
    plan: Plan
    checkpoint: Checkpoint


def export_run(run: Path, bits: int | None = None) -> Exported:
    plan, checkpoint = load_run(run)
    return Exported(with_name(finished_model(plan, checkpoint.best, bits), run.resolve().name), plan, checkpoint)


def finished_model(plan: Plan, tensors: Mapping[str, Tensor], bits: int | None = None) -> Weights:
    weights = quantise_model(plan, tensors, bits or plan.bits)
    return result_of(task_of(plan.config).finish(TorchRunner(), plan, weights))
