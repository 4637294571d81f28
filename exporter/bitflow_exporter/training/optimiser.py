"""Muon for the layers' matrices and AdamW for the rest."""

from collections import defaultdict

import torch
from torch import Tensor

from bitflow_exporter.network.model import Model
from bitflow_exporter.network.quantise import is_packable

_MUON_RATE, _MUON_MOMENTUM, _MUON_DECAY = 0.015, 0.95, 0.03
_ADAM_RATE, _ADAM_DECAY = 0.01, 0.01
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # Jordan's coefficients


class Optimiser:
    """torch.optim.Muon takes matrices one by one, which for ours costs a third of a step. This stacks like shapes."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._stacks: dict[str, list[Tensor]] = defaultdict(list)
        others: dict[str, Tensor] = {}
        for name, tensor in model.tensors.items():
            if name.startswith("block") and is_packable(name):
                self._stacks["x".join(map(str, tensor.shape))].append(tensor)
            else:
                others[name] = tensor
        self._momenta = {shape: torch.zeros_like(torch.stack(stack)) for shape, stack in self._stacks.items()}
        self._adam = torch.optim.AdamW(others.values(), betas=(0.9, 0.98), weight_decay=_ADAM_DECAY, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """`rate` is a share of the full learning rate."""
        torch.nn.utils.clip_grad_norm_(self._model.parameters(), 1.0)
        self._adam.param_groups[0]["lr"] = _ADAM_RATE * rate
        self._adam.step()
        for shape, stack in self._stacks.items():
            gradients = torch.stack([matrix.grad for matrix in stack if matrix.grad is not None])
            momentum = self._momenta[shape].lerp_(gradients, 1 - _MUON_MOMENTUM)
            rows, columns = stack[0].shape
            updates = _orthogonalise(gradients.lerp(momentum, _MUON_MOMENTUM)) * max(1, rows / columns) ** 0.5
            for matrix, update in zip(stack, updates, strict=True):
                matrix.mul_(1 - _MUON_RATE * rate * _MUON_DECAY).sub_(update, alpha=_MUON_RATE * rate)
        for name, tensor in self._model.tensors.items():
            tensor.grad = None
            if name.endswith("decay"):
                tensor.clamp_(0.05, 1)

    def state(self) -> dict[str, Tensor]:
        adam = self._adam.state_dict()["state"]
        flat = {f"adam/{index}/{key}": value for index, values in adam.items() for key, value in values.items()}
        return flat | {f"muon/{shape}": momentum for shape, momentum in self._momenta.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        adam: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for name, value in state.items():
            match name.split("/"):
                case ["adam", index, key]:
                    adam[int(index)][key] = value
                case ["muon", shape]:
                    self._momenta[shape].copy_(value)
        self._adam.load_state_dict(self._adam.state_dict() | {"state": adam})


def _orthogonalise(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalise(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x
