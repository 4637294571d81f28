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


def firmware_tables() -> Tables:
    """The same for every model, so they count against the firmware's allowance."""
    from bitflow_host.build.shrink import stored_source  # a browser has no minifier

    return {layout().RUDE_WORDS_AT: _verdict_table(_verdicts(())), layout().SOURCES_AT: stored_source()}


def model_tables(weights: Weights) -> Tables:
    at, vocabulary = layout(), weights.vocabulary
    listed, own = _verdicts(()), _verdicts(weights.allowed_words)
    changed = {word: own.get(word, at.INNOCENT) for word in listed | own if listed.get(word) != own.get(word)}
    return {
        at.PIECES_AT: _string_table(vocabulary.pieces[: -len(MARKERS)] + (b"",) * len(MARKERS)) if vocabulary else 0,
        at.LABEL_NAMES_AT: _string_table([label.encode() for label in weights.labels]) if weights.labels else 0,
        at.KIND_AT: getattr(at, f"KIND_{kind_of(weights).upper()}"),
        at.IMPLIES_SPACES_AT: bool(vocabulary and vocabulary.implies_spaces),
        at.FOLDS_CASE_AT: bool(vocabulary and vocabulary.folds_case),
        at.THRESHOLD_AT: float_bits(weights.threshold),
        at.OWN_VERDICTS_AT: _verdict_table(changed) if changed else 0,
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


def _verdicts(allowed_words: tuple[str, ...]) -> dict[str, int]:
    rude = rude_words(allowed_words)
    return dict.fromkeys(rude.words, layout().MUST_GO_ON) | dict.fromkeys(rude.stems, layout().STEM)


def word_hash(word: str) -> int:
    """Without the two low bits, where a table keeps the verdict."""
    factor, total = int(layout().WORD_HASH_FACTOR), 0
    for letter in word:
        total = (total + ord(letter) - ord("a") + 1) * factor & 0xFFFFFFFF
    return total & ~3


def _verdict_table(verdicts: dict[str, int]) -> bytes:
    entries = sorted(word_hash(word) | verdict for word, verdict in verdicts.items())
    return struct.pack(f"<{len(entries) + 1}I", len(entries), *entries)
