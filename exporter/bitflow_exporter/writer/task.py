"""A model that writes."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from random import Random
from typing import TYPE_CHECKING

from bitflow_exporter.reading import Corpus, Document
from bitflow_exporter.text.batches import (
    Batch,
    Example,
    ExampleMaker,
    full_batches,
    plain_examples,
    retyped,
    shuffled_examples,
    with_openings,
)
from bitflow_exporter.training.plan import Options, Plan
from bitflow_exporter.training.task import Evaluation, Loss, Prepared, Report, Runner, Task
from bitflow_exporter.writer.planning import plan_writer
from bitflow_exporter.writer.profile import Profile
from bitflow_exporter.writer.reporting import report_on, sample_of
from bitflow_host.model.weights import Weights

if TYPE_CHECKING:
    from torch import Tensor

    from bitflow_exporter.network.model import Model

_GLIMPSE_TOKENS = 24


class WriterTask(Task):
    """The shipped models' recipes are subclasses, with their own `read`, `prepare` and `example_maker`."""

    unit = "bits per byte"
    may_run_long = True
    caution = "A model can repeat its text word for word, names and numbers included."
    trial = "generate"

    def prepare(self, options: Options, corpus: Corpus) -> Prepared:
        return plan_writer(options, Profile(corpus))

    def example_maker(self, plan: Plan, profile: Profile) -> ExampleMaker:
        plain = plain_examples(plan.vocabulary, plan.template)

        def varied(document: Document, chance: Random) -> Example:
            if profile.corpus.is_conversation:
                document = retyped(document, chance)
            elif plan.splices and chance.random() < plan.splices:
                document = (profile.splicer.document(document[0], chance),)
            return plain(document, chance)

        return varied

    def batches(self, plan: Plan, corpus: Corpus) -> Iterator[Batch]:
        profile, seed = Profile(corpus, plan.holds_out_by_content), plan.options.seed or 0
        examples = shuffled_examples(profile.training, self.example_maker(plan, profile), seed)
        if plan.practises_openings:
            examples = with_openings(examples, profile.texts, plan.vocabulary, plan.template, seed)
        # Single exchanges run on as the turns of a chat do. A whole conversation starts afresh, with nothing known.
        carry_state = all(len(document) == 2 for document in corpus.documents)
        return full_batches(examples, plan.rows, plan.time, carry_state)

    def losses(
        self, model: "Model", tokens: "Tensor", positions: "Tensor", targets: "Tensor", noise: "Tensor | None" = None
    ) -> "tuple[Tensor, Tensor]":
        losses, imbalance, _ = model(tokens, positions, targets, noise)
        return losses, imbalance

    def loss(self, model: "Model", documents: Sequence[Document], described: Plan | Weights) -> Loss:
        from bitflow_exporter.writer.scoring import evaluate

        assert described.vocabulary
        score = evaluate(model, documents, described.vocabulary, described.template)
        return Loss(score.bits_per_byte, score.expert_shares)

    async def glimpse(self, runner: Runner, plan: Plan, corpus: Corpus, model: Weights) -> Report:
        return Report([await sample_of(runner, plan, corpus, model, _GLIMPSE_TOKENS, seed=0)])

    async def report(self, runner: Runner, plan: Plan, corpus: Corpus, model: Weights) -> Report:
        return await report_on(runner, plan, Profile(corpus), model)

    def evaluate(self, model: Weights, corpus: Corpus) -> Evaluation:
        from bitflow_exporter.network.model import Model
        from bitflow_exporter.writer.scoring import evaluate

        assert model.vocabulary
        score = evaluate(Model.from_weights(model), corpus.documents, model.vocabulary, model.template)
        unknown = f"{score.unknown_characters:,} characters are new to the model, and cost 8 more bits a byte."
        experts = [
            f"Experts' shares in layer {layer}: {', '.join(f'{share:.0%}' for share in shares)}"
            for layer, shares in enumerate(score.expert_shares)
        ]
        return Evaluation(asdict(score), ("bits_per_byte",), [unknown] * bool(score.unknown_characters) + experts)
