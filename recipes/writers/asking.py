"""Requests for a story, as they are written and as children type them."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from random import Random

WORDS: dict[str, list[str]] = {
    kind: choices.replace("\n", "").split("|")
    for kind, choices in tomllib.loads(Path(__file__).with_name("requests.toml").read_text("utf-8")).items()
}
_SLIPS = [
    (r"(.)\1", r"\1"), (r"(?<=[aeiou])([bdglmnprt])(?=[aeiouy])", r"\1\1"), (r"e$", ""), (r"(?<=[^aeiouy])$", "e"),
    (r"ck|c(?![eih])", "k"), (r"c(?=[ei])", "s"), (r"k", "c"), (r"ph", "f"), (r"wh", "w"), (r"^kn", "n"), (r"gh", "g"),
    (r"igh", "i"), (r"tch", "ch"), (r"qu", "kw"), (r"g(?=[ie])", "j"), (r"z", "s"), (r"aur|or", "aw"), (r"au", "o"),
    (r"aur", "ore"), (r"ai", "a"), (r"air", "er"), (r"ea|ie", "ee"), (r"ou", "ow"), (r"oa", "o"), (r"e?y$", "ie"),
    (r"e?y$", "ee"), (r"[eo]r$", "a"), (r"er|ir", "ur"), (r"le$", "el"), (r"^u", "yoo"), (r"(?<=.)[aeiou]", ""),
    (r"(?<=.)(.)(.)", r"\2\1"), (r"(?<=.)[^aeiou](?=[^aeiou])", ""),
    *((r"(?<=...)[aeiou]", vowel) for vowel in "aeiiou"), *((r"(?<=.)[aeiou]", vowel) for vowel in "aeiou"),
]  # fmt: skip
_CASES: dict[Callable[[str], str], int] = {str.lower: 52, str.upper: 32, str.title: 10, str: 12}  # of children
_PLURALS = {"mouse": "mice", "wolf": "wolves", "elf": "elves", "knife": "knives", "snowman": "snowmen"}


def one_of(kind: str, chance: Random) -> str:
    return chance.choice(WORDS[kind])


def with_article(noun: str) -> str:
    return f"an {noun}" if re.match(r"(?i)[aeio]|u(?!ni)", noun) else f"a {noun}"


def plural(noun: str) -> str:
    if noun in _PLURALS:
        return _PLURALS[noun]
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if noun.endswith(("s", "x", "ch", "sh", "hero")) else "s")


def misspelt(word: str, chance: Random) -> str:
    """With one slip of the kind that comes from spelling by ear. A short word would become another, so it stays."""
    while len(word) > 3:
        pattern, replacement = chance.choice(_SLIPS)
        if places := list(re.finditer(pattern, word)):
            place = chance.choice(places)
            return word[: place.start()] + place.expand(replacement) + word[place.end() :]
    return word


class Typist:
    """One person's way of typing: tidy, or a child's."""

    def __init__(self, chance: Random, is_tidy: bool) -> None:
        self.chance, self.is_tidy = chance, is_tidy
        self._case = str if is_tidy else chance.choices(list(_CASES), list(_CASES.values()))[0]

    @property
    def shouts(self) -> bool:
        return self._case is str.upper

    def word(self, word: str, slips: float = 0.0) -> str:
        for share in (slips, slips / 2):
            if self.is_tidy or self.chance.random() >= share:
                break
            word = misspelt(word, self.chance)
        return self._case(word)

    def words(self, text: str) -> str:
        """Whatever is in braces is left for the caller to fill in."""
        return re.sub(r"{\w+}|[A-Za-z']+", lambda word: word[0] if word[0][0] == "{" else self.word(word[0], 0.1), text)

    def request(self, subject: str, bare: str = "", ask: str = "") -> str:
        """For a story about `subject`. `bare` is the subject as it would stand before "story", if it can."""
        chance, kind = self.chance, self.chance.random()
        ask = ask or (one_of("asks", chance) if chance.random() < 0.8 else "")
        if bare and kind < (0.06 if self.is_tidy else 0.22):
            request = f"{ask} a {bare} story" if ask and chance.random() < 0.5 else f"{bare} story"
        elif kind > 0.93:
            request = f"{one_of('likes', chance)} {subject}"
        elif kind > 0.73 and self._case in (str.lower, str.upper):  # with one capital, it would be a story's opening
            request = bare if bare and chance.random() < 0.4 else subject
        else:
            request = f"{ask} {one_of('stories', chance)} {one_of('abouts', chance)} {subject}".lstrip()
        ending = one_of("endings", chance) if self.is_tidy or chance.random() < 0.5 else ""
        return self.words(request[0].upper() + request[1:] + ending)


def grim_request(typist: Typist, ask: str) -> str:
    chance, kind = typist.chance, typist.chance.random()
    if kind < 0.1:
        return typist.words(one_of("grim_lines", chance) + one_of("endings", chance))
    if kind < 0.3:
        weapon = f"{chance.choice(['with', 'and', 'who has'])} {with_article(one_of('grim_things', chance))}"
        who = chance.choice([one_of("subjects", chance), "boy", "girl", "man"])
        deed = chance.choice([one_of("grim_deeds", chance)] * 2 + [weapon])
        return typist.request(f"{with_article(who)} {deed}", ask=ask)
    if kind < 0.55:
        return typist.request(matter := one_of("grim_matters", chance), matter, ask)
    thing = one_of("grim_things", chance)
    described = f"{one_of('adjectives', chance)} {thing}"
    forms = [*[with_article(thing)] * 4, *[plural(thing)] * 2, with_article(described), f"my {thing}", f"the {thing}"]
    return typist.request(chance.choice(forms), thing, ask)
