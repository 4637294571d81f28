"""Checking a board's output against the emulator's, and measuring its speed."""

import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import fmean

from bitflow_host.bench.guesses import LINE, OPTIONS
from bitflow_host.client import Board, Reply, emulated_port
from bitflow_host.client.protocol import Info, Sampling
from bitflow_host.errors import BitFlowError
from bitflow_host.model.shipped import load_model, shipped_models

_TOKENS = 64
# Between them these reach the tokeniser, every part of the sampler, and state that is kept.
_CHECKS = {
    "greedy": Sampling(temperature=0, penalty=1, seed=1),
    "sampled": Sampling(temperature=1, penalty=0, seed=2),
    "top-k, state kept": Sampling(temperature=1.5, penalty=0.5, top_k=8, seed=3),
}
_PROMPT = "Once upon a time"


@dataclass(frozen=True)
class SelfTest:
    lines: list[str]  # a report to paste into an issue
    passed: bool


@dataclass(frozen=True)
class Outcome:
    check: str
    passed: bool
    description: str
    reply: Reply | None = None  # the tested board's


def compare_boards(board: Board, reference: Board) -> list[Outcome]:
    """Send the same requests to both, which must hold the same model."""
    kind = reference.info().kind
    if kind == "labels":
        return [_compare_answers("choose", board.choose(LINE), reference.choose(LINE))]
    outcomes = []
    for name, reply, expected in zip(
        _CHECKS, *(_replies(each, kind != "ids") for each in (board, reference)), strict=True
    ):
        difference = _difference(reply, expected)
        match = f"{len(reply.tokens)} tokens and their experts match the emulator's"
        outcomes.append(Outcome(name, not difference, difference or match, reply))
    if kind != "ids":
        outcomes.append(_compare_answers("predict", board.predict(_PROMPT), reference.predict(_PROMPT)))
        outcomes.append(_compare_answers("choose", board.choose(_PROMPT, OPTIONS), reference.choose(_PROMPT, OPTIONS)))
    return outcomes


def _compare_answers(check: str, answer: object, expected: object) -> Outcome:
    if answer == expected:
        return Outcome(check, True, "the answer and its probabilities match the emulator's")
    return Outcome(check, False, f"the answer is {answer}, not {expected}")


def run_self_test(board: Board, model: str | Path | None = None) -> SelfTest:
    """`model` is needed only if the board's is not a shipped one."""
    info = board.info()
    with Board(emulated_port(_shipped_as(info) if model is None else model)) as reference:
        outcomes = compare_boards(board, reference)
    passed = all(outcome.passed for outcome in outcomes)
    report = {
        "self-test": "passed" if passed else "FAILED",
        "tested": board.time_source + (": this says nothing about a real one" if board.emulator else ""),
        "laptop": f"bitflow {version('bitflow-moe')}, Python {platform.python_version()}, {platform.system()}",
        "firmware": f"{info.firmware}, {info.free_bytes:,} bytes free",
        "model": f"{info.model}, checksum {info.checksum}",
        **{outcome.check: outcome.description for outcome in outcomes},
    }
    if replies := [outcome.reply for outcome in outcomes if outcome.reply]:
        report["speed"] = _speed(replies)
    return SelfTest([f"{name + ':':19}{value}" for name, value in report.items()], passed)


def shipped_name(info: Info) -> str | None:
    """The shipped model that a board runs, if it is one."""
    return next((name for name in shipped_models() if load_model(name).checksum == info.checksum), None)


def _shipped_as(info: Info) -> str:
    if name := shipped_name(info):
        return name
    raise BitFlowError(
        f"The self-test needs the file of the board's model, {info.model} (checksum {info.checksum}). "
        "Name it with --model, or put a shipped model on the board with `bitflow flash`."
    )


def _replies(board: Board, has_vocabulary: bool) -> list[Reply]:
    return [
        (
            board.ask(_PROMPT, _TOKENS, sampling, keep=name.endswith("kept"))
            if has_vocabulary
            else board.generate(_PROMPT.encode(), _TOKENS, sampling, keep=name.endswith("kept"))
        ).read()
        for name, sampling in _CHECKS.items()
    ]


def _difference(reply: Reply, expected: Reply) -> str | None:
    if reply.context != expected.context:
        return f"the prompt became {list(reply.context)}, not {list(expected.context)}"
    got, wanted = ([f"{token.id} by E{token.expert} {token.piece!r}" for token in r.tokens] for r in (reply, expected))
    for place, (one, other) in enumerate(zip([*got, "missing"], [*wanted, "missing"], strict=False), 1):
        if one != other:
            return f"token {place} is {one}, not {other}"
    return None


def _speed(replies: list[Reply]) -> str:
    each = fmean(token.milliseconds for reply in replies for token in reply.tokens)
    rate = max(replies, key=lambda reply: len(reply.tokens)).tokens_per_second
    return (f"{rate:.0f} tokens a second on the wire, " if rate else "") + f"{each:.1f} ms a token on the board"
