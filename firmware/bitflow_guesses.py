"""`predict` and `choose`, for programs and for the server alike."""

import struct
from array import array
from math import exp, log
from typing import TYPE_CHECKING

from machine import mem16, mem32
from micropython import const

import bitflow_engine as engine
from bitflow_flash import address_of, call, read_bytes
from kernels.control import run
from kernels.text_guesses import find_best, softmax
from kernels.text_rules import ban_refused, judge
from kernels.vectors import copy
from layout import (
    LABELS_AT,
    LABELS_PART,
    LOGITS_PART,
    LONGEST_PROMPT,
    RECALL_KEY_SIZE,
    RECALL_WINDOW_AT,
    TOKEN,
    TRUNK_PART,
    VOCABULARY_SIZE_AT,
)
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
_SMALL_GAP = const(256)  # bytes. Options lie scattered over the heap, and leave few gaps that are larger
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
    totals = array("f", (_log_chance(mem16[address_of(ids)]) for ids in spellings))  # floats in a list would scatter
    is_at_text, best, after_text = True, -1e9, _copy_of_state(max(map(len, spellings)) // 2)
    for place, spelling in enumerate(spellings):
        if is_cancelled():
            raise ValueError("cancelled")
        first = address_of(spelling)
        for at in range(first, first + len(spelling) - 2, 2):
            if totals[place] < best - _HOPELESS:
                break
            if at == first and not is_at_text:
                for address, kept in after_text.items():
                    call(address, len(kept), kept, copy)
                if not after_text:
                    _read(text)
                    _run(TRUNK_PART)
            is_at_text = False
            mem32[_mailbox + TOKEN] = mem16[at]
            _look_ahead()
            totals[place] += _log_chance(mem16[at + 2])
        best = max(best, totals[place])

    del after_text
    # Whatever makes "blue sky" likely is no reason to choose "blue".
    weights = [exp(total - best) for total in totals]
    longest_first = sorted(range(len(options)), key=lambda place: -len(spellings[place]))
    for rank, place in enumerate(longest_first):
        for longer in longest_first[:rank]:
            if spellings[longer].startswith(spellings[place]):
                weights[place] -= weights[longer]
    return weights


def _copy_of_state(tokens: int) -> "dict[int, bytearray]":
    """All that so many more tokens can change, by address. It is empty if the heap has no room."""
    window, copies = mem32[RECALL_WINDOW_AT], {}
    try:
        for buffer in engine.state:
            address = address_of(buffer)
            # The last is recall's ring of keys. A token changes only its first word and one key.
            size = 4 if window and buffer is engine.state[-1] else len(buffer)
            for at in range(0, size, _SMALL_GAP):
                copies[address + at] = bytearray(min(size - at, _SMALL_GAP))
        for step in range(tokens if window else 0):
            copies[address + 4 + (mem32[address] - step) % window * RECALL_KEY_SIZE] = bytearray(RECALL_KEY_SIZE)
        bytes(_SMALL_GAP)  # for the numbers that are still to come
    except MemoryError:
        return {}
    for address, kept in copies.items():
        call(kept, len(kept), address, copy)
    return copies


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
