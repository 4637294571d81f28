"""`predict` and `choose`, for programs and for the server alike."""

import struct
from array import array
from math import exp, log
from typing import TYPE_CHECKING

from machine import mem16, mem32
from micropython import const

import bitflow_engine as engine
from bitflow_flash import call, read_bytes
from kernels.control import run
from kernels.text_guesses import find_best, softmax
from kernels.text_rules import ban_refused, judge
from layout import LABELS_AT, LABELS_PART, LOGITS_PART, LONGEST_PROMPT, TOKEN, TRUNK_PART, VOCABULARY_SIZE_AT
from text_layout import (
    GAP,
    KIND_CHAT,
    KIND_LABELS,
    LABEL_NAMES_AT,
    MARKERS,
    MOST_GUESSES,
    MOST_OPTIONS,
    SPELT,
    THRESHOLD_AT,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

_HOPELESS = const(12)  # an option this far below the best, in nats, is not read to its end
_mailbox, _scores = engine.mailbox, engine.context


def predict(text: "bytes | memoryview", count: int) -> "list[tuple[int, bytes, float]]":
    """The likeliest next tokens, each with its piece and probability. Only the end's piece is empty."""
    engine.require_writer()
    engine.within("the number of guesses", count, MOST_GUESSES, int, 1)
    _read(text)
    size = mem32[VOCABULARY_SIZE_AT]
    _look_ahead(bool(mem32[_mailbox + GAP]))
    guesses: list[tuple[int, bytes, float]] = []
    while len(guesses) < count:
        token = call(_scores, size, 0, find_best)
        probability = _float_at(_scores + 4 * token)
        if probability < 1e-18:  # the softmax's floor, where banned tokens lie
            break
        mem32[_scores + 4 * token] = 0
        is_piece = token < size - MARKERS
        if (is_piece or token == size - MARKERS + 1) and not call(_mailbox, token, 0, judge):
            guesses.append((token, bytes(engine.shown()) or b" " * is_piece, probability))
    return guesses


def choose(
    text: "bytes | memoryview", options: "Sequence[bytes]", is_cancelled: "Callable[[], bool]" = bool
) -> "tuple[bytes | None, float]":
    """The option or, with none, the label that fits best, and the confidence in it."""
    engine.within("the number of options", len(options), MOST_OPTIONS)
    for option in options:
        engine.within("an option's length", len(option.strip()) and len(option), LONGEST_PROMPT - 1, int, 1)
    if engine.kind == KIND_LABELS:
        return _choose_label(text, options)
    if not options:
        raise ValueError("this model has no labels: give options to choose from")
    weights = _likelihoods(text, options, is_cancelled)
    best = max(weights)
    return options[weights.index(best)], best / sum(weights)


def _choose_label(text: "bytes | memoryview", options: "Sequence[bytes]") -> "tuple[bytes | None, float]":
    count = mem32[LABELS_AT]
    left_out = [label for label in range(count) if _label(label) not in options] if options else []
    if options and count - len(left_out) < len(set(options)):
        raise ValueError("options must be among this model's labels")
    _read(text)
    _run(TRUNK_PART)
    _run(LABELS_PART)
    mem32[_scores + 4 * count] = 0  # the score of no label at all
    for label in left_out:
        mem16[_scores + 4 * label + 2] = 0xF000  # about -1e29
    label = call(_scores, count, 0, find_best)
    call(_scores, count + 1, 0, softmax)
    confidence = _float_at(_scores + 4 * label)
    return _label(label) if confidence >= _float_at(THRESHOLD_AT) else None, confidence


def _label(label: int) -> bytes:
    names = mem32[LABEL_NAMES_AT]
    return read_bytes(names + mem16[names + 2 * label], names + mem16[names + 2 * label + 2])


def _likelihoods(
    text: "bytes | memoryview", options: "Sequence[bytes]", is_cancelled: "Callable[[], bool]"
) -> "list[float]":
    """How likely each option is to follow the text, over that of the likeliest."""
    _read(text)
    spelt = mem32[_mailbox + SPELT]
    ends_in_word = engine.kind != KIND_CHAT and bool(text) and text[-1] > 32
    spellings = []
    for option in options:
        # No space comes before punctuation, or in the scripts of East Asia.
        if mem32[_mailbox + GAP] or (ends_in_word and option[0] < 0xE3 and option[:1] not in b".,!?;:'"):
            option = b" " + option.lstrip(b" ")
        spellings.append(read_bytes(_scores, _scores + engine.encode_at(0, option, len(option), spelt)))

    _look_ahead()
    totals = [_log_chance(array("H", ids)[0]) for ids in spellings]
    is_at_text, best = True, -1e9
    for place, spelling in enumerate(spellings):
        if is_cancelled():
            raise ValueError("cancelled")
        ids = array("H", spelling)
        for step in range(1, len(ids)):
            if totals[place] < best - _HOPELESS:
                break
            if step == 1 and not is_at_text:
                _read(text)
                _run(TRUNK_PART)
            is_at_text = False
            mem32[_mailbox + TOKEN] = ids[step - 1]
            _look_ahead()
            totals[place] += _log_chance(ids[step])
        best = max(best, totals[place])

    # Whatever makes "blue sky" likely is no reason to choose "blue".
    weights = [exp(total - best) for total in totals]
    longest_first = sorted(range(len(options)), key=lambda place: -len(spellings[place]))
    for rank, place in enumerate(longest_first):
        for longer in longest_first[:rank]:
            if spellings[longer].startswith(spellings[place]):
                weights[place] -= weights[longer]
    return weights


def _read(text: "bytes | memoryview") -> None:
    """Read the text afresh, with one token to go. A text that could be kept is set aside."""
    request, set_aside, owner = engine.prepare(text, 1), engine.set_aside, engine.owner
    if owner and not set_aside:
        import bitflow_memory

        set_aside = bitflow_memory.remember()
    length = engine.start(*request)
    engine.set_aside, engine.owner = set_aside, owner
    engine.read(1, length)


def _look_ahead(bans: bool = False) -> None:
    """Feed in the mailbox's token, and leave the next one's probabilities in the scores."""
    _run(TRUNK_PART)
    _run(LOGITS_PART)
    if bans:
        call(_mailbox, 0, 0, ban_refused)
    call(_scores, mem32[VOCABULARY_SIZE_AT], 0, softmax)


def _run(part: int) -> None:
    call(mem32[_mailbox + part], _mailbox, 0, run)


def _log_chance(token: int) -> float:
    return log(_float_at(_scores + 4 * token))


def _float_at(address: int) -> float:
    return struct.unpack("f", read_bytes(address, address + 4))[0]  # type: ignore[no-any-return]
