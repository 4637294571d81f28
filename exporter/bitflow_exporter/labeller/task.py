"""A model that picks a label for a line."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from bitflow_exporter.labeller.planning import SMALL_TABLE_ROWS, TIME, plan_labeller, scoring_batches, training_batches
from bitflow_exporter.labeller.report import Marks, judge
from bitflow_exporter.labeller.table import plain, require_pairs
from bitflow_exporter.reading import Corpus, Document
from bitflow_exporter.text.batches import Batch
from bitflow_exporter.training.plan import Options, Plan
from bitflow_exporter.training.task import Evaluation, Loss, Prepared, Report, Runner, Task
from bitflow_host.errors import remark
from bitflow_host.model.weights import Weights

if TYPE_CHECKING:
    from torch import Tensor

    from bitflow_exporter.network.model import Model


class LabellerTask(Task):
    unit = "bits per label"
    may_run_long = False
    caution = "A model holds the words of its table, names included."
    trial = 'choose "a line"'

    def prepare(self, options: Options, corpus: Corpus) -> Prepared:
        return plan_labeller(options, corpus)

    def batches(self, plan: Plan, corpus: Corpus) -> Iterator[Batch]:
        return training_batches(plan, corpus)

    def losses(
        self, model: "Model", tokens: "Tensor", positions: "Tensor", targets: "Tensor", noise: "Tensor | None" = None
    ) -> "tuple[Tensor, Tensor]":
        scores = model.label_scores(tokens, positions, noise)
        return -scores.log_softmax(-1).gather(-1, targets[..., None])[..., 0], scores.new_zeros(())

    def loss(self, model: "Model", documents: Sequence[Document], described: Plan | Weights) -> Loss:
        from bitflow_exporter.labeller.scoring import bits_per_label

        return Loss(bits_per_label(model, documents, described), [[1.0]] * described.config.layers)

    async def glimpse(self, runner: Runner, plan: Plan, corpus: Corpus, model: Weights) -> Report:
        return Report(remarks=(await self.report(runner, plan, corpus, model)).remarks[:1])

    async def report(self, runner: Runner, plan: Plan, corpus: Corpus, model: Weights) -> Report:
        marks = await _marks(runner, plan, model, model.threshold)
        lines = "held-out lines" if plan.holds_out else "training lines"
        right = round(marks.accuracy * marks.lines)
        return Report(remarks=[remark(marks.describe(lines), "right_on", right=right, lines=marks.lines)])

    async def finish(self, runner: Runner, plan: Plan, model: Weights) -> Weights:
        return replace(model, threshold=plan.threshold or (await _marks(runner, plan, model)).threshold)

    def evaluate(self, model: Weights, corpus: Corpus) -> Evaluation:
        from bitflow_exporter.labeller.scoring import label_scores
        from bitflow_exporter.network.model import Model

        require_pairs(rows := corpus.documents)
        marks = judge(label_scores(Model.from_weights(model), rows, model).numpy(), rows, model.labels, model.threshold)
        notes, known = [marks.describe("lines")], set(map(plain, model.labels))
        if strange := [label for _, label in rows if plain(label) not in known]:
            notes.append(
                f"{len(strange):,} rows have a label that the model lacks, such as {strange[0]!r}. "
                "They count as wrong, and the best answer for them is None."
            )
        return Evaluation(asdict(marks), ("accuracy", "rejected"), notes)


async def _marks(runner: Runner, plan: Plan, model: Weights, threshold: float | None = None) -> Marks:
    assert model.vocabulary
    lines = [line for line, _ in plan.held_out]
    batches = scoring_batches(lines, model.vocabulary, model.template, SMALL_TABLE_ROWS, TIME)
    return judge(await runner.label_scores(model, batches), plan.held_out, model.labels, threshold)
