"""One reply, read from the board as it is written."""

import codecs
from contextlib import suppress
from dataclasses import replace
from typing import Self

from bitflow_host.client.link import Disconnected, Link
from bitflow_host.client.protocol import CANCEL, Info, Line, Output, Sampling, Started, Token, parse_line
from bitflow_host.errors import BitFlowError
from bitflow_host.model.vocabulary import Markers

_SECONDS_A_PROMPT_TOKEN = 0.03  # several times what the largest model takes


class ReplyLost(BitFlowError):
    """The reply broke off. The port is still open, but the board's state cannot be relied on."""


class Reply:
    """An iterator of tokens. Leaving its `with` early stops the board."""

    def __init__(
        self,
        link: Link,
        info: Info,
        context: tuple[int, ...],
        sampling: Sampling,
        most: int,
        is_text: bool,
        patience: float,
    ) -> None:
        self.context = context
        self.seed = sampling.seed
        self.tokens: list[Token] = []  # those read so far
        self.written: tuple[int, ...] | None = None  # every id that the board wrote, once it has said so
        self.seconds = 0.0  # board time from the start of the prompt's reading to the latest token
        self._first_token_seconds = 0.0
        self._link, self._info, self._most, self._is_text, self._patience = link, info, most, is_text, patience
        self._markers = Markers.of(info.vocabulary_size)
        self._started = link.now()
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
        self._line_ahead: bytes | None = None
        self._is_open = True

    @property
    def ids(self) -> list[int]:
        return [token.id for token in self.tokens]

    @property
    def text(self) -> str:
        return "".join(token.text for token in self.tokens)

    @property
    def unknown_characters(self) -> int:
        """How many characters of a text prompt the model has never seen."""
        return self.context.count(self._markers.unknown) if self._is_text else 0

    @property
    def is_answer(self) -> bool:
        """Whether the prompt went in between the end marker and the end-of-prompt marker, as a chat model's does."""
        return self._is_text and self.context[:1] + self.context[-1:] == (self._markers.end, self._markers.prompt_end)

    @property
    def has_ended(self) -> bool:
        """Whether the model ended its text by itself."""
        return self._is_text and self._is_at_end_token()

    @property
    def tokens_per_second(self) -> float | None:
        """On the wire, from the first token to the latest, which leaves out the reading of the prompt."""
        writing = self.seconds - self._first_token_seconds
        return (len(self.tokens) - 1) / writing if writing else None

    def read(self) -> Self:
        """Wait for the rest of the reply."""
        for _ in self:
            pass
        return self

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Token:
        if not self._is_open:
            raise StopIteration
        match self._next_line():
            case Token() as token if self._is_expected(token):
                self.tokens.append(replace(token, text=self._decoder.decode(token.piece or b"")))
                self.seconds = self._link.now() - self._started
                self._first_token_seconds = self._first_token_seconds or self.seconds
                return self.tokens[-1]
            case Output(ids) if list(ids) == self.ids and (len(ids) == self._most or self._is_at_end_token()):
                self.written, self._is_open = ids, False
                raise StopIteration
            case Started():
                problem = "The board restarted in the middle of its reply. Check its cable and power, and try again."
            case None:
                problem = "The board fell silent in the middle of its reply. Press its reset button and try again."
            case _:
                problem = (
                    "Part of the board's reply was lost on the way. "
                    "Close any other program that reads its port, and try again."
                )
        self._abandon()
        raise ReplyLost(problem)

    def cancel(self) -> None:
        """Stop the board, if it is still writing. The tokens that were on their way are dropped."""
        if not self._is_open:
            return
        self._abandon()
        with suppress(Disconnected):
            for line in map(parse_line, self._link.lines(self._patience)):
                if isinstance(line, Output | Started):
                    self.written = line.ids if isinstance(line, Output) else None
                    return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def _abandon(self) -> None:
        self._is_open = False
        with suppress(Disconnected):
            self._link.write(CANCEL)

    def _is_at_end_token(self) -> bool:
        return bool(self.tokens) and self.tokens[-1].id == self._markers.end

    def _is_expected(self, token: Token) -> bool:
        return (
            len(self.tokens) < self._most
            and token.id < self._info.vocabulary_size
            and (token.piece is not None) == self._is_text
        )

    def _next_line(self) -> Line | None:
        wait = self._patience + (0 if self.tokens else _SECONDS_A_PROMPT_TOKEN * len(self.context))
        line, self._line_ahead = self._line_ahead or self._link.read_line(wait), None
        if line is None:
            return None
        if line.endswith(b"READY"):  # a word of the story, or a line cut short by a reset: the next line tells
            self._line_ahead = self._link.read_line(self._patience)
            if self._line_ahead and isinstance(parse_line(self._line_ahead), Started):
                return Started()
        return parse_line(line)
