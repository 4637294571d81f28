"""Running a model's schedule on the emulator one part at a time, to look at what each part leaves in memory."""

import struct

import numpy as np
from numpy.typing import NDArray

from bitflow_host.build.assembler import assemble_kernels, layout
from bitflow_host.build.hexfile import build_hex
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.model.weights import Weights

# Each byte that it is sent names the mailbox word of a part to run.
_PROGRAM = """
from machine import mem32
from microbit import uart
from bitflow_flash import address_of, call
import bitflow_forward
mailbox, counts = bytearray({mailbox_size}), bytearray({counts_size})
kept = bitflow_forward.plan(address_of(mailbox), address_of(counts))
print(address_of(mailbox), address_of(counts))
while True:
    for part in uart.read() or b"":
        call(mem32[address_of(mailbox) + part], mailbox, 0, {run})
        uart.write(b".")
"""


class SteppedBoard:
    def __init__(self, weights: Weights) -> None:
        self._size = weights.config.vocabulary_size
        run = assemble_kernels().entry("run")
        program = _PROGRAM.format(mailbox_size=layout().MAILBOX_SIZE, counts_size=2 * self._size, run=run)
        self.machine = Microbit(build_hex(weights, program.encode()), seed=0)
        self._port = EmulatedSerial(self.machine, timeout=10)
        self._mailbox, self._counts = map(int, self._port.readline().split())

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

    def floats(self, count: int) -> NDArray[np.float32]:
        return np.frombuffer(self.machine.read_memory(self.word(layout().LOGITS), 4 * count), np.float32)

    def logits(self) -> NDArray[np.float32]:
        return self.floats(self._size) - np.float32(layout().LOGIT_OFFSET)

    def set_counts(self, counts: NDArray[np.integer]) -> None:
        self.machine.write_memory(self._counts, counts.astype("<u2").tobytes())

    def shortlist(self) -> NDArray[np.bool_]:
        """Which tokens the latest shortcut through the head kept."""
        at = self.word(layout().DRAW_PART)
        while self._word_at(at) != assemble_kernels().entry("make_shortlist"):
            at += 4
        marks = self.machine.read_memory(self._word_at(at + 4) + layout().SHORTLIST_BITS, -(-self._size // 32) * 4)
        return np.unpackbits(np.frombuffer(marks, "<u4").byteswap().view(np.uint8))[: self._size].astype(bool)

    def _word_at(self, address: int) -> int:
        return int.from_bytes(self.machine.read_memory(address, 4), "little")
