"""What a board does in place of serving, when its model or kernels are missing. This file is not packed."""

from microbit import display, sleep, uart


def complain(problem: str) -> None:
    """On the LEDs, and in reply to every request."""
    display.scroll(problem, wait=False, loop=True)
    while True:
        print("ERR:" + problem)
        while (uart.read(1) or b"") <= b" ":  # until a request starts
            sleep(1)
        while uart.read(1) not in (b"\r", b"\n"):
            pass
