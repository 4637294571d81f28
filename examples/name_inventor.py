"""Press A for a new name for a dragon. Try other animals, and other temperatures."""

from microbit import button_a, display, sleep

import bitflow


def invent_name() -> str:
    text = "".join(bitflow.generate("Once upon a time, there was a dragon named", tokens=6, temperature=1.3))
    name = ""
    for letter in text.strip():
        if not letter.isalpha():
            break
        name += letter
    return name or invent_name()


while True:
    if button_a.was_pressed():
        name = invent_name()
        print(name)
        display.scroll(name, wait=False)
    sleep(20)
