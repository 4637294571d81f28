"""Timing a board through its serial port, and on the emulator, pricing each kernel."""

import re
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import count
from typing import Any

from bitflow_host.bench.guesses import guess_figures
from bitflow_host.bench.kernels import costs_by_kernel, cycles_in_kernels
from bitflow_host.build.hexfile import build_hex
from bitflow_host.client import Board, Reply, Sampling, Token
from bitflow_host.client.protocol import MOST_TOKENS, escape
from bitflow_host.emulator import EmulatedSerial, Microbit, Profile
from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import CYCLES_PER_SECOND, WIRE_BYTES_A_SECOND
from bitflow_host.model.tensors import Role, tensors_of
from bitflow_host.model.weights import Weights

TOKENS = 120
QUICK_TOKENS = 7
_PROMPT_TOKENS = 32
_IDLE_SECONDS = 0.2
_LATE_TOKEN, _COMPARED_TOKENS = 10_000, 20


@dataclass
class _Sample:
    """The stretches from one `T:` line to the next, and the requests that they came from."""

    tokens: list[Token]
    seconds: float
    text_bytes_per_second: float
    profiles: list[Profile]


def measure_board(board: Board) -> dict[str, Any]:
    """What can be timed on any board."""
    writing = {} if board.info().kind == "labels" else _figures(board, _sample(board, TOKENS))
    return _identity(board) | writing | guess_figures(board)


def measure_emulated(weights: Weights, *, quick: bool = False, long: bool = False) -> dict[str, Any]:
    """`quick` times only a few tokens, and neither the start nor a prompt. `long` goes on to token 10,000."""
    machine = Microbit(build_hex(weights), seed=0)
    with Board(EmulatedSerial(machine)) as board:
        board.info()
        machine.priced = True
        if weights.labels:
            return measure_board(board)
        if quick:
            sample = _sample(board, QUICK_TOKENS)
            return _identity(board) | _token_figures(sample) | _kernel_figures(weights, sample)
        figures = {"reset_to_ready_seconds": time_reset(machine)} | _identity(board)
        sample = _sample(board, TOKENS)
        figures |= _figures(board, sample) | _kernel_figures(weights, sample) | {"asleep_when_idle": _rest(machine)}
        figures |= guess_figures(board)
        return figures | ({"growth": _growth(board, machine, weights)} if long else {})


def _identity(board: Board) -> dict[str, Any]:
    info = board.info()
    return {"model": info.model, "source": board.time_source, "free_heap_bytes": info.free_bytes}


def time_reset(machine: Microbit) -> float:
    reset_at = machine.seconds
    machine.reset()
    # On a port of its own, or the client's short polls would each wait this long.
    EmulatedSerial(machine, timeout=10).read_until(b"READY\r\n")
    return machine.seconds - reset_at


def _rest(machine: Microbit) -> float:
    """The share of time that the idle server leaves the processor asleep."""
    machine.run(_IDLE_SECONDS / 4)  # the end of the last reply
    before = machine.asleep_seconds
    machine.run(_IDLE_SECONDS)
    return (machine.asleep_seconds - before) / _IDLE_SECONDS


def _sample(board: Board, tokens: int) -> _Sample:
    """A model that ends its text early is asked again, until there are enough tokens."""
    has_text = board.info().kind in ("text", "chat")
    sample, started, text_bytes = _Sample([], 0.0, 0.0, []), board.now(), 0
    written, text = 0, "Once upon a time"
    for seed in count():
        # A line arrives when the next token is well begun. With one to spare, that holds for the last as for the first.
        settings = (tokens - written + 1, Sampling(seed=seed))
        reply = board.ask(text, *settings) if has_text else board.generate([1, 2, 3], *settings)
        next(reply)
        first_seconds = reply.seconds
        while len(reply.tokens) < tokens - written and not reply.has_ended:
            with board.emulator.profile() if board.emulator else nullcontext() as profile:
                sample.tokens.append(next(reply))
            sample.profiles += [profile] if profile else []
        sample.seconds += reply.seconds - first_seconds
        written, text_bytes = written + len(reply.tokens), text_bytes + len(reply.text.encode())
        sample.text_bytes_per_second = text_bytes / (board.now() - started)
        reply.read()
        if written == tokens:
            break
        if len(reply.tokens) == 1:  # a model of other text may have nothing to add to ours
            text = ""
    if not sample.tokens:
        raise BitFlowError("The model ends every text at once, so there is nothing to time. Train it for longer.")
    return sample


