"""Cutting a line into words, as the dictionaries and the board's vocabulary know them."""

import re
import unicodedata

UNSPACED = "\u2e80-\u9fff"  # Chinese and Japanese put no spaces between words, so each character counts as one
_NO_LETTERS = r"\s!-/:-@\[-`{-¿\u2000-\u206f\u3000-\u303f！-／：-？"
# The end of "what's" or "we'll" says little, and is dropped. That of "can't" stays.
_WORD = re.compile(rf"((?![{_NO_LETTERS}])[{UNSPACED}]|[^{_NO_LETTERS}{UNSPACED}]+(?:'t\b)?)(?:'[a-z]{{1,2}}\b)?")


def words_of(line: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFC", line).lower().replace("’", "'"))


def without_accents(word: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
