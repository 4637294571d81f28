"""The topics of topics/, all model-written, and the public prompts that they adopt.

A topic's `share` is its weight in the mix, and each line of its `prompts` is a pattern. Its `cues` are phrases that
decide the topic whatever stands around them. A `serious` topic's prompts are sometimes buried in small talk, and its
reply still wins. Replies that come `in_turn` follow each other through a conversation. A public prompt goes to the
first topic whose `adopts` is found in "prompt => public reply", unless it has another topic's cue.
"""

import random
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from patterns import Patterns

from bitflow_exporter.reading import read_corpus
from bitflow_host.errors import BitFlowError

TOPICS = Path(__file__).with_name("topics")
EXCHANGE_FILES = ("chat-everyday.jsonl", "chat-smalltalk.jsonl", "chat-terse.jsonl", "commands-train.csv")
NAMES_FILE, STORIES_FILE = "names.txt", "stories-train.txt"

_LONGEST_PUBLIC_PROMPT = 60  # characters
_STORY_CHARACTERS = 4_000_000
_MOST_PUBLIC_SHARE, _CUE_SHARE, _BURIED_SHARE = 0.45, 0.15, 0.25  # of a topic's prompts
_STORY_SENTENCE = re.compile(r"(?<=[.!] )(?:She|He|They) [a-zA-Z, ']+\.(?= )")
_FIRST_PERSON = {"she": "i", "he": "i", "they": "we", "her": "my", "his": "my", "their": "our"}


@dataclass
class Topic:
    prompts: str
    share: float = 0.0
    replies: str = ""
    cues: str = ""
    adopts: str = ""
    serious: bool = False
    in_turn: bool = False
    public_prompts: list[str] = field(default_factory=list)
    # The rest is for the tellings and questions of memory.toml.
    about: str = ""
    detail: str = ""
    fact: str = ""
    opening: str = "Thanks for telling me!"
    after: str = ""

    @cached_property
    def patterns(self) -> list[str]:
        return self.prompts.splitlines()

    @cached_property
    def running_weights(self) -> list[float]:
        """A pattern with more choices needs more examples."""
        return list(accumulate((1 + pattern.count("|") + 8 * pattern.count("<")) ** 0.7 for pattern in self.patterns))


class Repertoire:
    def __init__(self, folder: Path, generator: random.Random) -> None:
        self._random = generator
        words, memory = _read("words"), _read("memory")
        self.topics = _topics(_read("care")["topics"] | _read("everyday")["topics"])
        self.tellings, self.questions = _topics(memory["tellings"]), _topics(memory["questions"])
        self.another = Topic(**memory["another"])
        self.memory_replies: dict[str, str] = memory["replies"]
        self.slots: dict[str, str] = memory["slots"]

        plain = self._adopt(dict(_public_exchanges(folder)), re.compile(words["public"]["leave_out"]))
        if not plain:
            raise BitFlowError(f"The files in {folder} have no usable prompts. Give the folder of whole files.")
        names = (folder / NAMES_FILE).read_text(encoding="utf-8-sig").split()
        self.draw = Patterns(words["words"], names, plain, generator).draw

    def prompt(self, topic: Topic) -> str:
        chance, public = self._random.random, topic.public_prompts
        if chance() < min(len(public) / 400, _MOST_PUBLIC_SHARE):
            return self._random.choice(public)
        if topic.cues and chance() < _CUE_SHARE:
            return self.draw(f"(<few> |)({topic.cues})( <few>|)")
        prompt = self.draw(self._random.choices(topic.patterns, cum_weights=topic.running_weights)[0])
        if topic.serious and chance() < _BURIED_SHARE:
            return self.draw("<small_talk>( but| and|,|.|) {}|{} (<rambling>|<few>)").format(prompt)
        return prompt

    def _adopt(self, public: dict[str, str], leave_out: re.Pattern[str]) -> list[str]:
        """Returns the prompts that are about nothing in particular."""
        topics = list(self.topics.values())
        adopters = [(topic, re.compile(topic.adopts)) for topic in topics if topic.adopts]
        topic_of_cue = {cue: topic for topic in topics if topic.cues for cue in topic.cues.split("|")}
        any_cue = re.compile(rf"\b(?:{'|'.join(topic_of_cue)})\b")
        plain = []
        for prompt, reply in public.items():
            cued, needs_care = any_cue.findall(prompt), leave_out.search(prompt)
            if not (cued or needs_care):
                plain.append(prompt)
            topic = next((topic for topic, adopts in adopters if adopts.search(f"{prompt} => {reply}")), None)
            if topic and (topic.serious or not needs_care) and all(topic_of_cue[cue] is topic for cue in cued):
                topic.public_prompts.append(prompt)
        return plain


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((TOPICS / f"{name}.toml").read_text(encoding="utf-8"))


def _topics(tables: dict[str, Any]) -> dict[str, Topic]:
    return {name: Topic(**table) for name, table in tables.items()}


def _public_exchanges(folder: Path) -> Iterator[tuple[str, str]]:
    """Each short sentence of each prompt, with the reply, which only helps to sort the sentence into a topic."""
    exchanges = [document[:2] for name in EXCHANGE_FILES for document in read_corpus([folder / name]).documents]
    for prompt, reply in [*exchanges, *((remark, "") for remark in _remarks(folder / STORIES_FILE))]:
        for sentence in re.split(r"(?<=[.?!]) ", prompt.lower()):
            if sentence.isascii() and 0 < len(sentence) <= _LONGEST_PUBLIC_PROMPT:
                yield sentence, reply


def _remarks(stories: Path) -> Iterator[str]:
    """Sentences of the stories, told in the first person as a child might tell them."""
    with stories.open(encoding="utf-8-sig") as file:
        for sentence in _STORY_SENTENCE.findall(file.read(_STORY_CHARACTERS)):
            yield " ".join(_FIRST_PERSON.get(word, word) for word in sentence.lower().split())