def _figures(board: Board, sample: _Sample) -> dict[str, Any]:
    short, long = (board.generate([1] * length, 1).read().seconds for length in (1, 1 + _PROMPT_TOKENS))
    return _token_figures(sample) | {
        "text_bytes_per_second": sample.text_bytes_per_second or None,
        "cycles_per_prompt_token": (long - short) / _PROMPT_TOKENS * CYCLES_PER_SECOND,
    }


def _token_figures(sample: _Sample) -> dict[str, Any]:
    tokens = len(sample.tokens)
    line_bytes = sum(map(_line_length, sample.tokens)) / tokens
    return {
        "tokens_per_second": tokens / sample.seconds,
        "cycles_per_token": sample.seconds / tokens * CYCLES_PER_SECOND,
        "wire_limit_tokens_per_second": WIRE_BYTES_A_SECOND / line_bytes,
    }


def _line_length(token: Token) -> int:
    text = b"" if token.piece is None else b" " + escape(token.piece)
    return len(f"T:{token.id} {token.milliseconds}ms E{token.expert}\r\n") + len(text)


def _kernel_figures(weights: Weights, sample: _Sample) -> dict[str, Any]:
    costs = costs_by_kernel(weights, sample.profiles, len(sample.tokens))
    multiplied = _weights_multiplied(weights, with_head="guess_logits" not in costs)

    def cycles(kernel: str) -> float:
        return sum(cost["cycles"] for name, cost in costs.items() if name.startswith(kernel))

    narrowing = (cycles("narrow") + cycles("multiply_squared_relu")) / multiplied.total()
    return {
        "compute_cycles_per_token": cycles_in_kernels(costs),
        "costs_by_kernel": costs,
        "weights_per_token": multiplied.total(),
        **{
            f"int{bits}_cycles_per_weight": cycles(f"multiply_int{bits}") / weights + narrowing
            for bits, weights in multiplied.items()
        },
    }


def _weights_multiplied(weights: Weights, with_head: bool) -> Counter[int]:
    """By the product kernels for one token, by bits. Expert 0 stands for whichever is chosen."""
    config = weights.config
    head = "embedding" if config.tied_head else "head"
    multiplied: Counter[int] = Counter()
    for name, (role, _) in tensors_of(config).items():
        if not (role.is_layer_matrix or role in (Role.ROUTER, Role.READOUT) or (with_head and name == head)):
            continue
        tensor = weights.tensors[name]
        if config.router_width and name.startswith("block"):
            uses = config.layers * name.startswith("block0_")
        else:
            uses = not re.search(r"(up|down)[1-9]\d*$", name)
        multiplied[tensor.bits] += uses * tensor.values.size
    return multiplied


def _growth(board: Board, machine: Microbit, weights: Weights) -> list[dict[str, float]]:
    """What a token costs early and late in one unbroken text. Greedy ones are compared, as their work varies least."""

    def go_on(tokens: int, temperature: float | None = None) -> Reply:
        return board.generate([], tokens, Sampling(temperature=temperature, seed=0), keep=True).read()

    def checkpoint() -> dict[str, float]:
        machine.priced = True
        with machine.profile() as profile:
            tokens = len(go_on(_COMPARED_TOKENS, temperature=0).tokens)
        machine.priced = False
        cycles = cycles_in_kernels(costs_by_kernel(weights, [profile], tokens))
        return {"token": written, "compute_cycles": cycles, "free_heap_bytes": board.info().free_bytes}

    written, checkpoints = len(board.generate([1], 1, Sampling(seed=0)).read().tokens), []
    for token in (
        weights.config.recall_window + 10,
        _LATE_TOKEN,
    ):  # tokens are a little cheaper until recall's window is full
        while written < token:
            written += len(go_on(min(MOST_TOKENS, token - written)).tokens)
        checkpoints.append(checkpoint())
    return checkpoints
