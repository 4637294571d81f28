"""Gentle sentences in other languages, retold with everyday words.

The sentences are translations in gettext catalogues, so each can be judged by its English. They come from games, whose
own words a pupil has little use for, so many words are swapped for others by their frequency in the language. The lists
of rude words have gaps, so a word that is swapped in must also be in those sentences or in the desktop's help pages.
"""

import json
import re
from collections import Counter, defaultdict
from importlib.resources import files
from itertools import accumulate
from pathlib import Path
from random import Random

import polib
from wordfreq import top_n_list, word_frequency

from bitflow_exporter.training.presets import GRIM
from bitflow_host.model.rude_words import rude_words_in

_WORD = re.compile(r"[^\W\d_]+")
_MARKUP = re.compile(r"[<>$|=^%{}\[\]\\@#_]")
_FIGHTING = re.compile(
    r"\b(attack|battle|slay|slain|undead|corpse|weapon|necro|slaughter|damage|destroy|curse|blast|fool)", re.I
)
_SHORTEST = 25  # characters. Shorter messages are mostly labels
_GRAMMAR_WORDS, _KNOWN_WORDS = 200, 20_000
_SWAPPED_SHARE, _REPEATED_SHARE = 0.4, 0.25
_ENDING = 2  # letters that a swap keeps, and with them most of the grammar
_MOST_SENTENCES = 6


class Language:
    def __init__(self, debian: Path, code: str, name: str) -> None:
        """`debian` holds the unpacked packages. `name` is the language's in English, as glin-profanity has it."""
        listed = json.loads((files("glin_profanity") / f"data/dictionaries/{name}.json").read_bytes())["words"]
        self._rude = {word.lower() for word in listed}
        self._rude_stems = tuple(word for word in self._rude if len(word) > 4)
        self.sentences = sorted(set(filter(self._is_polite, _gentle_translations(debian, code))))
        pages = [path.read_text("utf-8") for path in debian.glob(f"usr/share/help/{code}*/*/*.page")]
        uses = Counter(word for text in self.sentences + pages for word in _WORD.findall(text.lower()))
        self.words = [word for word in top_n_list(code, _KNOWN_WORDS) if uses[word] > 1 and self._is_polite(word)]
        self._ranks = {word: rank for rank, word in enumerate(self.words)}
        by_ending = defaultdict(list)
        for word in self.words[_GRAMMAR_WORDS:]:
            by_ending[word[-_ENDING:]].append(word)
        self._swaps = {
            ending: (words, list(accumulate(word_frequency(word, code) for word in words)))
            for ending, words in by_ending.items()
        }

    def passage(self, sentences: list[str], chance: Random) -> str:
        """A few of the sentences, in which words come up again as they would in a story."""
        used: dict[str, str] = {}

        def swap(found: re.Match[str]) -> str:
            word = found[0].lower()
            rank, ending = self._ranks.get(word), word[-_ENDING:]
            if ending not in self._swaps or (rank is not None and rank < _GRAMMAR_WORDS):
                return found[0]
            if ending in used and chance.random() < _REPEATED_SHARE:
                word = used[ending]
            elif chance.random() < _SWAPPED_SHARE or (rank is None and found[0].istitle()):
                words, frequencies = self._swaps[ending]
                word = chance.choices(words, cum_weights=frequencies)[0]
            used[ending] = word
            return word.capitalize() if found[0][0].isupper() else word

        text = chance.choice(" \n").join(chance.choices(sentences, k=chance.randint(1, _MOST_SENTENCES)))
        return _WORD.sub(swap, text.replace("’", chance.choice("’''")).replace("\xa0", " "))

    def _is_polite(self, text: str) -> bool:
        words = _WORD.findall(text.lower())
        return not (
            any(word in self._rude or word.startswith(self._rude_stems) for word in words) or rude_words_in(words)
        )


def _gentle_translations(debian: Path, code: str) -> list[str]:
    paths = [path for path in sorted(debian.rglob("*.mo")) if path.parts[-3].split("_")[0] == code]
    return [
        " ".join(entry.msgstr.split())
        for path in paths
        for entry in polib.mofile(str(path))
        if len(entry.msgstr) >= _SHORTEST
        and entry.msgstr != entry.msgid
        and not (_MARKUP.search(entry.msgstr) or GRIM.search(entry.msgid) or _FIGHTING.search(entry.msgid))
        and not rude_words_in([entry.msgid])
    ]
