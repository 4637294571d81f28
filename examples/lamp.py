"""A lamp that obeys requests, typed or from the radio. It passes typed ones on, so that other lamps obey too.

The lines of lamp.csv are model-written. Add your own.

    bitflow train examples/lamp.csv --labels -o lamp
    bitflow export lamp -o lamp.bin
    bitflow run examples/lamp.py --emulator --model lamp.bin
    bitflow flash --model lamp.bin --main examples/lamp.py
"""

import radio
from microbit import Image, display, sleep, uart

import bitflow

LONGEST_REQUEST = 200  # bytes; a radio message holds a little more
USUAL, BRIGHTEST, STEP = 5, 9, 2


def glow(level: int) -> None:
    display.show(Image((str(level) * 5 + ":") * 5))


def obey(request: str, level: int) -> int:
    """Returns the lamp's new brightness."""
    label, confidence = bitflow.choose(request)
    print("%s (%.2f)" % (label or "not understood", confidence))
    if label == "on":
        level = level or USUAL
    elif label == "off":
        level = 0
    elif label == "brighter":
        level = min(level + STEP, BRIGHTEST)
    elif label == "dimmer":
        level = max(level - STEP, min(level, 1))
    elif label == "blink":
        for flash in (BRIGHTEST, 0) * 3:
            glow(flash)
            sleep(150)
    else:
        display.show(Image.HEART if label == "heart" else Image.CONFUSED)
        sleep(1000)
    glow(level)
    return level


def listen() -> None:
    radio.config(length=251, group=8)
    radio.on()
    level, typed = 0, b""
    while True:
        byte = uart.read(1)
        if byte in (b"\r", b"\n"):
            if typed and len(typed) <= LONGEST_REQUEST:
                radio.send(typed.decode())
                level = obey(typed.decode(), level)
            elif typed:
                print("too long")
            typed = b""
        elif byte:
            typed = typed[:LONGEST_REQUEST] + byte
        else:
            heard = radio.receive()
            if heard:
                level = obey(heard, level)
            sleep(2)


if bitflow.kind == "labels":
    listen()
else:
    print("This program needs a model of labels. Train one on lamp.csv.")
    display.scroll("wrong model")
