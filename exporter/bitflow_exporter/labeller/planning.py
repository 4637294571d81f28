"""Settling a labeller's run before it starts: its shape, the words that fill the board's flash, and its length."""

from dataclasses import replace
from random import Random
from typing import NamedTuple

from bitflow_exporter.labeller.batches import ROWS, TIME
from bitflow_exporter.labeller.meanings import LARGE_TABLE, Meanings
from bitflow_exporter.labeller.pieces import STYLE, Pieces, needed_pieces, wanted_pieces
from bitflow_exporter.labeller.start import first_tensors
from bitflow_exporter.labeller.table import THOUSANDS, Table
from bitflow_exporter.training.plan import SCRATCH, Options, Plan
from bitflow_exporter.training.presets import SHAPE_OPTIONS
from bitflow_exporter.training.sizing import fit_of
from bitflow_exporter.training.task import Prepared
from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import Config
from bitflow_host.model.vocabulary import MARKERS
from bitflow_host.model.weights import Template

# Words say more about a label than their order does, so nearly all of the flash goes to the vocabulary.
SHAPE = Config(
    vocabulary_size=4096, width=64, layers=1, heads=1, key_width=16, dense_width=32, experts=1, expert_width=8,
    token_shift=True, tied_head=True, value_width=16, squared_relu=True, labels=32, mean_first=True,
)  # fmt: skip
_LEAST_WIDTH = 8
_ROWS_FROM_LINES = {0: ROWS, LARGE_TABLE: 8, THOUSANDS: 24}
_MOST_STEPS = 5000
_SCORED_TRAINING_LINES = 300
_TOKEN_OVERHEAD, _SPARE_TOKENS = 3, 16  # bytes besides a token's weights and text; and flash comes in blocks of tokens
_THRESHOLD = 0.3


class _Pace(NamedTuple):
    readings: int
    fewest_steps: int
    rate: float
    word_length: float  # a step has a fixed size, so the longer the words, the less of the dictionary it wears away
    dropout: float = 0.0


# A few lines know less than the dictionary does, so they only adjust it.
_GENTLE = _Pace(readings=8, fewest_steps=30, rate=0.3, word_length=64)
_THOROUGH = _Pace(readings=30, fewest_steps=250, rate=1.0, word_length=16)
_FOR_THOUSANDS = _Pace(readings=80, fewest_steps=250, rate=2.0, word_length=6, dropout=0.1)


def plan_labeller(options: Options, fingerprint: str, meanings: Meanings, held_out: Table) -> Prepared:
    if options.preset or options.experts or options.closeness is not None or options.start_from not in (None, SCRATCH):
        raise BitFlowError(
            "A model of labels or answers starts from a dictionary. Leave out --preset, --experts, --closeness and "
            "--from, or give --no-labels for a model that writes."
        )
    changes = {name: value for name in SHAPE_OPTIONS if (value := getattr(options, name)) is not None}
    table, lines = meanings.table, meanings.lines
    config = replace(SHAPE, **changes, labels=len(table.labels))
    if config.width < _LEAST_WIDTH:
        raise BitFlowError(f"A model of labels or answers needs a --width of at least {_LEAST_WIDTH}.")
    rows = max(rows for fewest, rows in _ROWS_FROM_LINES.items() if len(lines) >= fewest)
    tokens = sum(min(len(line) // 4 + 3, TIME) for line in lines)
    pace = _GENTLE if meanings.is_small else _FOR_THOUSANDS if len(lines) >= THOUSANDS else _THOROUGH
    sample = Random(0).sample(table.rows, min(len(lines), _SCORED_TRAINING_LINES))
    plan = Plan(
        options=replace(options, start_from=SCRATCH),
        fingerprint=fingerprint,
        config=config,
        vocabulary=STYLE,
        template=Template(),
        temperature=0.0,
        penalty=0.0,
        bits=4,
        rows=rows,
        time=TIME,
        most_steps=options.steps or min(max(pace.readings * tokens // (rows * TIME), pace.fewest_steps), _MOST_STEPS),
        rate=pace.rate * (options.learning_rate or 1),
        held_out=held_out.rows or sample,
        calibration=sample,
        dropout=pace.dropout,
        labels=table.labels,
        threshold=_THRESHOLD,
        otherwise=options.otherwise or meanings.language.otherwise,
        unrelated=tuple(meanings.unrelated[::2]),
    )
    pieces = _filling_the_flash(plan, meanings)
    plan = _with_pieces(plan, pieces)
    if (fit := fit_of(plan)).problem:
        raise BitFlowError(f"That model will not fit the board: {fit.problem}. Ask for a smaller --width or --layers.")
    return Prepared(plan, first_tensors(plan, meanings, pieces, pace.word_length), fit)


def _filling_the_flash(plan: Plan, meanings: Meanings) -> Pieces:
    pieces, most = needed_pieces(meanings), plan.config.vocabulary_size - len(MARKERS)
    token_bytes = -(-plan.config.width // 8) * 4 + _TOKEN_OVERHEAD
    spare = fit_of(_with_pieces(plan, pieces)).flash_spare - _SPARE_TOKENS * token_bytes
    for piece, text in wanted_pieces(meanings, most):
        if piece not in pieces:
            spare -= token_bytes + len(piece)
            if spare < 0 or len(pieces) >= most:
                break
            pieces[piece] = text
    return pieces


def _with_pieces(plan: Plan, pieces: Pieces) -> Plan:
    vocabulary = STYLE.with_pieces(pieces)
    config = replace(plan.config, vocabulary_size=len(vocabulary))
    return replace(plan, config=config, vocabulary=vocabulary, template=Template(start=(vocabulary.end,)))
