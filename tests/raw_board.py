"""The firmware on the emulator, spoken to byte by byte with no client in between."""

import struct
from functools import cached_property

import numpy as np

from bitflow_host.build.assembler import assemble_kernels, layout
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
        logits_at, size, mailbox = self._sampler_arguments
        logits, experts = [], []
        for token in tokens:
            self.machine.write_memory(mailbox + layout().TOKEN, struct.pack("<I", token))
            # Greedy sampling with no penalty leaves the logits as they were.
            experts.append(int(self.request("GEN:|1|keep=1|temp=0|penalty=0")[1].rsplit(b"E")[-1]))
            logits.append(np.frombuffer(self.machine.read_memory(logits_at, 4 * size), np.float32))
        return np.array(logits) - layout().LOGIT_OFFSET, experts

    def mailbox_word(self, offset):
        return int.from_bytes(self.machine.read_memory(self._sampler_arguments[2] + offset, 4), "little")

    @cached_property
    def _sampler_arguments(self):
        ram = np.frombuffer(self.machine.read_memory(*RAM), np.uint32)
        is_call = (ram[:-2] == assemble_kernels().entry("sample")) & (ram[2:] == self.weights.config.vocabulary_size)
        at = np.flatnonzero(is_call)[0]
        return ram[at + 1 : at + 4].tolist()


def ids_in(line):
    return [int(field) for field in line[2:].split(b",") if field]
