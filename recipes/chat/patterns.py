"""Drawing text from patterns.

In a pattern, (a|b|) is one of its choices, and <list> is one entry of that list in topics/words.toml. Some lists are
made here: <name> is a public first name, <word> any word of the public prompts, <few> a few of their words in a row,
<number> a number and <mash> a keyboard mash. <Name> and <Word> always have a capital.
"""

import random
import re
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

Choices = list[list["str | Choices"]]
_PARTS = re.compile(r"[()|]|<\w+>|[^()|<]+")
_KEYS = ("asdfghjkl", string.ascii_lowercase, re.sub("[{}]", "", string.printable[:94]))


class Patterns:
    def __init__(
        self, lists: Mapping[str, str], names: Sequence[str], sentences: Sequence[str], generator: random.Random
    ) -> None:
        self._random = generator
        self._lists = {f"<{name}>": entries for name, entries in lists.items()}
        self._sentences = [words for sentence in sentences if (words := re.findall("[a-z']+", sentence))]
        words = sorted({word for sentence in self._sentences for word in sentence if len(word) > 2})
        pick = generator.choice
        self._makers: dict[str, Callable[[], str]] = {
            "<name>": lambda: pick((str.title, str.lower))(pick(names)),
            "<Name>": lambda: pick(names).title(),
            "<word>": lambda: pick(words),
            "<Word>": lambda: pick(words).capitalize(),
            "<few>": self._few_words,
            "<number>": lambda: str(generator.randrange(pick((15, 15, 100, 1000)))),
            "<mash>": lambda: "".join(generator.choices(pick(_KEYS), k=generator.randint(1, 10))),
        }

    def draw(self, pattern: str) -> str:
        return self._one_of(_parsed(pattern))

    def _one_of(self, choices: Choices) -> str:
        text = ""
        for part in choices[int(self._random.random() * len(choices))]:
            if isinstance(part, list):
                text += self._one_of(part)
            elif part[0] != "<":
                text += part
            else:
                text += self._makers[part]() if part in self._makers else self.draw(self._lists[part])
        return text

    def _few_words(self) -> str:
        words = self._random.choice(self._sentences)
        start = self._random.randrange(len(words))
        return " ".join(words[start : start + self._random.randint(1, 4)])


@cache
def _parsed(pattern: str) -> Choices:
    if pattern.count("(") != pattern.count(")"):
        raise ValueError(f"The brackets do not match in: {pattern}")
    return _choices(iter(_PARTS.findall(pattern)))


def _choices(parts: Iterator[str]) -> Choices:
    """Reads up to the closing bracket."""
    choices: Choices = [[]]
    for part in parts:
        if part == ")":
            break
        if part == "|":
            choices.append([])
        else:
            choices[-1].append(_choices(parts) if part == "(" else part)
    return choices
