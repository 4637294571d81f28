"""A request for a hero, and a story that is recast to meet it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from asking import WORDS, Typist, one_of, plural, with_article
from casting import CHILDREN, COMMON_NAMES, Cast, suiting, swapped
from heroes import Hero

_DEED = re.compile(r"\b((?:loved|liked|wanted|found|lived|could|lost|went) [a-z ]{4,30})[.,]")


def with_new_hero(cast: Cast, hero: Hero, typist: Typist) -> tuple[str, str]:
    """A request, and the story that meets it."""
    chance, is_child = typist.chance, hero.kind in CHILDREN
    names = 0.2 if typist.shouts else 1  # in capitals, a name and a subject look alike
    by_name_alone = is_child and chance.random() < 0.18 * names
    stays = by_name_alone or chance.random() < (0.04 if is_child else 0.6)
    kind, typed_kind = _as_typed(cast, hero.kind if stays else cast.subject(hero, chance), WORDS["favourites"], typist)
    name = typed_name = ""
    if by_name_alone or chance.random() < 0.3 * names:
        known = COMMON_NAMES + WORDS["names"]
        name = suiting(hero, known, chance) if chance.random() < 0.45 else cast.rare_name(chance)
        name, typed_name = _as_typed(cast, name, known, typist, slips=0)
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
        subject = chance.choice([*forms, *forms, *[forms[1]] * 3, f"{owned} {called} {{name}}"])
    else:
        bare = asked + "{kind}"
        subject = chance.choice([*[one] * 6, owned, bare, *[asked + "{kinds}"] * 2])

    more, hero = _more_about(cast, hero, chance)
    if more:
        subject, bare = f"{subject} {more}", ""
    kinds = plural(typed_kind.lower())
    ask = cast.odd_ask(hero.after, chance)
    request = typist.request(subject, bare, ask).format(kind=typed_kind, kinds=typist.word(kinds), name=typed_name)
    return request, hero.recast(adjectives, kind, name)


def _more_about(cast: Cast, hero: Hero, chance: Random) -> tuple[str, Hero]:
    """What else a request says, if anything, and the story to suit."""
    draw = chance.random()
    if draw < 0.1:
        return one_of("asides", chance), hero
    if draw < 0.18:
        verb = plural(cast.any_words(chance, 1))
        rest = chance.choice(["", " a ", " his ", " the ", " to "])
        return f"{chance.choice(['who', 'that'])} {verb}{rest and rest + cast.any_words(chance, 2)}", hero
    if draw < 0.24 and (deed := _DEED.search(hero.after[:200])):
        return f"{chance.choice(['who', 'that'])} {deed[1]}", hero
    met = re.findall(r"\b(?:an?|her|his) (?:[a-z]+,? )??([a-z]+)(?=[.,]| named)", hero.after[:300])
    met = [noun for noun in met if noun in cast.nouns and noun != hero.kind and hero.after.count(noun) > 3]
    if draw < 0.45 and met:
        other = one_of("subjects", chance) if chance.random() < 0.5 else met[0]
        joined = chance.choice(
            [f"and {with_article(other)}"] * 3 + [f"and {each} {other}" for each in ("the", "her", "his")]
        )
        return joined, replace(hero, after=swapped(hero.after, {met[0]: other}))
    return "", hero


def _as_typed(cast: Cast, word: str, known: Sequence[str], typist: Typist, slips: float = 0.4) -> tuple[str, str]:
    """The word for the story, and for the request. A slip that makes another word is no slip."""
    if word not in known:
        return (typed := typist.word(word)), typed
    typed = typist.word(word, slips)
    return word, typed if cast.uses[typed.lower()] < 3 else typist.word(word)
