"""Shake the board, and it tells the start of a new story aloud."""

import speech
from microbit import Image, accelerometer, display, sleep

import bitflow

START = "Once upon a time"

if bitflow.kind == "text":
    while True:
        display.show(Image.HAPPY)
        if accelerometer.was_gesture("shake"):
            story = START + "".join(bitflow.generate(START, tokens=40))
            print(story)
            for word in story.split():
                speech.say(word)
        sleep(20)
else:
    print("This program needs a model that writes stories, such as stories.")
    display.scroll("wrong model")
