"""Two boards take turns at one story. Put this on both, and press A on one of them."""

import radio
from microbit import button_a, display, sleep

import bitflow

LONGEST_STORY = 240  # a radio message holds a little more


def add_to(story: str) -> None:
    """Write the next sentence, and pass the story on."""
    sentence = ""
    for piece in bitflow.generate(story, tokens=30):
        sentence += piece
        if "." in piece:
            break
    print(story + sentence)
    display.scroll(sentence, 80)
    if sentence and len((story + sentence).encode()) <= LONGEST_STORY:
        radio.send(story + sentence)


if bitflow.kind == "text":
    radio.config(length=251, group=7)
    radio.on()
    while True:
        if button_a.was_pressed():
            add_to("Once upon a time")
        heard = radio.receive()
        if heard:
            add_to(heard)
        sleep(20)
else:
    print("This program needs a model that writes stories, such as stories.")
    display.scroll("wrong model")
