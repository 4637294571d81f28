"""One layer: gated linear attention, then a dense feed-forward block and one expert."""

import torch
from torch import Tensor
from torch.nn import functional

from bitflow_exporter.network.projections import Routed, Shared
from bitflow_exporter.network.routing import Routing
from bitflow_exporter.network.scan import Scan
from bitflow_host.model.config import Config

# What a text so far leaves behind, by name. Whoever is given one reads their entries and replaces them.
Kept = dict[str, Tensor]


def layer(
    config: Config,
    block: Shared | Routed,
    scan: Scan,
    x: Tensor,
    continuing: Tensor,
    kept: Kept | None = None,
    noise: Tensor | None = None,
) -> tuple[Tensor, list[tuple[Tensor, Tensor]]]:
    """x is (batch, time, width), and `continuing` is 0 where a document starts.

    Returns the new x and, if the layer has a router, its choices and imbalance.
    """

    def normed(x: Tensor, name: str) -> Tensor:
        x = with_dropout(norm(block, name, x), noise, turn=int(name == "feed"))
        if not config.token_shift:
            return x
        if kept is None:
            previous = functional.pad(x, (0, 0, 1, -1))
        else:
            previous, kept[name] = torch.cat([kept[name], x[:, :-1]], 1), x[:, -1:]
        return x.addcmul(block.vector(f"{name}_shift"), previous * continuing)

    projected = block.project(normed(x, "attention"), "query", "key", "gate", "value").float()
    query_and_key, gate, value = projected.split([2 * config.key_width, config.key_width, config.values], -1)
    query, key = _elu_plus_one(query_and_key).chunk(2, -1)  # (batch, time, keys)
    gate = gate.contiguous().sigmoid() * block.vector("decay") * continuing
    query, key, value, gate = (
        part.unflatten(-1, (config.heads, -1)).transpose(1, 2) for part in (query, key, value, gate)
    )
    with torch.autocast(x.device.type, enabled=False):
        read, state = scan(query, key, value, gate, None if kept is None else kept["state"])
    if kept is not None:
        kept["state"] = state
    x = x + block.project(read.transpose(1, 2).flatten(2), "output")

    fed, activation = normed(x, "feed"), _squared_relu if config.squared_relu else _gelu
    x = x + block.two_layers(fed, "up", activation, "down")
    if isinstance(block, Routed):
        return x, []
    routing = Routing(block.project(fed, "router"))
    experts = [{name: block.tensors[f"{name}{index}"] for name in ("up", "down")} for index in range(config.experts)]
    x = x + Routed(experts, routing, block.observe).two_layers(fed, "up", activation, "down") * routing.confidence
    return x, [(routing.choice, routing.imbalance)]


def norm(tensors: Shared | Routed, name: str, x: Tensor) -> Tensor:
    gain, bias = tensors.vector(f"{name}_gain"), tensors.vector(f"{name}_bias")
    if isinstance(tensors, Routed):  # each token has its own expert's
        return functional.layer_norm(x, x.shape[-1:]) * gain + bias
    return functional.layer_norm(x, x.shape[-1:], gain, bias)


def with_dropout(x: Tensor, noise: Tensor | None, turn: int) -> Tensor:
    """One mask serves every place that has dropout, turned by another number of channels at each."""
    return x if noise is None else x * noise.roll(turn, -1)


def _elu_plus_one(x: Tensor) -> Tensor:
    return x.clamp(max=0).exp() + x.relu()  # elu(x) + 1 would round small results to zero


def _squared_relu(x: Tensor) -> Tensor:
    positive = x.relu()
    return positive * positive


def _gelu(x: Tensor) -> Tensor:
    if torch.compiler.is_compiling():  # the same function, in a form that compiles to faster code than tanh
        return x * torch.sigmoid(2 * 0.7978845608 * (x + 0.044715 * x * x * x))
    return functional.gelu(x, approximate="tanh")
