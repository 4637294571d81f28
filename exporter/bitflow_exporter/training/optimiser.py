"""Muon for the layers' matrices and AdamW for the rest.

The update is a pure function of tensors, so that the browser can run it as a graph. torch.optim.Muon takes matrices one
by one, which for ours costs a third of a step; this stacks those of one shape.
"""

import math
from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor

from bitflow_host.model.config import Config
from bitflow_host.model.tensors import Role, tensors_of

Tensors = dict[str, Tensor]

_MUON_RATE, _MUON_MOMENTUM, _MUON_DECAY = 0.015, 0.95, 0.03
_ADAM_RATE, _ADAM_MOMENTUM, _ADAM_SMOOTHING, _ADAM_DECAY = 0.01, 0.9, 0.98, 0.01
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # Jordan's coefficients
_LEAST_DECAY = 0.05


class Optimiser:
    def __init__(self, config: Config, pulls_back: bool = False) -> None:
        """With `pulls_back`, each step also draws the layers towards where they began, so that less is forgotten."""
        self._declared = tensors_of(config)
        self._pulled = [name for name, (role, _) in self._declared.items() if role is not Role.TOKEN_TABLE] * pulls_back
        self._stacks: dict[str, list[str]] = defaultdict(list)
        self._others: list[str] = []
        for name, (role, shape) in self._declared.items():
            (self._stacks[f"muon/{shape[0]}x{shape[1]}"] if role.is_layer_matrix else self._others).append(name)

    def fresh_state(self, tensors: Mapping[str, Tensor]) -> Tensors:
        flat = _flat(tensors, self._others)
        state = {"adam/mean": flat, "adam/square": flat, "adam/steps": flat[0]}
        state |= {key: torch.stack([tensors[name] for name in names]) for key, names in self._stacks.items()}
        state |= {"start": _flat(tensors, self._pulled)} if self._pulled else {}
        return {key: torch.zeros_like(like) for key, like in state.items()}

    def update(
        self,
        tensors: Mapping[str, Tensor],
        gradients: Mapping[str, Tensor],
        state: Tensors,
        rate: Tensor | float,
        pull: Tensor | float = 0.0,
    ) -> tuple[Tensors, Tensors]:
        """The next tensors and the next state. `rate` is a share of the full learning rate."""
        clip = 1 / _flat(gradients, list(self._declared)).norm().clamp(min=1)

        gradient, steps = _flat(gradients, self._others) * clip, state["adam/steps"] + 1
        mean = state["adam/mean"].lerp(gradient, 1 - _ADAM_MOMENTUM)
        square = state["adam/square"].lerp(gradient * gradient, 1 - _ADAM_SMOOTHING)
        change = mean / (1 - _ADAM_MOMENTUM**steps) / ((square / (1 - _ADAM_SMOOTHING**steps)).sqrt() + 1e-8)
        flat = _flat(tensors, self._others)
        flat = flat - _ADAM_RATE * rate * (change + _ADAM_DECAY * flat)
        updated = unflattened(flat, self._shapes(self._others))
        new_state = {"adam/mean": mean, "adam/square": square, "adam/steps": steps}

        for key, names in self._stacks.items():
            matrices, gradient = (torch.stack([each[name] for name in names]) for each in (tensors, gradients))
            gradient = gradient * clip
            new_state[key] = state[key].lerp(gradient, 1 - _MUON_MOMENTUM)
            _, rows, columns = matrices.shape
            change = _orthogonalise(gradient.lerp(new_state[key], _MUON_MOMENTUM)) * max(1, rows / columns) ** 0.5
            matrices = matrices - _MUON_RATE * rate * (change + _MUON_DECAY * matrices)
            updated |= zip(names, matrices.unbind(), strict=True)

        if self._pulled:
            new_state["start"] = _flat(tensors, self._pulled).where(steps == 1, state["start"])
            flat = _flat(updated, self._pulled)
            updated |= unflattened(flat + pull * rate * (new_state["start"] - flat), self._shapes(self._pulled))
        return {
            name: updated[name].clamp(_LEAST_DECAY, 1) if role is Role.DECAY else updated[name]
            for name, (role, _) in self._declared.items()
        }, new_state

    def restored(self, stored: Tensors) -> Tensors:
        """A version 1 run holds Adam's state tensor by tensor."""
        if "adam/0/step" not in stored:
            return stored
        mean, square = (
            _flat(stored, [f"adam/{index}/{key}" for index in range(len(self._others))])
            for key in ("exp_avg", "exp_avg_sq")
        )
        adam = {"adam/mean": mean, "adam/square": square, "adam/steps": stored["adam/0/step"]}
        return adam | {key: stored[key] for key in self._stacks}

    def _shapes(self, names: list[str]) -> dict[str, tuple[int, ...]]:
        return {name: self._declared[name].shape for name in names}


def _flat(tensors: Mapping[str, Tensor], names: list[str]) -> Tensor:
    return torch.cat([tensors[name].flatten() for name in names])


def unflattened(flat: Tensor, shapes: Mapping[str, tuple[int, ...]]) -> Tensors:
    parts = flat.split([math.prod(shape) for shape in shapes.values()])
    return {name: part.view(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}


def _orthogonalise(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x
