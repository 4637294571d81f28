"""A weather station that takes requests such as "how warm is it" and "set the light to seventy".

The model says what a line asks for, and `bitflow.numbers` says how much. The lines of weather_station.csv are
model-written. Add your own.

    bitflow train examples/weather_station.csv --labels -o station
    bitflow export station -o station.bin
    bitflow run examples/weather_station.py --emulator --model station.bin
"""

import music
from microbit import Image, display, sleep, temperature

import bitflow

MOST_BEEPS = 10


def obey(request: str) -> str:
    """Returns what to say."""
    label, _ = bitflow.choose(request)
    numbers = bitflow.numbers(request)
    if label == "temperature":
        return "It is %d degrees." % temperature()
    if label == "compare":
        if not numbers:
            return "Compared with what? Try: is it above 20 degrees?"
        word = "above" if temperature() > numbers[0] else "below" if temperature() < numbers[0] else "exactly"
        return "It is %d degrees, which is %s %s." % (temperature(), word, numbers[0])
    if label == "light":
        if not numbers:
            return "How bright? Try: set the light to 70."
        share = min(max(numbers[0], 0), 100)
        display.show(Image((str(round(share * 9 / 100)) * 5 + ":") * 5))
        return "The light is at %d%%." % share
    if label == "beep":
        times = min(max(int(numbers[0]), 0), MOST_BEEPS) if numbers else 1
        for _ in range(times):
            music.pitch(880, 100)
            sleep(100)
        return "Beeps: %d." % times
    return "I can tell the temperature, set the light, and beep."


if bitflow.kind == "labels":
    while True:
        try:
            print(obey(input("> ")))
        except EOFError:
            break
else:
    print("This program needs a model of labels. Train one on weather_station.csv.")
    display.scroll("wrong model")
