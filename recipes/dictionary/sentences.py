"""The sentences from which a dictionary learns how much each word counts, and what it means among others."""

import re
from collections.abc import Iterable
from pathlib import Path
from random import Random

from bitflow_exporter.reading import Reading, read_corpus

_SENTENCE_END = re.compile(r'(?<=[.!?])["”»]?\s+|\n')
_FEWEST_WORDS, _MOST_WORDS = 2, 22
_TATOEBA_LANGUAGES = "cs cy da de el es fi fr hu id it nb nl pl pt ro ru sv tr uk"
_MOST_OF_A_KIND, _FEWEST_READ = 12_000, 20_000


def sentences_in(data: Path, language: str) -> list[str]:
    """Some are there more than once, so that they count for more."""
    if language != "en":
        books = _sentences(_lines(data / f"languages/{language}-books.txt"))
        own = books + [line.split("\t")[0] for line in _lines(data / f"languages/{language}-sentences.tsv")]
        return own * -(-_FEWEST_READ // len(own))
    pairs = [line for code in _TATOEBA_LANGUAGES.split() for line in _lines(data / f"languages/{code}-sentences.tsv")]
    requests = [line for line, _ in read_corpus([data / "commands-train.csv"], Reading(columns="1,2")).documents]
    chat = _sentences(read_corpus([data / "chat-everyday.jsonl", data / "chat-smalltalk.jsonl"]).texts())
    return [
        *requests * 2,
        *_some(chat) * 2,
        *_some(_lines(data / "requests.txt")),
        *sorted({pair.split("\t")[1] for pair in pairs}),
        *_some(_sentences(_lines(data / "picture-books.txt"))),
        *_some(_sentences(_lines(data / "stories-train.txt")[:30_000])),
    ]


def unrelated_lines(language: str) -> list[str]:
    """Model-written lines about many things."""
    return _lines(Path(__file__).with_name(f"unrelated-{language}.txt"))


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def _sentences(texts: Iterable[str]) -> list[str]:
    parts = (part.strip('"“«» ') for text in texts for part in _SENTENCE_END.split(text))
    return [part for part in parts if _FEWEST_WORDS <= len(part.split()) <= _MOST_WORDS]


def _some(lines: Iterable[str]) -> list[str]:
    distinct = sorted(set(lines))
    return Random(0).sample(distinct, min(len(distinct), _MOST_OF_A_KIND))
