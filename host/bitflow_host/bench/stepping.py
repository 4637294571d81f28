"""Running a model's schedule on the emulator one part at a time, to look at what each part leaves in memory."""

import struct
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bitflow_host.build.assembler import layout
from bitflow_host.build.hexfile import build_hex
from bitflow_host.build.shrink import resident_entries
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.model.weights import Weights

_RAM = range(0x20000000, 0x20020000)
# Each byte that it is sent names the mailbox word of a part to run.
_PROGRAM = """
from machine import mem32
from microbit import uart
from bitflow_flash import address_of, call, load_model
buffers = load_model()
mailbox = address_of(buffers[0])
print(mailbox)
while True:
    for part in uart.read() or b"":
        call(mem32[mailbox + part], mailbox, 0, {run})
        uart.write(b".")
"""


def find_mailbox(machine: Microbit) -> int:
    """Its address on a board that has loaded a model. The trunk's calls come straight after it."""
    at, ram = layout(), np.frombuffer(machine.read_memory(_RAM.start, len(_RAM)), np.uint32)
    mailboxes = np.arange(_RAM.start, _RAM.stop, 4) - at.TRUNK_PART
    return int(mailboxes[(ram == mailboxes + at.WHOLE_MAILBOX_SIZE) & (mailboxes % 16 == 0)][0])


class SteppedBoard:
    def __init__(self, weights: Weights) -> None:
        self._size = weights.config.vocabulary_size
        self.machine = Microbit(build_hex(weights, _PROGRAM.format(run=resident_entries()["run"]).encode()), seed=0)
        self._port = EmulatedSerial(self.machine, timeout=10)
        self._mailbox = int(self._port.readline())

    def word(self, offset: int) -> int:
        """Of the mailbox."""
        return self._word_at(self._mailbox + offset)

    def set(self, offset: int, value: float) -> None:
        self.machine.write_memory(self._mailbox + offset, struct.pack("<f" if type(value) is float else "<I", value))

    def run(self, *parts: int) -> None:
        self._port.write(bytes(parts))
        if self._port.read(len(parts)) != b"." * len(parts):
            raise RuntimeError("The emulated board stopped.")

    def feed(self, token: int, *parts: int) -> None:
        """Run the trunk on a token, then any other parts."""
        self.set(layout().TOKEN, token)
        self.run(layout().TRUNK_PART, *parts)

    def read(self, tokens: Sequence[int]) -> None:
        """As a prompt is read: the last token is left in the mailbox."""
        at = layout()
        self.machine.write_memory(self.word(at.LOGITS), np.array(tokens[1:], "<u2").tobytes())
        for word, value in ((at.TOKEN, tokens[0]), (at.UNREAD, len(tokens) - 1), (at.CURSOR, self.word(at.LOGITS))):
            self.set(word, value)
        self.run(at.PROMPT_PART)

    def floats(self, count: int) -> NDArray[np.float32]:
        return np.frombuffer(self.machine.read_memory(self.word(layout().LOGITS), 4 * count), np.float32)

    def logits(self) -> NDArray[np.float32]:
        return self.floats(self._size) - np.float32(layout().LOGIT_OFFSET)

    def draw(self, seed: int, counts: NDArray[np.integer], *parts: int) -> int:
        """The token that these parts choose, after each token has been drawn so many times."""
        self.machine.write_memory(self.word(layout().COUNTS), counts.astype("<u2").tobytes())
        self.set(layout().RANDOM, seed)
        self.run(*parts)
        return self.word(layout().TOKEN)

    def _word_at(self, address: int) -> int:
        return int.from_bytes(self.machine.read_memory(address, 4), "little")
