"""A board that speaks the protocol and has no model, for tests of the page that the emulator would only slow down."""

import zlib
from urllib.parse import unquote

_SIZE = 100
_END = _SIZE - 2


class MockBoard:
    """It writes `words`. While `hold_at` is the start of its next line, time stands still."""

    def __init__(self, kind, words=(" Please", " tell", " a", " grown-up.")):
        self.kind, self.words = kind, words
        self.board, self.seconds, self.is_plugged_in = self, 0.0, True
        self.asked, self.lines, self.hold_at, self.typed = [], [], None, b""

    def write(self, data):
        if b"\x18" in data:
            self.lines = []
        self.typed = (self.typed + data).rpartition(b"\x18")[2]
        if self.typed.endswith((b"\r", b"\n")):
            self.lines, self.typed = self.reply_to(self.typed[:-1]), b""

    def reply_to(self, checked_request):
        request = checked_request.partition(b" ")[2]
        lines = [f"{line}\r\n".encode() for line in self._answer(request.decode())]
        return [*lines, b"#%08x\r\n" % zlib.crc32(request + b"".join(lines))]

    def reset(self):
        self.lines = []

    def read_until(self, _):
        if self.lines and self.hold_at and self.lines[0].startswith(self.hold_at):
            return b""
        self.seconds += 0.002 if self.lines else 0.1
        return self.lines.pop(0) if self.lines else b""

    def _answer(self, request):
        if request == "INFO":
            checksum = zlib.crc32(self.kind.encode())
            return [f"INFO:firmware=1 model=mock checksum={checksum:08x} vocabulary={_SIZE} free=1 kind={self.kind}"]
        if not request.startswith(("ASK:", "CHOOSE:")):
            return ["ERR:unknown request"]
        text, *options = request.partition(":")[2].split("|")
        self.asked.append({"text": unquote(text), **dict(option.split("=") for option in options[1:])})
        if request.startswith("CHOOSE:"):
            return ["C:0.968 lights%7Con" if "light" in text else "C:0.2"]
        tokens = [f"T:{id_} 7ms E{id_ % 3} {word}" for id_, word in enumerate(self.words)]
        return ["S:1,2", *tokens, f"T:{_END} 7ms E0 ", "O:"]
