"""Gentle text in other languages, retold with other words.

There are only a few dozen pages of each language, which a model would learn by heart. So each time that a passage is
read, some of its words are swapped for others of the language that end alike.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from random import Random

from gentle_text import gentle, is_gentle

_WORD = re.compile(r"[^\W\d_]+")
_SENTENCE = re.compile(r"\S.*?(?:[.!?…]+ ?[\"»”“]?(?= |$)|$)")
_GRAMMAR_WORDS = 100  # the commonest, which are never swapped
_SWAPPED_SHARES = (0, 0.3, 0.6)
_ENDING = 2  # letters that a swap keeps, and with them most of the grammar
_SENTENCES_A_PAGE, _MOST_LOOSE_SENTENCES = 12, 6


def pages_in(folder: Path, code: str) -> list[str]:
    """The language's picture books, cut into pages that have a sentence on each line."""
    path = folder / f"{code}-books.txt"
    books = [_SENTENCE.findall(" ".join(book.split())) for (book,) in gentle(path)] if path.exists() else []
    return [
        "\n".join(book[at : at + _SENTENCES_A_PAGE]) for book in books for at in range(0, len(book), _SENTENCES_A_PAGE)
    ]


def sentences_in(folder: Path, code: str) -> list[str]:
    """Each comes with its English, by which it can be judged."""
    rows = (folder / f"{code}-sentences.tsv").read_text("utf-8").splitlines()
    return [row.partition("\t")[0] for row in rows if is_gentle(row.partition("\t")[2])]


class Language:
    def __init__(self, pages: Sequence[str], sentences: Sequence[str]) -> None:
        self._pages, self._sentences = pages, sentences
        self._share_of_pages = sum(map(len, pages)) / sum(map(len, [*pages, *sentences]))
        uses = Counter(_WORD.findall(" ".join([*pages, *sentences])))
        self.words = [word for word, _ in uses.most_common()[_GRAMMAR_WORDS:] if len(word) > _ENDING + 1]
        alike = defaultdict(list)
        for word in self.words:
            alike[word.istitle(), word[-_ENDING:]].append(word)
        self._swaps = {word: words for words in alike.values() for word in words}

    def passage(self, chance: Random) -> str:
        """A page or a few sentences. A word that comes up again is swapped as before, so it can be recalled."""
        if chance.random() < self._share_of_pages:
            text = chance.choice(self._pages)
        else:
            text = "\n".join(chance.choices(self._sentences, k=chance.randint(1, _MOST_LOOSE_SENTENCES)))
        share = chance.choice(_SWAPPED_SHARES)
        words = [word for word in dict.fromkeys(_WORD.findall(text)) if word in self._swaps]
        swaps = {word: chance.choice(self._swaps[word]) for word in words if chance.random() < share}
        text = text.replace("\n", chance.choice("  \n")).replace("’", chance.choice("’''")).replace("\xa0", " ")
        return _WORD.sub(lambda word: swaps.get(word[0], word[0]), text)
