"""The kinds of model that `train` makes, and choosing a size for a text."""

import re
from dataclasses import dataclass

from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import ORIGINAL, Config

SHAPE_OPTIONS = ("width", "layers", "vocabulary_size", "experts", "heads")

# Deaths, injuries and weapons. A story with any of these words is left out of a model for children.
GRIM = re.compile(
    r"\b(die[ds]?|dying|dead\w*|deaths?|kill\w*|murder\w*|drown\w*|funerals?|graves?|graveyard|heaven|passed away"
    r"|blood\w*|bleed\w*|bled|wound(s|ed)?|injur\w*|hospitals?|ambulances?|stitches|surgery|poison\w*|chok(e|ed|ing)"
    r"|(broke|broken|burned|burnt|cut|cuts|bit|bites) (his|her|their|its|\w+'s) (arm|leg|neck|hand|finger|foot|head"
    r"|bone|nose|skin|face|wing)s?|broken (arm|leg|bone)s?|(badly|very|seriously) hurt|hurt (very )?badly|in pain"
    r"|knife|knives|hunters?|shoot|wars?|stupid|bandage\w*|burned|bit (him|her|them)|never came back|gone forever"
    r"|guns?|pistols?|rifles?|bombs?|stab(s|bed)?|kidnap\w*|spank\w*|slap(s|ped)?|never (seen|heard from) again"
    r"|never woke up|(ate|eats|swallowed|swallows) (him|her)( up| whole)?[.!,]|eaten by|bad ending|sad ending)(?!\w)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Preset:
    config: Config | None = None  # None follows the amount of text
    temperature: float = 0.7
    penalty: float = 0.0
    leave_out: re.Pattern[str] | None = None


def sized(width: int, layers: int, vocabulary_size: int, experts: int = 3, heads: int = 2) -> Config:
    """The rest of a model's shape follows from its width."""
    return Config(
        vocabulary_size=vocabulary_size,
        width=width,
        layers=layers,
        heads=heads,
        key_width=8 * heads,
        dense_width=2 * width,
        experts=experts,
        expert_width=max(3 * width // 4, 1),
        recall_window=256,
        token_shift=True,
        tied_head=True,
        value_width=heads * max(width // (2 * max(heads, 1)), 1),
        squared_relu=True,
        recall_input=True,
    )


LARGEST = sized(width=64, layers=4, vocabulary_size=1280)
PRESETS = {
    "auto": Preset(),
    "stories": Preset(LARGEST, temperature=0.5, penalty=0.35, leave_out=GRIM),
    "chat": Preset(LARGEST, temperature=0.3),
    "original": Preset(ORIGINAL, temperature=0.6),
}


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise BitFlowError(f"There is no preset {name!r}. Choose one of: {', '.join(PRESETS)}.")
    return PRESETS[name]


def config_for(text_bytes: int) -> Config:
    """A model much larger than its text only learns it by heart."""
    if text_bytes < 60_000:
        return sized(width=32, layers=2, vocabulary_size=384)
    if text_bytes < 600_000:
        return sized(width=48, layers=3, vocabulary_size=512)
    return LARGEST


def reshaped(config: Config, **changes: int) -> Config:
    shape = {name: getattr(config, name) for name in SHAPE_OPTIONS}
    return sized(**shape | changes)
