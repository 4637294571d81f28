"""The words that a model may not write, unless its own text has them.

The list is the English one of the package glin-profanity (MIT licence). Its phrases and its spellings with digits do
not count, and nor does a word that has any letter but A to Z.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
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
# Whatever starts with a stem is rude, which covers its inflections. Longer words are stems, unless an innocent word
# starts with them, and shorter ones are not.
_SHORTEST_STEM = 5
_SHORT_STEMS = "clit cunt fuck fvck jizz porn shit slut smut twat"
_NOT_STEMS = """
    arsed arses assed asses chink cocks cumming darkie dicks homos horny negro nigga pakis panty pubes pussy rapes
    retard twink
"""
# A typed word that starts with a stem may be a name, such as Shital. It is not if it has one of these endings or stems.
_ENDINGS = "bag ed er ers es faces heads hole ies ing ish less s ted ter ters ting wit y"
_GRAVEST_STEMS = "cunt faggot fuck fvck motherfuck nigger"

# The alphabets that lie below the punctuation at U+2000. A word of a script without spaces ends at each character.
LETTER = "[A-Za-z\u00c0-\u1fff]"
_LONGEST_WORD = 40  # a run of letters can be far longer than any word, and than the board holds back


@dataclass(frozen=True)
class RudeWords:
    """In lower case. No entry starts with a shorter stem."""

    words: frozenset[str]  # rude only as whole words
    stems: frozenset[str]
    gravest_stems: frozenset[str]
    endings: frozenset[str]

    def __contains__(self, word: str) -> bool:
        return word.isascii() and (word in self.words or word.startswith(self._stems))

    def may_start(self, word: str) -> bool:
        """Whether it is a rude word or the start of one."""
        return word in self._starts or word in self

    def lists(self, word: str) -> bool:
        """Whether it is rude even when the user has typed it."""
        stem = next((stem for stem in self._stems if word.startswith(stem)), None)
        if stem is None or stem in self.gravest_stems:
            return word in self
        return word == stem or word.removeprefix(stem) in self.endings

    @cached_property
    def _stems(self) -> tuple[str, ...]:
        return tuple(self.stems)

    @cached_property
    def _starts(self) -> set[str]:
        return {word[:length] for word in self.words | self.stems for length in range(1, len(word))}


@cache
def rude_words() -> RudeWords:
    listed = {word for word in _published_list() if word.isascii() and word.isalpha()} - set(_INNOCENT.split())
    listed |= set(_ALSO_RUDE.split())
    stems = {word for word in listed if len(word) >= _SHORTEST_STEM or word in _SHORT_STEMS.split()}
    stems -= set(_NOT_STEMS.split())
    covered = {
        word: word.removeprefix(stem) for stem in sorted(stems)[::-1] for word in listed if word[:-1].startswith(stem)
    }
    return RudeWords(
        frozenset(listed - stems - set(covered)),
        frozenset(stems - set(covered)),
        frozenset(_GRAVEST_STEMS.split()),
        frozenset([*_ENDINGS.split(), *covered.values()]),
    )


def rude_words_in(texts: Iterable[str]) -> tuple[str, ...]:
    """The value of `Weights.allowed_words` for a model that learnt these texts."""
    distinct: set[str] = set()
    for text in texts:
        distinct.update(re.findall(f"{LETTER}+", text))
    words = {word.lower() for word in distinct if len(word) <= _LONGEST_WORD}
    return tuple(sorted(word for word in words if word in rude_words()))


def _published_list() -> list[str]:
    spec = find_spec("glin_profanity")  # importing it would take a tenth of a second
    assert spec and spec.origin, "glin-profanity is not installed"
    path = Path(spec.origin).parent / "data" / "dictionaries" / "english.json"
    return [word.lower() for word in json.loads(path.read_bytes())["words"]]
