"""What a run is asked for, and all that is settled before its first step. The browser uses this too: no torch."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.reading import Document, Reading, Split, size_in_bytes
from bitflow_exporter.text.learn_vocabulary import is_filler
from bitflow_host.model.config import ORIGINAL, Config
from bitflow_host.model.shipped import shipped_models
from bitflow_host.model.tensors import Role, tensors_of
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Quantised, Template, Weights

BASE, MULTILINGUAL_BASE, SCRATCH = "base", "base-multilingual", "scratch"  # for --from
DEFAULT_MINUTES = 5.0
_LONGEST_KEPT = 8_000  # characters of one held-out or calibration text
_WARM_UP_STEPS = 20
_DECAY_SHARE = 0.7  # the last part of the run, over which the rate falls to zero
_ROUNDING_FROM = 0.3  # where quantisation-aware training starts, from scratch
_SETTLING_FROM, _FULL_SETTLING = 0.7, 0.0005
_MOST_GROWTH = 3  # each round adds half as many steps again, so this allows three after the first


@dataclass(frozen=True)
class Options:
    """What the user asked for. None leaves the choice to the trainer."""

    texts: list[str] | None = None
    preset: str | None = None
    minutes: float | None = None
    steps: int | None = None
    seed: int | None = None
    split: Split | None = None
    start_from: str | None = None
    width: int | None = None
    layers: int | None = None
    vocabulary_size: int | None = None
    experts: int | None = None
    columns: str | None = None
    header: bool | None = None
    separator: str | None = None
    sheet: str | None = None
    verbatim: bool | None = None
    learning_rate: float | None = None  # times the rate that would be chosen
    labels: bool | None = None
    otherwise: str | None = None
    heads: int | None = None
    closeness: float | None = None

    @property
    def reading(self) -> Reading:
        given = {option.name: getattr(self, option.name, None) for option in fields(Reading)}
        return Reading(**{name: value for name, value in given.items() if value is not None})

    def with_paths(self, change: Callable[[str], str]) -> "Options":
        """With `change` applied to the path of each text, and of the model to start from."""
        start = self.start_from
        return replace(
            self,
            texts=self.texts and list(map(change, self.texts)),
            start_from=change(start) if start and start not in (SCRATCH, *shipped_models()) else start,
        )


@dataclass(frozen=True)
class Plan:
    """All that is settled before the first step."""

    options: Options
    fingerprint: str  # of the text
    config: Config
    vocabulary: Vocabulary
    template: Template
    temperature: float
    penalty: float
    bits: int
    rows: int
    time: int
    most_steps: int | None
    rate: float  # a share of the full learning rate
    # A little of the text, so that `export` needs nothing but the run.
    held_out: list[Document]
    calibration: list[Document]
    start_digest: str | None = None  # of the file that --from named
    labels: tuple[str, ...] = ()
    threshold: float = 0.0
    allowed_words: tuple[str, ...] | None = ()  # None in a version 1 run, whose model may write any word
    otherwise: str = ""
    unrelated: tuple[str, ...] = ()  # lines with no label, kept out of training to set the level of "no label" by
    knows: tuple[str, ...] = ()
    dropout: float = 0.0
    practises_openings: bool = False
    pull: float = 0.0  # the share of the way back to the start that a step at the full rate goes
    splices: float = 0.0  # the share of the documents that are spliced as they are read
    has_rounds: bool = False  # more may follow `most_steps`, if the model's report wants them
    holds_out_by_content: bool = False
    settles: bool = False  # which repays only a run of many thousand steps

    @property
    def holds_out(self) -> bool:
        """With too little text to spare, `held_out` is text that the model trains on."""
        return self.held_out[0] != self.calibration[0]

    @property
    def scored_on(self) -> str:
        return "held-out text" if self.holds_out else "training text"

    @property
    def is_fine_tuning(self) -> bool:
        return self.options.start_from not in (None, SCRATCH)

    def steps_in_round(self, after: int) -> int:
        """Of the round that follows so many steps, or 0 if there is none. In each, the rate starts high and falls."""
        first = self.most_steps or 0
        return after // 2 * (self.has_rounds and after < _MOST_GROWTH * first) if after else first

    def learning_rate(self, step: int, fraction: float) -> float:
        """A share of the full rate, for the step counted from 1 that begins this far through its round."""
        warm_up = min(_WARM_UP_STEPS, (self.most_steps or _WARM_UP_STEPS * 10) / 10)
        return self.rate * min(step / warm_up, 1, (1 - fraction) / _DECAY_SHARE)

    def noise(self, step: int) -> NDArray[np.float32]:
        """The step's mask for dropout, as (rows, time, width)."""
        chance = np.random.default_rng([self.options.seed or 0, step])
        is_kept = chance.random((self.rows, self.time, self.config.width), np.float32) >= self.dropout
        return (is_kept / (1 - self.dropout)).astype(np.float32)

    def rounds_to_4_bits(self, fraction: float) -> bool:
        return self.bits == 4 and (self.is_fine_tuning or self.config.mean_first or fraction >= _ROUNDING_FROM)

    def settling(self, fraction: float) -> float:
        """The share of the way to its nearest 4-bit value that a weight is drawn at each step.

        Left alone, many weights flicker between two values to the very end. Drawn, they come to rest a few at a time,
        and the others make up for them.
        """
        return self.settles * _FULL_SETTLING * max(fraction - _SETTLING_FROM, 0) / (1 - _SETTLING_FROM)

    @property
    def exported_ids(self) -> list[int]:
        """Pieces that only fill the vocabulary up are left out of the file, unless its size is the original's."""
        pieces = self.vocabulary.pieces
        return [token for token, piece in enumerate(pieces) if self.config == ORIGINAL or not is_filler(piece)]

    @property
    def exported_config(self) -> Config:
        return replace(self.config, vocabulary_size=len(self.exported_ids))

    def weights(self, integers: Mapping[str, Quantised]) -> Weights:
        rows = self.exported_ids
        vocabulary = replace(self.vocabulary, pieces=tuple(self.vocabulary.pieces[token] for token in rows))
        tensors = {
            name: integers[name].rows(rows) if role is Role.TOKEN_TABLE else integers[name]
            for name, (role, _) in tensors_of(self.config).items()
        }
        template = Template(*(tuple(map(rows.index, ids)) for ids in (self.template.start, self.template.after_prompt)))
        described = (self.temperature, self.penalty, "model", self.labels, self.threshold, self.allowed_words)
        return Weights(self.exported_config, tensors, vocabulary, template, *described, self.otherwise, self.knows)


def first_bytes(documents: Iterable[Document], budget: int) -> list[Document]:
    """The little of a text that a plan keeps."""
    kept = []
    for document in documents:
        if budget <= 0:
            break
        kept.append(tuple(text[:_LONGEST_KEPT] for text in document))
        budget -= size_in_bytes(kept[-1:])
    return kept
