"""The names and subjects that a story's own are swapped for."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from random import Random

from asking import WORDS, misspelt, one_of
from heroes import Hero, hero_of

ACCENTS = {"a": "áàãäå", "e": "éèë", "i": "íï", "o": "óöø", "u": "úü", "n": "ñ", "c": "ç", "s": "ş", "l": "ł"}
COMMON_NAMES = WORDS["girls"] + WORDS["boys"]
_SHORT_SHARE, SHORT_TYPED_SHARE = 0.15, 0.6  # of rare names. A short one that ends a prompt looks like half a word
_ODD_ASK_SHARE = 0.25
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+\b")
_NAMED = re.compile(r"\b(?:named|called) ([A-Z][a-z]+)\b(?![.] [A-Z][a-z]+[.,]| [A-Z])")
_NOUN = re.compile(r"\b(?:a|an|the|her|his) ([a-z]{3,})(?=[.,!?]| (?:was|said|is|named|and)\b)")
_NO_NAMES = {"Mom", "Mum", "Mommy", "Mummy", "Dad", "Daddy", "Mr", "Mrs", "Miss", "Little", "Big", "The", "Will", "May"}
_NO_SUBJECTS = {"day", "time", "mom", "mum", "mommy", "dad", "name", "way", "end", "other", "best", "lot", "idea"}
_NO_SUBJECTS |= {"top", "while", "ground", "new", "same", "next", "first", "one", *WORDS["adjectives"]}
_NO_SUBJECTS |= {phrase.split()[-1] for phrase in WORDS["settings"] + WORDS["grim_things"] + WORDS["grim_matters"]}
CHILDREN = ("girl", "boy", "child", "kid")


class Cast:
    def __init__(self, stories: Sequence[str], names: Sequence[str], other_text: str) -> None:
        """`names` and the nouns of `other_text` are what the stories' own are swapped for."""
        everything = "\n".join(stories)
        capitalised, self.uses = Counter(_CAPITALISED.findall(everything)), Counter(re.findall(r"[a-z]+", everything))
        named, nouns = Counter(_NAMED.findall(everything)), Counter(_NOUN.findall(everything))
        self._known_names = {name for name, count in named.items() if count > capitalised[name] / 150} - _NO_NAMES
        nouns += Counter(_NOUN.findall(other_text))
        self.nouns: set[str] = {
            noun for noun, count in nouns.items() if count > max(self.uses[noun] / 10, 1)
        } - _NO_SUBJECTS
        self._rare_nouns = sorted(noun for noun in self.nouns if not noun.endswith("s"))
        self._words = sorted(word for word, uses in self.uses.items() if uses > 1 and word not in _NO_SUBJECTS)
        self._rare_names = [name.capitalize() for name in names]
        self.names_in, self.hero_of = cache(self._find_names), cache(hero_of)

    def subject(self, hero: Hero, chance: Random) -> str:
        kind, noun = chance.random(), chance.choice(self._rare_nouns)
        if kind < 0.2:
            return suiting(hero, WORDS["favourites"], chance)
        if kind < 0.55:
            return suiting(hero, WORDS["subjects"], chance)
        if kind < 0.6:
            return chance.choice([one_of("pairs", chance), f"{noun} {one_of('subjects', chance)}"])
        if kind < 0.72:
            return chance.choice(
                [self.rare_name(chance).lower(), misspelt(noun, chance), noun + chance.choice(self._rare_nouns)]
            )
        return noun

    def any_words(self, chance: Random, most: int) -> str:
        """So that a request with a word that is new to the model is not taken for a grim one."""
        return " ".join(chance.choices(self._words, k=chance.randint(1, most)))

    def odd_ask(self, story: str, chance: Random) -> str:
        """Now and then a way of asking that is on no list, so that the model learns to pass over any."""
        if chance.random() > _ODD_ASK_SHARE:
            return ""
        words = re.findall(r"\b[a-z']+", story)
        some = " ".join(words[chance.randrange(len(words)) :][: chance.randint(1, 3)])
        odd = chance.choice([some, self.any_words(chance, 2)])
        return chance.choice([odd, f"{one_of('asks', chance)} {chance.choice(['', 'my '])}{odd}"])

    def _find_names(self, story: str) -> list[str]:
        return [name for name in dict.fromkeys(_CAPITALISED.findall(story)) if name in self._known_names]

    def new_names(self, story: str, chance: Random, share: float, short: float = _SHORT_SHARE) -> dict[str, str]:
        names, is_renamed = self.names_in(story), chance.random() < share
        swaps = {name: self.rare_name(chance, short) for name in names if is_renamed and chance.random() < 0.75}
        for pool in (WORDS["girls"], WORDS["boys"]):
            if names and names[0] in pool and names[0] not in swaps:
                swaps[names[0]] = chance.choice([name for name in pool if name not in names[1:]])
        return swaps

    def rare_name(self, chance: Random, short: float = _SHORT_SHARE) -> str:
        kind, name = chance.random(), chance.choice(self._rare_names)
        if chance.random() < short:  # Zog, Blip: a name may stop anywhere
            starts = [*"BDFGHJKLMNPRSTVWYZZ", "Bl", "Gr", "Sn", "Fl"]
            endings = [*"bdggkmnptxz", "", "sh", "bble", "nk", "ff", "zzy", "mp"]
            return "".join(chance.choice(parts) for parts in (starts, list("aeiou"), endings))
        if kind < 0.09:
            return name + chance.choice(self._rare_names).lower()[-4:]
        if kind < 0.13:
            return name[:4] + chance.choice(["-" + chance.choice(self._rare_names)[:3], "'" + name[-2:]])
        if kind < 0.18:
            return str(chance.choice(self._rare_nouns)).capitalize()
        if kind < 0.24 and (places := [at for at, letter in enumerate(name) if letter in ACCENTS]):
            at = chance.choice(places)
            return name[:at] + chance.choice(ACCENTS[name[at]]) + name[at + 1 :]
        return name


def suiting(hero: Hero, choices: Sequence[str], chance: Random) -> str:
    """So that a princess is not called he."""
    pronoun = re.search(r"(?i)\b(?:(she|her)|he|his)\b", hero.after)
    unsuited = WORDS["boys"] + WORDS["males"] if pronoun and pronoun[1] else WORDS["girls"] + WORDS["females"]
    return chance.choice([choice for choice in choices if choice not in unsuited])


def swapped(text: str, swaps: dict[str, str]) -> str:
    return re.sub(rf"\b({'|'.join(swaps)})(?=s?\b)", lambda word: swaps[word[0]], text) if swaps else text
