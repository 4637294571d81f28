"""The one place that chooses between a writer and a labeller."""

from bitflow_exporter.labeller.table import is_label_table
from bitflow_exporter.labeller.task import LabellerTask
from bitflow_exporter.reading import Corpus
from bitflow_exporter.training.plan import SCRATCH, Options
from bitflow_exporter.training.task import Task
from bitflow_exporter.writer.task import WriterTask
from bitflow_host.model.config import Config


def task_for(options: Options, corpus: Corpus) -> Task:
    """What the user asked for, or else what suits the text."""
    wants_labels = options.labels
    if wants_labels is None:
        wants_labels = not options.preset and options.start_from in (None, SCRATCH) and is_label_table(corpus.documents)
    return LabellerTask() if wants_labels else WriterTask()


def task_of(config: Config) -> Task:
    """The task that a model was made for."""
    return LabellerTask() if config.labels else WriterTask()
