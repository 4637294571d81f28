"""A board that serves requests, and opening one."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import serial

from bitflow_host.client.handshake import Refused, discard_stale_lines, greet
from bitflow_host.client.link import Link
from bitflow_host.client.ports import open_port
from bitflow_host.client.protocol import (
    MODEL_DEFAULTS,
    MOST_TOKENS,
    Context,
    Info,
    Output,
    Refusal,
    Sampling,
    Started,
    Token,
    format_request,
    parse_line,
)
from bitflow_host.client.reply import Reply, ReplyLost
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.errors import BitFlowError
from bitflow_host.files import as_argument
from bitflow_host.model.shipped import load_model

_ATTEMPTS = 3


class Board:
    """Takes over an open port, and closes it on leaving the `with`. Not for use from two threads at once.

    `patience` is how many seconds of board time to wait for a line. It must cover a boot, or a spoken word.
    """

    def __init__(self, port: serial.SerialBase, patience: float = 5.0) -> None:
        self._link = Link(port)
        self._patience = patience
        self._is_in_step = False
        self.latest_reply: Reply | None = None

    @property
    def port(self) -> serial.SerialBase:
        return self._link.port

    @property
    def emulator(self) -> Microbit | None:
        """The emulated board behind the port, if it is one."""
        return self._link.emulator

    @property
    def time_source(self) -> str:
        """Where this board's figures come from, in words that go beside them."""
        if not self.emulator:
            return f"board on {self.port.name}"
        return f"emulated board, {'priced' if self.emulator.priced else 'estimated'} cycles"

    def now(self) -> float:
        """Board time in seconds."""
        return self._link.now()

    def info(self) -> Info:
        """Ask what the board runs. This ends any reply in progress, and starts a server that was stopped."""
        if self.latest_reply:
            self.latest_reply.cancel()
        if not self._is_in_step:
            discard_stale_lines(self._link)
        self._is_in_step = False
        info = greet(self._link, self._patience)
        self._is_in_step = True
        return info

    def ask(
        self, text: str, tokens: int = MOST_TOKENS, sampling: Sampling = MODEL_DEFAULTS, *, keep: bool = False
    ) -> Reply:
        """Continue text until the model ends it, for at most `tokens` tokens. `keep` goes on from the last request."""
        return self._request(text, tokens, sampling, keep)

    def generate(
        self, ids: Iterable[int], tokens: int = 10, sampling: Sampling = MODEL_DEFAULTS, *, keep: bool = False
    ) -> Reply:
        """As `ask`, from ids. The tokens carry no text."""
        return self._request(list(ids), tokens, sampling, keep)

    def close(self) -> None:
        try:
            if self.latest_reply:
                self.latest_reply.cancel()
        finally:
            self.port.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(self, prompt: str | list[int], tokens: int, sampling: Sampling, keep: bool) -> Reply:
        sampling = sampling.seeded()
        request = format_request(prompt, tokens, sampling, keep)
        causes = []
        for _ in range(_ATTEMPTS):
            info = self.info()  # only an idle board empties its 128-byte buffer as fast as a request arrives
            earlier, self.latest_reply = self.latest_reply, None  # until the board says what became of the request
            answer = self._send(request)
            if isinstance(answer, Context):
                self.latest_reply = Reply(
                    self._link, info, answer.ids, sampling, tokens, isinstance(prompt, str), self._patience
                )
                return self.latest_reply
            if isinstance(answer, Refusal):
                self.latest_reply = earlier
                # Lost bytes can give any ERR:, so only one that comes twice is the request's own fault.
                if answer.cause in causes and not answer.cause.startswith("sum"):
                    raise Refused(answer.cause)
                causes.append(answer.cause)
            elif keep:  # the board may have taken it, and would then take it twice
                break
        raise ReplyLost("The request did not reach the board whole. Try another cable or USB socket.")

    def _send(self, request: bytes) -> Context | Refusal | None:
        try:
            self._link.write(request)
            for line in map(parse_line, self._link.lines(self._patience)):
                if isinstance(line, Context | Refusal):
                    return line
                if isinstance(line, Token | Output | Started):
                    break
        except KeyboardInterrupt:
            discard_stale_lines(self._link)  # which also stops the board
            raise
        return None


def emulated_port(model: str | Path, program: bytes | None = None) -> EmulatedSerial:
    """The port of an emulated board that has just been flashed with `model`."""
    from bitflow_host.build.hexfile import build_hex  # slow to import, and a real board has no need of it

    return EmulatedSerial(Microbit(build_hex(load_model(model), program)))


def choose_port(port: str | None, emulator: bool, model: str | Path) -> serial.SerialBase:
    """The open port that `--port` or `--emulator` asks for. Only the emulator takes notice of `model`."""
    if emulator and port is not None:
        raise BitFlowError("--port names a real board and --emulator does without one. Give only one of them.")
    return emulated_port(model) if emulator else open_port(port)


def open_board(
    port: str | None = None,
    emulator: bool = False,
    model: str | Path | None = None,
    *,
    default_model: str = "stories",
    priced: bool = False,
) -> Board:
    """A board that has answered. An emulated one boots `model`; a real one must already run it, if it is given.

    `priced` has an emulated board price each instruction, which gives truer times and takes three times as long.
    """
    expected = None if emulator or model is None else load_model(model)
    with ExitStack() as on_failure:
        opened = choose_port(port, emulator, default_model if model is None else model)
        on_failure.callback(opened.close)
        board = Board(opened)
        info = board.info()
        if model and expected and info.checksum != expected.checksum:
            raise BitFlowError(
                f"The board runs {info.model} (checksum {info.checksum}), not {model} ({expected.checksum}). "
                f"Run `bitflow flash --model {as_argument(model)}`, or leave out --model."
            )
        on_failure.pop_all()
    if board.emulator:
        board.emulator.priced = priced  # not sooner, since nobody times the boot
    return board
