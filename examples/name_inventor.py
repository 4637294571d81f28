"""Press A for a new name for a dragon. Try other animals, and other temperatures."""

from microbit import button_a, display, sleep

import bitflow


def invent_name() -> str:
    for _ in range(10):
        text = "".join(bitflow.generate("Once upon a time, there was a dragon named", tokens=6, temperature=1.3))
        name = ""
        for letter in text.strip():
            if not letter.isalpha():
                break
            name += letter
        if name:
            return name
    return "This model has no ideas for a name."


if bitflow.kind == "text":
    while True:
        if button_a.was_pressed():
            name = invent_name()
            print(name)
            display.scroll(name, wait=False)
        sleep(20)
else:
    print("This program needs a model that writes stories, such as stories.")
    display.scroll("wrong model")
