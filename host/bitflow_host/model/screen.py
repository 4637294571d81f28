"""Keeping rude words out of a text. `firmware/kernels/text_screen.py` does the same on the board.

A word is held back for as long as it may turn out rude. If it does, it is left out whole, with the space before it.
The model is not steered, so every other word is the one that it meant.
"""

import re
from dataclasses import dataclass
from string import ascii_letters

from bitflow_host.model.rude_words import LETTER, rude_words

_TYPED_WORDS = 8
_IS_LETTER = re.compile(LETTER).fullmatch
_LEAD = re.compile(rb"[\xc0-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf7][\x80-\xbf]{0,2}")


@dataclass
class Screen:
    """Its fields are never changed in place, so a shallow copy goes its own way."""

    allowed_words: frozenset[str] | None  # None allows every word
    typed: tuple[str, ...] = ()  # the prompts' latest words that only start like rude ones
    word: str = ""
    held: str = ""
    is_begun: bool = False  # the word's start has been shown, or is the prompt's
    unfinished: bytes = b""  # the start of a character
    has_left_out: bool = False

    def take(self, piece: bytes, *, is_prompt: bool = False, ends_word: bool = False, is_last: bool = False) -> str:
        """Returns the text that may now be shown. `is_last` says that nothing follows for now."""
        text, start = self.held, 0  # what is held begins at `start`
        for character in self._characters(piece):
            if _IS_LETTER(character):
                if not self.word:
                    start = len(text.removesuffix(" "))
                self.word += character.lower() if character in ascii_letters else "é"
            else:
                had_own_space = self.is_begun or text[start : start + 1] == " "
                if self._end_word(is_prompt) and text[start:]:
                    text, self.has_left_out = text[:start], True
                    if character == " " and not had_own_space:
                        continue
            text += character
        if ends_word and self._end_word(is_prompt) and text[start:]:
            text, self.has_left_out = text[:start], True
        if is_last:
            is_held = self._is_rude(is_prompt) and not is_prompt
        else:
            is_held = self.allowed_words is not None and rude_words().may_start(self.word)
        shown, self.held = (text[:start], text[start:]) if is_held else (text, "")
        self.is_begun = self.is_begun if is_held else bool(self.word)
        return shown

    def _characters(self, piece: bytes) -> str:
        """Bytes that make none are dropped, so they cannot hide a word by splitting it."""
        data = self.unfinished + piece
        self.unfinished = next((data[-size:] for size in (1, 2, 3) if _LEAD.fullmatch(data[-size:])), b"")
        return data.decode(errors="ignore")

    def _end_word(self, is_prompt: bool) -> bool:
        """Returns whether it was rude."""
        is_rude = self._is_rude(is_prompt)
        self.word, self.is_begun = "", False
        return is_rude

    def _is_rude(self, is_prompt: bool) -> bool:
        word = self.word
        if self.allowed_words is None or word not in rude_words() or word in self.allowed_words or word in self.typed:
            return False
        if is_prompt and not rude_words().lists(word):
            self.typed = (*self.typed, word)[-_TYPED_WORDS:]
            return False
        return True
