"""The plan and the batches of a run that learns labels."""

import string
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from bitflow_exporter.labeller.table import Table
from bitflow_exporter.labeller.variation import STEM_LETTERS, Variations, unrelated_lines, words_of
from bitflow_exporter.reading import Corpus
from bitflow_exporter.text.batches import Batch, Example, batch_of, full_batches
from bitflow_exporter.text.learn_vocabulary import learn_vocabulary
from bitflow_exporter.training.plan import SCRATCH, Options, Plan
from bitflow_exporter.training.presets import SHAPE_OPTIONS
from bitflow_exporter.training.sizing import fit_to_board
from bitflow_exporter.training.task import Prepared
from bitflow_host.errors import BitFlowError, remark
from bitflow_host.model.config import Config
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

# Words say more about a label than their order does, so most of the flash goes to the vocabulary.
SHAPE = Config(
    vocabulary_size=1024, width=64, layers=1, heads=4, key_width=32, dense_width=64, experts=1, expert_width=8,
    token_shift=True, tied_head=True, squared_relu=True, labels=32,
)  # fmt: skip
SMALL_TABLE_ROWS, TIME = 4, 128  # of a batch. A longer line is learnt from its first tokens
_ROWS_FROM_LINES = {0: SMALL_TABLE_ROWS, 1000: 8, 4000: 24}
_READINGS, _FEWEST_STEPS, _MOST_STEPS, _RATE = 80, 400, 5000, 2.0
_FLASH_FOR_ROWS = 128_000  # what one layer leaves for the tokens and the labels
_SCORED_TRAINING_LINES = 300
_KEYBOARD = [letter.encode() for letter in string.ascii_lowercase + string.digits + string.punctuation]


def plan_labeller(options: Options, corpus: Corpus) -> Prepared:
    if options.preset or options.experts or options.start_from not in (None, SCRATCH):
        raise BitFlowError("A model for labels starts from nothing. Leave out --preset, --experts and --from.")
    table = Table.of(corpus.documents)
    if table.problem:
        raise BitFlowError(table.problem)
    learnt, held_out = table.split() if table.can_spare_lines else (table, Table({}))
    changes = {name: value for name in SHAPE_OPTIONS if (value := getattr(options, name)) is not None}
    config = replace(SHAPE, **changes, labels=len(table.labels))
    lines = [line for line, _ in learnt.rows]
    vocabulary = _vocabulary(lines, options.vocabulary_size or _room_for_tokens(config, table.labels, lines))
    rows = max(rows for fewest, rows in _ROWS_FROM_LINES.items() if len(lines) >= fewest)
    tokens = sum(min(len(vocabulary.encode(line)) + 3, TIME) for line in lines)
    sample = Random(0).sample(learnt.rows, min(len(learnt.rows), _SCORED_TRAINING_LINES))
    plan = Plan(
        options=replace(options, labels=True, start_from=SCRATCH),
        fingerprint=corpus.fingerprint(),
        config=replace(config, vocabulary_size=len(vocabulary)),
        vocabulary=vocabulary,
        template=Template(start=(vocabulary.end,)),
        temperature=0.0,
        penalty=0.0,
        bits=8,
        rows=rows,
        time=TIME,
        most_steps=options.steps or min(max(_READINGS * tokens // (rows * TIME), _FEWEST_STEPS), _MOST_STEPS),
        rate=_RATE * (options.learning_rate or 1),
        held_out=held_out.rows or sample,
        calibration=sample,
        labels=table.labels,
    )
    plan, fit = fit_to_board(plan, may_narrow=True)
    message = (
        f"{len(plan.labels)} replies cover the rows, so the model will learn to choose among them as labels. "
        "For a model that writes its replies: --no-labels"
    )
    return Prepared(plan, None, fit, [remark(message, "learns_labels", labels=len(plan.labels))] * (not options.labels))


def training_batches(plan: Plan, corpus: Corpus) -> Iterator[Batch]:
    """Without end, and the same each time for one plan. A line's last token is scored, with the label as target."""
    table, chance = Table.of(corpus.documents), Random(plan.options.seed or 0)
    varied = Variations(table.split()[0] if table.can_spare_lines else table, chance)
    examples = (_example(plan.vocabulary, plan.template, line, plan.time, label) for line, label in varied)
    for batch in full_batches(examples, plan.rows, plan.time):
        yield batch._replace(targets=batch.targets * batch.scored)


def scoring_batches(
    lines: Sequence[str], vocabulary: Vocabulary, template: Template, rows: int, time: int
) -> Iterator[Batch]:
    """The lines in order, so that `scores[batch.scored]` gives each one's scores in turn."""
    packed: list[list[Example]] = []
    room = 0
    for line in lines:
        example = _example(vocabulary, template, line, time)
        if example.inputs > room:
            packed.append([])
            room = time
        packed[-1].append(example)
        room -= example.inputs
    packed += [[]] * (-len(packed) % rows)
    return (batch_of(packed[start : start + rows], time) for start in range(0, len(packed), rows))


def _example(vocabulary: Vocabulary, template: Template, line: str, time: int, label: int = 0) -> Example:
    ids = [*template.start, *vocabulary.encode(line), *template.after_prompt][:time]
    return Example([*ids, label], [False] * len(ids) + [True])


def _vocabulary(lines: Sequence[str], size: int) -> Vocabulary:
    """Where there is room, each word of the table is a token, and so is its stem, to catch its other forms."""
    stems = sorted({word[: STEM_LETTERS + 1].strip() for line in lines for word in words_of(line)})
    capitals = sorted({letter for line in lines if not line.isascii() for letter in line.upper() + line.lower()})
    texts = [*lines, *stems] * 2 + capitals + unrelated_lines()
    return learn_vocabulary(texts, size, implies_spaces=True, folds_case=True, required=_KEYBOARD)


def _room_for_tokens(config: Config, labels: Sequence[str], lines: Sequence[str]) -> int:
    for_labels = sum(config.width + len(label.encode()) + 4 for label in labels)
    piece_bytes = 7 * sum(len(line.encode()) for line in lines) / sum(map(len, lines))
    room = (_FLASH_FOR_ROWS - for_labels) / (config.width / 2 + 3 + piece_bytes)
    return min(max(int(room / config.layers), 256), 4096)
