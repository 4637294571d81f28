"""The firmware on the emulator, spoken to byte by byte with no client in between."""

import struct
from functools import cached_property

import numpy as np

from bitflow_host.bench.stepping import find_mailbox
from bitflow_host.build.assembler import layout
from bitflow_host.build.hexfile import build_hex
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.model.config import Config

RAM = (0x20000000, 0x20000)
TINY = Config(120, 16, 1, 1, 8, 16, 2, expert_width=8, recall_window=16, token_shift=True, tied_head=True)


class RawBoard:
    def __init__(self, weights, program=None, seed=0, damage=None):
        self.weights = weights
        self.machine = Microbit(build_hex(weights, program), seed=seed)
        if damage:
            damage(self.machine)
        self.port = EmulatedSerial(self.machine, timeout=10)
        if program is None:
            self.greeting = self.line()
            if self.greeting == b"READY":
                self.free = int(self.line().removeprefix(b"free="))

    def line(self):
        line = self.port.readline()
        assert line.endswith(b"\r\n"), line
        return line[:-2]

    def reply(self):
        lines = [self.line()]
        while lines[-1].startswith((b"S:", b"T:")):
            lines.append(self.line())
        return lines

    def request(self, line, ending=b"\n"):
        self.port.write((line.encode() if isinstance(line, str) else line) + ending)
        return self.reply()

    def is_silent(self, seconds=0.1):
        self.machine.run(seconds)
        return not self.port.in_waiting

    def free_heap(self):
        return int(self.request("INFO")[0].rsplit(b"=")[-1])

    def logits_after(self, tokens):
        """Feed in the tokens from the last request's state. Returns the logits and the expert after each."""
        logits_at, size, mailbox = (
            self.mailbox_word(layout().LOGITS),
            self.weights.config.vocabulary_size,
            self._mailbox,
        )
        logits, experts = [], []
        for token in tokens:
            self.machine.write_memory(mailbox + layout().TOKEN, struct.pack("<I", token))
            # Greedy sampling with no penalty leaves the logits as they were.
            experts.append(int(self.request("GEN:|1|keep=1|temp=0|penalty=0")[1].rsplit(b"E")[-1]))
            logits.append(np.frombuffer(self.machine.read_memory(logits_at, 4 * size), np.float32))
        return np.array(logits) - layout().LOGIT_OFFSET, experts

    def mailbox_word(self, offset):
        return int.from_bytes(self.machine.read_memory(self._mailbox + offset, 4), "little")

    @cached_property
    def _mailbox(self):
        return find_mailbox(self.machine)


def ids_in(line):
    return [int(field) for field in line[2:].split(b",") if field]
