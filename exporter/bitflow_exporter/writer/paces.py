"""How long and how hard to train, by the kind of text.

A few pages have too little to hold out, and the model that scores best on other pages is not always the one that
writes like them. So the kind of text sets the number of readings, and the rate falls to zero at the last.
"""

from typing import NamedTuple

from bitflow_exporter.writer.fine_tuning import Trained
from bitflow_exporter.writer.profile import Profile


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


def for_fine_tuning(trained: Trained, profile: Profile) -> Pace:
    if profile.is_script:
        return TUNED_SCRIPT
    if not trained.knows_the_language(profile):
        return LIST if "names" in trained.knows and profile.is_names else UNFAMILIAR
    if not trained.is_multilingual:
        return ITEMS if profile.has_short_items else PROSE
    # Lines that do not open alike would only be learnt by heart.
    return HALF_KNOWN_ITEMS if profile.has_short_items and profile.items_open_alike else HALF_KNOWN_PROSE
