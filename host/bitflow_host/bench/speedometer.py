"""How fast a board writes, in its own time."""

from collections.abc import Iterable, Iterator

from bitflow_host.client import Board
from bitflow_host.client.protocol import PRICED_TOKENS, Token


class Speedometer:
    """Pricing makes an emulator several times slower, so there it times only the first few tokens."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self.tokens_per_second: float | None = None
        self.source = board.time_source

    def watch(self, tokens: Iterable[Token]) -> Iterator[Token]:
        board = self._board
        try:
            for count, token in enumerate(tokens):
                if board.latest_reply and (count <= PRICED_TOKENS or not board.emulator):
                    self.tokens_per_second, self.source = board.latest_reply.tokens_per_second, board.time_source
                elif count == PRICED_TOKENS + 1:
                    self.source += ", at first"
                self._price(count < PRICED_TOKENS)
                yield token
        finally:
            self._price(False)

    def _price(self, priced: bool) -> None:
        if self._board.emulator:
            self._board.emulator.priced = priced
