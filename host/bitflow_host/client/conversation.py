"""A conversation whose state stays on the board, and is rebuilt there if the board loses it."""

from collections.abc import Callable, Generator
from dataclasses import dataclass

from bitflow_host.client.board import Board
from bitflow_host.client.exchange import HOLES, ReplyLost
from bitflow_host.client.handshake import Refused
from bitflow_host.client.protocol import MODEL_DEFAULTS, MOST_TOKENS, Sampling, Token
from bitflow_host.client.reply import Reply
from bitflow_host.errors import BitFlowError

_ATTEMPTS = 3


@dataclass(frozen=True)
class Turn:
    said: str
    reply_ids: tuple[int, ...]


class Conversation:
    """Each turn has its own seed, so sending the same turns again leaves a board in the same state.

    `board` may be replaced, say after its cable was pulled. `on_replay` hears how many turns are about to be replayed.
    """

    def __init__(
        self,
        board: Board,
        sampling: Sampling = MODEL_DEFAULTS,
        tokens: int = MOST_TOKENS,
        on_replay: Callable[[int], object] = lambda turns: None,
    ) -> None:
        self.board = board
        self._settings, self._tokens, self._on_replay = sampling, tokens, on_replay
        self.reset()

    def reset(self) -> None:
        """Forget everything that was said."""
        self.turns: list[Turn] = []
        self.sampling = self._settings.seeded()
        self._state_after: Reply | None = None  # the reply that left the board holding all of `turns`

    def say(self, text: str) -> Generator[Token, None, None]:
        """Stream the reply. If it is closed early, the turn counts as far as the board got."""
        told: list[Token] = []
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                self._restore()
                reply = self._ask(len(self.turns), text, self._tokens)
                try:
                    with reply:
                        is_true = yield from _tell_the_rest(reply, told)
                finally:
                    if reply.written is not None:
                        self.turns.append(Turn(text, reply.written))
                        self._state_after = reply
                break
            except (ReplyLost, Refused) as error:
                if not attempts_left or (isinstance(error, Refused) and not error.cause.startswith("keep")):
                    raise
                self._state_after = None
        if not is_true:
            raise ReplyLost(HOLES)

    def _ask(self, number: int, text: str, tokens: int) -> Reply:
        return self.board.ask(text, tokens, self.sampling.seeded(number), keep=number > 0)

    def _restore(self) -> None:
        if not self.turns or (self._state_after and self._state_after is self.board.latest_reply):
            return
        self._on_replay(len(self.turns))
        for number, turn in enumerate(self.turns):
            with self._ask(number, turn.said, len(turn.reply_ids)) as reply:
                if reply.read().written != turn.reply_ids:
                    raise BitFlowError(
                        "The board no longer gives this conversation's replies, so its model has changed. "
                        "Start again with /reset."
                    )
        self._state_after = self.board.latest_reply


def _tell_the_rest(reply: Reply, told: list[Token]) -> Generator[Token, None, bool]:
    """A second attempt writes the same tokens again. Returns whether those already told had arrived whole."""
    for place, token in enumerate(reply):
        if place == len(told):
            told.append(token)
            yield token
        elif (token.id, token.piece) != (told[place].id, told[place].piece):
            reply.read()
            return False
    return True
