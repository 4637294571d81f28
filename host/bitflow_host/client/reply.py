"""One reply, read from the board as it is written."""

import codecs
from contextlib import suppress
from dataclasses import replace
from typing import Self

from bitflow_host.client.exchange import HOLES, RESTARTED, SECONDS_A_PROMPT_TOKEN, SILENT, Exchange
from bitflow_host.client.link import Disconnected
from bitflow_host.client.protocol import CANCEL, Info, Output, Started, Token
from bitflow_host.model.vocabulary import Markers


class Reply:
    """An iterator of tokens. Leaving its `with` early stops the board."""

    def __init__(
        self,
        exchange: Exchange,
        info: Info,
        context: tuple[int, ...],
        *,
        seed: int | None,
        most: int,
        is_text: bool,
        patience: float,
    ) -> None:
        self.context = context
        self.seed = seed
        self.tokens: list[Token] = []  # those read so far
        self.written: tuple[int, ...] | None = None  # every id that the board wrote, once it has said so
        self.seconds = 0.0  # board time from the sending of the request to the latest token
        self._first_token_seconds = 0.0
        self._exchange, self._link, self._info = exchange, exchange.link, info
        self._most, self._is_text, self._patience = most, is_text, patience
        self._markers = Markers.of(info.vocabulary_size)
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="ignore")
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
        """Whether the model answered the prompt, as a chat model or one of labels does, and did not continue it."""
        return self._is_text and self._info.kind in ("chat", "labels")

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
        wait = self._patience + (0 if self.tokens else SECONDS_A_PROMPT_TOKEN * len(self.context))
        match self._exchange.next_line(wait):
            case Token() as token if self._is_expected(token):
                self.tokens.append(replace(token, text=self._decoder.decode(token.piece or b"")))
                self.seconds = self._link.now() - self._exchange.started
                self._first_token_seconds = self._first_token_seconds or self.seconds
                return self.tokens[-1]
            case Output(ids) if self._is_all_of(ids) and self._exchange.is_whole():
                self.written, self._is_open = ids, False
                raise StopIteration
            case Started():
                problem = RESTARTED
            case None:
                problem = SILENT
            case _:
                problem = HOLES
        self._abandon()
        raise self._exchange.lost(problem)

    def cancel(self) -> None:
        """Stop the board, if it is still writing. The tokens that were on their way are dropped."""
        if not self._is_open:
            return
        self._abandon()
        with suppress(Disconnected):
            line = self._exchange.skip_to(Output, self._patience)
            if isinstance(line, Output) and self._exchange.is_whole():
                self.written = line.ids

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

    def _is_all_of(self, ids: tuple[int, ...]) -> bool:
        return list(ids) == self.ids and (len(ids) == self._most or self._is_at_end_token())
