"""Writes a tune and plays it. Press A for another.

The tunes of tunes.txt are model-written, in the notation of `music.play`: c4:2 is C, in octave 4, for 2 ticks.

    bitflow train examples/tunes.txt --split lines -o tunes
    bitflow export tunes -o tunes.bin
    bitflow run examples/tune_writer.py --emulator --model tunes.bin
"""

import music
from microbit import Image, button_a, display, sleep

import bitflow


def is_note(word: str) -> bool:
    return len(word) == 4 and word[0] in "abcdefg" and word[1] in "345" and word[2] == ":" and word[3] in "12468"


def new_tune() -> "list[str]":
    """Empty if the model writes no notes."""
    for _ in range(3 if bitflow.kind == "text" else 0):
        # A model can misspell a note, and `music.play` would stop the program at it.
        notes = [word for word in "".join(bitflow.generate("", tokens=100, temperature=1)).split() if is_note(word)]
        if notes:
            return notes
    return []


tune = new_tune()
while tune:
    print(" ".join(tune))
    display.show(Image.MUSIC_QUAVER)
    music.play(tune)
    display.clear()
    while not button_a.was_pressed():
        sleep(20)
    tune = new_tune()
print("This program needs a model that writes tunes. Train one on tunes.txt.")
display.scroll("wrong model")
