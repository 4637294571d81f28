"""One conversation, in which the replies depend on what was said before."""

import random
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from repertoire import Repertoire, Topic
from typist import as_typed

_SLOT = re.compile(r"\{(\w+)\}")
_SAME_DETAIL = {"color": "colour", "movie": "film", "lesson": "subject", "thing": ""}
_INTRODUCTION_TURNS = 4
_TELLING_EARLY, _TELLING_LATER, _TWO_AT_ONCE, _ASKING, _FOLLOWING_UP = 0.55, 0.05, 0.15, 0.3, 0.35
_ASKING_FOR_ANOTHER = (0.4, 0.15, 0.004)  # straight after a joke, a turn later, and at any other time


@dataclass
class Fact:
    about: str
    detail: str
    words: str
    slots: dict[str, str]
    said_at: int = 0  # tokens into the conversation


class Conversation:
    def __init__(
        self, repertoire: Repertoire, generator: random.Random, count_tokens: Callable[[str], int], window: int
    ) -> None:
        self._repertoire, self._random, self._count_tokens, self._window = repertoire, generator, count_tokens, window
        self._facts: list[Fact] = []  # the last mentioned is last
        self._places: dict[str, int] = {}  # in each list of replies that come in turn
        self._last_in_turn, self._turns_since = repertoire.topics["joke"], len(_ASKING_FOR_ANOTHER)
        self._previous = ""
        self._tokens = 1

    def turns(self, most_tokens: int) -> Iterator[tuple[str, str]]:
        # A question brings its fact back into view, so some conversations ask none until late.
        quiet_until = self._random.choice((0, self._random.randrange(most_tokens), most_tokens * 0.8))
        for number in range(most_tokens):
            prompt, reply = self._turn(number, may_ask=self._tokens >= quiet_until)
            self._tokens += self._count_tokens(prompt) + self._count_tokens(reply) + 2
            if number and self._tokens > most_tokens:
                return
            yield prompt, reply

    def _turn(self, number: int, may_ask: bool) -> tuple[str, str]:
        repertoire, chance = self._repertoire, self._random.random
        previous, self._previous = self._previous, ""
        self._turns_since += 1
        if previous and chance() < _FOLLOWING_UP:
            for telling in repertoire.tellings.values():
                if telling.after == previous:
                    return self._tell([telling])
        if chance() < _ASKING_FOR_ANOTHER[min(self._turns_since, len(_ASKING_FOR_ANOTHER)) - 1]:
            return self._typed(repertoire.prompt(repertoire.another)), self._reply(self._last_in_turn)
        if chance() < (_TELLING_EARLY if number < _INTRODUCTION_TURNS else _TELLING_LATER):
            first, second = self._pick(repertoire.tellings.values()), self._pick(repertoire.tellings.values())
            return self._tell([first, second] if first.about != second.about and chance() < _TWO_AT_ONCE else [first])
        if may_ask and chance() < _ASKING:
            return self._ask(self._pick(repertoire.questions.values()))
        topic = self._pick(repertoire.topics.values())
        return self._typed(repertoire.prompt(topic)), self._reply(topic)

    def _reply(self, topic: Topic) -> str:
        replies = topic.replies.splitlines()
        if not topic.in_turn:
            return self._random.choice(replies)
        place = self._places[topic.replies] = self._places.get(topic.replies, self._random.randrange(len(replies))) + 1
        self._last_in_turn, self._turns_since = topic, 0
        return replies[place % len(replies)]

    def _tell(self, tellings: list[Topic]) -> tuple[str, str]:
        known = {"pet": self._facts[-1].slots["pet"]} if tellings[0].after == "pet" else {}
        pattern = self._repertoire.draw(" and |, |. ").join(map(self._repertoire.prompt, tellings))
        prompt, slots = self._filled(pattern, known)
        facts = [Fact(each.about, _detail(each, slots), each.fact.format(**slots), slots) for each in tellings]
        if tellings[-1] is self._repertoire.tellings["pet"]:
            self._previous = "pet"
        return prompt, f"{tellings[0].opening} {self._mention('told', facts, prompt)}"

    def _ask(self, question: Topic) -> tuple[str, str]:
        in_view = [fact for fact in self._facts if self._tokens - fact.said_at < self._window - 16]
        facts = [fact for fact in in_view if question.about in ("", fact.about)]
        detailed = [fact for fact in facts if fact.detail]
        known = self._random.choice(detailed).slots if detailed and self._random.random() < 0.75 else {}
        prompt, slots = self._filled(self._repertoire.prompt(question), known)
        if detail := _detail(question, slots):
            # Any pet is worth naming, but a favourite colour is no answer about a favourite food.
            others = [fact for fact in facts if fact.about == "pet" or not fact.detail]
            facts = [fact for fact in facts if fact.detail == detail] or others
        if not facts:
            self._previous = f"{question.about} unknown"
            return prompt, self._repertoire.memory_replies["unknown"]
        last_of_each = {fact.about: fact for fact in facts}
        answer = [last_of_each[about] for about in ("name", "pet", "favourite") if about in last_of_each]
        return prompt, self._mention("asked", answer, prompt)

    def _mention(self, reply: str, facts: list[Fact], prompt: str) -> str:
        for fact in facts:
            fact.said_at = self._tokens + self._count_tokens(prompt)
            self._facts = [each for each in self._facts if (each.about, each.detail) != (fact.about, fact.detail)]
            self._facts.append(fact)
        return self._repertoire.memory_replies[reply].format(facts=" and".join(f" that {fact.words}" for fact in facts))

    def _filled(self, pattern: str, known: dict[str, str]) -> tuple[str, dict[str, str]]:
        """The prompt as typed, and what went into its slots."""
        typed, slots = self._typed(pattern), dict(known)
        for slot in _SLOT.findall(pattern):
            if slot not in slots and slot != "a":
                drawn = self._repertoire.draw(self._repertoire.slots[slot])
                slots[slot] = drawn.upper() if typed.isupper() and slot not in ("pet", "kind") else drawn
        slots["a"] = "an" if slots.get("pet", "").startswith(tuple("aeio")) else "a"
        prompt = _SLOT.sub(lambda found: slots[found[1].lower()], typed)
        return prompt.upper() if typed.isupper() else prompt, slots

    def _typed(self, prompt: str) -> str:
        return as_typed(prompt, self._random, self._repertoire.draw)

    def _pick(self, topics: Iterable[Topic]) -> Topic:
        listed = list(topics)
        return self._random.choices(listed, [topic.share for topic in listed])[0]


def _detail(topic: Topic, slots: dict[str, str]) -> str:
    detail = topic.detail.format(**slots)
    return _SAME_DETAIL.get(detail, detail)
