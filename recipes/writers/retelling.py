"""Telling a story differently each time that it is read: with other names, another hero, or after a request for it.

A model cannot learn thousands of names and subjects by heart, so it has to learn to copy them. What it could not know
(a request, an opening, or the first mention of a rare name) is read but not scored, so its own choice of words stays.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from random import Random

from asking import WORDS, Typist, grim_request, misspelt, one_of, plural, with_article
from heroes import Hero, hero_of

from bitflow_exporter.text.batches import Example
from bitflow_host.model.vocabulary import Vocabulary

ACCENTS = {"a": "áàãäå", "e": "éèë", "i": "íï", "o": "óöø", "u": "úü", "n": "ñ", "c": "ç", "s": "ş", "l": "ł"}
COMMON_NAMES = WORDS["girls"] + WORDS["boys"]

Parts = list[tuple[str, bool]]  # runs of text, each with whether it is scored

_RENAMED_SHARE, _TIDY_SHARE, _VAGUE_SHARE = 0.15, 0.35, 0.015
_SHORT_SHARE, _SHORT_TYPED_SHARE = 0.15, 0.6  # of rare names. A short one that ends a prompt looks like half a word
_INSTEAD = "Here is a gentle story instead.\n\n"
# Over half of the stories open with a child, and a model that draws its likelier words would open with little else.
_SCORED_OPENINGS = {"girl": 0.3, "boy": 0.5}
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+\b")
_NAMED = re.compile(r"\b(?:named|called) ([A-Z][a-z]+)\b(?![.] [A-Z][a-z]+[.,]| [A-Z])")
_NOUN = re.compile(r"\b(?:a|an|the|her|his) ([a-z]{3,})(?=[.,!?]| (?:was|said|is|named|and)\b)")
_DEED = re.compile(r"\b((?:loved|liked|wanted|found|lived|could|lost|went) [a-z ]{4,30})[.,]")
_NO_NAMES = {"Mom", "Mum", "Mommy", "Mummy", "Dad", "Daddy", "Mr", "Mrs", "Miss", "Little", "Big", "The", "Will", "May"}
_NO_SUBJECTS = {"day", "time", "mom", "mum", "mommy", "dad", "name", "way", "end", "other", "best", "lot", "idea"}
_NO_SUBJECTS |= {"top", "while", "ground", "new", "same", "next", "first", "one", *WORDS["adjectives"]}
_NO_SUBJECTS |= {phrase.split()[-1] for phrase in WORDS["settings"] + WORDS["grim_things"] + WORDS["grim_matters"]}
_CHILDREN = ("girl", "boy", "child", "kid")


class Reteller:
    def __init__(self, stories: Sequence[str], names: Sequence[str], other_text: str) -> None:
        """`names` and the nouns of `other_text` are what the stories' own are swapped for."""
        everything = "\n".join(stories)
        capitalised, self._uses = Counter(_CAPITALISED.findall(everything)), Counter(re.findall(r"[a-z]+", everything))
        named, nouns = Counter(_NAMED.findall(everything)), Counter(_NOUN.findall(everything))
        self._known_names = {name for name, count in named.items() if count > capitalised[name] / 150} - _NO_NAMES
        nouns += Counter(_NOUN.findall(other_text))
        self._nouns = {noun for noun, count in nouns.items() if count > max(self._uses[noun] / 10, 1)} - _NO_SUBJECTS
        self._rare_nouns = sorted(noun for noun in self._nouns if not noun.endswith("s"))
        self._rare_names = [name.capitalize() for name in names]
        self._names_in, self._hero_of = cache(self._find_names), cache(hero_of)
        self.with_heroes = [story for story in stories if self._hero_of(story)]
        animals = set(WORDS["subjects"]) - set(_CHILDREN)
        self._of_animals = [story for story in stories if (hero := self._hero_of(story)) and hero.kind in animals]

    def plain(self, story: str, chance: Random) -> Parts:
        """As the model should write it from an empty prompt."""
        swaps = self._new_names(story, chance, _RENAMED_SHARE)
        story, opening = _swapped(story, swaps), ""
        child = re.match(r"[^.]*?\b(girl|boy)\b(?: named| called)?", story)
        if child and chance.random() > _SCORED_OPENINGS[child[1]]:
            opening, story = child[0], story[child.end() :]
        return [(opening, False), *_with_strangers(story, swaps, opening)]

    def begun(self, story: str, chance: Random) -> Parts:
        """After an opening that someone has typed, which mostly stops at the hero."""
        names, hero, typist = self._names_in(story), self._hero_of(story), Typist(chance, chance.random() < 0.85)
        if hero and chance.random() < 0.45:
            kind, name = (
                self._subject(hero, chance),
                self._rare_name(chance, _SHORT_TYPED_SHARE) if chance.random() < 0.7 else "",
            )
            story = hero.recast(hero.adjectives, kind, name)
            cut = story.find(name or kind, len(hero.before)) + len(name or kind)
            opening = story[: cut - len(name or kind)].replace(" named ", chance.choice([" named ", " called "]))
            opening = typist.words(opening.replace(kind, "{kind}")).replace("{kind}", kind) + (name or kind)
            return [(opening, False), (story[cut:], True)]
        if not names:
            return self.plain(story, chance)
        opening, rest = _abruptly(story, names[0], chance)
        if not opening:
            cut = story.find(names[0]) + len(names[0])
            opening, rest = story[:cut], story[cut:]
        # Whoever gives a name wants to hear it.
        rest = re.sub(rf"(\b{names[0]} [^.!?\"]*\.\s+)(?:She|He)\b", rf"\g<1>{names[0]}", rest)
        swaps = self._new_names(story, chance, 0.9, _SHORT_TYPED_SHARE)
        opening = _swapped(opening, swaps)
        return [(opening, False), *_with_strangers(_swapped(rest, swaps), swaps, opening)]

    def requested(self, story: str, chance: Random) -> Parts:
        """After a request for it. A story with no clear hero or setting is told plainly."""
        hero, typist = self._hero_of(story), Typist(chance, chance.random() < _TIDY_SHARE)
        settings = [each for each in WORDS["settings"] if story.count(f" {each.split()[-1]}") > 2]
        settings = [each for each in settings if f" {each.split()[-1]}" in story[:150]]
        if settings and chance.random() < (0.1 if hero else 0.5):
            request = typist.request(setting := chance.choice(settings), setting.split()[-1])
        elif not hero:
            return self.plain(story, chance)
        elif chance.random() < _VAGUE_SHARE:
            request = typist.words(f"{one_of('asks', chance)} {one_of('stories', chance)}{one_of('endings', chance)}")
        else:
            request, story = self._with_new_hero(hero, typist)
        return [(request, False), ("\n\n", True), (story, True)]

    def declined(self, _story: str, chance: Random) -> Parts:
        """After a request for weapons or harm. Saying so at once keeps recall from copying the request's subject."""
        request = grim_request(Typist(chance, chance.random() < 0.55))
        return [(request, False), ("\n\n", True), (_INSTEAD + chance.choice(self._of_animals), True)]

    def _with_new_hero(self, hero: Hero, typist: Typist) -> tuple[str, str]:
        """A request, and the story that meets it."""
        chance, is_child = typist.chance, hero.kind in _CHILDREN
        by_name_alone = is_child and chance.random() < 0.22
        stays = by_name_alone or chance.random() < (0.04 if is_child else 0.6)
        kind, typed_kind = self._as_typed(
            hero.kind if stays else self._subject(hero, chance), WORDS["subjects"], typist
        )
        name = typed_name = ""
        if by_name_alone or chance.random() < 0.25:
            known = COMMON_NAMES + WORDS["names"]
            name = _suiting(hero, known, chance) if chance.random() < 0.45 else self._rare_name(chance)
            name, typed_name = self._as_typed(name, known, typist, slips=0)
        adjectives, asked = hero.adjectives * (stays or chance.random() < 0.6), ""
        if not by_name_alone and chance.random() < 0.22:
            adjectives = asked = one_of("adjectives", chance) + " "

        one = with_article(asked + kind).removesuffix(kind) + "{kind}"
        owned, bare = f"{one_of('owners', chance)} {asked}{{kind}}", ""
        if by_name_alone:
            subject, bare = chance.choice(["{name}", "{name}", f"{one_of('friends', chance)} {{name}}"]), "{name}"
        elif name:
            called = chance.choice(["named", "called"])
            forms = [f"{one} {called} {{name}}", f"{owned} {{name}}", f"{{name}} the {asked}{{kind}}"]
            subject = chance.choice([*forms, *forms, f"{owned} {called} {{name}}"])
        else:
            subject, bare = (
                chance.choice([*[one] * 6, owned, f"{asked}{{kind}}", *[f"{asked}{{kinds}}"] * 2]),
                asked + "{kind}",
            )

        more, story = self._more_about(hero, kind, chance)
        if more:
            subject, bare = f"{subject} {more}", ""
        kinds = plural(typed_kind.lower())
        request = typist.request(subject, bare).format(kind=typed_kind, kinds=typist.word(kinds), name=typed_name)
        return request, story.recast(adjectives, kind, name)

    def _more_about(self, hero: Hero, kind: str, chance: Random) -> tuple[str, Hero]:
        """What else a request says, if anything, and the story to suit."""
        draw = chance.random()
        if draw < 0.12:
            return one_of("asides", chance), hero
        if draw < 0.2 and (deed := _DEED.search(hero.after[:200])):
            return f"{chance.choice(['who', 'that'])} {deed[1]}", hero
        met = re.findall(r"\b(?:an?|her|his) (?:[a-z]+,? )??([a-z]+)(?=[.,]| named)", hero.after[:300])
        met = [noun for noun in met if noun in self._nouns and noun != hero.kind and hero.after.count(noun) > 3]
        if draw < 0.45 and met:
            other = one_of("subjects", chance) if chance.random() < 0.5 else met[0]
            joined = chance.choice(
                [f"and {with_article(other)}"] * 3 + [f"and {each} {other}" for each in ("the", "her", "his")]
            )
            return joined, replace(hero, after=_swapped(hero.after, {met[0]: other}))
        return "", hero

    def _as_typed(self, word: str, known: Sequence[str], typist: Typist, slips: float = 0.4) -> tuple[str, str]:
        """The word for the story, and for the request. A slip that makes another word is no slip."""
        if word not in known:
            return (typed := typist.word(word)), typed
        typed = typist.word(word, slips)
        return word, typed if self._uses[typed.lower()] < 3 else typist.word(word)

    def _subject(self, hero: Hero, chance: Random) -> str:
        kind, noun = chance.random(), chance.choice(self._rare_nouns)
        if kind < 0.55:
            return _suiting(hero, WORDS["subjects"], chance)
        if kind < 0.6:
            return chance.choice([one_of("pairs", chance), f"{noun} {one_of('subjects', chance)}"])
        if kind < 0.72:
            return chance.choice(
                [self._rare_name(chance).lower(), misspelt(noun, chance), noun + chance.choice(self._rare_nouns)]
            )
        return noun

    def _find_names(self, story: str) -> list[str]:
        return [name for name in dict.fromkeys(_CAPITALISED.findall(story)) if name in self._known_names]

    def _new_names(self, story: str, chance: Random, share: float, short: float = _SHORT_SHARE) -> dict[str, str]:
        names, is_renamed = self._names_in(story), chance.random() < share
        swaps = {name: self._rare_name(chance, short) for name in names if is_renamed and chance.random() < 0.75}
        for pool in (WORDS["girls"], WORDS["boys"]):
            if names and names[0] in pool and names[0] not in swaps:
                swaps[names[0]] = chance.choice([name for name in pool if name not in names[1:]])
        return swaps

    def _rare_name(self, chance: Random, short: float = _SHORT_SHARE) -> str:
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


