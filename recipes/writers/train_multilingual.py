"""Train `base-multilingual` from `base`: other languages and lists of words, in long pieces and short."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from random import Random

from languages import Language
from sources import EVERY_BYTE, data_of, gentle, run

from bitflow_exporter.reading import Corpus, Document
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

# Every language has a list of rude words to leave out. The numbers are shares of the tokens.
_LANGUAGES = {
    "spanish": ("es", 9), "french": ("fr", 9), "german": ("de", 9), "portuguese": ("pt", 6), "italian": ("it", 6),
    "russian": ("ru", 5), "dutch": ("nl", 4), "polish": ("pl", 4), "swedish": ("sv", 3), "danish": ("da", 2),
    "turkish": ("tr", 3), "czech": ("cs", 2), "finnish": ("fi", 2), "hungarian": ("hu", 2),
}  # fmt: skip
_PASSAGES = {name: share for name, (_, share) in _LANGUAGES.items()} | {"books": 4, "poems": 2}
_LISTS = {"dictionary": 20, "names": 5, "foreign words": 3}
_SHARES = _PASSAGES | _LISTS
_PAGE, _VOCABULARY_SAMPLE = 20_000, 30_000  # characters; the second for each share
# Fine-tuning spells a list or an unknown language in short pieces. To practise that, a page may lose the pieces that it
# uses less often than one of these.
_FEWEST_USES, _FEWEST_USES_IN_LISTS = (0, 0, 0, 0, 120), (120, 300, 1000)

Source = Callable[[Random], str]


@cache
def languages_in(data: Path) -> dict[str, Language]:
    return {name: Language(data / "debian", code, name) for name, (code, _) in _LANGUAGES.items()}


def read(options: Options) -> Corpus:
    languages = languages_in(data_of(options))
    sentences: list[Document] = [(sentence,) for language in languages.values() for sentence in language.sentences]
    return Corpus(sentences, ", ".join(f"{len(each.sentences):,} {name}" for name, each in languages.items()))


def sources_of(options: Options, corpus: Corpus) -> dict[str, Source]:
    data, training = data_of(options), set(Profile(corpus).training)
    languages = languages_in(data)
    # The texts on which fine-tuning is measured must stay unseen, and so must their plurals.
    reserved = {line.lower() for path in data.glob("small/*") for line in path.read_text("utf-8").splitlines()}
    dictionary = gentle(data / "debian/usr/share/dict/american-english-huge", "lines")
    lists = {
        "dictionary": [
            word for (word,) in dictionary if word.isalpha() and not {word.lower(), word.lower()[:-1]} & reserved
        ],
        "names": [name for (name,) in gentle(data / "names.txt", "lines")],
        "foreign words": [word for language in languages.values() for word in language.words],
    }
    passages = {
        "books": [text for (text,) in gentle(data / "picture-books.txt", "passages")],
        "poems": [text for (text,) in gentle(data / "tang-poems.txt", "paragraphs")],
    }
    sources: dict[str, Source] = {
        name: partial(language.passage, [each for each in language.sentences if (each,) in training])
        for name, language in languages.items()
    }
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
        planned = replace(usual, config=LARGEST, vocabulary=vocabulary, most_steps=options.steps, allowed_words=())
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
    return word.capitalize() if chance.random() < 0.7 else word


def _sample(source: Source, characters: int, chance: Random) -> list[str]:
    texts = []
    while characters > 0:
        texts.append(source(chance))
        characters -= len(texts[-1])
    return texts


if __name__ == "__main__":
    run(Recipe(read, MultilingualTask()), "auto", BASE)
