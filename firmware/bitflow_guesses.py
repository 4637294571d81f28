"""A writer's `predict` and `choose`, for programs and for the server alike."""

import gc
from array import array
from math import exp, log
from typing import TYPE_CHECKING

from machine import mem16, mem32
from micropython import const

import bitflow_engine as engine
import bitflow_writer as writer
from bitflow_engine import context, mailbox, mailbox_bytes, run_part, score, within
from bitflow_flash import address_of, call
from kernels.text_guesses import find_best, softmax
from kernels.text_options import add_up_longer_pieces
from kernels.text_rules import ban_refused, judge, take_token
from kernels.vectors import copy
from layout import LOGITS_PART, LONGEST_PROMPT, RECALL_KEY_SIZE, RECALL_WINDOW_AT, TOKEN, TRUNK_PART, VOCABULARY_SIZE_AT
from text_layout import (
    ENDS_WORD,
    GAP,
    KIND_CHAT,
    MARKERS,
    MOST_GUESSES,
    MOST_OPTIONS,
    PIECE,
    PIECE_SIZE,
    PLACE,
    PLACE_SIZE,
    SPELT,
    WORD_BYTES,
)

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

USED_BY = "writers"
_HOPELESS = const(12)  # an option this far below the best, in nats, is not read to its end
_SMALL_GAP = const(256)  # bytes. Options lie scattered over the heap, and leave few gaps that are larger
_BETWEEN_COLLECTIONS = const(8)  # guesses or options. More would leave them strewn among garbage all over the heap
_size = mem32[VOCABULARY_SIZE_AT]


def predict(text: "bytes | memoryview", count: int) -> "list[tuple[int, bytes, float]]":
    """The likeliest next tokens, each with its piece and probability. Only the end's piece is empty."""
    within("the number of guesses", count, MOST_GUESSES, int, 1)
    _read(text)
    _look_ahead(bool(mem32[mailbox + GAP]))
    place = mailbox_bytes[PLACE : PLACE + PLACE_SIZE]
    guesses: list[tuple[int, bytes, float]] = []
    while len(guesses) < count:
        token = call(context, _size, 0, find_best)
        probability, is_piece = score(token), token < _size - MARKERS
        if probability < 1e-18:  # the softmax's floor, where banned tokens lie
            break
        mem32[context + 4 * token] = 0
        if (is_piece or token == _size - MARKERS + 1) and not call(mailbox, token, 0, judge):
            if not call(mailbox, token, ENDS_WORD, take_token):  # it leaves no rude word out
                piece = bytes(mailbox_bytes[PIECE : PIECE + mailbox_bytes[PIECE_SIZE]])
                _add(guesses, (token, piece or b" " * is_piece, probability))
            call(mailbox + PLACE, PLACE_SIZE, place, copy)
    return guesses


def choose(
    text: "bytes | memoryview", count: int, option: "Callable[[int], bytes]", is_cancelled: "Callable[[], bool]"
) -> "tuple[bytes | None, float]":
    """Of so many options, the one that is likeliest to follow the text, and its share of their likelihood."""
    if not within("the number of options", count, MOST_OPTIONS):
        raise ValueError("this model has no labels: give options to choose from")
    for each in map(option, range(count)):
        within("an option's length", len(each.strip()) and len(each), LONGEST_PROMPT - 1, int, 1)
    _read(text)
    spellings = _spellings(text, count, option)
    weights = _log_chances(text, spellings, is_cancelled)
    best = max(weights)
    contenders: list[tuple[bytes, int]] = []
    for place in range(count):
        if weights[place] > best - _HOPELESS:
            _add(contenders, (option(place), place))
        weights[place] = exp(weights[place] - best)

    # Whatever makes "blue sky" likely is no reason to choose "blue".
    contenders.sort(reverse=True)
    for rank, (short, place) in enumerate(contenders):
        for long, longer in contenders[:rank]:
            if long.startswith(short) and (
                spellings[longer].startswith(spellings[place]) or long[len(short)] < WORD_BYTES
            ):
                weights[place] -= weights[longer]
    place = max(range(count), key=lambda place: weights[place])
    return option(place), weights[place] / sum(weights)


def _spellings(text: "bytes | memoryview", count: int, option: "Callable[[int], bytes]") -> "list[bytes]":
    """Each option's ids, as halfwords."""
    ends_in_word = engine.kind != KIND_CHAT and bool(text) and text[-1] > 32
    spellings: list[bytes] = []
    for each in map(option, range(count)):
        # No space comes before punctuation, or in the scripts of East Asia.
        if mem32[mailbox + GAP] or (ends_in_word and each[0] < 0xE3 and each[:1] not in b".,!?;:'"):
            each = b" " + each.lstrip(b" ")
        _add(spellings, bytes(engine.scores[: 2 * engine.encode_at(0, each, len(each), mem32[mailbox + SPELT])]))
    return spellings


def _log_chances(
    text: "bytes | memoryview", spellings: "list[bytes]", is_cancelled: "Callable[[], bool]"
) -> "array[float]":
    """Of the text going on with each option: by the option's own ids, or by a piece that runs on past its end."""
    totals = array("f", bytes(4 * len(spellings)))  # floats in a list would scatter
    found = array("f", totals)  # the share of each total that such pieces have made up

    def step(place: int, at: int) -> None:
        ids, share = address_of(spellings[place]) + at, 1 - found[place]
        call(context, ids, len(spellings[place]) - at, add_up_longer_pieces)
        longer = found[place] + share * score(_size - 1)
        factor = longer + share * score(mem16[ids])
        totals[place] += log(factor)
        found[place] = longer / factor

    _look_ahead()
    for place in range(len(spellings)):
        step(place, 0)
    is_at_text, best, after_text = True, -1e9, _copy_of_state(max(map(len, spellings)) // 2)
    for place, spelling in enumerate(spellings):
        if is_cancelled():
            raise ValueError("cancelled")
        for at in range(2, len(spelling), 2):
            if totals[place] < best - _HOPELESS:
                break
            if at == 2 and not is_at_text:
                for address, kept in after_text.items():
                    call(address, len(kept), kept, copy)
                if not after_text:
                    _read(text)
                    run_part(TRUNK_PART)
            is_at_text = False
            mem32[mailbox + TOKEN] = mem16[address_of(spelling) + at - 2]
            _look_ahead()
            step(place, at)
        best = max(best, totals[place])
    return totals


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
    set_aside, owner = writer.set_aside, writer.owner
    if owner and not set_aside:
        import bitflow_memory

        set_aside = bitflow_memory.remember()
    length = writer.start(*writer.prepare(text, 1))
    writer.set_aside, writer.owner = set_aside, owner
    engine.read(1, length)


def _look_ahead(bans: bool = False) -> None:
    """Feed in the mailbox's token, and leave the next one's probabilities in the scores."""
    run_part(TRUNK_PART)
    run_part(LOGITS_PART)
    if bans:
        call(mailbox, 0, 0, ban_refused)
    call(context, _size, 0, softmax)


def _add(items: "list[Any]", item: object) -> None:
    items.append(item)
    if not len(items) % _BETWEEN_COLLECTIONS:
        gc.collect()
