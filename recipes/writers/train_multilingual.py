"""Train `base-multilingual` from `base`: other languages and lists of words, in long pieces and short."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from random import Random

from gentle_text import EVERY_BYTE, gentle, is_gentle
from languages import Language, pages_in, sentences_in

from bitflow_exporter.reading import Corpus, Document
from bitflow_exporter.recipe_command import data_of, run_recipe
from bitflow_exporter.text.batches import Example, ExampleMaker, example_of
from bitflow_exporter.text.learn_vocabulary import count_words, learn_vocabulary, piece_uses
from bitflow_exporter.train import Recipe
from bitflow_exporter.training.plan import BASE, Options, Plan
from bitflow_exporter.training.presets import LARGEST
from bitflow_exporter.training.sizing import fit_to_board
from bitflow_exporter.training.task import Prepared
from bitflow_exporter.writer.fine_tuning import load_trained
from bitflow_exporter.writer.profile import Profile
from bitflow_exporter.writer.task import WriterTask
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

# The numbers are shares of the tokens.
_LANGUAGES = {
    "fr": 11, "es": 5, "de": 6, "pt": 6, "it": 3, "nl": 2, "pl": 2, "sv": 2, "da": 2, "nb": 2, "ro": 2, "tr": 2,
    "hu": 2, "ru": 2, "uk": 2, "el": 2, "cs": 1, "fi": 1, "id": 1, "cy": 1,
}  # fmt: skip
_PASSAGES = _LANGUAGES | {"books": 5, "poems": 1}
_LISTS = {"words": 23, "names": 4, "towns": 6, "foreign words": 2}
_SHARES = _PASSAGES | _LISTS
_PAGE, _VOCABULARY_SAMPLE = 20_000, 30_000  # characters; the second for each share
# Fine-tuning spells a list or an unknown language in short pieces. To practise that, a page may lose the pieces that it
# uses less often than one of these.
_FEWEST_USES, _FEWEST_USES_IN_LISTS = (0, 0, 0, 0, 120), (120, 300, 1000)

_ROWS, _TIME, _RATE, _DROPOUT = 12, 320, 0.6, 0.03

Source = Callable[[Random], str]


@cache
def texts_in(data: Path) -> dict[str, tuple[list[str], list[str]]]:
    return {code: (pages_in(data / "languages", code), sentences_in(data / "languages", code)) for code in _LANGUAGES}


def read(options: Options) -> Corpus:
    documents: list[Document] = [(text,) for kinds in texts_in(data_of(options)).values() for text in chain(*kinds)]
    return Corpus(documents, f"{len(documents):,} pages and sentences in {len(_LANGUAGES)} languages.")


@cache
def lists_in(data: Path) -> dict[str, list[str]]:
    # The texts on which fine-tuning is measured must stay unseen, and so must their plurals.
    reserved = {line.lower() for path in data.glob("small/*") for line in path.read_text("utf-8").splitlines()}
    return {
        kind: [
            item
            for item in (data / f"{kind}.txt").read_text("utf-8").splitlines()
            if not item.endswith("'s") and not {item.lower(), item.lower()[:-1]} & reserved
        ]
        for kind in ("words", "names", "towns")
    }


def sources_of(options: Options, corpus: Corpus) -> dict[str, Source]:
    data, training = data_of(options), set(Profile(corpus).training)
    languages = {
        code: Language(*([text for text in texts if (text,) in training] for texts in kinds))
        for code, kinds in texts_in(data).items()
    }
    lists = lists_in(data) | {"foreign words": [word for language in languages.values() for word in language.words]}
    passages = {
        "books": [text for (text,) in gentle(data / "picture-books.txt", "passages")],
        "poems": [text for (text,) in gentle(data / "tang-poems.txt", "paragraphs")],
    }
    sources: dict[str, Source] = {code: language.passage for code, language in languages.items()}
    sources |= {kind: partial(_item, words) for kind, words in lists.items()}
    return sources | {kind: partial(Random.choice, seq=texts) for kind, texts in passages.items()}


class MultilingualTask(WriterTask):
    def prepare(self, options: Options, corpus: Corpus) -> Prepared:
        usual = super().prepare(options, corpus).plan
        sources, chance = sources_of(options, corpus), Random(0)
        texts = [
            text
            for kind, share in _PASSAGES.items()
            for text in _sample(sources[kind], share * _VOCABULARY_SAMPLE, chance)
        ]
        vocabulary = learn_vocabulary(texts, LARGEST.vocabulary_size, implies_spaces=True, required=EVERY_BYTE)
        planned = replace(
            usual,
            config=replace(LARGEST, vocabulary_size=len(vocabulary)),
            vocabulary=vocabulary,
            template=Template((vocabulary.end,)),
            most_steps=options.steps,
            rows=_ROWS,
            time=_TIME,
            rate=_RATE,
            dropout=_DROPOUT,
            allowed_words=(),
            knows=(*_LANGUAGES, "names"),
        )
        fitted, fit = fit_to_board(planned, may_narrow=False)
        return Prepared(fitted, load_trained(options.start_from or BASE).with_vocabulary(vocabulary), fit)

    def example_maker(self, plan: Plan, profile: Profile) -> ExampleMaker:
        sources, chance = sources_of(plan.options, profile.corpus), Random(0)
        ids = {piece: token for token, piece in enumerate(plan.vocabulary.pieces)}

        def for_a_page(source: Source, fewest: int) -> Vocabulary:
            return _thinned(plan.vocabulary, count_words(_sample(source, _PAGE, chance), plan.vocabulary), fewest)

        spellings = {
            kind: [for_a_page(source, fewest) for fewest in (_FEWEST_USES_IN_LISTS if kind in _LISTS else _FEWEST_USES)]
            for kind, source in sources.items()
        }

        def example(kind: str, chance: Random) -> Example:
            vocabulary = chance.choice(spellings[kind])
            told = example_of((sources[kind](chance),), vocabulary, replace(plan.template, start=(vocabulary.end,)))
            return Example([ids[vocabulary.pieces[token]] for token in told.ids], told.scored)

        weights = [share / sum(example(kind, chance).inputs for _ in range(200)) for kind, share in _SHARES.items()]
        return lambda _, chance: example(chance.choices(list(_SHARES), weights)[0], chance)


def _thinned(vocabulary: Vocabulary, words: dict[bytes, int], fewest_uses: int) -> Vocabulary:
    """Without the joined pieces that the words use less often. The longest go first, leaving their uses to others."""
    pieces = set(vocabulary.pieces[: vocabulary.unknown])
    for length in sorted({len(piece) for piece in pieces} - {1}, reverse=True):
        uses = piece_uses(Vocabulary.of(pieces), words)
        pieces -= {piece for piece in pieces if len(piece) == length and uses[piece] < fewest_uses}
    return vocabulary.with_pieces(pieces)


def _item(words: list[str], chance: Random) -> str:
    word = chance.choice(words)
    while not is_gentle(word):
        word = chance.choice(words)
    return word[0].upper() + word[1:] if chance.random() < 0.7 else word


def _sample(source: Source, characters: int, chance: Random) -> list[str]:
    texts = []
    while characters > 0:
        texts.append(source(chance))
        characters -= len(texts[-1])
    return texts


def main() -> None:
    run_recipe("base-multilingual", Recipe(read, MultilingualTask()), "auto", BASE, 14_000)


if __name__ == "__main__":
    main()
