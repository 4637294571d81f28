"""A model that picks a label, or a stored answer, for a line."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from bitflow_exporter.labeller import report
from bitflow_exporter.labeller.batches import scoring_batches, training_batches
from bitflow_exporter.labeller.dictionary import Floats, dictionary_path
from bitflow_exporter.labeller.languages import likeliest_language
from bitflow_exporter.labeller.marks import mark, wrong_answers
from bitflow_exporter.labeller.meanings import TURNED_AWAY, Meanings
from bitflow_exporter.labeller.planning import plan_labeller
from bitflow_exporter.labeller.table import Table
from bitflow_exporter.labeller.variation import Variations
from bitflow_exporter.reading import Corpus, Document, comparable
from bitflow_exporter.text.batches import Batch
from bitflow_exporter.training.plan import Options, Plan
from bitflow_exporter.training.task import Evaluation, Loss, Prepared, Report, Runner, Task
from bitflow_host.errors import remark
from bitflow_host.model.weights import Quantised, Weights

if TYPE_CHECKING:
    from torch import Tensor

    from bitflow_exporter.network.model import Model

_OWN_GIVEN_UP = 0.02
_MOST_RAISED = 1.5  # any more would undo what training taught the model to refuse


class LabellerTask(Task):
    unit = "bits per label"
    may_run_long = False
    has_glimpses = False
    caution = "A model holds its answers and the words of its table, names included."
    trial = 'reply "a line"'

    def needed_files(self, corpus: Corpus) -> list[Path]:
        lines = [line for line, _ in Table.of(corpus).split()[0].rows]
        return [dictionary_path(likeliest_language(lines).code)]

    def prepare(self, options: Options, corpus: Corpus) -> Prepared:
        table = Table.of(corpus)
        if table.problem:
            raise table.problem
        meanings, count = meanings_of(corpus), len(table.labels)
        message = f"The model will pick one of {count:,} labels or answers, or none."
        advice = " For a model that writes its replies: --no-labels" * (not options.labels)
        remarks = [*corpus.as_labels().remarks[len(corpus.remarks) :]]
        remarks.append(remark(message + advice, "learns_labels", labels=count))
        if not meanings.dictionary.words:
            remarks.append(remark("No dictionary has this table's words, so it will know only those.", "no_dictionary"))
        return plan_labeller(options, corpus.fingerprint(), meanings, table.split()[1])._replace(remarks=remarks)

    def batches(self, plan: Plan, corpus: Corpus) -> Iterator[Batch]:
        meanings = meanings_of(corpus)
        # A stored run may list its labels in other spellings, or list as two what are now one.
        places = {comparable(label): place for place, label in enumerate(plan.labels)}
        targets = [*(places[comparable(label)] for label in meanings.table.labels), len(plan.labels)]
        varied = Variations(meanings, Random(plan.options.seed or 0), plan.unrelated)
        return training_batches(((line, targets[number]) for line, number in varied), plan)

    def losses(
        self, model: "Model", tokens: "Tensor", positions: "Tensor", targets: "Tensor", noise: "Tensor | None" = None
    ) -> "tuple[Tensor, Tensor]":
        scores = model.label_scores(tokens, positions, noise)
        return -scores.log_softmax(-1).gather(-1, targets[..., None])[..., 0], scores.new_zeros(())

    def loss(self, model: "Model", documents: Sequence[Document], described: Plan | Weights) -> Loss:
        from bitflow_exporter.labeller.scoring import bits_per_label

        return Loss(bits_per_label(model, documents, described), [[1.0]] * described.config.layers)

    async def finish(self, runner: Runner, plan: Plan, model: Weights) -> Weights:
        """Move every label's score alike, until most of the unrelated lines that it never saw get none."""
        if not plan.unrelated:
            return model
        level = np.quantile((await _scores(runner, model, plan.unrelated))[:, :-1].max(1), TURNED_AWAY)
        if plan.holds_out:  # so large a table is about many of those lines, so its own have the last word
            own = await _scores(runner, model, [line for line, _ in plan.held_out])
            level = min(level, np.quantile(own[:, :-1].max(1), _OWN_GIVEN_UP))
        bias = model.tensors["label_bias"].dequantise() - max(level, -_MOST_RAISED)
        scale = float(np.abs(bias).max()) / 127
        moved = Quantised((bias / scale).round().astype(np.int8), scale)
        return replace(model, tensors=model.tensors | {"label_bias": moved})

    async def report(self, runner: Runner, plan: Plan, corpus: Corpus, model: Weights) -> Report:
        scores = await _scores(runner, model, [line for line, _ in plan.held_out])
        if Table.of(corpus).split()[1].rows:
            return Report(remarks=report.on_held_out_lines(scores, plan.held_out, model))
        meanings = meanings_of(corpus)
        return Report(
            remarks=report.on_new_wordings(meanings) + report.on_own_lines(scores, plan.held_out, model, meanings)
        )

    def evaluate(self, model: Weights, corpus: Corpus) -> Evaluation:
        from bitflow_exporter.labeller.scoring import label_scores
        from bitflow_exporter.network.model import Model

        rows, known = corpus.as_labels().documents, set(map(comparable, model.labels))
        scores = label_scores(Model.from_weights(model), rows, model).numpy()
        marks = mark(scores, rows, model)
        notes = [
            f"The best label is right for {marks.accuracy:.1%} of {marks.lines:,} lines. "
            f"{marks.rejected:.1%} get None, which leaves {marks.right_and_accepted:.1%} answered rightly.",
            *wrong_answers(scores, rows, model),
        ]
        if strange := [label for _, label in rows if comparable(label) not in known]:
            notes.append(
                f"{len(strange):,} rows have a label that the model lacks, such as {strange[0]!r}. "
                "They count as wrong, and the best answer for them is None."
            )
        return Evaluation(asdict(marks), ("accuracy", "rejected"), notes)


def meanings_of(corpus: Corpus) -> Meanings:
    return _meanings_of(tuple(corpus.documents))


@lru_cache(maxsize=1)
def _meanings_of(rows: tuple[Document, ...]) -> Meanings:
    return Meanings(Table.of(Corpus(list(rows), "")).split()[0])


async def _scores(runner: Runner, model: Weights, lines: Sequence[str]) -> Floats:
    return await runner.label_scores(model, scoring_batches(lines, model))
