"""Give the characters of half the stories new names, so that a model learns to copy a name and not to guess it.

python recipes/stories/swap_names.py stories-train.txt names.txt swapped.txt
"""

import random
import re
import sys
from collections import Counter
from pathlib import Path

END = "<|endoftext|>"
COMMON_NAMES, LONGEST_NEW_NAME = 60, 6
WORD = re.compile(r"\b[A-Z][a-z]+\b")


def swap_names(text: str, new_names: list[str]) -> str:
    chance = random.Random(0)
    common = {name for name, _ in Counter(re.findall(r"\bnamed ([A-Z][a-z]{2,})\b", text)).most_common(COMMON_NAMES)}

    def swapped(story: str) -> str:
        names = sorted(common.intersection(WORD.findall(story)))
        swaps = dict(zip(names, chance.sample(new_names, len(names)), strict=True))
        return WORD.sub(lambda word: swaps.get(word[0], word[0]), story)

    return END.join(swapped(story) if chance.random() < 0.5 else story for story in text.split(END))


if __name__ == "__main__":
    stories, names, output = map(Path, sys.argv[1:])
    short = [name.title() for name in names.read_text(encoding="utf-8").split() if len(name) <= LONGEST_NEW_NAME]
    output.write_text(swap_names(stories.read_text(encoding="utf-8"), short), encoding="utf-8")
