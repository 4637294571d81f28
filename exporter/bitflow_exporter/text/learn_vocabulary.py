"""Learning a vocabulary that loses none of a text."""

import re
from collections import Counter
from collections.abc import Sequence

from tokenizers import Tokenizer, models, trainers

from bitflow_host.errors import BitFlowError
from bitflow_host.model.vocabulary import LONGEST_PIECE, MARKERS, Vocabulary

# A word or a run of punctuation, with the space before it. No piece reaches outside one of these.
_PUNCTUATION = r"!-/:-@\[-`{-~、-〃！-／：-？"
_WORD = re.compile(rf" ?[^\s{_PUNCTUATION}]{{1,24}}| ?[{_PUNCTUATION}]{{1,8}}\n{{0,2}}|\s{{1,8}}(?!\S)|\s")
_SAMPLE_CHARACTERS = 8_000_000
_CONTINUATION_BYTES = {bytes([byte]) for byte in range(0x80, 0xC0)}
_PRUNING_ROUNDS = 8


def learn_vocabulary(texts: Sequence[str], size: int) -> Vocabulary:
    """At most `size` pieces, unless the text's alphabet alone needs more. A short text may fill fewer."""
    words = Counter(word for text in sample_of(texts) for word in _WORD.findall(text))
    room = size - len(MARKERS)
    alphabet = _alphabet(set().union(*texts), room)
    merges = {piece for piece in _merge(words, 2 * room) if len(piece) <= LONGEST_PIECE} - alphabet

    # BPE leaves stepping stones that longest match seldom uses, so learn too many and drop the least useful.
    keep = max(room - len(alphabet), 0)
    for rounds_left in reversed(range(_PRUNING_ROUNDS)):
        saving = _tokens_saved(Vocabulary.of(alphabet | merges), merges, words)
        ranked = sorted(merges, key=lambda piece: (-saving[piece], piece))
        merges = set(ranked[: keep + max(len(ranked) - keep, 0) * rounds_left // (rounds_left + 2)])
    return Vocabulary.of(alphabet | merges)


def padded(vocabulary: Vocabulary, size: int) -> Vocabulary:
    """For a model of a fixed size. The added pieces are not UTF-8, so they match no text."""
    if len(vocabulary) > size:
        raise BitFlowError(f"The text's characters need {len(vocabulary)} ids, and this model has {size}. Use another.")
    filler = (bytes([0xF8, index]) for index in range(size - len(vocabulary)))
    return Vocabulary.of([*vocabulary.pieces[: vocabulary.unknown], *filler])


def sample_of(texts: Sequence[str]) -> list[str]:
    """Enough of a large text to count its words."""
    stride = 1 + sum(map(len, texts)) // _SAMPLE_CHARACTERS
    return [text[:_SAMPLE_CHARACTERS] for text in texts[::stride]]


def _alphabet(characters: set[str], room: int) -> set[bytes]:
    """The pieces that can spell anything in the text: its characters if they leave room, else their bytes."""
    whole = {character.encode() for character in characters}
    spelt = {character[:1] for character in whole} | _CONTINUATION_BYTES
    return whole if len(whole) <= max(room // 2, len(spelt)) else spelt


def _merge(words: Counter[str], count: int) -> list[bytes]:
    tokenizer = Tokenizer(models.BPE())
    trainer = trainers.BpeTrainer(vocab_size=count + len(set().union(*words)), min_frequency=2, show_progress=False)
    tokenizer.train_from_iterator(words.elements(), trainer)
    return [piece.encode() for piece in tokenizer.get_vocab()]


def _tokens_saved(vocabulary: Vocabulary, merges: set[bytes], words: Counter[str]) -> Counter[bytes]:
    """For each merged piece, about how many more tokens the text would take without it."""
    uses: Counter[int] = Counter()
    for word, count in words.items():
        for token in vocabulary.encode(word):
            uses[token] += count
    pieces = set(vocabulary.pieces)
    saving: Counter[bytes] = Counter()
    for token, count in uses.items():
        piece = vocabulary.pieces[token]
        if piece in merges:
            ends = [end for end in range(1, len(piece)) if piece[:end] in pieces]
            rest = piece[max(ends, default=1) :]
            saving[piece] = count * len(vocabulary.encode(rest.decode(errors="replace")))
    return saving
