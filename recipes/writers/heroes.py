"""Finding a story's hero, and putting another in its place."""

import re
from dataclasses import dataclass

from asking import with_article

_DESCRIBED = r"\b[Aa]n? (?P<adjectives>(?:(?!(?:an?|the|time|there|was|of|with|in)\b)[a-z]+,? ){0,3}?)(?P<kind>[a-z]+)"
_NAMED = re.compile(rf"{_DESCRIBED},? (?:named|called) (?P<name>[A-Z][a-z]+)\b(?! [A-Z]|\. [A-Z][a-z]+[.,])")
_NAMELESS = re.compile(rf"(?:(?<=here was )|(?<=here lived )){_DESCRIBED}(?=\.| who | that )")
_FEWEST_LATE_MENTIONS = 2


@dataclass(frozen=True)
class Hero:
    """A story in three parts: what comes before "a little dog named Max", that introduction, and the rest."""

    before: str
    adjectives: str
    kind: str
    name: str  # empty for "the dog"
    after: str

    def recast(self, adjectives: str, kind: str, name: str) -> str:
        """The story with this hero, who is called by `name` or, with none, by `kind`."""

        def mention(found: re.Match[str]) -> str:
            if name:
                return name
            before, after = self.after[max(found.start() - 3, 0) : found.start()], self.after[found.end() :][:1]
            is_spoken_to = after in ",.!?" and found[0] == self.name and before.endswith((", ", '"', "Hi "))
            word = "little" if is_spoken_to and not before.endswith(", ") else "" if is_spoken_to else "the"
            opens_sentence = re.search(r'[.!?]"? $|["\n]$', before)
            return f"{word.capitalize() if opens_sentence else word} {kind}".lstrip()

        pieces, at = [], 0
        for found in re.finditer(_mentions(self.kind, self.name), self.after):
            pieces += [_with_kind(self.after[at : found.start()], self.kind, kind), mention(found)]
            at = found.end()
        introduction = with_article(adjectives + kind) + (f" named {name}" if name else "")
        if not self.before:
            introduction = "A" + introduction[1:]
        return "".join([self.before, introduction, *pieces, _with_kind(self.after[at:], self.kind, kind)])


def hero_of(story: str) -> Hero | None:
    """Whoever the first sentence brings in, if they are still there in the last half."""
    first_sentence = story[: story.find(".") + 1]
    found = _NAMED.search(first_sentence) or _NAMELESS.search(first_sentence)
    if not found or re.search(r"\b(named|called|and)\b", story[: found.start()]):
        return None
    name, after = found.groupdict().get("name", ""), story[found.end() :]
    if not name and re.search(r"\b(named?|called)\b", after[:80]):
        return None
    if len(re.findall(_mentions(found["kind"], name), story[len(story) // 2 :])) < _FEWEST_LATE_MENTIONS:
        return None
    return Hero(story[: found.start()], found["adjectives"], found["kind"], name, after)


def _mentions(kind: str, name: str) -> str:
    return rf"\b(?:(?:[Ll]ittle )?{name}(?: the {kind})?)\b" if name else rf"\b[Tt]he (?:[a-z]+ )?{kind}\b"


def _with_kind(text: str, old: str, new: str) -> str:
    if old == new or old not in text:
        return text
    return re.sub(rf"\b(an? )?{old}\b", lambda found: with_article(new) if found[1] else new, text)
