"""Fitting a trained model's vocabulary to a new text."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.text.learn_vocabulary import (
    alphabet,
    best_joins,
    count_words,
    is_filler,
    padded,
    piece_uses,
    sample_of,
)
from bitflow_host.model.vocabulary import MARKERS, Vocabulary

# Shares of a text's words that are one token. In an English vocabulary, English has half and other languages next to
# none. In one that many languages share, each of them has from a twentieth to a quarter.
_FAMILIAR_SHARE, _FAMILIAR_SHARE_AMONG_MANY = 0.2, 0.05
_MULTILINGUAL_PIECES = 50
_JUDGED_CHARACTERS = 200_000
# The uses that earn a piece its place. A few pages of an unfamiliar language are learnt best almost letter by letter.
_FEWEST_USES, _FEWEST_UNFAMILIAR_USES = 12, 120
_ROW_BYTES = 32  # about what a token takes besides its text


def is_familiar(vocabulary: Vocabulary, texts: Sequence[str]) -> bool:
    """Whether the text is in one of the vocabulary's languages. One with no English was made for the user's own."""
    if b" the" not in vocabulary.pieces:
        return True
    counted = count_words(sample_of(texts, _JUDGED_CHARACTERS), vocabulary)
    words = {word: count for word, count in counted.items() if len(word.decode().strip()) > 2}
    known = sum(count for word, count in words.items() if len(vocabulary.match(word)) == 1)
    least = _FAMILIAR_SHARE_AMONG_MANY if is_multilingual(vocabulary) else _FAMILIAR_SHARE
    return known > least * sum(words.values())


def is_multilingual(vocabulary: Vocabulary) -> bool:
    joined = [piece for piece in vocabulary.pieces if len(piece) > 1 and not is_filler(piece)]
    return sum(not piece.isascii() for piece in joined) >= _MULTILINGUAL_PIECES


def adapted(vocabulary: Vocabulary, texts: Sequence[str], spare: int = 0) -> Vocabulary:
    """The text's own characters and common pieces take `spare` new places, then those of the pieces it uses least."""
    room = len(vocabulary) + spare - len(MARKERS)
    known = {piece for piece in vocabulary.pieces[: vocabulary.unknown] if not is_filler(piece)}
    letters = {piece for piece in known if len(piece) == 1}
    fixed = alphabet(texts, vocabulary, letters, room)
    words = count_words(texts, vocabulary)
    kept, fewest = _worth_keeping(vocabulary, known, texts, words)
    new = best_joins(words, kept | fixed, room, fewest)
    uses = piece_uses(Vocabulary.of(kept | fixed | new), words)
    # What the model has learnt about a piece counts for as much as the uses that a new one needs.
    ranked = sorted((kept | new) - fixed, key=lambda p: (-uses[p] - fewest * (p in kept), len(p), p))
    # The model may have filled the flash, so longer pieces mean fewer of them.
    flash = sum(map(_flash_bytes, known)) - sum(map(_flash_bytes, fixed)) + 2 * spare * _ROW_BYTES
    chosen = [piece for piece, used in zip(ranked, accumulate(map(_flash_bytes, ranked)), strict=True) if used <= flash]
    return padded(vocabulary.with_pieces([*fixed, *chosen[: max(room - len(fixed), 0)]]), len(vocabulary) + spare)


def _worth_keeping(
    vocabulary: Vocabulary, pieces: set[bytes], texts: Sequence[str], words: dict[bytes, int]
) -> tuple[set[bytes], int]:
    """Those of the pieces that suit the text, and the uses that earn a new one its place."""
    if not is_familiar(vocabulary, texts):
        return set(), _FEWEST_UNFAMILIAR_USES
    if not is_multilingual(vocabulary):
        return pieces, _FEWEST_USES
    own = b"".join(words)  # other languages' letters would only turn up as slips
    return {piece for piece in pieces if piece.isascii() or piece in own}, _FEWEST_UNFAMILIAR_USES


def _flash_bytes(piece: bytes) -> int:
    return _ROW_BYTES + len(piece)


def rows_for(new: Vocabulary, old: Vocabulary, table: NDArray[np.float32]) -> NDArray[np.float32]:
    """A table with a row for each token. A new piece starts from the mean of the old pieces that spell it."""
    old_ids = {piece: token for token, piece in enumerate(old.pieces)}
    rows = []
    for piece in new.pieces:
        parts = [old_ids[piece]] if piece in old_ids else [old.unknown] if is_filler(piece) else old.match(piece)
        rows.append(table[parts].mean(0))
    return np.stack(rows)
