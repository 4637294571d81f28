"""One try at a request: sending it, and reading the lines of its reply with a check on them all."""

from types import UnionType

from bitflow_host.client.link import Link
from bitflow_host.client.ports import explain_silence
from bitflow_host.client.protocol import Line, Started, check_of, parse_line
from bitflow_host.errors import BitFlowError

SECONDS_A_PROMPT_TOKEN = 0.03  # several times what the largest model takes
_NEXT_LINE_SECONDS = 1.0  # for a line that the board sends straight after another

UNDELIVERED = "The request did not reach the board whole. Try another cable or USB socket."
HOLES = "Part of the board's reply was lost on the way. Close any other program that reads its port, and try again."
SILENT = "The board fell silent in the middle of its reply. Press its reset button and try again."
RESTARTED = "The board restarted in the middle of its reply. Check its cable and power, and try again."


class ReplyLost(BitFlowError):
    """The reply broke off. The port is still open, but the board's state cannot be relied on."""


class Exchange:
    def __init__(self, link: Link, request: bytes, *, is_paced: bool) -> None:
        self.link = link
        self._request, self.started = request, link.now()
        self._lines: list[bytes] = []
        self._line_ahead: bytes | None = None
        (link.write_paced if is_paced else link.write)(request)

    def next_line(self, seconds: float) -> Line | None:
        line, self._line_ahead = self._line_ahead or self.link.read_line(seconds), None
        if line is None:
            return None
        if line.endswith(b"READY"):  # a word of the story, or a line cut short by a reset: the next line tells
            self._line_ahead = self.link.read_line(seconds)
            if self._line_ahead and isinstance(parse_line(self._line_ahead), Started):
                return Started()
        self._lines.append(line)
        return parse_line(line)

    def skip_to(self, wanted: type | UnionType, seconds: float) -> Line | None:
        """The next line of that type, or the sign of a restart."""
        deadline = self.link.now() + seconds
        while (left := deadline - self.link.now()) > 0 and (line := self.next_line(left)) is not None:
            if isinstance(line, wanted | Started):
                return line
        return None

    def first_line(self, wanted: type | UnionType, seconds: float) -> Line | None:
        """As `skip_to`. What comes before is left over from something else, and no part of the reply."""
        line = self.skip_to(wanted, seconds)
        del self._lines[:-1]
        return line

    def is_whole(self) -> bool:
        """Call it after the reply's last line."""
        expected = check_of(self._request, self._lines)
        is_whole = self.next_line(_NEXT_LINE_SECONDS) == expected
        self.link.idle_since = self.link.now() if is_whole else None
        return is_whole

    def lost(self, problem: str) -> ReplyLost:
        return ReplyLost(problem if problem == RESTARTED else explain_silence(self.link.port, problem))
