"""The one place that chooses between a writer and a labeller."""

from bitflow_exporter.labeller.table import MOST_LABELS, Table
from bitflow_exporter.labeller.task import LabellerTask
from bitflow_exporter.reading import Corpus
from bitflow_exporter.training.plan import SCRATCH, Options
from bitflow_exporter.training.task import Task
from bitflow_exporter.writer.task import WriterTask
from bitflow_host.model.config import Config

_SURELY_TOO_MANY = 2 * MOST_LABELS  # replies, however many differ only in how they are typed


def task_for(options: Options, corpus: Corpus) -> Task:
    """What the user asked for, or else what suits the text."""
    wants_labels = _suits_a_labeller(options, corpus) if options.labels is None else options.labels
    return LabellerTask() if wants_labels else WriterTask()


def task_of(config: Config) -> Task:
    """The task that a model was made for."""
    return LabellerTask() if config.labels else WriterTask()


def _suits_a_labeller(options: Options, corpus: Corpus) -> bool:
    """Single questions with their answers do, if a board can store the answers."""
    if options.preset or options.experts or options.closeness is not None or options.start_from not in (None, SCRATCH):
        return False
    if corpus.kind != "pairs":
        return corpus.kind == "labels"
    if len({reply for _, reply in corpus.documents}) > _SURELY_TOO_MANY:
        return False
    table = Table.of(corpus)
    return not table.problem and table.has_one_label_a_line
