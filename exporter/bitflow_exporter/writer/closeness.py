"""How closely a writer keeps to a small text: measuring that in its samples, and training to reach it.

A model that reads a short text too little writes nonsense, and one that reads it too often only copies. So a short
text is learnt almost by heart, but in spliced form, and in rounds until the samples are sound.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from random import Random
from statistics import fmean
from typing import NamedTuple

from bitflow_exporter.training.task import Sample
from bitflow_exporter.writer.profile import Profile
from bitflow_exporter.writer.splicing import WORD
from bitflow_host.errors import BitFlowError

_STRETCH = 16  # characters, which is about three words
_PHRASE = 4  # words
_STUTTER = re.compile(r"(\S.{2,40}?)\1\1", re.DOTALL)
_LONGEST_PAGE, _LONGEST_LIST = 3_500, 12_000  # bytes. From more, a model learns the manner without the very words
_TRIAL_SPLICES = 40
_FIRMNESS_UNSPLICED = 0.4


class Aim(NamedTuple):
    firmness: float = 0.0  # from 0 for the text's gentle pace to 1 for learning by heart
    splices: float = 0.0  # the share of the documents that are spliced as they are read


def aim_for(closeness: float | None, profile: Profile) -> Aim:
    """Up to the closeness of the splices themselves, the dial trains harder. Past it, it splices less."""
    if closeness is not None and profile.has_spare:
        raise BitFlowError(
            "--closeness is for a text of under 60 KB. From a longer one, train keeps the model that does best on "
            "other text. Leave the option out, or give less text."
        )
    if profile.is_script:
        return Aim(1.0 if closeness is None else closeness)
    is_short = profile.size < (_LONGEST_LIST if profile.corpus.is_list else _LONGEST_PAGE)
    if profile.corpus.is_conversation or (closeness is None and not is_short):
        return Aim()
    chance = Random(0)
    spliced = [profile.splicer.document(text, chance) for text in chance.choices(profile.texts, k=_TRIAL_SPLICES)]
    if 2 * len(set(profile.texts).intersection(spliced)) > len(set(spliced)):  # so a model that is firm could only copy
        return Aim(_FIRMNESS_UNSPLICED * (not profile.is_names) if closeness is None else closeness)
    if closeness is None:
        return Aim(1.0, 1.0)
    of_splices = min(max(Likeness(profile).closeness(spliced), 0.1), 0.9)
    firmness = (
        min(closeness / of_splices, 1) ** 2
    )  # on the low side: more rounds can add closeness, and none take it off
    return Aim(firmness, min((1 - closeness) / (1 - of_splices), 1) * (closeness > 0))


class Likeness:
    """What a model wrote, beside its text."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._texts = profile, profile.corpus.texts()

    def closeness(self, written: Iterable[str]) -> float:
        """The share of its stretches of 16 characters that are in the text. A shorter sample is one stretch."""
        whole = "\0".join(["", *self._texts, ""])
        stretches = [
            text[start : start + _STRETCH] if len(text) >= _STRETCH else f"\0{text}\0"
            for text in written
            for start in range(max(len(text) - _STRETCH, 0) + 1)
        ]
        return fmean(stretch in whole for stretch in stretches)

    def is_sound(self, sample: Sample) -> bool:
        """A script's reply must be the very one. Other samples need the text's words and form, and no loop."""
        if self._profile.is_script:
            documents = self._profile.corpus.documents
            replies = (reply for prompt, reply, *_ in documents if prompt.startswith(sample.prompt))
            return sample.is_copied and any(reply.startswith(sample.text) for reply in replies)
        return self.has_its_words(sample.text) and self.has_its_form(sample) and not self.loops(sample.text)

    def has_its_words(self, written: str) -> bool:
        return self._words.issuperset(WORD.findall(written.lower()))

    def has_its_form(self, sample: Sample) -> bool:
        """As many lines as some item of the list, about their length, and their rhymes."""
        if not self._profile.corpus.is_list:
            return True
        has_its_shape = any(
            text.count("\n") == sample.text.count("\n") and 0.6 < len(sample.text) / len(text) < 1.5
            for text in self._texts
        )
        return sample.has_ended and has_its_shape and self._profile.splicer.keeps_rhymes(sample.text)

    def loops(self, written: str) -> bool:
        """Whether it says three times something that the text itself never repeats so."""
        return not _said_three_times(written) <= self._refrains

    @cached_property
    def _words(self) -> set[str]:
        return {word for text in self._texts for word in WORD.findall(text.lower())}

    @cached_property
    def _refrains(self) -> set[str]:
        return set().union(*map(_said_three_times, self._texts))


def _said_three_times(text: str) -> set[str]:
    """Phrases, anywhere in it, and anything shorter that comes three times running."""
    words = WORD.findall(text.lower())
    phrases = Counter(" ".join(words[start : start + _PHRASE]) for start in range(len(words) - _PHRASE + 1))
    return {phrase for phrase, count in phrases.items() if count >= 3} | set(_STUTTER.findall(text))
