"""What the buttons do: A scrolls a new story across the LEDs, and B speaks one. Labels stand in for stories."""

from random import randrange
from typing import TYPE_CHECKING

import speech
from microbit import Image, button_a, button_b, display, sleep, uart
from micropython import const
from utime import ticks_add, ticks_diff, ticks_ms

import bitflow
from bitflow_engine import label_count

if TYPE_CHECKING:
    from collections.abc import Iterable

_COLUMN_MS = const(80)
_LONGEST_WORD = const(20)  # text without spaces is told in parts, since speech refuses long input


def tell(aloud: bool) -> None:
    """Goes on until the story ends, a button is pressed, or a request arrives."""
    if label_count:
        _tell_pieces([__import__("bitflow_labeller").label(randrange(label_count)).decode()], aloud)
    elif bitflow.kind != "ids":
        _tell_pieces(bitflow.generate(), aloud)
    display.show(Image.HAPPY)


def _tell_pieces(pieces: "Iterable[str]", aloud: bool) -> None:
    word = ""
    for piece in pieces:
        for character in piece:
            if character > " ":
                word += character if character <= "~" else "?"  # the font and the voice have ASCII only
            if word and (character <= " " or len(word) == _LONGEST_WORD):
                if not _tell(word, aloud):
                    return
                word = ""
    if word:
        _tell(word, aloud)


def _tell(word: str, aloud: bool) -> bool:
    """Returns whether to go on."""
    end = ticks_ms()
    if aloud:
        speech.say(word)
    else:
        # Scrolling in the background leaves us free to empty the UART before it overflows.
        display.scroll(word, _COLUMN_MS, wait=False, monospace=True)
        end = ticks_add(end, _COLUMN_MS * (6 * len(word) + 4))
    while not (uart.any() or button_a.was_pressed() or button_b.was_pressed()):
        if ticks_diff(end, ticks_ms()) <= 0:
            return True
        sleep(2)
    display.scroll("", 0)  # a picture alone would leave the word scrolling
    return False
