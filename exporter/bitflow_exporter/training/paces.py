"""How long and how hard to train, by the kind of text.

A few pages have too little to hold out, and the model that scores best on other pages is not always the one that
writes like them. So the kind of text sets the number of readings, and the rate falls to zero at the last.
"""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from bitflow_exporter.text.adapting import is_familiar, is_multilingual
from bitflow_host.model.vocabulary import Vocabulary

_LONGEST_ITEM = 250  # characters, of the middle document
_LONGEST_NAME = 20  # bytes
_OPENINGS = 4


class Pace(NamedTuple):
    readings: int
    fewest_steps: int
    rate: float  # a share of the full learning rate
    dropout: float = 0.0
    pull: float = 0.0  # back to the model that training starts from
    temperature: float = 0.7
    penalty: float = 0.0  # without one, a long text falls into loops
    is_prose: bool = False


PLENTY = Pace(readings=16, fewest_steps=100, rate=1.0)  # also any text from scratch
# A few conversations are too few to learn a language from. What their author wants is to get those very replies.
SCRIPT = Pace(readings=100, fewest_steps=300, rate=1.0, temperature=0.3)
TUNED_SCRIPT = Pace(readings=40, fewest_steps=200, rate=0.6, temperature=0.3)
# The model knows the language already, and more readings would only wear that away.
PROSE = Pace(readings=10, fewest_steps=45, rate=0.35, dropout=0.1, pull=0.03, penalty=0.25, is_prose=True)
# Jokes, riddles or rhymes. Their shape takes many more readings to learn than their words.
ITEMS = Pace(readings=10, fewest_steps=150, rate=0.45, dropout=0.15, pull=0.01, temperature=0.5)
# A model of many languages knows only a little of each.
HALF_KNOWN_PROSE = Pace(
    readings=13, fewest_steps=60, rate=0.5, dropout=0.08, pull=0.03, temperature=0.6, penalty=0.3, is_prose=True
)
HALF_KNOWN_ITEMS = Pace(readings=13, fewest_steps=150, rate=0.5, dropout=0.12, pull=0.02, temperature=0.5)
# A language that the model has not met: the spelling itself is new.
UNFAMILIAR = Pace(readings=16, fewest_steps=90, rate=1.4, dropout=0.15, pull=0.005)
# Names. The model knows how words are spelt, but not this kind.
LIST = Pace(readings=24, fewest_steps=70, rate=0.55, dropout=0.14, pull=0.02)


def for_fine_tuning(vocabulary: Vocabulary | None, texts: Sequence[str]) -> Pace:
    if not vocabulary:
        return UNFAMILIAR
    if not is_familiar(vocabulary, texts):
        return LIST if is_multilingual(vocabulary) and _are_names(texts) else UNFAMILIAR
    are_short = median(map(len, texts)) <= _LONGEST_ITEM
    if not is_multilingual(vocabulary):
        return ITEMS if are_short else PROSE
    return HALF_KNOWN_ITEMS if are_short and _open_alike(texts) else HALF_KNOWN_PROSE


def _are_names(texts: Sequence[str]) -> bool:
    return 2 * sum(text[:1].isalpha() and len(text.encode()) <= _LONGEST_NAME for text in texts) > len(texts)


def _open_alike(texts: Sequence[str]) -> bool:
    """Whether a few words open most of them, as they do jokes. Other lines would only be learnt by heart."""
    openings = Counter(word for text in texts for word in text.split(maxsplit=1)[:1])
    return 2 * sum(count for _, count in openings.most_common(_OPENINGS)) >= len(texts)
