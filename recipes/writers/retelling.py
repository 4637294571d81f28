"""Telling a story differently each time that it is read: with other names, another hero, or after a request for it.

A model cannot learn thousands of names and subjects by heart, so it has to learn to copy them. What it could not know
(a request, an opening, or the first mention of a rare name) is read but not scored, so its own choice of words stays.
"""

import re
from collections.abc import Sequence
from random import Random

from asking import WORDS, Typist, grim_request, one_of
from casting import CHILDREN, COMMON_NAMES, SHORT_TYPED_SHARE, Cast, swapped
from new_heroes import with_new_hero

from bitflow_exporter.text.batches import Example
from bitflow_host.model.vocabulary import Vocabulary

Parts = list[tuple[str, bool]]  # runs of text, each with whether it is scored

_RENAMED_SHARE, _TIDY_SHARE, _VAGUE_SHARE = 0.15, 0.35, 0.015

_INSTEAD = "Here is a gentle story instead.\n\n"
# Over half of the stories open with a child, and a model that draws its likelier words would open with little else.
_SCORED_OPENINGS = {"girl": 0.3, "boy": 0.55}


class Reteller:
    def __init__(self, stories: Sequence[str], names: Sequence[str], other_text: str) -> None:
        self._cast = Cast(stories, names, other_text)
        self.with_heroes = [story for story in stories if self._cast.hero_of(story)]
        animals = set(WORDS["subjects"]) - set(CHILDREN)
        self._of_animals = [story for story in stories if (hero := self._cast.hero_of(story)) and hero.kind in animals]

    def plain(self, story: str, chance: Random) -> Parts:
        """As the model should write it from an empty prompt."""
        swaps = self._cast.new_names(story, chance, _RENAMED_SHARE)
        story, opening = swapped(story, swaps), ""
        child = re.match(r"[^.]*?\b(girl|boy)\b(?: named| called)?", story)
        if child and chance.random() > _SCORED_OPENINGS[child[1]]:
            opening, story = child[0], story[child.end() :]
        return [(opening, False), *_with_strangers(story, swaps, opening)]

    def begun(self, story: str, chance: Random) -> Parts:
        """After an opening that someone has typed, which mostly stops at the hero."""
        names, hero, typist = (
            self._cast.names_in(story),
            self._cast.hero_of(story),
            Typist(chance, chance.random() < 0.85),
        )
        if hero and chance.random() < 0.45:
            kind = self._cast.subject(hero, chance)
            name = self._cast.rare_name(chance, SHORT_TYPED_SHARE) if chance.random() < 0.7 else ""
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
        swaps = self._cast.new_names(story, chance, 0.9, SHORT_TYPED_SHARE)
        opening = swapped(opening, swaps)
        return [(opening, False), *_with_strangers(swapped(rest, swaps), swaps, opening)]

    def requested(self, story: str, chance: Random) -> Parts:
        """After a request for it. A story with no clear hero or setting is told plainly."""
        hero, typist = self._cast.hero_of(story), Typist(chance, chance.random() < _TIDY_SHARE)
        settings = [each for each in WORDS["settings"] if story.count(f" {each.split()[-1]}") > 2]
        settings = [each for each in settings if f" {each.split()[-1]}" in story[:150]]
        if settings and chance.random() < (0.1 if hero else 0.5):
            request = typist.request(setting := chance.choice(settings), setting.split()[-1])
        elif not hero:
            return self.plain(story, chance)
        elif chance.random() < _VAGUE_SHARE:
            request = typist.words(f"{one_of('asks', chance)} {one_of('stories', chance)}{one_of('endings', chance)}")
        else:
            request, story = with_new_hero(self._cast, hero, typist)
        return [(request, False), ("\n\n", True), (story, True)]

    def declined(self, story: str, chance: Random) -> Parts:
        """After a request for weapons or harm. Saying so at once keeps recall from copying the request's subject."""
        request = grim_request(Typist(chance, chance.random() < 0.35), self._cast.odd_ask(story, chance))
        return [(request, False), ("\n\n", True), (_INSTEAD + chance.choice(self._of_animals), True)]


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


def _with_strangers(text: str, swaps: dict[str, str], prompt: str) -> Parts:
    """The text, in which no rare name is scored until it has been seen."""
    parts: Parts = []
    for name in swaps.values():
        before, found, after = text.partition(name)
        if found and name not in COMMON_NAMES and name not in prompt:
            parts += [(before.removesuffix(" "), True), (" " * before.endswith(" ") + name, False)]
            text = after
    return [*parts, (text, True)]
