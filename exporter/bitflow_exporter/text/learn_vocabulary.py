"""Learning a vocabulary that loses none of a text."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice, pairwise

from bitflow_host.errors import BitFlowError
from bitflow_host.model.vocabulary import LONGEST_PIECE, MARKERS, Vocabulary

# A word or a run of punctuation, with the space before it. No piece reaches outside one of these.
_PUNCTUATION = r"!-/:-@\[-`{-~、-〃！-／：-？"
_WORD = re.compile(
    rf" ?[^\s{_PUNCTUATION}]{{1,24}}(?:'t\b)?|'[a-z]{{1,2}}\b| ?[{_PUNCTUATION}]{{1,8}}\n{{0,2}}|\s{{1,8}}(?!\S)|\s"
)
_SAMPLE_CHARACTERS, _MOST_WORD_BYTES = 8_000_000, 300_000
_CONTINUATION_BYTES = {bytes([byte]) for byte in range(0x80, 0xC0)}
_FILLER = 0xF8  # UTF-8 has no such byte
_JOINING_ROUNDS, _PRUNING_ROUNDS = 12, 8


def learn_vocabulary(
    texts: Sequence[str],
    size: int,
    *,
    implies_spaces: bool = False,
    folds_case: bool = False,
    required: Collection[bytes] = (),
) -> Vocabulary:
    """At most `size` pieces, unless the text's alphabet alone needs more. A short text may fill fewer."""
    style = Vocabulary.of([b" "], implies_spaces, folds_case)
    room = size - len(MARKERS)
    fixed = alphabet(texts, style, required, room)
    return style.with_pieces(fixed | best_joins(count_words(texts, style), fixed, room - len(fixed)))


def count_words(texts: Sequence[str], style: Vocabulary) -> dict[bytes, int]:
    """The commonest words, spelt as `style` spells them."""
    counts = Counter(word for text in sample_of(texts) for word in _WORD.findall(style.spelling(text).decode()))
    words, size = {}, 0
    for word, count in counts.most_common():
        words[word.encode()] = count
        if (size := size + len(word.encode())) > _MOST_WORD_BYTES:
            break
    return words


def best_joins(words: dict[bytes, int], fixed: set[bytes], most: int, fewest_uses: int = 2) -> set[bytes]:
    """Up to `most` pieces to add to `fixed`, so that the words take the fewest tokens.

    Neighbouring pieces are joined as in BPE, many in each round. That leaves stepping stones that longest match seldom
    uses, so it learns too many and drops the least useful.
    """
    joins: set[bytes] = set()
    for _ in range(_JOINING_ROUNDS if most > 0 else 0):
        vocabulary = Vocabulary.of(fixed | joins)
        pairs: Counter[bytes] = Counter()
        for word, count in words.items():
            for first, second in pairwise(vocabulary.match(word)):
                pairs[vocabulary.pieces[first] + vocabulary.pieces[second]] += count
        common = [pair for pair, count in pairs.most_common() if count >= fewest_uses and len(pair) <= LONGEST_PIECE]
        joins.update(common[: most // 4 + 1])
    for rounds_left in reversed(range(_PRUNING_ROUNDS)):
        uses, saving = _usefulness(Vocabulary.of(fixed | joins), joins, words)
        ranked = sorted((piece for piece in joins if uses[piece] >= fewest_uses), key=lambda p: (-saving[p], p))
        joins = set(ranked[: most + max(len(ranked) - most, 0) * rounds_left // (rounds_left + 2)])
    return joins


def piece_uses(vocabulary: Vocabulary, words: dict[bytes, int]) -> Counter[bytes]:
    uses: Counter[bytes] = Counter()
    for word, count in words.items():
        for token in vocabulary.match(word):
            uses[vocabulary.pieces[token]] += count
    return uses


def padded(vocabulary: Vocabulary, size: int) -> Vocabulary:
    """For a model of a fixed size. The added pieces are not UTF-8, so they match no text."""
    if len(vocabulary) > size:
        raise BitFlowError(f"The text's characters need {len(vocabulary)} ids, and this model has {size}. Use another.")
    pieces = [piece for piece in vocabulary.pieces[: vocabulary.unknown] if not is_filler(piece)]
    filler = (bytes([_FILLER, 0x80 + place // 64, 0x80 + place % 64]) for place in range(size))
    return vocabulary.with_pieces([*pieces, *islice(filler, size - len(MARKERS) - len(pieces))])


def is_filler(piece: bytes) -> bool:
    return piece[0] == _FILLER


def sample_of(texts: Sequence[str], characters: int = _SAMPLE_CHARACTERS) -> list[str]:
    """About so much of a large text, which by default is enough to count its words."""
    stride = 1 + sum(map(len, texts)) // characters
    return [text[:characters] for text in texts[::stride]]


def alphabet(texts: Sequence[str], style: Vocabulary, required: Collection[bytes], room: int) -> set[bytes]:
    """The pieces that can spell anything in the text: its characters if they leave room, else their bytes."""
    fixed = {*required, *[b" "] * style.implies_spaces}
    characters = {style.spelling(character, after="a") for character in set().union(*texts)}
    whole = {character for character in characters if not all(bytes([byte]) in fixed for byte in character)}
    spelt = {character[:1] for character in whole} | _CONTINUATION_BYTES
    return fixed | (whole if len(whole) <= max(room // 2, len(spelt)) else spelt)


def _usefulness(
    vocabulary: Vocabulary, joins: set[bytes], words: dict[bytes, int]
) -> tuple[Counter[bytes], Counter[bytes]]:
    """Each piece's uses and, for each join, about how many more tokens the words would take without it."""
    uses, pieces = piece_uses(vocabulary, words), set(vocabulary.pieces)
    saving: Counter[bytes] = Counter()
    for piece in joins:
        longest_start = max((end for end in range(1, len(piece)) if piece[:end] in pieces), default=1)
        saving[piece] = uses[piece] * len(vocabulary.match(piece[longest_start:]))
    return uses, saving
