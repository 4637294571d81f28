"""The real firmware on an emulated board, behind a cable that misbehaves when told to."""

from dataclasses import replace
from functools import cache

import serial

from bitflow_host.build.hexfile import build_hex
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.model.config import Config
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template
from random_models import random_model

# With a character in two halves, the bytes that the protocol escapes, terminal codes, and the board's own greeting.
PIECES = [bytes([byte]) for byte in b"abcdefghijklmnopqrstuvwxyz %|\n\x07\xc3\xa9"] + [b"\x1b[2J", b"READY", b" cat"]
VOCABULARY = Vocabulary.of(PIECES)
_CONFIG = Config(len(VOCABULARY), 16, 1, 2, 16, 16, 3, expert_width=16)
STORY_MODEL = replace(random_model(_CONFIG, vocabulary=VOCABULARY), temperature=3.0)
CHAT_MODEL = replace(STORY_MODEL, template=Template((VOCABULARY.end,), (VOCABULARY.prompt_end,)), temperature=1.5)
LABELS = ("lights_on", "50% | off", "café", "x" * 255)
LABELS_MODEL = replace(random_model(replace(_CONFIG, labels=len(LABELS)), vocabulary=VOCABULARY), labels=LABELS)

hex_of = cache(build_hex)


class FaultyPort(EmulatedSerial):
    """`request_faults` edit the next requests, one each, but not the probes before them.

    `line_faults` edit the board's lines, by their start.
    """

    def __init__(self, model=STORY_MODEL, program=None, board=None):
        super().__init__(board or Microbit(hex_of(model, program), seed=1))
        self.requests, self.request_faults, self.line_faults, self.stale_lines = [], [], [], []
        self.is_plugged_in = True

    def write(self, data):
        self._require_cable()
        if data.startswith(b"#"):
            self.requests.append(data[10:])
            if self.request_faults:
                data = self.request_faults.pop(0)(data)
        return super().write(data)

    def read_until(self, expected=b"\n", size=None):
        self._require_cable()
        line = self.stale_lines.pop(0) if self.stale_lines else super().read_until(expected, size)
        if self.line_faults and line.startswith(self.line_faults[0][0]):
            return self.line_faults.pop(0)[1](line)
        return line

    def spoil_token(self, place, fault):
        self.line_faults += [(b"T:", lambda line: line)] * place + [(b"T:", fault)]

    def forge_token(self, place, piece):
        """The board seems to write this piece, as long as nobody reads as far as the reply's check."""
        self.spoil_token(place, lambda line: b" ".join([*line.split(b" ")[:3], piece]) + b"\r\n")

    def reset_during(self, line):
        """A fault: the board restarts just before it would have ended this line."""
        self.board.reset()
        self.reset_input_buffer()
        return line[:-2]

    def unplug_during(self, line):
        self.is_plugged_in = False
        return line[:3]

    def type(self, *keystrokes):
        for keys in keystrokes:
            self.write(keys)
            self.board.run(0.3)

    def _require_cable(self):
        if not self.is_plugged_in:
            raise serial.SerialException("device reports readiness to read but returned no data")
