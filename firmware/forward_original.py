"""The original's router, which picks one block of tensors to serve as every layer."""

from collections.abc import Callable

from buffers import Buffers, Kept
from kernels.narrowing import narrow
from kernels.vectors import add_bias, relu, running_mean
from layout import ONE_AT
from schedule import Schedule, Tensors, blocks


def route_whole_blocks(schedule: Schedule, at: Buffers, layer: Callable[[Tensors, Kept], None]) -> None:
    config, model, emit, multiply = schedule.config, schedule.model, schedule.emit, schedule.multiply
    emit(running_mean, at.hidden, at.x, at.router_sums, blocks(config.width))  # (width,)
    emit(narrow, at.narrowed, at.hidden, ONE_AT, blocks(config.width))
    multiply(at.hidden, model.router_up, at.narrowed)  # (router_width,)
    emit(add_bias, at.hidden, model.router_up_bias, config.router_width)
    emit(relu, at.hidden, blocks(config.router_width))
    emit(narrow, at.narrowed, at.hidden, ONE_AT, blocks(config.router_width))
    multiply(at.scores, model.router_down, at.narrowed)  # (experts,)
    emit(add_bias, at.scores, model.router_down_bias, config.experts)
    for expert in schedule.each_expert(at.scores, at.layers[0].choice, at.confidence):
        for kept in at.layers:
            layer(schedule.blocks[expert], kept)
