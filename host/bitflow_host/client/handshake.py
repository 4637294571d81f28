"""Getting a board's attention, whatever it was doing, without changing its files or stopping a user's program."""

from difflib import SequenceMatcher
from enum import Enum, auto

from bitflow_host.client.link import Link
from bitflow_host.client.ports import explain_silence
from bitflow_host.client.protocol import (
    CANCEL,
    INFO_REQUEST,
    UNKNOWN_TO_OLD_FIRMWARE,
    Info,
    Refusal,
    Started,
    check_of,
    parse_line,
)
from bitflow_host.errors import BitFlowError

# Ctrl-B leaves the raw REPL, and the server discards it at the cancel. The ordinary REPL answers with its prompt.
_PROBE = b"\x02" + CANCEL + INFO_REQUEST.replace(b"\n", b"\r")
_WORDS_OF_INFO = b"INFO:firmware= model= checksum= vocabulary= free= kind="
_PROMPTS = (b">>>", b"...", b"===")
# Not a soft reboot, which would run a user's main.py again, and that may overwrite what it has recorded.
START_SERVER = b"import bitflow_server; bitflow_server.serve()\r"
_INTERRUPT = b"\x03"
_PROBE_SECONDS = 0.5
_QUIET_SECONDS = 0.1
_LONGEST_DRAIN_SECONDS = 1.0
_REMEDIES = {
    "weights": " `bitflow flash` does that.",
    "this model has no vocabulary": " Use `bitflow generate --ids`, or a model made by `bitflow export`.",
    "this model chooses": ' Try `bitflow choose "a line"`. If the board refuses `reply` too, run `bitflow flash`.',
    "keep lost its text": " This model cannot go back to a text after another request has replaced it.",
    "keep has no earlier": " Start without keeping.",
    "this model has no labels": " Put them after the text, or train a model with `bitflow train TABLE --labels`.",
}


class _Heard(Enum):
    NOTHING = auto()
    PROMPT = auto()
    PART_OF_AN_ANSWER = auto()


class NotServing(BitFlowError):
    """Whatever is on the port, it is not the BitFlow server."""


class PortShared(NotServing):
    """The server's answers keep arriving with holes, as they do when another program reads the same port."""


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
    parts_heard = 0
    while link.now() < deadline:
        answer = _probe(link)
        if isinstance(answer, Info):
            if is_repeated:  # a board that was busy answers every probe that it has queued
                discard_stale_lines(link)
            return answer
        is_repeated = True
        parts_heard += answer is _Heard.PART_OF_AN_ANSWER
        if answer is _Heard.PROMPT:
            if was_at_prompt:
                raise NotServing(
                    "The board is at the MicroPython prompt, and the BitFlow server is not on it or cannot start. "
                    "Press its reset button. If that does not help, run `bitflow flash`, which saves its files first."
                )
            was_at_prompt = True
            _start_server(link, patience)
            deadline = link.now() + patience
    if parts_heard > 1:
        problem = (
            "The board's answers arrive with holes. Close any other program that reads its port, or try another cable."
        )
        raise PortShared(explain_silence(link.port, problem))
    problem = (
        "The board does not answer: it runs another program (one flashed with --main, say), or no MicroPython. "
        "Run `bitflow flash` to put the BitFlow server on it."
    )
    raise NotServing(explain_silence(link.port, problem))


def _probe(link: Link) -> Info | _Heard:
    link.write(_PROBE)
    heard: list[bytes] = []
    for line in link.lines(_PROBE_SECONDS):
        heard.append(line)
        match parse_line(line):
            case Info() as info:
                if parse_line(link.read_line(_QUIET_SECONDS) or b"") == check_of(INFO_REQUEST, [line]):
                    return info
            case Refusal(cause) if cause.startswith("weights"):  # most others are for an earlier or a damaged line
                raise Refused(cause)
            case Refusal(cause) if cause == UNKNOWN_TO_OLD_FIRMWARE:
                raise NotServing(
                    "The board has BitFlow 0.2.0 or earlier. Run `bitflow flash`, with --model if it has your own."
                )
            case Started():
                break  # the probe may have come too early, so send the next at once
    # Without the echo, a program's progress dots would look like a prompt too.
    if any(line.endswith(b"INFO") for line in heard) and link.unfinished.rstrip() in _PROMPTS:
        return _Heard.PROMPT
    return _Heard.PART_OF_AN_ANSWER if any(map(_is_part_of_info, [*heard, link.unfinished])) else _Heard.NOTHING


def _is_part_of_info(line: bytes) -> bool:
    """Whether most of the line, apart from its numbers, is what INFO's answer has, in that order."""
    words = line.translate(None, b"0123456789.#")[:200]
    shared = sum(block.size for block in SequenceMatcher(None, words, _WORDS_OF_INFO).get_matching_blocks())
    return b"=" in line and shared >= max(8, len(words) / 2)


def _start_server(link: Link, patience: float) -> None:
    link.write(_INTERRUPT)  # drops a half-typed statement
    discard_stale_lines(link)
    link.write(START_SERVER)
    for line in link.lines(patience):
        if isinstance(parse_line(line), Started | Refusal) or line.startswith(b"Traceback"):
            return
