"""What each of the browser's graphs computes. Each only wraps the model, the optimiser or the quantiser.

The examples are random, and reach every part of the model, because a graph is checked against torch on them.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from bitflow_exporter.browser.graphs import NEXT
from bitflow_exporter.browser.tracing import Definition
from bitflow_exporter.network.model import Model, initial, training_loss
from bitflow_exporter.network.quantise import nearest_4_bits, nearest_8_bits
from bitflow_exporter.tasks import task_of
from bitflow_exporter.training.optimiser import Optimiser, Tensors, unflattened
from bitflow_host.model.config import Config
from bitflow_host.model.tensors import shapes_of, tensors_of


def step(config: Config, rows: int, time: int) -> Definition:
    """From the weights and the optimiser's state to the next ones, and the batch's mean loss."""
    call, optimiser = _Caller(config, bits=4), Optimiser(config, pulls_back=not config.labels)

    def function(
        weights: Tensor,
        rate: Tensor,
        pull: Tensor,
        tokens: Tensor,
        positions: Tensor,
        targets: Tensor,
        scored: Tensor,
        noise: Tensor,
        **state: Tensor,
    ) -> Tensors:
        tensors = _split(config, weights)
        leaves = {name: tensor.detach().requires_grad_() for name, tensor in tensors.items()}
        losses, imbalance = call(leaves, task_of(config).losses, tokens, positions, targets, noise)
        count = scored.float().sum().clamp(min=1)
        found = torch.autograd.grad(
            training_loss(losses, imbalance, scored, count), list(leaves.values()), materialize_grads=True
        )
        tensors, state = optimiser.update(tensors, dict(zip(leaves, found, strict=True)), state, rate, pull)
        return _as_next(state | {"weights": _joined(tensors)}) | {"loss": (losses.detach() * scored).sum() / count}

    weights = _weights(config)
    given = _batch(config, rows, time) | {"rate": torch.tensor(0.7), "scored": torch.rand(rows, time) < 0.8}
    given["pull"] = torch.tensor(0.3)
    given["noise"] = torch.rand(rows, time, config.width) + 0.5
    after_one = function(weights, **given, **optimiser.fresh_state(_split(config, weights)))
    carried = {name.removeprefix(NEXT): tensor for name, tensor in after_one.items() if name.startswith(NEXT)}
    return Definition(function, given | carried)


def label_scores(config: Config, rows: int, time: int) -> Definition:
    call = _Caller(config)

    def function(weights: Tensor, tokens: Tensor, positions: Tensor) -> Tensors:
        return {"scores": call(_split(config, weights), Model.label_scores, tokens, positions)}

    batch = _batch(config, rows, time)
    return Definition(
        function, {"weights": _weights(config), "tokens": batch["tokens"], "positions": batch["positions"]}
    )


def advance(config: Config) -> Definition:
    """One token, from a kept state, as on the board."""
    call = _Caller(config)

    def function(weights: Tensor, token: Tensor, **state: Tensor) -> Tensors:
        logits, state = call(_split(config, weights), Model.advance, state, token)
        return _as_next(state) | {"logits": logits[0, 0]}

    weights, tokens = _weights(config), _batch(config, 1, config.recall_window + 20)["tokens"]
    _, state = call(_split(config, weights), Model.advance, call.model.fresh_state(), tokens[:, :-1])
    return Definition(function, {"weights": weights, "token": tokens[:, -1:], **state})


def integers(config: Config) -> Definition:
    def function(weights: Tensor) -> Tensors:
        results: Tensors = {}
        declared = tensors_of(config)
        for name, tensor in _split(config, weights).items():
            if declared[name].role.is_packable:
                parts = dict(zip(("values", "row_scales", "scale"), nearest_4_bits(tensor), strict=True))
            else:
                parts = dict(zip(("values", "scale"), nearest_8_bits(tensor), strict=True))
            results |= {f"{name}/{part}": value for part, value in parts.items()}
        return results

    return Definition(function, {"weights": _weights(config)})


class _Caller:
    """Calls a method of the model, with the given tensors in place of its own."""

    def __init__(self, config: Config, bits: int = 8) -> None:
        self.model = Model(config)
        self.model.rounds_to_4_bits = bits == 4
        self._holder = _Holder(self.model)

    def __call__(self, tensors: Tensors, method: Callable[..., Any], *inputs: object) -> Any:
        named = {f"model.tensors.{name}": tensor for name, tensor in tensors.items()}
        return torch.func.functional_call(self._holder, named, (method, *inputs))


class _Holder(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model

    def forward(self, method: Callable[..., Any], *inputs: object) -> Any:
        return method(self.model, *inputs)


def _split(config: Config, weights: Tensor) -> Tensors:
    return unflattened(weights, shapes_of(config))


def _joined(tensors: Tensors) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors.values()])


def _as_next(inputs: Tensors) -> Tensors:
    """Results that are the next run's inputs. ONNX cannot give both one name."""
    return {NEXT + name: tensor for name, tensor in inputs.items()}


def _weights(config: Config) -> Tensor:
    return _joined({name: initial(each) - 0.05 * torch.rand(each.shape) for name, each in tensors_of(config).items()})


def _batch(config: Config, rows: int, time: int) -> Tensors:
    """Few distinct tokens, so that recall finds long matches, and two documents in each row."""
    tokens = torch.randint(config.vocabulary_size, [3])[torch.randint(3, (rows, time))]
    second_start, times = torch.randint(1, time // 4 + 2, (rows, 1)), torch.arange(time)
    return {
        "tokens": tokens,
        "positions": times - second_start * (times >= second_start),
        "targets": torch.randint(config.labels + 1, (rows, time)) if config.labels else tokens.roll(-1, 1),
    }
