"""What a text is like, worked out once for all the choices that follow from it."""

import zlib
from functools import cached_property
from random import Random

from bitflow_exporter.reading import Corpus, size_in_bytes
from bitflow_exporter.text.learn_vocabulary import count_words
from bitflow_exporter.training.plan import first_bytes
from bitflow_exporter.writer.splicing import ProseSplicer, Splicer
from bitflow_host.model.vocabulary import Vocabulary

# A twentieth of a few pages is too little to choose a model by, and too much to lose, so none of them is held out.
FEW_PAGES = 60_000
SCRIPT_BYTES = 100_000
_HELD_OUT_SHARE, _MOST_HELD_OUT, _SCORED_TRAINING_BYTES = 0.05, 150_000, 8_000
_LONGEST_NAME = 20  # bytes


class Profile:
    def __init__(self, corpus: Corpus, by_content: bool = True) -> None:
        """With `by_content`, a text that has grown holds out much the same documents, which no earlier run learnt."""
        self.corpus, self.size = corpus, size_in_bytes(corpus.documents)
        self.is_script = corpus.is_conversation and self.size < SCRIPT_BYTES  # a few conversations
        self.has_spare = not self.is_script and self.size >= FEW_PAGES
        shuffled = Random(0).sample(corpus.documents, len(corpus.documents))
        if by_content and self.has_spare:
            shuffled.sort(key=lambda document: zlib.crc32("".join(document).encode()))
        spare = first_bytes(shuffled[: int(len(shuffled) * _HELD_OUT_SHARE * self.has_spare)], _MOST_HELD_OUT)
        self.training = shuffled[len(spare) :]
        self.held_out = spare or first_bytes(shuffled, _SCORED_TRAINING_BYTES)  # or some of the training text
        self._words: dict[tuple[bool, bool], dict[bytes, int]] = {}

    @cached_property
    def texts(self) -> list[str]:
        return [text for document in self.training for text in document]

    @cached_property
    def to_spell(self) -> list[str]:
        """What a vocabulary is learnt from: the training text, and every character of the rest."""
        return self.texts + sorted(set().union(*self.corpus.texts()))

    def words(self, style: Vocabulary) -> dict[bytes, int]:
        """The commonest, spelt as `style` spells them."""
        spelling = style.implies_spaces, style.folds_case
        if spelling not in self._words:
            self._words[spelling] = count_words(self.to_spell, style)
        return self._words[spelling]

    @property
    def is_names(self) -> bool:
        names = sum(text[:1].isalpha() and len(text.encode()) <= _LONGEST_NAME for text in self.texts)
        return 2 * names > len(self.texts)

    @property
    def is_prose(self) -> bool:
        return self.corpus.kind == "prose"

    @cached_property
    def splicer(self) -> Splicer:
        return (ProseSplicer if self.is_prose else Splicer)(self.texts)
