"""Train the `base` model: a mix of kinds of text, in a vocabulary that can spell any character."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

from casting import ACCENTS
from gentle_text import EVERY_BYTE, gentle, reteller
from retelling import example_from

from bitflow_exporter.reading import Corpus, Document
from bitflow_exporter.recipe_command import data_of, run_recipe
from bitflow_exporter.text.batches import Example, ExampleMaker, example_of, with_split_pieces
from bitflow_exporter.text.learn_vocabulary import learn_vocabulary
from bitflow_exporter.train import Recipe
from bitflow_exporter.training.plan import SCRATCH, Options, Plan
from bitflow_exporter.training.presets import LARGEST
from bitflow_exporter.training.sizing import fit_to_board
from bitflow_exporter.training.task import Prepared
from bitflow_exporter.writer.profile import Profile
from bitflow_exporter.writer.task import WriterTask
from bitflow_host.model.weights import Template

# Each kind's share of the tokens. There is no list of names: they are so short that half of all documents would be one,
# and a model of a page of prose would still write them.
_SHARES = {"stories": 34, "books": 28, "tales": 27, "chat": 8, "ciphers": 2, "poems": 1}
_SPLITTING = 0.03
_VOWELS, _CONSONANTS = "aeiou", "bcdfghjklmnpqrstvwxz"


@cache
def kinds_in(data: Path) -> dict[str, list[Document]]:
    return {
        "stories": gentle(data / "stories-train.txt"),
        "books": gentle(data / "picture-books.txt", "passages"),
        "tales": gentle(data / "fairy-tales.txt", "passages"),
        "chat": gentle(data / "chat-everyday.jsonl") + gentle(data / "chat-smalltalk.jsonl"),
        "poems": gentle(data / "tang-poems.txt", "paragraphs"),
    }


def read(options: Options) -> Corpus:
    """Only the books and the tales are held out from and scored, as they are the most like a pupil's page."""
    kinds = kinds_in(data_of(options))
    return Corpus(kinds["books"] + kinds["tales"], ", ".join(f"{len(each):,} {kind}" for kind, each in kinds.items()))


def training_kinds(plan: Plan, corpus: Corpus) -> dict[str, list[Document]]:
    kinds, training = dict(kinds_in(data_of(plan.options))), set(Profile(corpus).training)
    for kind in ("books", "tales"):
        kinds[kind] = [document for document in kinds[kind] if document in training]
    return kinds | {"ciphers": kinds["books"] + kinds["tales"]}


class BaseTask(WriterTask):
    def prepare(self, options: Options, corpus: Corpus) -> Prepared:
        usual = super().prepare(options, corpus).plan
        kinds = training_kinds(usual, corpus)
        sample = kinds["books"] * 2 + kinds["tales"][::2] + kinds["stories"][:1200] + kinds["chat"][::3]
        texts = [text for document in sample for text in document]
        vocabulary = learn_vocabulary(texts, LARGEST.vocabulary_size, implies_spaces=True, required=EVERY_BYTE)
        config = replace(LARGEST, vocabulary_size=len(vocabulary))
        planned = replace(
            usual,
            config=config,
            vocabulary=vocabulary,
            most_steps=options.steps,
            knows=("en",),
            template=Template((vocabulary.end,)),
        )
        fitted, fit = fit_to_board(planned, may_narrow=False)
        return Prepared(fitted, None, fit)

    def example_maker(self, plan: Plan, profile: Profile) -> ExampleMaker:
        kinds, vocabulary = training_kinds(plan, profile.corpus), plan.vocabulary
        stories, chat = (
            reteller(data_of(plan.options), kinds["stories"]),
            Template((vocabulary.end,), (vocabulary.prompt_end,)),
        )

        def example(kind: str, chance: Random) -> Example:
            document = chance.choice(kinds[kind])
            if kind == "stories":
                return example_from(stories.plain(document[0], chance), vocabulary)
            if kind == "ciphers":
                document = (_ciphered(document[0][:500], chance),)
            return example_of(document, vocabulary, chat if kind == "chat" else plan.template)

        chance = Random(0)
        weights = [share / sum(example(kind, chance).inputs for _ in range(200)) for kind, share in _SHARES.items()]
        return with_split_pieces(
            lambda _, chance: example(chance.choices(list(_SHARES), weights)[0], chance), vocabulary, _SPLITTING
        )


def _ciphered(text: str, chance: Random) -> str:
    """The text with its letters swapped about: a language that can only be picked up while reading it."""
    vowels = [chance.choice(ACCENTS[each]) if chance.random() < 0.1 else each for each in chance.sample(_VOWELS, 5)]
    old, new = _VOWELS + _CONSONANTS, "".join(vowels + chance.sample(_CONSONANTS, len(_CONSONANTS)))
    return text.translate(str.maketrans(old + old.upper(), new + new.upper()))


def main() -> None:
    run_recipe("base", Recipe(read, BaseTask()), "auto", SCRATCH, 19_000)


if __name__ == "__main__":
    main()
