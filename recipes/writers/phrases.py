"""Pieces that span words. A token costs the board the same however long it is, so they make it write faster."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from random import Random

from bitflow_exporter.text.batches import Example
from bitflow_host.model.vocabulary import LONGEST_PIECE, MARKERS, Vocabulary

_ROUNDS = 10
# Longest match knows nothing of words, so " in the" also takes the start of " in there". That makes a word harder to
# learn, and counts as much as this many uses.
_OVERRUN_COST = 3
# A prompt may stop inside a phrase, most often near the start of a story.
_EARLY_TOKENS, _EARLY_SHARE, _LATE_SHARE = 12, 0.2, 0.005
_PART = re.compile(rb" ?[A-Za-z']+|[^A-Za-z' ]+| ")


def with_phrases(
    vocabulary: Vocabulary, texts: Sequence[str], count: int, apart: Collection[str], foregone: float = 0.0
) -> Vocabulary:
    """With the `count` runs of whole words that save most tokens. None holds a word of `apart`.

    A phrase's end must follow the share `foregone` of the uses of its start.
    """
    words, kept_apart = vocabulary.pieces[: vocabulary.unknown], {word.encode() for word in apart}
    spelling = MARKERS[0].join(map(vocabulary.spelling, texts))
    phrases: list[bytes] = []
    for rounds_left in reversed(range(_ROUNDS + 1)):
        trial = vocabulary.with_pieces([*words, *phrases])
        pieces = [trial.pieces[token] for token in trial.match(spelling)]
        goes_on = [piece[:1].isalpha() for piece in pieces[1:]] + [False]
        savings = Counter(piece for piece, is_cut in zip(pieces, goes_on, strict=True) if not is_cut)
        overruns = Counter(
            piece for piece, is_cut in zip(pieces, goes_on, strict=True) if is_cut and piece[-1:].isalpha()
        )
        worth = {
            phrase: savings[phrase] * _tokens_saved(phrase, trial) - _OVERRUN_COST * overruns[phrase]
            for phrase in phrases
        }
        phrases = sorted(phrases, key=worth.__getitem__, reverse=True)[: count + count * rounds_left // (2 * _ROUNDS)]
        pairs = Counter(pair for pair, is_cut in zip(pairwise(pieces), goes_on[1:], strict=True) if not is_cut)
        joins = [
            first + second
            for (first, second), uses in pairs.most_common()
            if uses >= foregone * savings[first]
            and not first[:1].isalpha()
            and not second[:1].isalpha()
            and len(first + second) <= LONGEST_PIECE
            and MARKERS[0] not in (first, second)
            and not second.endswith(b" ")
            and kept_apart.isdisjoint(re.findall(rb"\w+", first + second))
        ]
        phrases += joins[: count // 3] if rounds_left > 1 else []
    return vocabulary.with_pieces([*words, *phrases])


def without_rarest(vocabulary: Vocabulary, texts: Sequence[str], count: int, kept: Collection[str]) -> Vocabulary:
    """Without the `count` words that save the fewest tokens."""
    uses = Counter(vocabulary.pieces[token] for text in texts for token in vocabulary.encode(text))
    words = [
        piece
        for piece in vocabulary.pieces
        if re.fullmatch(rb" [A-Za-z]{3,}", piece) and piece[1:].decode() not in kept
    ]
    rarest = sorted(words, key=lambda word: uses[word] * _tokens_saved(word, vocabulary))[:count]
    return vocabulary.with_pieces(set(vocabulary.pieces[: vocabulary.unknown]) - set(rarest))


class Breaker:
    """Now and then breaks a phrase between two words, as the end of a prompt would."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._breaks = {
            token: [(vocabulary.match(piece[:cut]), vocabulary.match(piece[cut:])) for cut in cuts]
            for token, piece in enumerate(vocabulary.pieces[: vocabulary.unknown])
            if b" " in piece[1:] or re.search(rb"[a-z][.,!?]", piece)
            if (cuts := [part.start() for part in _PART.finditer(piece)][1:])
        }

    def broken(self, example: Example, chance: Random) -> Example:
        """The first half is not scored, so the model keeps to whole phrases in what it writes itself."""
        result = Example([], [])
        for at, (token, scored) in enumerate(zip(*example, strict=True)):
            if (
                token in self._breaks
                and chance.random() < (_EARLY_SHARE if at < _EARLY_TOKENS else _LATE_SHARE) * scored
            ):
                first, second = chance.choice(self._breaks[token])
                result.add(first, scored=False)
                result.add(second, scored=True)
            else:
                result.ids.append(token)
                result.scored.append(scored)
        return result


def _tokens_saved(phrase: bytes, vocabulary: Vocabulary) -> int:
    start = vocabulary.match(phrase[:-1])[0]
    return len(vocabulary.match(phrase[len(vocabulary.pieces[start]) :]))
