"""The words that a model may not write, unless its own text has them.

The list is the English one of the package glin-profanity (MIT licence). A word is a run of the letters A to Z, in
either case, so the list's phrases and its spellings with digits do not count.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# On the list, but ordinary words or names.
_INNOCENT = """
    bareback bastinado bs butt cornhole domination escort eunuch fingering grope guro hardcore hoe lolita mf pegging
    playboy poof santorum scat scissoring shota shrimping simp skeet snatch snowballing spunk suck sucks swinger
    threesome topless tushy twinkie undressing xx xxx
"""
# Common ones that the list lacks, and the inflections of words that are not stems.
_ALSO_RUDE = """
    anuses arse arsed arses assed asses bellend bollock boobies bugger chink chinks crap crapped crapping crappy craps
    cums cumshot dammit damn damned damnit dickhead dicks douchebag dyke dykes ejaculat fag fags fatass fuks gangbang
    goddamn gook gooks hell homo homos horny jap japs knobhead lesbo masturbat molest motherfuck negroes niggas niggaz
    nudes paedo pakis pedo pedos piss pisser pisses prostitut pussies raped rapes retards scrotum sexual shag shagged
    shagging skank spaz spics testicle turd turds wanked wanker wanking wanks whore wop wops
"""
# A stem is refused however the word would go on, which covers its inflections. Longer words are stems, unless an
# innocent word starts with them, and shorter ones are not.
_SHORTEST_STEM = 5
_SHORT_STEMS = "clit cunt fuck fvck jizz porn shit slut smut twat"
_NOT_STEMS = """
    arsed arses assed asses chink cocks cumming darkie dicks homos horny negro nigga pakis panty pubes pussy rapes
    retard twink
"""

_WORD = re.compile("[a-z]+", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class RudeWords:
    """In lower case. No entry starts with a shorter stem."""

    stems: frozenset[str]  # no word may start with one
    words: frozenset[str]  # a word may start with one, but has to go on

    def has_stem(self, word: str) -> bool:
        return any(word[:length] in self.stems for length in range(1, len(word) + 1))

    def __contains__(self, word: str) -> bool:
        return word in self.words or self.has_stem(word)


@cache
def rude_words(allowed_words: tuple[str, ...] = ()) -> RudeWords:
    """A stem that an allowed word starts with is refused only as a whole word."""
    listed = {word for word in _published_list() if _WORD.fullmatch(word)} - set(_INNOCENT.split())
    listed = (listed | set(_ALSO_RUDE.split())) - set(allowed_words)
    stems = {word for word in listed if len(word) >= _SHORTEST_STEM or word in _SHORT_STEMS.split()}
    stems -= {*_NOT_STEMS.split(), *(word[:length] for word in allowed_words for length in range(len(word)))}
    covering = RudeWords(frozenset(stems), frozenset())
    needed = {word for word in listed if not covering.has_stem(word[:-1])}
    return RudeWords(frozenset(needed & stems), frozenset(needed - stems))


def rude_words_in(texts: Iterable[str]) -> tuple[str, ...]:
    """The value of `Weights.allowed_words` for a model that learnt these texts."""
    distinct: set[str] = set()
    for text in texts:
        distinct.update(_WORD.findall(text))
    # A run of letters can be far longer than any word, and than a model's file allows.
    return tuple(sorted({word.lower() for word in distinct if len(word) <= 64 and word.lower() in rude_words()}))


def _published_list() -> list[str]:
    spec = find_spec("glin_profanity")  # importing it would take a tenth of a second
    assert spec and spec.origin, "glin-profanity is not installed"
    path = Path(spec.origin).parent / "data" / "dictionaries" / "english.json"
    return [word.lower() for word in json.loads(path.read_bytes())["words"]]
