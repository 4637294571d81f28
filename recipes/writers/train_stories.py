"""Train the `stories` model from `base`, on stories that are retold with other names and after requests."""

from dataclasses import replace
from random import Random

from retelling import ACCENTS, BOYS, GIRLS, example_from
from sources import data_of, gentle, reteller, run

from bitflow_exporter.reading import Corpus
from bitflow_exporter.text.batches import ExampleMaker
from bitflow_exporter.text.learn_vocabulary import learn_vocabulary
from bitflow_exporter.train import Recipe
from bitflow_exporter.training.plan import BASE, Options, Plan
from bitflow_exporter.training.sizing import fit_to_board
from bitflow_exporter.training.task import Prepared
from bitflow_exporter.writer.fine_tuning import load_trained
from bitflow_exporter.writer.profile import Profile
from bitflow_exporter.writer.task import WriterTask
from bitflow_host.model.weights import Template

_REQUEST_SHARE = 0.35
_REQUIRED = ["\n\n", "’", *"".join(ACCENTS.values()), *(f" {name}" for name in GIRLS + BOYS)]


def read(options: Options) -> Corpus:
    stories = gentle(data_of(options) / "stories-train.txt")
    return Corpus(stories, f"{len(stories):,} stories have no grim or rude word.")


class StoriesTask(WriterTask):
    def prepare(self, options: Options, corpus: Corpus) -> Prepared:
        usual = super().prepare(options, corpus).plan
        training, chance = Profile(corpus).training, Random(0)
        stories = reteller(data_of(options), training)
        # Some are retold, so that the vocabulary has pieces for rare names.
        retold = ["".join(text for text, _ in stories.parts(story, chance, 0)) for (story,) in training[:2500]]
        texts = [*retold, *(story for (story,) in training[2500:9000]), *set().union(*corpus.texts())]
        required = [piece.encode() for piece in _REQUIRED]
        vocabulary = learn_vocabulary(texts, usual.config.vocabulary_size, implies_spaces=True, required=required)
        fitted, fit = fit_to_board(replace(usual, vocabulary=vocabulary, template=Template((vocabulary.end,))), False)
        return Prepared(fitted, load_trained(options.start_from or BASE).with_vocabulary(vocabulary), fit)

    def example_maker(self, plan: Plan, profile: Profile) -> ExampleMaker:
        stories = reteller(data_of(plan.options), profile.training)
        return lambda story, chance: example_from(stories.parts(story[0], chance, _REQUEST_SHARE), plan.vocabulary)


if __name__ == "__main__":
    run(Recipe(read, StoriesTask()), "stories", BASE)
