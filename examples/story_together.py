"""Write a story with your board. A shows its next guess at what comes next, and B takes the one that is showing.

Shake the board to hear the story so far. It needs no laptop.
"""

import speech
from microbit import accelerometer, button_a, button_b, display, sleep

import bitflow

START = "Once upon a time"
GUESSES = 6
LONGEST_STORY = 1000  # the board reads the whole story before each guess


def pick(story: str) -> str:
    """Returns the guess that was taken. An empty one ends the story."""
    guesses = [piece for piece, _ in bitflow.predict(story, GUESSES)] or [""]
    showing = 0
    while True:
        guess = guesses[showing % len(guesses)]
        display.scroll(" ".join(guess.split()) or ("(gap)" if guess else "THE END"), 80, wait=False, loop=True)
        while not button_a.was_pressed():
            if button_b.was_pressed():
                return guess
            if accelerometer.was_gesture("shake"):
                say(story)
            sleep(20)
        showing += 1


def say(story: str) -> None:
    for word in story.split():
        speech.say(word)


def write_together() -> None:
    story = START
    display.scroll(story, 80)
    while len(story) < LONGEST_STORY:
        guess = pick(story)
        if not guess:
            break
        story += guess
        print(story)
    say(story)


if bitflow.kind == "text":
    while True:
        write_together()
else:
    print("This program needs a model that writes stories, such as stories.")
    display.scroll("wrong model")
