"""A board that serves requests, and opening one."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Self

import serial

from bitflow_host.client.exchange import HOLES, SECONDS_A_PROMPT_TOKEN, UNDELIVERED, Exchange
from bitflow_host.client.handshake import Refused, discard_stale_lines, greet
from bitflow_host.client.link import Link
from bitflow_host.client.ports import open_port
from bitflow_host.client.protocol import (
    FORGET_REQUEST,
    MODEL_DEFAULTS,
    MOST_TOKENS,
    TOKENS_IN_A_REPLY,
    Choice,
    Context,
    Done,
    Guess,
    Info,
    Line,
    Output,
    Refusal,
    Sampling,
    Token,
    format_choose,
    format_predict,
    format_reply,
    format_request,
)
from bitflow_host.client.reply import Reply
from bitflow_host.errors import BitFlowError
from bitflow_host.files import as_argument

if TYPE_CHECKING:
    from bitflow_host.emulator import EmulatedSerial, Microbit
    from bitflow_host.model.weights import Weights

_ATTEMPTS = 3
_UART_BYTES = 128
_STILL_IDLE_SECONDS = 0.1


class Board:
    """Takes over an open port, and closes it on leaving the `with`. Not for use from two threads at once.

    `patience` is how many seconds of board time to wait for a line. It must cover a boot, or a spoken word.
    """

    def __init__(self, port: serial.SerialBase, patience: float = 5.0) -> None:
        self._link = Link(port)
        self._patience = patience
        self._is_in_step = False
        self.latest_info: Info | None = None
        self.latest_reply: Reply | None = None

    @property
    def port(self) -> serial.SerialBase:
        return self._link.port

    @property
    def emulator(self) -> "Microbit | None":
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
        self.latest_info = info = greet(self._link, self._patience)
        self._is_in_step, self._link.idle_since = True, self.now()
        return info

    def ask(
        self, text: str, tokens: int = MOST_TOKENS, sampling: Sampling = MODEL_DEFAULTS, *, keep: bool = False
    ) -> Reply:
        """Continue text until the model ends it, for at most `tokens` tokens. `keep` goes on from the last request."""
        sampling = sampling.seeded()
        request = format_request(text, tokens, sampling, keep)
        return self._stream(request, sampling, tokens, is_text=isinstance(text, str), keep=keep)

    def generate(
        self, ids: Iterable[int], tokens: int = 10, sampling: Sampling = MODEL_DEFAULTS, *, keep: bool = False
    ) -> Reply:
        """As `ask`, from ids. The tokens carry no text."""
        sampling = sampling.seeded()
        return self._stream(
            format_request(list(ids), tokens, sampling, keep), sampling, tokens, is_text=False, keep=keep
        )

    def predict(self, text: str = "", count: int = 5) -> list[Guess]:
        """The likeliest next pieces, at temperature 1 with no penalty. The end of the text is an empty piece."""
        lines = self._fetch(format_predict(text, count), Guess | Output, readings=1)
        return [line for line in lines if isinstance(line, Guess)]

    def choose(self, text: str, options: Sequence[str] | None = None) -> Choice:
        """The option that is likeliest to follow the text or, with no options, the model's label for it."""
        (choice,) = self._fetch(format_choose(text, options), Choice, readings=len(options or [text]))
        assert isinstance(choice, Choice)
        return choice

    def reply(self, text: str, tokens: int = TOKENS_IN_A_REPLY, sampling: Sampling = MODEL_DEFAULTS) -> str:
        """A whole answer. The board goes on with the same conversation until `forget`, or until it restarts."""
        sampling = sampling.seeded()
        request = format_reply(text, tokens, sampling)
        remembers = not self.latest_info or self.latest_info.kind != "labels"
        with self._stream(request, sampling, tokens, is_text=True, keep=remembers) as answer:
            return answer.read().text

    def forget(self) -> None:
        """Have the board drop its conversation, and the text that `keep` would go on from."""
        self._fetch(FORGET_REQUEST, Done, readings=0)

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

    def _stream(self, request: bytes, sampling: Sampling, tokens: int, *, is_text: bool, keep: bool) -> Reply:
        wait = self._patience + SECONDS_A_PROMPT_TOKEN * len(request) / 4  # it reads so much while it lists the ids
        tries = self._tries(request, Context | Token | Output, wait, is_repeatable=not keep)
        for exchange, info, line in tries:
            if isinstance(line, Context):
                self.latest_reply = Reply(
                    exchange, info, line.ids, seed=sampling.seed, most=tokens, is_text=is_text, patience=self._patience
                )
                return self.latest_reply
            if keep and not isinstance(line, Refusal):  # the board may have taken it, and would then take it twice
                break
        raise exchange.lost(UNDELIVERED)

    def _fetch(self, request: bytes, wanted: type | UnionType, *, readings: int) -> list[Line]:
        """The lines of a short reply, to a request that may be repeated. The board reads its text so many times."""
        wait = self._patience + SECONDS_A_PROMPT_TOKEN * len(request) * readings
        problem = UNDELIVERED
        for exchange, _, line in self._tries(request, wanted, wait, is_repeatable=True):
            lines = []
            while isinstance(line, Guess):
                lines.append(line)
                line = exchange.next_line(self._patience)
            if line is not None and isinstance(line, wanted) and exchange.is_whole():
                return [*lines, line]
            if lines or isinstance(line, wanted):
                problem = HOLES
        raise exchange.lost(problem)

    def _tries(
        self, request: bytes, wanted: type | UnionType, seconds: float, *, is_repeatable: bool
    ) -> Iterator[tuple[Exchange, Info, Line | None]]:
        """Send the request again for as long as the caller asks, and yield the first line of each reply."""
        causes = []
        for attempt in range(_ATTEMPTS):
            # Only an idle board empties its UART as fast as a request arrives. Making sure of that takes 20 ms.
            is_worth_a_try = is_repeatable and not attempt and len(request) <= _UART_BYTES and self._was_just_idle()
            info = self.latest_info if self.latest_info and is_worth_a_try else self.info()
            earlier, self.latest_reply = self.latest_reply, None  # until the board says what became of the request
            try:
                exchange = Exchange(self._link, request, is_paced=attempt > 0)
                line = exchange.first_line(wanted | Refusal, seconds)
            except KeyboardInterrupt:
                discard_stale_lines(self._link)  # which also stops the board
                raise
            if isinstance(line, Refusal):
                self.latest_reply = earlier
                # Lost bytes can give any ERR:, so only one that comes twice is the request's own fault.
                if line.cause in causes and not line.cause.startswith(("check", "sum")):
                    raise Refused(line.cause)
                causes.append(line.cause)
            yield exchange, info, line

    def _was_just_idle(self) -> bool:
        return self._link.idle_since is not None and self.now() - self._link.idle_since < _STILL_IDLE_SECONDS


def emulated_port(model: str | Path, program: bytes | None = None) -> "EmulatedSerial":
    """The port of an emulated board that has just been flashed with `model`."""
    # All slow to import, and a real board has no need of them.
    from bitflow_host.build.hexfile import build_hex
    from bitflow_host.emulator import EmulatedSerial, Microbit

    return EmulatedSerial(Microbit(build_hex(_load(model), program)))


def _load(model: str | Path) -> "Weights":
    from bitflow_host.model.shipped import load_model  # brings numpy

    return load_model(model)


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
    expected = None if emulator or model is None else _load(model)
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
