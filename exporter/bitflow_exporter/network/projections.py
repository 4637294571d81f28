"""How the forward pass reaches its tensors: directly, or through each token's choice of expert."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from bitflow_exporter.network.routing import Routing

# Is shown each matrix with the (tokens, inputs) that it is about to multiply.
Observer = Callable[[Tensor, Tensor], None]
Step = Callable[[Tensor], Tensor]
_IMAGES = 16  # the fewest for which torch gives such a convolution to oneDNN


class Shared:
    """Tensors that every token uses."""

    def __init__(self, tensors: Mapping[str, Tensor], observe: Observer | None) -> None:
        self.tensors, self.observe = tensors, observe

    def vector(self, name: str) -> Tensor:
        return self.tensors[name]

    def project(self, x: Tensor, *names: str) -> Tensor:
        """x times the named matrices, side by side."""
        matrices = [self.tensors[name] for name in names]
        if self.observe:
            for matrix in matrices:
                self.observe(matrix, x.flatten(0, -2))
        return _product(x, _joined(matrices))

    def two_layers(self, x: Tensor, first: str, between: Step, second: str) -> Tensor:
        return self.project(between(self.project(x, first)), second)

    def expert(self, routing: Routing, experts: int) -> "Routed":
        """The "up" and "down" that each token has chosen."""
        own = [{name: self.tensors[f"{name}{index}"] for name in ("up", "down")} for index in range(experts)]
        return Routed(own, routing, self.observe)


class Routed:
    """One set of tensors for each expert, of which a token uses only its own."""

    def __init__(self, experts: Sequence[Mapping[str, Tensor]], routing: Routing, observe: Observer | None) -> None:
        self.experts, self.routing, self.observe = experts, routing, observe

    def vector(self, name: str) -> Tensor:
        return functional.embedding(self.routing.choice, torch.stack([expert[name] for expert in self.experts]))

    def project(self, x: Tensor, *names: str) -> Tensor:
        return self.routing.unsort(self._project(self.routing.sort(x), *names))

    def two_layers(self, x: Tensor, first: str, between: Step, second: str) -> Tensor:
        return self.routing.unsort(self._project(between(self._project(self.routing.sort(x), first)), second))

    def _project(self, tiles: Tensor, *names: str) -> Tensor:
        if self.observe:
            for index, expert in enumerate(self.experts):
                for name in names:
                    self.observe(expert[name], self.routing.rows_of(index, tiles))
        matrices = torch.stack([_joined([expert[name] for name in names]) for expert in self.experts])
        return self.routing.project(tiles, matrices)


Block = Shared | Routed


def _product(x: Tensor, matrix: Tensor) -> Tensor:
    """Scoring a long text, it runs as a 1 x 1 convolution. That reaches oneDNN, which on AMD is twice MKL's speed."""
    # Training asks only the first question, as the second would make torch.compile break its graph here.
    is_scoring = not torch.is_grad_enabled() and torch.is_inference_mode_enabled()
    if not (is_scoring and x.is_cpu and x.shape[:-1].numel() % _IMAGES == 0):
        return functional.linear(x, matrix)
    images = x.reshape(_IMAGES, 1, -1, x.shape[-1]).movedim(-1, 1)
    return functional.conv2d(images, matrix[:, :, None, None]).movedim(1, -1).reshape(*x.shape[:-1], -1)


def _joined(matrices: list[Tensor]) -> Tensor:
    return torch.cat(matrices) if len(matrices) > 1 else matrices[0]
