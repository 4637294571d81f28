"""Getting a board's attention, whatever it was doing, without changing its files or stopping a user's program."""

from enum import Enum, auto

from bitflow_host.client.link import Link
from bitflow_host.client.protocol import CANCEL, Info, Refusal, Started, parse_line
from bitflow_host.errors import BitFlowError

# Ctrl-B leaves the raw REPL, and the server discards it at the cancel. The ordinary REPL answers with its prompt.
_PROBE = b"\x02" + CANCEL + b"INFO\r"
_PROMPTS = (b">>>", b"...", b"===")
# Not a soft reboot, which would run a user's main.py again, and that may overwrite what it has recorded.
_START_SERVER = b"import bitflow_server; bitflow_server.serve()\r"
_INTERRUPT = b"\x03"
_PROBE_SECONDS = 0.5
_QUIET_SECONDS = 0.1
_LONGEST_DRAIN_SECONDS = 1.0
_REMEDIES = {
    "weights": " Run `bitflow flash`.",
    "this model has no vocabulary": " Use `bitflow generate --ids`, or a model made by `bitflow export`.",
}


class _Heard(Enum):
    NOTHING = auto()
    PROMPT = auto()


class NotServing(BitFlowError):
    """Whatever is on the port, it is not the BitFlow server."""


class Refused(BitFlowError):
    """The board answered `ERR:`."""

    def __init__(self, cause: str) -> None:
        remedy = "".join(text for start, text in _REMEDIES.items() if cause.startswith(start))
        super().__init__(f"The board says: {cause}.{remedy}")
        self.cause = cause


def discard_stale_lines(link: Link) -> None:
    """A port keeps what was sent while nobody listened, and that may look like an answer."""
    link.write(CANCEL)
    deadline = link.now() + _LONGEST_DRAIN_SECONDS
    while link.read_line(_QUIET_SECONDS) is not None and link.now() < deadline:
        pass
    link.unfinished = b""


def greet(link: Link, patience: float) -> Info:
    """Leave the board idle and serving, and say what it runs."""
    deadline = link.now() + patience
    was_at_prompt = is_repeated = False
    while link.now() < deadline:
        answer = _probe(link)
        if isinstance(answer, Info):
            if is_repeated:  # a board that was busy answers every probe that it has queued
                discard_stale_lines(link)
            return answer
        is_repeated = True
        if answer is _Heard.PROMPT:
            if was_at_prompt:
                raise NotServing(
                    "The board is at the MicroPython prompt, and the BitFlow server is not on it or cannot start. "
                    "Press its reset button. If that does not help, run `bitflow flash`, which saves its files first."
                )
            was_at_prompt = True
            _start_server(link, patience)
            deadline = link.now() + patience
    raise NotServing(
        "The board does not answer: it runs another program (one flashed with --main, say), or no MicroPython. "
        "Run `bitflow flash` to put the BitFlow server on it."
    )


def _probe(link: Link) -> Info | _Heard:
    link.write(_PROBE)
    was_echoed = False  # a program's progress dots look like a prompt too
    for line in link.lines(_PROBE_SECONDS):
        was_echoed |= line.endswith(b"INFO")
        match parse_line(line):
            case Info() as info:
                return info
            case Refusal(cause) if cause.startswith("weights"):  # any other is for an earlier or a damaged line
                raise Refused(cause)
            case Started():
                break  # the probe may have come too early, so send the next at once
    return _Heard.PROMPT if was_echoed and link.unfinished.rstrip() in _PROMPTS else _Heard.NOTHING


def _start_server(link: Link, patience: float) -> None:
    link.write(_INTERRUPT)  # drops a half-typed statement
    discard_stale_lines(link)
    link.write(_START_SERVER)
    for line in link.lines(patience):
        if isinstance(parse_line(line), Started | Refusal) or line.startswith(b"Traceback"):
            return
