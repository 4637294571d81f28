"""Telling a story differently each time that it is read: with other names, and often after a request for it.

A model cannot learn thousands of names by heart, so it has to learn to copy them. What it could not know (a request,
an opening, or most first mentions of a rare name) is read but not scored, so its own choice of words stays as it was.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from bitflow_exporter.text.batches import Example
from bitflow_host.model.vocabulary import Vocabulary

# Each has a token of its own. A main character from one of these lists is renamed evenly within it.
GIRLS = "Lily Lucy Sue Mia Anna Sara Amy Sally Emma Molly Jane Sarah Maya Zara Nia Mei".split()  # noqa: SIM905
BOYS = "Tim Timmy Tom Ben Sam Max Jack Bob Joe John Billy Tommy Leo Omar Kofi Ravi".split()  # noqa: SIM905
ACCENTS = {"a": "áàãäå", "e": "éèë", "i": "íï", "o": "óöø", "u": "úü", "n": "ñ", "c": "ç", "s": "ş", "l": "ł"}

_RENAMED_SHARE, _FIRST_MENTIONS_SCORED, _RARE_TOPIC_SHARE = 0.45, 0.2, 0.3
_ABRUPT_SHARE = 0.25
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+\b")
_NAMED = re.compile(r"\b(?:named|called) ([A-Z][a-z]+)\b(?![.] [A-Z][a-z]+[.,]| [A-Z])")
_NOUN = re.compile(r"\b(?:a|an|the|her|his) ([a-z]{3,})(?=[.,!?]| (?:was|said|is|named|and)\b)")
_NO_NAMES = {"Mom", "Mum", "Mommy", "Mummy", "Dad", "Daddy", "Mr", "Mrs", "Miss", "Little", "Big", "The", "Will", "May"}
_NO_TOPICS = {"day", "time", "mom", "mum", "mommy", "dad", "name", "way", "end", "little", "big", "other", "best"}
_NO_TOPICS |= {"lot", "idea", "top", "while", "ground", "old", "new", "red", "blue", "same", "next", "first", "one"}

# fmt: off
_ASKS = [
    "Write", "Write", "Write me", "Tell me", "Tell me", "Tell", "Tell us", "Make up", "Make", "Give me", "Create", "Do",
    "Can you write", "Can you tell me", "Can you make up", "Could you write", "Could you tell me", "Please write",
    "Please tell me", "I want", "I would like", "I'd like", "I want to hear", "Can I have", "Read me", "Let's have",
    "Will you tell me", "Hi! Tell me", "Hello, please write", "Now write", "I need", "Say", "", "", "",
]
_STORIES = [
    *["a story"] * 6, "a short story", "a little story", "a bedtime story", "a funny story", "a tale", "a happy story",
    "a nice story", "another story", "the story", "story", "a fairy tale", "an adventure", "something",
    "a story for me",
]
# fmt: on
_TIMES = ["One day,", "One day", "One morning,", "Yesterday", "Last night,", "On Monday", "After school,", "Today"]
_TITLES = [
    *[""] * 8,
    "My friend ",
    "My sister ",
    "My brother ",
    "My dog ",
    "Little ",
    "Once upon a time, ",
    "Our teacher ",
]
_ABOUTS = ["about"] * 12 + ["with", "of", "on", "all about", "that is about", "starring"]
_ENDINGS = ["", "", "", "", ".", ".", ".", ".", "!", "?", " please", ", please.", ":"]


@dataclass(frozen=True)
class Story:
    text: str
    names: list[str]  # in order of appearance
    topics: dict[str, float]  # nouns, by how much the story is about each


class Reteller:
    def __init__(self, stories: Sequence[str], names: Sequence[str], other_text: str) -> None:
        """`names` and the nouns of `other_text` are what the stories' own are swapped for."""
        everything = "\n".join(stories)
        capitalised, words = Counter(_CAPITALISED.findall(everything)), Counter(re.findall(r"[a-z]+", everything))
        named, nouns = Counter(_NAMED.findall(everything)), Counter(_NOUN.findall(everything))
        self._known_names = {name for name, count in named.items() if count > capitalised[name] / 150} - _NO_NAMES
        self._rarity = {
            noun: math.log(len(everything) / 300 / words[noun])
            for noun, count in nouns.items()
            if count > words[noun] / 10 and noun not in _NO_TOPICS
        }
        other_nouns = Counter(_NOUN.findall(other_text)) + nouns
        self._rare_nouns = sorted(noun for noun, count in other_nouns.items() if count > 1 and words[noun] < 60)
        self._rare_names = [name.capitalize() for name in names]
        self._stories: dict[str, Story] = {}

    def parts(self, text: str, chance: Random, request_share: float) -> list[tuple[str, bool]]:
        """The retold story as runs of text, each with whether it is scored."""
        story = self._stories.get(text) or self._stories.setdefault(text, self._study(text))
        is_requested = chance.random() < request_share
        opening = ""
        if not is_requested and story.names and chance.random() < _ABRUPT_SHARE:
            opening, text = _abruptly(text, story.names[0], chance)
        swaps = self._new_names(story, chance, 0.9 if opening else 0.75 if is_requested else _RENAMED_SHARE)
        if story.names and (opening or is_requested):  # whoever gives a name wants to hear it
            text = re.sub(rf"(\b{story.names[0]} [^.!?\"]*\.\s+)(?:She|He)\b", rf"\g<1>{story.names[0]}", text)
        request = self._request(story, swaps, chance) if is_requested else ""

        def swapped(words: str) -> str:
            if not swaps:
                return words
            return re.sub(r"[A-Za-z]+", lambda word: _swapped(word[0], swaps), words)

        text, prompt = swapped(text), swapped(request + opening)
        parts = [(prompt, False), ("\n\n" if request else "", True)]
        strangers = [swaps[name] for name in story.names if swaps.get(name, GIRLS[0]) not in GIRLS + BOYS]
        for name in strangers:
            before, found, after = text.partition(name)
            if found and name not in prompt and chance.random() > _FIRST_MENTIONS_SCORED:
                space = " " * before.endswith(" ")
                parts += [(before.removesuffix(" "), True), (space + name, False)]
                text = after
        return [*parts, (text, True)]

    def _study(self, text: str) -> Story:
        names = [name for name in dict.fromkeys(_CAPITALISED.findall(text)) if name in self._known_names]
        counts = Counter(re.findall(r"\b[a-z]+\b", text))
        early = dict.fromkeys(re.findall(r"\b[a-z]+\b", text[: len(text) // 3]))
        topics = {
            word: counts[word] * self._rarity[word] for word in early if word in self._rarity and counts[word] > 3
        }
        return Story(text, names, {word: weight**3 for word, weight in topics.items() if weight > 0})

    def _new_names(self, story: Story, chance: Random, share: float) -> dict[str, str]:
        is_renamed = chance.random() < share
        swaps = {name: self._rare_name(chance) for name in story.names if is_renamed and chance.random() < 0.75}
        for pool in (GIRLS, BOYS):
            if story.names and story.names[0] in pool and story.names[0] not in swaps:
                swaps[story.names[0]] = chance.choice([name for name in pool if name not in story.names[1:]])
        return swaps

    def _rare_name(self, chance: Random) -> str:
        kind, name = chance.random(), chance.choice(self._rare_names)
        if kind < 0.15:  # Zog, Blip: a name may stop anywhere
            starts = [*"BDFGJKLMNPRSTVWYZ", "Bl", "Gr", "Sn", "Fl"]
            endings = [*"bdgkmnptxz", "sh", "bble", "nk", "ff", "zzy", "mp"]
            return "".join(chance.choice(parts) for parts in (starts, list("aeiou"), endings))
        if kind < 0.25:
            return name + chance.choice(self._rare_names).lower()[-4:]
        if kind < 0.29:
            return name[:4] + chance.choice(["-" + chance.choice(self._rare_names)[:3], "'" + name[-2:]])
        if kind < 0.33:
            return str(chance.choice(self._rare_nouns)).capitalize()
        if kind < 0.39 and (places := [at for at, letter in enumerate(name) if letter in ACCENTS]):
            at = chance.choice(places)
            return name[:at] + chance.choice(ACCENTS[name[at]]) + name[at + 1 :]
        return name

    def _request(self, story: Story, swaps: dict[str, str], chance: Random) -> str:
        """A request in the story's own words, or none if it has no clear subject. May add a topic to `swaps`."""
        subjects = self._subjects(story, swaps, chance)
        if not subjects:
            return ""
        about = "" if chance.random() < 0.03 else f" {chance.choice(_ABOUTS)} {chance.choice(subjects)}"
        request = f"{chance.choice(_ASKS)} {chance.choice(_STORIES)}{about}{chance.choice(_ENDINGS)}".lstrip()
        return (request[0].lower() if chance.random() < 0.25 else request[0].upper()) + request[1:]

    def _subjects(self, story: Story, swaps: dict[str, str], chance: Random) -> list[str]:
        text, subjects = story.text, story.names[:1]
        if len(story.names) > 1:
            subjects.append(" and ".join(story.names[:2]))
        if introduction := re.search(r"\ban? ((?:[a-z]+ )?([a-z]+)) (?:named|called) ([A-Z][a-z]+)", text[:200]):
            described, kind, name = introduction.groups()
            subjects.append(f"{_a(chance.choice([kind, described]))} {chance.choice(['named', 'called'])} {name}")
            subjects.append(chance.choice([f"{name} the {kind}", f"my {kind} {name}"]))
        if not story.topics:
            return subjects
        topic, other = chance.choices(list(story.topics), list(story.topics.values()), k=2)
        if chance.random() < _RARE_TOPIC_SHARE:
            swaps[topic] = chance.choice(self._rare_nouns)
        subjects += [_a(topic)] * 5 + [chance.choice([f"the {topic}", f"my {topic}", topic]), topic.rstrip("s") + "s"]
        subjects += re.findall(rf"\ban? (?:[a-z]+,? ){{1,2}}{topic}\b", text)[:1] * 2
        if other != topic:
            subjects += [f"{_a(topic)} {chance.choice(['and', 'and', 'with', 'in'])} {_a(other)}"] * 2
        if deed := re.search(r"\b((?:loved|liked|wanted|found|lived|could|lost|went) [a-z ]{4,30})[.,]", text[:300]):
            subjects.append(f"{_a(topic)} {chance.choice(['who', 'that'])} {deed[1]}")
        if story.names:
            whose = "her" if len(re.findall(r"\b[Ss]he\b", text)) > len(re.findall(r"\b[Hh]e\b", text)) else "his"
            subjects += [f"{story.names[0]} and {chance.choice([whose, whose, 'the', 'a'])} {topic}"] * 3
        return subjects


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
        return f"{chance.choice(_TIMES)} {name}", text[one_day.start(1) :]
    return (chance.choice(_TITLES) + name, first_deed[1]) if first_deed else ("", text)


def _swapped(word: str, swaps: dict[str, str]) -> str:
    if word[-1] == "s" and word not in swaps and word[:-1] in swaps:
        return swaps[word[:-1]] + "s"
    return swaps.get(word, word)


def _a(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"
