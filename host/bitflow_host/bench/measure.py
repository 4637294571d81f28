"""Timing a board through its serial port, and on the emulator, pricing each kernel."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from bitflow_host.build.assembler import assemble_kernels
from bitflow_host.build.hexfile import build_hex
from bitflow_host.client import Board, Refused, Reply, Sampling, Token
from bitflow_host.client.protocol import MOST_TOKENS, escape
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import CYCLES_PER_SECOND, WIRE_BYTES_A_SECOND
from bitflow_host.model.config import ORIGINAL
from bitflow_host.model.tensors import shapes_of
from bitflow_host.model.weights import Quantised, Weights

TOKENS = 120
WAIT_STATES = 2
_PROMPT_TOKENS = 64
_LATE_TOKEN, _COMPARED_TOKENS = 10_000, 20


@dataclass
class _Sample:
    """The stretches from one `T:` line to the next, and the requests that they came from."""

    tokens: list[Token]
    seconds: float
    text_bytes_per_second: float
    cycles_by_block: Counter[int]


def original_shape() -> Weights:
    """The original's model with random weights, which cost the same cycles as trained ones."""
    generator = np.random.default_rng(0)
    tensors = {
        name: Quantised(generator.integers(1 if name.endswith("decay") else -127, 128, shape, np.int8), 0.003)
        for name, shape in shapes_of(ORIGINAL).items()
    }
    return Weights(ORIGINAL, tensors)


def measure_board(board: Board) -> dict[str, Any]:
    """What can be timed on any board."""
    return _figures(board, _sample(board))


def measure_emulated(weights: Weights, long: bool = False) -> dict[str, Any]:
    machine = Microbit(build_hex(weights), seed=0)
    with Board(EmulatedSerial(machine)) as board:
        board.info()
        machine.priced, reset_at = True, machine.seconds
        machine.reset()
        # On a port of its own, or the client's short polls would each wait this long.
        EmulatedSerial(machine, timeout=10).read_until(b"READY\r\n")
        boot_seconds = machine.seconds - reset_at

        sample = _sample(board)
        figures = _figures(board, sample) | {"reset_to_ready_seconds": boot_seconds} | _kernel_figures(weights, sample)
        return figures | ({"growth": _growth(board, machine)} if long else {})


def _reads_text(board: Board) -> bool:
    try:
        board.ask("", 0).read()
    except Refused:
        return False
    return True


def _sample(board: Board) -> _Sample:
    """A model that ends its text early is asked again, until there are enough tokens."""
    has_text = _reads_text(board)
    sample, started, text_bytes = _Sample([], 0.0, 0.0, Counter()), board.now(), 0
    written, text = 0, "Once upon a time"
    for seed in count():
        settings = (TOKENS - written, Sampling(seed=seed))
        reply = board.ask(text, *settings) if has_text else board.generate([1, 2, 3], *settings)
        next(reply)
        first_seconds = reply.seconds
        while len(reply.tokens) < settings[0] and not reply.has_ended:
            with board.emulator.profile() if board.emulator else nullcontext() as profile:
                sample.tokens.append(next(reply))
            sample.cycles_by_block.update(profile.cycles_by_block if profile else {})
        sample.seconds += reply.seconds - first_seconds
        written, text_bytes = written + len(reply.tokens), text_bytes + len(reply.text.encode())
        sample.text_bytes_per_second = text_bytes / (board.now() - started)
        reply.read()
        if written == TOKENS:
            break
        if len(reply.tokens) == 1:  # a model of other text may have nothing to add to ours
            text = ""
    if not sample.tokens:
        raise BitFlowError("The model ends every text at once, so there is nothing to time. Train it for longer.")
    return sample


def _figures(board: Board, sample: _Sample) -> dict[str, Any]:
    info, tokens = board.info(), len(sample.tokens)
    short, long = (board.generate([1] * length, 1).read().seconds for length in (1, 1 + _PROMPT_TOKENS))
    line_bytes = sum(map(_line_length, sample.tokens)) / tokens
    return {
        "model": info.model,
        "source": board.time_source,
        "tokens_per_second": tokens / sample.seconds,
        "cycles_per_token": sample.seconds / tokens * CYCLES_PER_SECOND,
        "text_bytes_per_second": sample.text_bytes_per_second or None,
        "wire_limit_tokens_per_second": WIRE_BYTES_A_SECOND / line_bytes,
        "cycles_per_prompt_token": (long - short) / _PROMPT_TOKENS * CYCLES_PER_SECOND,
        "free_heap_bytes": info.free_bytes,
    }


def _line_length(token: Token) -> int:
    text = b"" if token.piece is None else b" " + escape(token.piece)
    return len(f"T:{token.id} {token.milliseconds}ms E{token.expert}\r\n") + len(text)


def _cycles_by_kernel(cycles_by_block: Mapping[int, int]) -> Counter[str]:
    kernels: Counter[str] = Counter()
    for name, span in assemble_kernels().spans.items():
        kernels[name] = sum(cycles for address, cycles in cycles_by_block.items() if address in span)
    return kernels


def _kernel_figures(weights: Weights, sample: _Sample) -> dict[str, Any]:
    kernels = _cycles_by_kernel(sample.cycles_by_block)
    by_kernel = {name: cycles / len(sample.tokens) for name, cycles in kernels.most_common() if cycles}
    compute = sum(by_kernel.values())
    multiplied = _weights_multiplied(weights)
    narrowing = by_kernel["narrow"] / multiplied.total()
    waiting = WAIT_STATES * sum(bits * weights for bits, weights in multiplied.items()) / 32
    return {
        "compute_cycles_per_token": compute,
        "cycles_by_kernel": by_kernel,
        "weights_per_token": multiplied.total(),
        **{
            f"int{bits}_cycles_per_weight": by_kernel[f"multiply_int{bits}"] / weights + narrowing
            for bits, weights in multiplied.items()
        },
        "tokens_per_second_with_wait_states": 1 / (sample.seconds / len(sample.tokens) + waiting / CYCLES_PER_SECOND),
    }


def _weights_multiplied(weights: Weights) -> Counter[int]:
    """For one token, by bits. Expert 0 stands for whichever is chosen."""
    config = weights.config
    multiplied: Counter[int] = Counter()
    for name, tensor in weights.tensors.items():
        if tensor.values.ndim == 1 or name == "position" or (name == "embedding" and not config.tied_head):
            continue
        if config.router_width and name.startswith("block"):
            uses = config.layers * name.startswith("block0_")
        else:
            uses = not re.search(r"(up|down)[1-9]\d*$", name)
        multiplied[tensor.bits] += uses * tensor.values.size
    return multiplied


def _growth(board: Board, machine: Microbit) -> list[dict[str, float]]:
    """What a token costs early and late in one unbroken text."""

    def go_on(tokens: int) -> Reply:
        return board.generate([], tokens, Sampling(seed=0), keep=True).read()

    def checkpoint() -> dict[str, float]:
        machine.priced = True
        with machine.profile() as profile:
            tokens = len(go_on(_COMPARED_TOKENS).tokens)
        machine.priced = False
        cycles = _cycles_by_kernel(profile.cycles_by_block).total()
        return {"token": written, "compute_cycles": cycles / tokens, "free_heap_bytes": board.info().free_bytes}

    written = len(board.generate([1], 10, Sampling(seed=0)).read().tokens)
    early = checkpoint()
    while written < _LATE_TOKEN:
        written += len(go_on(min(MOST_TOKENS, _LATE_TOKEN - written)).tokens)
    return [early, checkpoint()]
