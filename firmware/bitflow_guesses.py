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
)

if TYPE_CHECKING:
    from collections.abc import Callable

    Options = Callable[[int], bytes]  # by their places

USED_BY = "writers"
_HOPELESS = const(12)  # an option this far below the best, in nats, is not read to its end
_SMALL_GAP = const(256)  # bytes. A program's own things may leave few gaps that are larger
_BETWEEN_COLLECTIONS = const(8)  # guesses. More would leave them strewn among garbage all over the heap
_size = mem32[VOCABULARY_SIZE_AT]


def predict(text: "bytes | memoryview", count: int) -> "list[tuple[int, bytes, float]]":
    """The likeliest next tokens, each with its piece and probability. Only the end's piece is empty."""
    within("the number of guesses", count, MOST_GUESSES, int, 1)
    _read(text)
    _look_ahead(mem32[mailbox + GAP])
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
                guesses.append((token, piece or b" " * is_piece, probability))
                if not len(guesses) % _BETWEEN_COLLECTIONS:
                    gc.collect()
            call(mailbox + PLACE, PLACE_SIZE, place, copy)
    return guesses


def choose(
    text: "bytes | memoryview", count: int, option: "Options", is_cancelled: "Callable[[], bool]"
) -> "tuple[bytes | None, float]":
    """Of so many options, the one that is likeliest to follow the text, and its share of their likelihood."""
    if not within("the number of options", count, MOST_OPTIONS):
        raise ValueError("this model has no labels: give options to choose from")
    keys = []  # each option's length and place
    for place in range(count):
        each = option(place)
        within("an option's length", len(each.strip()) and len(each), LONGEST_PROMPT - 1, int, 1)
        keys.append(len(each) << 8 | place)
    keys.sort(reverse=True)
    _read(text)
    spell = _speller(text, option, keys[0] >> 8)
    totals = _log_chances(text, count, spell, is_cancelled)
    weights = _own_weights(totals, keys, option, spell)
    place = max(range(count), key=lambda place: weights[place])
    return option(place), weights[place] / sum(weights)


def _speller(text: "bytes | memoryview", option: "Options", longest: int) -> "Options":
    """Gives an option's ids, as halfwords. A hundred options' would fill the heap, so none are kept."""
    spelt, has_gap = mem32[mailbox + SPELT], mem32[mailbox + GAP]
    ends_in_word = engine.kind != KIND_CHAT and text and text[-1] > 32
    ids = bytearray(min(3 * longest + 8, 2 * LONGEST_PROMPT))

    def spell(place: int) -> bytes:
        each = option(place)
        # No space comes before punctuation, or in the scripts of East Asia.
        if has_gap or (ends_in_word and each[0] < 0xE3 and each[:1] not in b".,!?;:'"):
            each = b" " + each.lstrip(b" ")
        return bytes(ids[: engine.encode_at(ids, each, len(each), spelt)])

    return spell


def _own_weights(totals: "array[float]", keys: "list[int]", option: "Options", spell: "Options") -> "array[float]":
    """Each option's likelihood, over the best one's. Whatever makes "blue sky" likely is no reason to choose "blue"."""
    best = max(totals)
    weights = array("f", (exp(total - best) for total in totals))
    keys = [key for key in keys if totals[key & 255] > best - _HOPELESS]
    for rank, key in enumerate(keys):
        place, short = key & 255, option(key & 255)
        for other_key in keys[:rank]:
            other = other_key & 255
            if other_key >> 8 > key >> 8 or totals[other] == totals[place]:  # or it cannot start with this one
                long = option(other)
                if long.startswith(short) and (long[len(short) :] < b"0" or spell(other).startswith(spell(place))):
                    weights[place] -= weights[other]
    return weights


def _log_chances(
    text: "bytes | memoryview", count: int, spell: "Options", is_cancelled: "Callable[[], bool]"
) -> "array[float]":
    """Of the text going on with each option: by the option's own ids, or by a piece that runs on past its end."""
    totals = array("f", bytes(4 * count))  # floats in a list would scatter
    found = array("f", totals)  # the share of each total that such pieces have made up

    def step(place: int, spelling: bytes, at: int) -> int:
        ids, share = address_of(spelling) + at, 1 - found[place]
        call(context, ids, len(spelling) - at, add_up_longer_pieces)
        longer = found[place] + share * score(_size - 1)
        factor = longer + share * score(mem16[ids])
        totals[place] += log(factor)
        found[place] = longer / factor
        return len(spelling) // 2

    _look_ahead()
    is_at_text, best, after_text = (
        True,
        -1e9,
        _copy_of_state(max(step(place, spell(place), 0) for place in range(count))),
    )
    for place in range(count):
        if is_cancelled():
            raise ValueError("cancelled")
        spelling = spell(place)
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
            step(place, spelling, at)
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
        bytes(2 * _SMALL_GAP + 16 * tokens)  # for the options and the numbers that are still to come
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


def _look_ahead(bans: int = 0) -> None:
    """Feed in the mailbox's token, and leave the next one's probabilities in the scores."""
    run_part(TRUNK_PART)
    run_part(LOGITS_PART)
    if bans:
        call(mailbox, 0, 0, ban_refused)
    call(context, _size, 0, softmax)
