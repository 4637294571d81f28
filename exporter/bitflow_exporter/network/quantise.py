"""Rounding tensors to integers."""

import torch
from torch import Tensor

from bitflow_host.model.weights import Quantised, Weights

_STEP_PER_RMS = 0.35  # the 16-level step that best fits a bell curve
_DAMPING = 0.01


def dequantised(weights: Weights) -> dict[str, Tensor]:
    return {name: torch.from_numpy(tensor.dequantise()) for name, tensor in weights.tensors.items()}


def nearest_8_bits(tensor: Tensor) -> tuple[Tensor, Tensor]:
    """The values and their scale."""
    scale = tensor.abs().max().clamp(min=1e-12) / 127
    return (tensor / scale).round(), scale


def nearest_4_bits(matrix: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The values, each row's scale as a column of whole numbers, and the scale that those share."""
    row_scales, scale = _row_scales(_bell_curve_steps(matrix))
    return _nearest(matrix, row_scales * scale), row_scales, scale


def to_8_bits(tensor: Tensor) -> Quantised:
    values, scale = nearest_8_bits(tensor)
    return Quantised(values.to(torch.int8).numpy(), scale.item())


def with_4_bit_rounding(matrix: Tensor) -> Tensor:
    """The matrix as `to_4_bits` will leave it, with the gradient passing straight through."""
    values, row_scales, scale = nearest_4_bits(matrix.detach())
    return matrix + (values * (row_scales * scale) - matrix.detach())


def drawn_to_4_bits(matrix: Tensor, share: float) -> Tensor:
    """Each weight `share` of the way to its nearest step. A row keeps its length, since that sets its step."""
    steps = _bell_curve_steps(matrix).clamp(min=1e-12)
    drawn = matrix.lerp((matrix / steps).round() * steps, share)
    return drawn * (steps / _bell_curve_steps(drawn).clamp(min=1e-12))


def to_4_bits(matrix: Tensor) -> Quantised:
    """For a matrix that was trained through `with_4_bit_rounding`."""
    return _packed(*nearest_4_bits(matrix))


def to_4_bits_compensated(matrix: Tensor, covariance: Tensor | None) -> Quantised:
    """GPTQ (Frantar et al., 2022): round one column at a time, and let the others make up for its error.

    `covariance` is that of the matrix's inputs. A table that is only looked up has none, and is rounded plainly.
    """
    row_scales, scale = _row_scales(_best_steps(matrix))
    steps = row_scales * scale
    if covariance is None or not covariance.any():
        return _packed(_nearest(matrix, steps), row_scales, scale)

    order = covariance.diagonal().argsort(descending=True)  # the columns that matter most have the most help
    covariance = covariance[order][:, order].double()
    covariance += _DAMPING * covariance.diagonal().mean() * torch.eye(len(order))
    spread = torch.linalg.cholesky(torch.linalg.inv(covariance), upper=True).float()
    remaining, values = matrix[:, order], torch.empty_like(matrix)
    for place, column in enumerate(order):
        wanted = remaining[:, place, None]
        values[:, column, None] = rounded = _nearest(wanted, steps)
        remaining = remaining - (wanted - rounded * steps) / spread[place, place] * spread[place]
    return _packed(values, row_scales, scale)


def _nearest(matrix: Tensor, steps: Tensor) -> Tensor:
    return (matrix / steps).round().clamp(-8, 7)


def _bell_curve_steps(matrix: Tensor) -> Tensor:
    return _STEP_PER_RMS * matrix.square().mean(1, keepdim=True).sqrt()


def _best_steps(matrix: Tensor) -> Tensor:
    trials = torch.linspace(0.5, 1, 16)[:, None, None] * matrix.abs().amax(1, keepdim=True).clamp(min=1e-12) / 7
    errors = (_nearest(matrix, trials) * trials - matrix).square().sum(-1, keepdim=True)
    return trials.gather(0, errors.argmin(0, keepdim=True))[0]


def _row_scales(steps: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's step as a byte, and the scale that they share."""
    scale = steps.max().clamp(min=1e-12) / 255
    return (steps / scale).round().clamp(min=1), scale


def _packed(values: Tensor, row_scales: Tensor, scale: Tensor) -> Quantised:
    return Quantised(values.to(torch.int8).numpy(), scale.item(), row_scales[:, 0].to(torch.uint8).numpy())
