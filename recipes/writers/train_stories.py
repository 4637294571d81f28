"""Train the `stories` model, on stories that are retold with other names and heroes, and after requests."""

from dataclasses import replace
from pathlib import Path
from random import Random

from asking import WORDS
from casting import COMMON_NAMES
from gentle_text import gentle, reteller
from phrases import Breaker, with_phrases, without_rarest
from retelling import Reteller, example_from

from bitflow_exporter.reading import Corpus, Document
from bitflow_exporter.recipe_command import data_of, run_recipe
from bitflow_exporter.text.batches import Example, ExampleMaker
from bitflow_exporter.train import Recipe
from bitflow_exporter.training.plan import Options, Plan
from bitflow_exporter.training.sizing import fit_to_board
from bitflow_exporter.training.task import Prepared
from bitflow_exporter.writer.fine_tuning import load_trained
from bitflow_exporter.writer.profile import Profile
from bitflow_exporter.writer.task import WriterTask
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

PARENT, STEPS = Path(__file__).parents[1] / "parents" / "stories-0.4.0.bin", 48_000
_ROWS, _TIME, _RATE, _TEMPERATURE = 16, 320, 0.3, 0.4
_SAMPLED_STORIES = 4000
# How many phrases, and how foregone their ends are. One such as ". She" makes a token stand for two hard choices, which
# costs the model more than " wanted to" does, so it has only the few of those that save most.
_PHRASES = (60, 0.25), (9, 0.0)
# How often a story is told in each way, and for how many tokens after the prompt. Most of the lesson lies just after
# it, so most tellings stop there.
_WHOLE = 10_000
_WAYS = {
    (Reteller.plain, _WHOLE): 90,
    (Reteller.requested, _WHOLE): 24,
    (Reteller.begun, _WHOLE): 8,
    (Reteller.declined, _WHOLE): 1,
    (Reteller.requested, 10): 190,
    (Reteller.begun, 5): 80,
    (Reteller.declined, 3): 36,
    (Reteller.declined, 22): 14,
}


def read(options: Options) -> Corpus:
    stories = gentle(data_of(options) / "stories-train.txt")
    return Corpus(stories, f"{len(stories):,} stories have no grim or rude word.")


def for_stories(vocabulary: Vocabulary, texts: list[str]) -> Vocabulary:
    """With phrases and grim words in place of its rarest words."""
    # A name or a subject has to be the same token wherever it stands, or recall could not copy it.
    apart = {*COMMON_NAMES, *WORDS["names"], *WORDS["subjects"], *WORDS["grim_stems"]} - {"girl", "boy"}
    size, stems = len(vocabulary), [f" {stem}".encode() for stem in WORDS["grim_stems"]]
    vocabulary = vocabulary.with_pieces([*vocabulary.pieces[: vocabulary.unknown], *stems])
    for count, foregone in _PHRASES:
        grown = with_phrases(vocabulary, texts, count, apart, foregone)
        vocabulary = without_rarest(grown, texts, len(grown) - size, apart)
    return vocabulary


class StoriesTask(WriterTask):
    def prepare(self, options: Options, corpus: Corpus) -> Prepared:
        usual, parent = super().prepare(options, corpus).plan, load_trained(str(options.start_from))
        assert parent.vocabulary
        texts = [story for (story,) in Profile(corpus).training[:_SAMPLED_STORIES]]
        vocabulary = for_stories(parent.vocabulary, texts)
        config, template = replace(parent.config, vocabulary_size=len(vocabulary)), Template((vocabulary.end,))
        planned = replace(usual, config=config, vocabulary=vocabulary, template=template, rows=_ROWS, time=_TIME)
        fitted, fit = fit_to_board(
            replace(planned, rate=_RATE, settles=True, temperature=_TEMPERATURE), may_narrow=False
        )
        return Prepared(fitted, parent.with_vocabulary(vocabulary), fit)

    def example_maker(self, plan: Plan, profile: Profile) -> ExampleMaker:
        stories, breaker = reteller(data_of(plan.options), profile.training), Breaker(plan.vocabulary)

        def tell(story: Document, chance: Random) -> Example:
            way, tokens = chance.choices(list(_WAYS), list(_WAYS.values()))[0]
            text = story[0] if tokens == _WHOLE else chance.choice(stories.with_heroes)
            example = example_from(way(stories, text, chance), plan.vocabulary)
            example = example.part(0, example.scored.index(True) + tokens)
            return breaker.broken(example, chance)

        return tell


def main() -> None:
    run_recipe("stories", Recipe(read, StoriesTask()), "stories", PARENT, STEPS)


if __name__ == "__main__":
    main()
