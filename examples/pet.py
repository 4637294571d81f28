"""Pip the dog, who remembers your name until you type "forget me".

The conversations of pet.txt are model-written. Each has another name, so that Pip learns to copy any name.

    bitflow train examples/pet.txt -o pet
    bitflow export pet -o pet.bin
    bitflow run examples/pet.py --emulator --model pet.bin
"""

from microbit import Image, display

import bitflow


def talk() -> None:
    display.show(Image.HAPPY)
    while True:
        try:
            said = input("> ")
        except EOFError:
            break
        if said.strip().lower() == "forget me":
            bitflow.forget()
            display.show(Image.CONFUSED)
        elif said.strip():
            answer = bitflow.reply(said)
            print(answer)
            display.show(Image.ASLEEP if "Zzz" in answer else Image.HAPPY)


if bitflow.kind in ("chat", "labels"):
    talk()
else:
    print("This program needs a model that answers. Train one on pet.txt, or use chat.")
    display.scroll("wrong model")
