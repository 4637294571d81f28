"""Typing a prompt as children type."""

import random
import re
from collections.abc import Callable

from bitflow_exporter.labeller.variation import misspelt

_SHORTHAND = {
    "you": "u", "are": "r", "your": "ur", "you're": "ur", "please": "pls", "what": "wat", "because": "cos",
    "to": "2", "why": "y", "really": "rly", "people": "ppl", "friend": "freind", "know": "no", "don't": "do not",
    "i'm": "i am", "can't": "cannot", "so": "sooo", "mum": "mam", "favourite": "favrite", "something": "somthing",
}  # fmt: skip
_ENDINGS = ("",) * 26 + ("?",) * 9 + (".",) * 8 + ("!",) * 5 + ("!!!", "??")
_APOSTROPHES = ("'", "") * 10 + ("’",)
_SENTENCE_CAPITALS = re.compile(r"^.|\bi\b|(?<=[.!] )[a-z]")


def as_typed(prompt: str, generator: random.Random, draw: Callable[[str], str]) -> str:
    """A {slot} stays whole, though it may be put in capitals with the rest."""
    chance = generator.random
    words = prompt.rstrip(".?!").split() or [prompt]
    if len(words) > 3 and "{" not in prompt and chance() < 0.15:  # so that one strange word does not hide the meaning
        words.insert(generator.randrange(len(words) + 1), draw("<word>"))
    if chance() < 0.12:
        words.insert(0, draw("<openers>(,||)"))
    if chance() < 0.08:
        words.append(draw("lol|btw|ok|please" if "{" in prompt else "<closers>"))
    if chance() < 0.12:
        words = [_SHORTHAND.get(word, word) if chance() < 0.7 else word for word in words]
    text = " ".join(misspelt(word, generator) if chance() < 0.04 and "{" not in word else word for word in words)
    text = text.replace("'", generator.choice(_APOSTROPHES))
    if chance() < 0.04:
        text = text.upper()
    elif chance() < 0.4:
        text = _SENTENCE_CAPITALS.sub(lambda found: found[0].upper(), text)
    return text + generator.choice(_ENDINGS)
