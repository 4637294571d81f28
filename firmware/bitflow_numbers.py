"""Finding the numbers in a line, in digits or in English words."""

from typing import TYPE_CHECKING

from micropython import const

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_NO_LIMIT = const(1000000000)
_SPACE = const(32)
_HYPHEN = const(45)
_POINT = const(46)
_DIGIT = const(48)
_LETTER = const(97)
_COUNTING = (
    b"zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    b"eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety"
)
_SCALES = {b"dozen": 12, b"hundred": 100, b"thousand": 1000, b"million": 1000000}
_OTHERS = {b"nought": 0, b"fourty": 40, b"once": (1,), b"twice": (2,), b"half": (0.5,), b"negative": b"minus"}
_NOT_NUMBERS = b",no one,the one,this one,that one,which one,other one,each one,any one,at once,"


def numbers(text: str) -> "list[float]":
    found = []
    for tokens in _phrases(text):
        at = 1
        while at < len(tokens):
            value, end = _amount(tokens, at, _NO_LIMIT)
            if end > at:
                found.append(-value if tokens[at - 1] == b"minus" else value)
            at = max(end, at + 1)
    return found


def _amount(tokens: "list[Any]", at: int, limit: int) -> "tuple[Any, int]":
    """The number that starts here and where it ends, which is here if there is none. Its scales are below `limit`."""
    value = tokens[at]
    if isinstance(value, tuple):
        value, at = value[0], at + 1
    elif isinstance(value, int):
        at += 1
        if value >= 20 and tokens[at] in range(1, 10):
            value, at = value + tokens[at], at + 1
    elif value in _SCALES or value == b"point":
        value = int(value != b"point")
    else:
        return 0, at

    if tokens[at] == b"point" and tokens[at + 1] in range(10):
        digits, at = "%d." % value, at + 1
        while tokens[at] in range(10):
            digits, at = digits + str(tokens[at]), at + 1
        value = float(digits)
    elif tokens[at : at + 2] == [b"and", (0.5,)]:
        value, at = value + 0.5, at + 2

    while (scale := _SCALES.get(tokens[at], limit)) < limit:
        value, at = value * scale, at + 1
        start = at + (tokens[at] == b"and")
        rest, end = _amount(tokens, start, scale)
        # In "a hundred and two hundred", the two starts a number of its own.
        if end > start and not isinstance(tokens[start], tuple) and _SCALES.get(tokens[end]) != scale:
            value, at = value + rest, end
    return value, at


def _phrases(text: str) -> "Iterator[list[Any]]":
    """Each run of numbers and the words that join them, with a None on either side.

    A counting word is its value, and any other number is its value in a tuple.
    """
    line = b" " + bytes(map(_as_ascii, map(ord, text))).lower() + b" ;!"
    shape = bytes(_LETTER if 0 <= byte - _LETTER < 26 else _DIGIT if 0 <= byte - _DIGIT < 10 else byte for byte in line)
    counting, before, at = _COUNTING.split(), b"", 1
    tokens: list[Any] = [None]
    token: Any
    while at < len(line) - 1:
        start, kind, is_apart = at, shape[at], shape[at - 1] not in (_LETTER, _DIGIT)
        at = _end_of_run(shape, at)
        word, token = line[start:at], None
        if kind == _SPACE or word == b"a" or shape[start - 1 : at + 1] == b"a-a":
            continue
        if kind == _DIGIT or (is_apart and shape.startswith(b".0", start)):
            while shape.startswith(b",000", at) and shape[at + 4] != _DIGIT:
                at += 4
            if kind == _POINT or shape.startswith(b".0", at):
                at = _end_of_run(shape, at + (kind == _DIGIT))
            word = line[start:at].replace(b",", b"")
            token = (int(word) if word.isdigit() else float(word),)
        elif kind == _HYPHEN and is_apart and shape[at] in (_DIGIT, _POINT):
            token = b"minus"
        elif word in _SCALES or word in (b"and", b"point", b"minus"):
            token = word
        elif b"," + before + b" " + word + b"," not in _NOT_NUMBERS:
            token = _OTHERS.get(word)
            if word in counting:
                place = counting.index(word)
                token = max(place, 10 * place - 180)
        if token is None and line.startswith(b" and a half", at):  # a unit, as in "an hour and a half"
            if len(tokens) > 1:
                continue
            token = 1
        before = word
        tokens.append(token)
        if token is None:
            if len(tokens) > 2:
                yield tokens
            tokens = [None]


def _end_of_run(shape: bytes, at: int) -> int:
    kind = shape[at]
    while shape[at] == kind:
        at += 1
    return at


def _as_ascii(code: int) -> int:
    """A minus sign becomes a hyphen, any other letter an x, and the rest a semicolon."""
    return code if code < 128 else _HYPHEN if code == 0x2212 else 120 if 0xC0 <= code < 0x2000 else 59
