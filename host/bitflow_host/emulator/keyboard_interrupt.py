"""Holding Ctrl-C back until the board is between two steps."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_ctrl_c() -> Iterator[list[int]]:
    """Yield a list that fills if Ctrl-C is pressed, and deliver the signal on the way out.

    Raised inside one of Unicorn's callbacks, a KeyboardInterrupt would be swallowed or leave a peripheral half updated.
    """
    caught: list[int] = []
    if threading.current_thread() is not threading.main_thread():  # only that thread is sent signals
        yield caught
        return
    previous = signal.signal(signal.SIGINT, lambda number, _frame: caught.append(number))
    try:
        yield caught
    finally:
        signal.signal(signal.SIGINT, previous)
        if caught:
            signal.raise_signal(signal.SIGINT)
