"""The laptop's side of the serial protocol, as pure functions. docs/protocol.md describes it."""

import re
import secrets
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import LARGEST_SETTING

CANCEL = b"\x18"
LONGEST_REQUEST = 2048
MOST_TOKENS = 1024
MOST_GUESSES = 64
MOST_OPTIONS = 100
TOKENS_IN_A_REPLY = 256
LARGEST_SEED = 0xFFFF_FFFF
_LARGEST_ID = 0xFFFF
DRAWN_SEEDS = 1_000_000  # short enough to type again

# A second try goes at a third of the wire's speed, in case the board could not keep up with the first.
PACED_BYTES = 64
PACED_SECONDS = 0.016
PRICED_TOKENS = 16  # of a reply, that an emulated board prices for its figure of speed
# What a board that was flashed with 0.2.0 or earlier makes of a request with a check.
UNKNOWN_TO_OLD_FIRMWARE = "unknown request: send GEN:, ASK: or INFO"
_CHECK_SIZE = len(b"#00000000 ")

_TEXT = rb"((?:[^%|\x00-\x1f]|%[0-9A-Fa-f]{2})*)"
_SHARE = rb"(\d(?:\.\d{1,12})?(?:e-\d\d)?)"
_IDS = re.compile(rb"([SO]):((?:\d{1,5}(?:,\d{1,5})*)?)")
_TOKEN = re.compile(rb"T:(\d{1,5}) (\d{1,10})ms E(\d{1,2})(?: %s)?" % _TEXT)
_GUESS = re.compile(rb"P:\d{1,5} %s %s" % (_SHARE, _TEXT))
_CHOICE = re.compile(rb"C:%s(?: %s)?" % (_SHARE, _TEXT))
_INFO = re.compile(
    rb"INFO:firmware=(\S+) model=(\S+) checksum=([0-9a-f]{8}) vocabulary=(\d{1,5}) free=(\d{1,10}) kind=([a-z]+)"
)
_CHECK = re.compile(rb"#([0-9a-f]{8})")
_FREE = re.compile(rb"free=\d+")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _require_whole(name: str, value: int, most: int, least: int = 0) -> int:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise BitFlowError(f"The {name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return value


@dataclass(frozen=True)
class Sampling:
    """How tokens are drawn. None leaves the choice to the model, or for the seed, to chance."""

    temperature: float | None = None
    penalty: float | None = None
    top_k: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        for name, value in (("temperature", self.temperature), ("penalty", self.penalty)):
            if value is not None and not 0 <= value <= LARGEST_SETTING:
                raise BitFlowError(f"The {name} must be a number from 0 to {LARGEST_SETTING:,}, not {value}.")
        _require_whole("top-k", self.top_k or 0, _LARGEST_ID)
        _require_whole("seed", self.seed or 0, LARGEST_SEED)

    def seeded(self, offset: int = 0) -> "Sampling":
        """These settings with a seed: their own plus `offset`, or one drawn here, so that it can be used again."""
        seed = secrets.randbelow(DRAWN_SEEDS) if self.seed is None else self.seed
        return replace(self, seed=(seed + offset) & LARGEST_SEED)


MODEL_DEFAULTS = Sampling()


@dataclass(frozen=True)
class Info:
    """What a board runs."""

    firmware: str
    model: str
    checksum: str
    vocabulary_size: int
    free_bytes: int
    kind: str  # text, chat, labels or ids


@dataclass(frozen=True)
class Token:
    id: int
    milliseconds: int  # since the token before, by the board's own clock
    expert: int  # the first layer's
    piece: bytes | None = None  # None in a reply to ids; it may hold part of a character
    text: str = ""  # the characters that this token completes


class Guess(NamedTuple):
    piece: str  # empty for the end of the text
    probability: float


class Choice(NamedTuple):
    choice: str | None  # None if nothing fits
    confidence: float


@dataclass(frozen=True)
class Context:
    """The `S:` line: the ids that the board feeds in, template included."""

    ids: tuple[int, ...]


@dataclass(frozen=True)
class Output:
    """The `O:` line, which ends a reply."""

    ids: tuple[int, ...]


@dataclass(frozen=True)
class Done:
    """The `OK` line."""


@dataclass(frozen=True)
class Check:
    """The line after a checked request's reply: the CRC-32 of both."""

    value: int


@dataclass(frozen=True)
class Refusal:
    cause: str


@dataclass(frozen=True)
class Started:
    """The `free=` line. It marks a start better than the READY before it, which a reset can join to half a line."""


@dataclass(frozen=True)
class Noise:
    line: bytes


Line = Info | Context | Token | Guess | Choice | Output | Done | Check | Refusal | Started | Noise


def parse_line(line: bytes) -> Line:
    """Read one line from a board, given without its line ending. Any bytes at all give a result."""
    if match := _TOKEN.fullmatch(line):
        piece = None if match[4] is None else unquote_to_bytes(match[4])
        return Token(int(match[1]), int(match[2]), int(match[3]), piece)
    if match := _IDS.fullmatch(line):
        ids = tuple(int(id_) for id_ in match[2].split(b",") if id_)
        return Context(ids) if match[1] == b"S" else Output(ids)
    if match := _GUESS.fullmatch(line):
        return Guess(unquote_to_bytes(match[2]).decode(errors="replace"), float(match[1]))
    if match := _CHOICE.fullmatch(line):
        return Choice(unquote_to_bytes(match[2]).decode(errors="replace") if match[2] else None, float(match[1]))
    if match := _INFO.fullmatch(line):
        firmware, model, checksum, size, free, kind = map(_readable, match.groups())
        return Info(firmware, model, checksum, vocabulary_size=int(size), free_bytes=int(free), kind=kind)
    if match := _CHECK.fullmatch(line):
        return Check(int(match[1], 16))
    if line.startswith(b"ERR:"):
        return Refusal(_readable(line[4:]))
    return Done() if line == b"OK" else Started() if _FREE.fullmatch(line) else Noise(line)


def check_of(request: bytes, reply_lines: Iterable[bytes]) -> Check:
    """What must follow these lines, given without their endings, if they are the whole reply to the request."""
    return Check(zlib.crc32(request[_CHECK_SIZE:-1] + b"".join(line + b"\r\n" for line in reply_lines)))


def with_check(line: bytes) -> bytes:
    """A request, ready to send. The check comes first, so a line that is cut short still has it."""
    excess = _CHECK_SIZE + len(line) - LONGEST_REQUEST
    if excess > 0:
        raise BitFlowError(
            f"The prompt is too long: the request has {LONGEST_REQUEST + excess:,} bytes, and the board takes "
            f"{LONGEST_REQUEST:,}. Shorten it by {excess:,}."
        )
    return b"#%08x %s\n" % (zlib.crc32(line), line)


def format_request(prompt: str | Iterable[int], tokens: int, sampling: Sampling, keep: bool = False) -> bytes:
    """An `ASK:` line for text, or a `GEN:` line for ids."""
    if isinstance(prompt, str):
        head = b"ASK:" + _field(prompt)
    else:
        head = b"GEN:" + b",".join(b"%d" % _require_whole("id", id_, _LARGEST_ID) for id_ in prompt)
    return with_check(head + _settings(tokens, sampling) + b"|keep=1" * bool(keep))


def format_reply(text: str, tokens: int, sampling: Sampling) -> bytes:
    return with_check(b"REPLY:" + _field(text) + _settings(tokens, sampling))


def format_predict(text: str, count: int) -> bytes:
    return with_check(b"PREDICT:%s|%d" % (_field(text), _require_whole("number of guesses", count, MOST_GUESSES, 1)))


def format_choose(text: str, options: Sequence[str] | None) -> bytes:
    if options is not None and (isinstance(options, str) or not 0 < len(options) <= MOST_OPTIONS):
        raise BitFlowError(f"The options must be a list of 1 to {MOST_OPTIONS} texts.")
    fields = list(map(_field, options or ()))
    if not all(option.strip() for option in options or ()):
        raise BitFlowError("An option is empty. Leave it out.")
    return with_check(b"|".join([b"CHOOSE:" + _field(text), *fields]))


INFO_REQUEST = with_check(b"INFO")
FORGET_REQUEST = with_check(b"FORGET")


def printable(text: str) -> str:
    """`text` with a stand-in for each character that could steer a terminal. Line feeds and tabs stay."""
    return _CONTROL.sub("\ufffd", text.replace("\r", ""))


def escape(text: bytes) -> bytes:
    return re.sub(rb"[%|\x00-\x1f]", lambda match: b"%%%02X" % match[0][0], text)


def _settings(tokens: int, sampling: Sampling) -> bytes:
    options = {
        "temp": sampling.temperature,
        "penalty": sampling.penalty,
        "top_k": sampling.top_k,
        "seed": sampling.seed,
    }
    tail = "".join(f"|{key}={abs(value):.10g}" for key, value in options.items() if value is not None)
    return b"|%d%s" % (_require_whole("token count", tokens, MOST_TOKENS), tail.encode())


def _field(text: str) -> bytes:
    if not isinstance(text, str):
        raise BitFlowError(f"A prompt or an option must be text, not {text!r}.")
    try:
        return escape(text.encode())
    except UnicodeEncodeError as error:
        raise BitFlowError("The prompt is not valid Unicode. Convert it to UTF-8 and try again.") from error


def _readable(field: bytes) -> str:
    return printable(field.decode(errors="replace"))
