"""How long and how hard to train.

A few pages have too little to hold out, so a pace sets the number of readings, and the rate falls to zero at the last.
`closeness.py` moves a pace towards `BY_HEART`, and says when more rounds should follow.
"""

from typing import NamedTuple

from bitflow_exporter.writer.fine_tuning import Trained
from bitflow_exporter.writer.profile import Profile


class Pace(NamedTuple):
    readings: float
    fewest_steps: float
    rate: float  # a share of the full learning rate
    dropout: float = 0.0
    pull: float = 0.0  # back to the model that training starts from
    temperature: float = 0.7
    penalty: float = (
        0.0  # against loops. It counts each use of a token, so it would garble text that is spelt in letters
    )

    def towards(self, other: "Pace", share: float) -> "Pace":
        return Pace(*(round(own + share * (its - own), 3) for own, its in zip(self, other, strict=True)))


PLENTY = Pace(readings=16, fewest_steps=100, rate=1.0)  # also any text from scratch
BY_HEART = Pace(readings=36, fewest_steps=110, rate=1.0, dropout=0.05, temperature=0.9)
# Whoever writes a few conversations wants to get those very replies.
SCRIPT = BY_HEART._replace(fewest_steps=200, temperature=0.3)
# The model knows the language already, and more readings would only wear that away.
KNOWN = Pace(readings=10, fewest_steps=45, rate=0.35, dropout=0.1, pull=0.03, penalty=0.7)
HALF_KNOWN = Pace(readings=13, fewest_steps=60, rate=0.5, dropout=0.08, pull=0.03, temperature=0.6, penalty=0.5)
# Names, or a language that the model has not met: the spelling itself is new.
LETTERS = Pace(readings=24, fewest_steps=70, rate=0.6, dropout=0.19, pull=0.02)


def for_fine_tuning(trained: Trained, profile: Profile) -> Pace:
    """The pace that does best on other text of the same kind."""
    if profile.is_names or not trained.knows_the_language(profile):
        return LETTERS
    return HALF_KNOWN if trained.is_multilingual else KNOWN
