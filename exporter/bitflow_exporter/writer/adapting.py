"""Fitting a trained model's vocabulary to a new text."""

from bisect import insort
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.text.learn_vocabulary import (
    alphabet,
    best_joins,
    is_filler,
    padded,
    piece_uses,
)
from bitflow_exporter.writer.profile import Profile
from bitflow_host.model.vocabulary import MARKERS, Vocabulary

# The uses that earn a piece its place. A few pages of an unfamiliar language are learnt best almost letter by letter.
_FEWEST_USES, _FEWEST_UNFAMILIAR_USES = 12, 120
_ROW_BYTES = 32  # about what a token takes besides its text


def adapted(vocabulary: Vocabulary, profile: Profile, is_familiar: bool, is_multilingual: bool) -> Vocabulary:
    """The text's own characters and common pieces take the places of the pieces that it uses least."""
    room = len(vocabulary) - len(MARKERS)
    known = {piece for piece in vocabulary.pieces[: vocabulary.unknown] if not is_filler(piece)}
    letters = {piece for piece in known if len(piece) == 1}
    fixed = alphabet(profile.to_spell, vocabulary, letters, room)
    words = profile.words(vocabulary)
    kept, fewest = _worth_keeping(known, words, is_familiar, is_multilingual)
    new = best_joins(words, kept | fixed, room, fewest)
    uses = piece_uses(Vocabulary.of(kept | fixed | new), words)
    # What the model has learnt about a piece counts for as much as the uses that a new one needs.
    ranked = sorted((kept | new) - fixed, key=lambda p: (-uses[p] - fewest * (p in kept), len(p), p))
    # The model may have filled the flash, so longer pieces mean fewer of them.
    flash = sum(map(_flash_bytes, known)) - sum(map(_flash_bytes, fixed))
    chosen = [piece for piece, used in zip(ranked, accumulate(map(_flash_bytes, ranked)), strict=True) if used <= flash]
    return padded(vocabulary.with_pieces([*fixed, *chosen[: max(room - len(fixed), 0)]]), len(vocabulary))


def able_to_spell(vocabulary: Vocabulary, profile: Profile, may_grow: bool) -> Vocabulary:
    """With the characters that it lacks, and as few ids changed as can be.

    Ids are in the order of their pieces. So each character ousts the nearest piece that shorter ones can spell, unless
    it is nearer to the end and the vocabulary may grow.
    """
    pieces = list(vocabulary.pieces[: vocabulary.unknown])
    lacking = [each for each in set().union(*profile.to_spell) if vocabulary.unknown in vocabulary.encode(each, "a")]
    if not lacking:
        return vocabulary
    spare = {piece for piece in pieces if is_filler(piece) or _is_spelt_by(piece, pieces)}
    uses = piece_uses(vocabulary, profile.words(vocabulary))
    for piece in sorted(alphabet(lacking, vocabulary, (), len(spare)) - set(pieces)):
        insort(pieces, piece)
        at = pieces.index(piece)
        near = [(abs(place - at), uses[each], each) for place, each in enumerate(pieces) if each in spare]
        if near and not (may_grow and min(near)[0] > len(pieces) + len(MARKERS) - at):
            pieces.remove(min(near)[2])
    return vocabulary.with_pieces(pieces)


def _is_spelt_by(piece: bytes, pieces: list[bytes]) -> bool:
    return len(piece) > 1 and all(bytes([byte]) in pieces for byte in piece)


def _worth_keeping(
    pieces: set[bytes], words: dict[bytes, int], is_familiar: bool, is_multilingual: bool
) -> tuple[set[bytes], int]:
    """Those of the pieces that suit the text, and the uses that earn a new one its place."""
    if not is_familiar:
        return set(), _FEWEST_UNFAMILIAR_USES
    if not is_multilingual:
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
