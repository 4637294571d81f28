"""Choosing a labeller's vocabulary: the few thousand words that matter most for its table."""

import re
import string
from collections import Counter
from collections.abc import Iterator

import numpy as np

from bitflow_exporter.labeller.dictionary import Floats
from bitflow_exporter.labeller.languages import ENGLISH
from bitflow_exporter.labeller.meanings import Meanings
from bitflow_exporter.labeller.special_cases import special_cases
from bitflow_exporter.labeller.words import UNSPACED, without_accents, words_of
from bitflow_exporter.text.learn_vocabulary import alphabet, best_joins, learn_vocabulary
from bitflow_host.model.vocabulary import LONGEST_PIECE, Vocabulary

# Each piece, with the text or the vector that it means. None is a part of a word that the board does not know.
Pieces = dict[bytes, str | Floats | None]

STYLE = Vocabulary.of([b" "], implies_spaces=True, folds_case=True)
STEM_LETTERS = 5
_KEYBOARD = [letter.encode() for letter in string.ascii_lowercase + string.digits + string.punctuation + "’"]
_ENDINGS = ("s", "es", "ed", "ing", *(mark + end for mark in "'’" for end in ("s", "d", "m", "ll", "re", "ve")))
_CHOOSING_COLUMNS = 96  # the dictionary's first columns say most, and the page multiplies slowly
_LEAST_EFFECT, _OWN_EFFECT, _FREQUENCY_POWER = 0.1, 0.4, 0.55
_ONE_OFF = 0.95  # taken from each count, as a word that a large table has once will seldom come up again
_WORDS_THAT_FIT, _MOST_PARTS = 2200, 150
_VARIED_WORDS = 400
_MOST_CHARACTERS = 2000


def needed_pieces(meanings: Meanings) -> Pieces:
    """Those that spell any line, the words of negation, and the special cases."""
    lines = meanings.lines
    cases = "".join({letter for line in lines if not line.isascii() for letter in line.upper() + line.lower()})
    letters = alphabet([*lines, cases], STYLE, _KEYBOARD, _MOST_CHARACTERS)
    pieces: Pieces = {piece: None if piece.decode(errors="ignore").isalpha() else "" for piece in sorted(letters)}
    pieces |= {piece: text for piece in pieces if re.match(f"[{UNSPACED}]", text := piece.decode(errors="ignore"))}
    if meanings.language is ENGLISH:
        pieces |= {ending.encode(): "" for ending in _ENDINGS}
    # The board takes the longest piece that matches. Without " noo", it would read "noodle" as "no".
    negators = tuple(phrase for phrase, negates in meanings.negation.phrases.items() if negates and " " not in phrase)
    for word in (word for word in meanings.dictionary.words if word.startswith(negators)):
        starts = {word[: len(each) + 1] for each in negators if word.startswith(each) and word != each}
        pieces |= {f" {start}".encode(): start if start in meanings.dictionary.rows else None for start in starts}
    for phrase in meanings.negation.phrases:
        pieces |= dict.fromkeys(_spellings(meanings, phrase), phrase)
    for phrase, vector in special_cases(meanings).items():
        pieces |= dict.fromkeys(_spellings(meanings, phrase), vector)
    return pieces


def wanted_pieces(meanings: Meanings, most: int) -> Iterator[tuple[bytes, str]]:
    """The most useful first."""
    if not meanings.dictionary.words:
        yield from _learnt_pieces(meanings, most)
    own = Counter(word for line in meanings.lines for word in words_of(line))
    ranked = _ranked_words(meanings, own)[:most]
    if len(own) > _WORDS_THAT_FIT:
        yield from _parts_of_words(own, set(ranked[:_WORDS_THAT_FIT]))
    for place, word in enumerate(ranked):
        if place < _VARIED_WORDS and (word in own or meanings.language is not ENGLISH):
            yield from ((piece, word) for piece in _spellings(meanings, word))
            # A stem catches the word's other forms, and slips at its end.
            if len(word) > STEM_LETTERS + 1 and (stem := word[:STEM_LETTERS]) not in meanings.dictionary.rows:
                yield f" {stem}".encode(), word
        elif len(piece := f" {word}".encode()) <= LONGEST_PIECE:
            yield piece, word


def _ranked_words(meanings: Meanings, own: Counter[str]) -> list[str]:
    """By how often a word will come up, and how far it would move a label's score."""
    dictionary, total = meanings.dictionary, own.total()
    if not dictionary.words:
        return []
    effects = np.abs(dictionary.vectors[:, :_CHOOSING_COLUMNS] @ meanings.directions[:, :_CHOOSING_COLUMNS].T).max(1)
    values = dictionary.frequencies**_FREQUENCY_POWER * (effects**2 + _LEAST_EFFECT**2)
    worth = dict(zip(dictionary.words, values.tolist(), strict=True))
    for word, count in own.items():
        worth[word] = worth.get(word, 0) + ((count - _ONE_OFF) / total) ** _FREQUENCY_POWER * _OWN_EFFECT**2
    return sorted(worth, key=worth.__getitem__, reverse=True)


def _parts_of_words(own: Counter[str], whole: set[str]) -> Iterator[tuple[bytes, str]]:
    """Shorter ways to spell the words of a large table that will not be tokens, which would each take many letters."""
    others = {f" {word}".encode(): count for word, count in own.items() if word not in whole and word.isascii()}
    fixed = {b" ", *_KEYBOARD, *(f" {word}".encode() for word in whole)}
    return ((piece, "") for piece in sorted(best_joins(others, fixed, _MOST_PARTS, fewest_uses=4)))


def _spellings(meanings: Meanings, text: str) -> list[bytes]:
    """The ways in which people type it. The board folds only A to Z, and implies a space only before those."""
    forms = [text, text.replace("'", "’"), text.replace("'", ""), text.capitalize(), without_accents(text)]
    spaces = ("", " ") if meanings.language is not ENGLISH and len(text) > 2 else (" ",)
    pieces = dict.fromkeys((space + form).encode().lower() for form in forms for space in spaces)
    return [piece for piece in pieces if len(piece) <= LONGEST_PIECE]


def _learnt_pieces(meanings: Meanings, most: int) -> Iterator[tuple[bytes, str]]:
    """With no dictionary, the table's own words and their parts, of which the shortest serve the most words."""
    words = sorted({word for line in meanings.lines for word in words_of(line)})
    forms = [form for word in words for form in (word[: STEM_LETTERS - 1], word, word.capitalize())]
    vocabulary = learn_vocabulary([*meanings.lines, *forms] * 2, most, implies_spaces=True, folds_case=True)
    pieces = sorted(vocabulary.pieces[: vocabulary.unknown], key=len)
    return ((piece, piece.decode(errors="ignore")) for piece in pieces)
