"""The laptop's side of the serial protocol, as pure functions. docs/protocol.md describes it."""

import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from urllib.parse import unquote_to_bytes

from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import LARGEST_SETTING

CANCEL = b"\x18"
LONGEST_REQUEST = 2048
MOST_TOKENS = 1024
_LARGEST_SEED = 0xFFFF_FFFF
_LARGEST_ID = 0xFFFF
_DRAWN_SEEDS = 1_000_000  # short enough to type again

_IDS = re.compile(rb"([SO]):((?:\d{1,5}(?:,\d{1,5})*)?)")
_TOKEN = re.compile(rb"T:(\d{1,5}) (\d{1,10})ms E(\d{1,2})(?: ((?:[^%|\x00-\x1f]|%[0-9A-Fa-f]{2})*))?")
_INFO = re.compile(rb"INFO:firmware=(\S+) model=(\S+) checksum=([0-9a-f]{8}) vocabulary=(\d{1,5}) free=(\d{1,10})")
_FREE = re.compile(rb"free=\d+")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _require_whole(name: str, value: int, most: int) -> int:
    if not (isinstance(value, Integral) and 0 <= int(value) <= most):
        raise BitFlowError(f"The {name} must be a whole number from 0 to {most:,}, not {value!r}.")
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
        _require_whole("seed", self.seed or 0, _LARGEST_SEED)

    def seeded(self, offset: int = 0) -> "Sampling":
        """These settings with a seed: their own plus `offset`, or one drawn here, so that it can be used again."""
        seed = secrets.randbelow(_DRAWN_SEEDS) if self.seed is None else self.seed
        return replace(self, seed=(seed + offset) & _LARGEST_SEED)


MODEL_DEFAULTS = Sampling()


@dataclass(frozen=True)
class Info:
    """What a board runs."""

    firmware: str
    model: str
    checksum: str
    vocabulary_size: int
    free_bytes: int


@dataclass(frozen=True)
class Token:
    id: int
    milliseconds: int  # by the board's own clock, without the time on the wire
    expert: int  # the first layer's
    piece: bytes | None = None  # None in a reply to ids; it may hold part of a character
    text: str = ""  # the characters that this token completes


@dataclass(frozen=True)
class Context:
    """The `S:` line: the ids that the board feeds in, template included."""

    ids: tuple[int, ...]


@dataclass(frozen=True)
class Output:
    """The `O:` line, which ends a reply."""

    ids: tuple[int, ...]


@dataclass(frozen=True)
class Refusal:
    cause: str


@dataclass(frozen=True)
class Started:
    """The `free=` line. It marks a start better than the READY before it, which a reset can join to half a line."""


@dataclass(frozen=True)
class Noise:
    line: bytes


Line = Info | Context | Token | Output | Refusal | Started | Noise


def parse_line(line: bytes) -> Line:
    """Read one line from a board, given without its line ending. Any bytes at all give a result."""
    if match := _TOKEN.fullmatch(line):
        piece = None if match[4] is None else unquote_to_bytes(match[4])
        return Token(int(match[1]), int(match[2]), int(match[3]), piece)
    if match := _IDS.fullmatch(line):
        ids = tuple(int(id_) for id_ in match[2].split(b",") if id_)
        return Context(ids) if match[1] == b"S" else Output(ids)
    if match := _INFO.fullmatch(line):
        return Info(_readable(match[1]), _readable(match[2]), match[3].decode(), int(match[4]), int(match[5]))
    if line.startswith(b"ERR:"):
        return Refusal(_readable(line[4:]))
    return Started() if _FREE.fullmatch(line) else Noise(line)


def format_request(prompt: str | Iterable[int], tokens: int, sampling: Sampling, keep: bool = False) -> bytes:
    """An `ASK:` line for text, or a `GEN:` line for ids."""
    _require_whole("token count", tokens, MOST_TOKENS)
    if isinstance(prompt, str):
        head = b"ASK:" + escape(_encode(prompt))
    else:
        head = b"GEN:" + b",".join(b"%d" % _require_whole("id", id_, _LARGEST_ID) for id_ in prompt)
    options = {
        "temp": sampling.temperature,
        "penalty": sampling.penalty,
        "top_k": sampling.top_k,
        "seed": sampling.seed,
        "keep": keep or None,
        "sum": sum(head),
    }
    tail = "".join(f"|{key}={abs(value):.10g}" for key, value in options.items() if value is not None)
    line = b"%s|%d%s" % (head, tokens, tail.encode())
    if len(line) > LONGEST_REQUEST:
        raise BitFlowError(
            f"The prompt is too long: the request has {len(line):,} bytes, and the board takes {LONGEST_REQUEST:,}. "
            f"Shorten it by {len(line) - LONGEST_REQUEST:,}."
        )
    return line + b"\n"


def printable(text: str) -> str:
    """`text` with a stand-in for each character that could steer a terminal. Line feeds and tabs stay."""
    return _CONTROL.sub("\ufffd", text.replace("\r", ""))


def escape(text: bytes) -> bytes:
    return re.sub(rb"[%|\x00-\x1f]", lambda match: b"%%%02X" % match[0][0], text)


def _encode(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise BitFlowError("The prompt is not valid Unicode. Convert it to UTF-8 and try again.") from error


def _readable(field: bytes) -> str:
    return printable(field.decode(errors="replace"))