def example_from(parts: Sequence[tuple[str, bool]], vocabulary: Vocabulary) -> Example:
    example, before = Example([vocabulary.end], [False]), ""
    for text, scored in parts:
        example.add(vocabulary.encode(text, before), scored)
        before = (before + text)[-2:]
    example.add([vocabulary.end], scored=True)
    return example


def _abruptly(text: str, name: str, chance: Random) -> tuple[str, str]:
    """The story without its introduction, as a child might begin it: an opening that ends in the name, and the rest."""
    first_deed = re.match(rf"[^.]* (?:named|called) {name}\b[^.]*\.\s+(?:She|He|{name})( .*)", text, re.DOTALL)
    one_day = re.search(rf"\bOne day,? (?:she|he|{name})( .*)", text[: len(text) // 2], re.DOTALL)
    if one_day and (not first_deed or chance.random() < 0.35):
        return f"{one_of('times', chance)} {name}", text[one_day.start(1) :]
    return (one_of("titles", chance) + name, first_deed[1]) if first_deed else ("", text)


def _suiting(hero: Hero, choices: Sequence[str], chance: Random) -> str:
    """So that a princess is not called he."""
    pronoun = re.search(r"(?i)\b(?:(she|her)|he|his)\b", hero.after)
    unsuited = WORDS["boys"] + WORDS["males"] if pronoun and pronoun[1] else WORDS["girls"] + WORDS["females"]
    return chance.choice([choice for choice in choices if choice not in unsuited])


def _with_strangers(text: str, swaps: dict[str, str], prompt: str) -> Parts:
    """The text, in which no rare name is scored until it has been seen."""
    parts: Parts = []
    for name in swaps.values():
        before, found, after = text.partition(name)
        if found and name not in COMMON_NAMES and name not in prompt:
            parts += [(before.removesuffix(" "), True), (" " * before.endswith(" ") + name, False)]
            text = after
    return [*parts, (text, True)]


def _swapped(text: str, swaps: dict[str, str]) -> str:
    return re.sub(rf"\b({'|'.join(swaps)})(?=s?\b)", lambda word: swaps[word[0]], text) if swaps else text
