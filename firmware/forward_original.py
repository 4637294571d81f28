"""The original's router, which picks one block of tensors to serve as every layer."""

from collections.abc import Callable

from buffers import Buffers, Memory
from kernels.narrowing import narrow
from kernels.vectors import add_bias, relu, running_mean
from layout import ONE_AT
from schedule import Schedule, Tensors, blocks


def through_chosen_block(schedule: Schedule, at: Buffers, layer: Callable[[Tensors, Memory], None]) -> None:
    config, model, emit, multiply = schedule.config, schedule.model, schedule.emit, schedule.multiply
    emit(running_mean, at.hidden, at.x, at.router_sums, blocks(config.width))  # (width,)
    emit(narrow, at.narrowed, at.hidden, ONE_AT, blocks(config.width))
    multiply(at.hidden, model.router_up, at.narrowed)  # (router_width,)
    emit(add_bias, at.hidden, model.router_up_bias, config.router_width)
    emit(relu, at.hidden, blocks(config.router_width))
    emit(narrow, at.narrowed, at.hidden, ONE_AT, blocks(config.router_width))
    multiply(at.scores, model.router_down, at.narrowed)  # (experts,)
    emit(add_bias, at.scores, model.router_down_bias, config.experts)
    for expert in schedule.each_expert(at.scores, at.memories[0].choice, at.confidence):
        for memory in at.memories:
            layer(schedule.blocks[expert], memory)
