"""How long and how hard to train, by the kind of text.

A few pages have too little to hold out, and the model that scores best on other pages is not always the one that
writes like them. So the kind of text sets the number of readings, and the rate falls to zero at the last.
"""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from bitflow_exporter.text.adapting import is_familiar
from bitflow_exporter.text.reading import Document
from bitflow_host.model.vocabulary import Vocabulary

_LONGEST_ITEM = 250  # characters, of the middle document


class Pace(NamedTuple):
    readings: int
    fewest_steps: int
    rate: float  # a share of the full learning rate
    dropout: float = 0.0
    temperature: float = 0.7


PLENTY = Pace(readings=16, fewest_steps=100, rate=1.0)  # also any text from scratch
# A few conversations are too few to learn a language from. What their author wants is to get those very replies.
SCRIPT = Pace(readings=100, fewest_steps=300, rate=1.0, temperature=0.3)
TUNED_SCRIPT = Pace(readings=40, fewest_steps=200, rate=0.6, temperature=0.3)
# The model knows the language already, and more readings would only wear that away.
PROSE = Pace(readings=10, fewest_steps=45, rate=0.4, dropout=0.2)
# Jokes, riddles or rhymes. Their shape takes many more readings to learn than their words.
ITEMS = Pace(readings=10, fewest_steps=150, rate=0.45, dropout=0.15, temperature=0.5)
# Another language, or a list of names: the spelling itself is new.
UNFAMILIAR = Pace(readings=16, fewest_steps=40, rate=1.4, dropout=0.2)


def for_fine_tuning(vocabulary: Vocabulary | None, documents: Sequence[Document]) -> Pace:
    texts = [text for document in documents for text in document]
    if not vocabulary or not is_familiar(vocabulary, texts):
        return UNFAMILIAR
    return ITEMS if median(map(len, texts)) <= _LONGEST_ITEM else PROSE
