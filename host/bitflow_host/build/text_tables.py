"""What the firmware's text handling reads from flash.

Both kinds of tables map a setting's address to a number, which is stored there, or to bytes, whose address is.
"""

import struct
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from bitflow_host.build.assembler import layout
from bitflow_host.build.thumb import float_bits
from bitflow_host.errors import BitFlowError
from bitflow_host.model.rude_words import rude_words
from bitflow_host.model.vocabulary import MARKERS
from bitflow_host.model.weights import Weights
from bitflow_host.model.writing import kind_of

Tables = dict[int, int | bytes]


def model_tables(weights: Weights) -> Tables:
    at, vocabulary = layout(), weights.vocabulary
    own_words = [word_hash(word) for word in weights.allowed_words or ()]
    return {
        at.PIECES_AT: _string_table(vocabulary.pieces[: -len(MARKERS)] + (b"",) * len(MARKERS)) if vocabulary else 0,
        at.LABEL_NAMES_AT: _string_table([label.encode() for label in weights.labels]) if weights.labels else 0,
        at.OTHERWISE_AT: _string_table([weights.otherwise.encode()]) if weights.otherwise else 0,
        at.KIND_AT: getattr(at, f"KIND_{kind_of(weights).upper()}"),
        at.IMPLIES_SPACES_AT: bool(vocabulary and vocabulary.implies_spaces),
        at.FOLDS_CASE_AT: bool(vocabulary and vocabulary.folds_case),
        at.THRESHOLD_AT: float_bits(weights.threshold),
        at.IS_SCREENED_AT: weights.allowed_words is not None,
        at.OWN_WORDS_AT: np.array([*own_words, 0], "<u4").tobytes() if own_words else 0,
        at.DEFAULTS_AT: _with_length(struct.pack("<2f", weights.temperature, weights.penalty)),
        at.START_AT: _with_length(np.array(weights.template.start, "<u2").tobytes()),
        at.AFTER_PROMPT_AT: _with_length(np.array(weights.template.after_prompt, "<u2").tobytes()),
    }


def identity(weights: Weights, firmware_version: str) -> bytes:
    return _with_length(
        f"INFO:firmware={firmware_version} model={weights.name} checksum={weights.checksum} "
        f"vocabulary={weights.config.vocabulary_size}".encode()
    )


def _with_length(data: bytes) -> bytes:
    return bytes([len(data)]) + data


def _string_table(strings: Sequence[bytes]) -> bytes:
    offsets = list(accumulate(map(len, strings), initial=2 * (len(strings) + 1)))
    if offsets[-1] > 0xFFFF:
        raise BitFlowError(
            "The model's vocabulary or labels take over 64 KB. Train it again with fewer or shorter ones."
        )
    return struct.pack(f"<{len(offsets)}H", *offsets) + b"".join(strings)


def firmware_tables() -> Tables:
    """The rude words. They are the same for every writer, so they count against the firmware's allowance."""
    at, rude = layout(), rude_words()
    words = dict.fromkeys(rude.words | rude.gravest_stems, at.IS_WORD) | {f"{stem}*": 0 for stem in rude.gravest_stems}
    return {
        at.RUDE_WORDS_AT: _trie(dict.fromkeys(rude.stems, 0) | words),
        at.RUDE_ENDINGS_AT: _trie(dict.fromkeys(rude.endings, at.IS_WORD)),
    }


def _trie(flags_by_word: dict[str, int]) -> bytes:
    """As `firmware/text_layout.py` describes. A star stands for any letters."""
    at, nodes = layout(), b""
    if "*" in flags_by_word:
        return bytes([at.ANY_LETTERS])
    for letter in sorted({word[0] for word in flags_by_word}, reverse=True):
        rests = {word[1:]: flags for word, flags in flags_by_word.items() if word[0] == letter}
        node = _place_in_alphabet(letter) << 3 | rests.pop("", 0)
        children = _trie(rests)
        node |= at.IS_LEAF * (not children)
        nodes = bytes([node | at.HAS_SIBLING, len(children)] if nodes else [node]) + children + nodes
    return nodes


def _place_in_alphabet(letter: str) -> int:
    return ord(letter) - ord("a") + 1


def word_hash(word: str) -> int:
    factor, total = int(layout().WORD_HASH_FACTOR), 0
    for letter in word:
        total = (total + _place_in_alphabet(letter)) * factor & 0xFFFFFFFF
    return total
