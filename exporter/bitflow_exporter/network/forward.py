"""The forward pass. Its twin on the board has the same functions, in the same order.

The board takes one token at a time. Here each vector stands for many tokens at once, so a shape such as (width,) has
(batch, time) before it. The tensors have the names that they have in `weights.bin`.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from bitflow_exporter.network.memory import Memory
from bitflow_exporter.network.original import through_chosen_block
from bitflow_exporter.network.projections import Block, Shared
from bitflow_exporter.network.recall import Recalled, mixed_with_recall
from bitflow_exporter.network.routing import Routing
from bitflow_exporter.network.sweep import Sweep, running_mean
from bitflow_host.model.config import Config


def layer(config: Config, block: Block, memory: Memory, x: Tensor) -> Tensor:
    """Gated linear attention, then a feed-forward block that every token uses, and one expert's."""
    keys = config.key_width

    normed = memory.token_shift(block, "attention", norm(block, "attention", x))  # (width,)
    projected = block.project(normed, "query", "key", "gate", "value").float()
    query_and_key, gate, value = projected.split([2 * keys, keys, config.values], -1)  # value is (value_width,)
    query, key = elu_plus_one(query_and_key).chunk(2, -1)  # (key_width,)
    gate = gate.contiguous().sigmoid() * block.vector("decay")  # (key_width,)
    read = memory.attend(query, key, value, gate)  # (value_width,), by `recurrence` in scan.py
    x = x + block.project(read, "output")  # (width,)

    normed = memory.token_shift(block, "feed", norm(block, "feed", x))  # (width,)
    x = x + feed_forward(config, block, normed)  # (width,)
    if isinstance(block, Shared):  # in the original, the whole block is the expert
        routing = Routing(block.project(normed, "router"))  # from (experts,) scores, a choice and the confidence in it
        x = x + feed_forward(config, block.expert(routing, config.experts), normed) * routing.confidence  # (width,)
        memory.note(routing)
    return x


def feed_forward(config: Config, block: Block, normed: Tensor) -> Tensor:
    """Up to (dense_width,) or (expert_width,), and down to (width,) again."""
    return block.two_layers(normed, "up", squared_relu if config.squared_relu else gelu, "down")


def trunk(sweep: Sweep) -> Tensor:
    """From the tokens to their final hidden states."""

    def layers(blocks: Sequence[Block], x: Tensor) -> Tensor:
        for block, memory in zip(blocks, sweep.memories, strict=True):
            x = sweep.fastest(layer)(sweep.config, block, memory, x)  # (width,)
        return x

    x = embed(sweep)  # (width,)
    x = through_chosen_block(sweep, layers, x) if sweep.config.router_width else layers(sweep.blocks, x)
    return sweep.with_dropout(x if sweep.config.mean_first else norm(sweep.model, "final", x))  # (width,)


def embed(sweep: Sweep) -> Tensor:
    config, tensors = sweep.config, sweep.model.tensors
    x = functional.embedding(sweep.tokens, tensors["embedding"])  # (width,)
    if config.recall_input:
        followed, length = sweep.spans.longest_matches()  # the token that followed the longest match, and its length
        recalled = functional.embedding(followed, tensors["embedding"]).where(length[..., None] > 0, 1.0)  # (width,)
        x = x + recalled * functional.embedding(length, tensors["recall_gain"])
    if config.positions:
        x = x + functional.embedding(sweep.positions.clamp(max=config.positions - 1), tensors["position"])
    return x


def logits(model: Shared, hidden: Tensor, recalled: Recalled | None) -> Tensor:
    """What the board samples from after each token."""
    scores = model.project(hidden, "head").float()  # (tokens,)
    return scores if recalled is None else mixed_with_recall(scores, recalled)


def label_scores(sweep: Sweep, hidden: Tensor) -> Tensor:
    """For a line that ends at each token. The last score stands for no label, and is always 0."""
    mean = running_mean(hidden, sweep.positions)  # (width,)
    line = norm(sweep.model, "final", mean) if sweep.config.mean_first else mean
    scores = sweep.model.project(line, "label") + sweep.model.vector("label_bias")  # (labels,)
    return functional.pad(scores.float(), (0, 1))


def norm(block: Block, name: str, x: Tensor) -> Tensor:
    gain, bias = block.vector(f"{name}_gain"), block.vector(f"{name}_bias")
    if isinstance(block, Shared):
        return functional.layer_norm(x, x.shape[-1:], gain, bias)
    return functional.layer_norm(x, x.shape[-1:]) * gain + bias  # each token has its own expert's


def elu_plus_one(x: Tensor) -> Tensor:
    return x.clamp(max=0).exp() + x.relu()  # elu(x) + 1 would round small results to zero


def squared_relu(x: Tensor) -> Tensor:
    positive = x.relu()
    return positive * positive


def gelu(x: Tensor) -> Tensor:
    if torch.compiler.is_compiling():  # the same function, in a form that compiles to faster code than tanh
        return x * torch.sigmoid(2 * 0.7978845608 * (x + 0.044715 * x * x * x))
    return functional.gelu(x, approximate="tanh")
