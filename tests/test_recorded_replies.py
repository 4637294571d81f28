"""The client reads the recorded replies as they were meant. The page's tests read the same file."""

import json

import pytest
import serial

from bitflow_host.client import Board, Refused, ReplyLost, Sampling
from record_replies import PATH

ENTRIES = json.loads(PATH.read_text())


class PlaybackPort(serial.SerialBase):
    def __init__(self, entry):
        super().__init__()
        self.entry, self.unread, self.sent, self.seconds = entry, b"", b"", 0.0

    def write(self, data):
        self.sent += data
        for ending, answer in ((b"INFO\r", "info"), (self.entry["request"].encode("latin-1"), "reply")):
            if self.sent.endswith(ending):
                self.unread += self.entry[answer].encode("latin-1")

    def read_until(self, expected, size):
        self.seconds += 0.001 if self.unread else 0.1
        line, ending, self.unread = self.unread.partition(expected)
        return line + ending


def call(board, name, arguments):
    if name in ("predict", "choose"):
        return getattr(board, name)(**arguments)
    result = getattr(board, name)(arguments["text"], arguments["tokens"], Sampling(seed=arguments["seed"]))
    return result.read().text if name == "ask" else result


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["name"])
def test_a_recorded_reply(entry):
    board = Board(PlaybackPort(entry))
    assert board.info().kind == entry["kind"]
    if "error" in entry:
        with pytest.raises({"lost": ReplyLost, "refused": Refused}[entry["error"]]):
            call(board, entry["call"], entry["arguments"])
    else:
        assert json.loads(json.dumps(call(board, entry["call"], entry["arguments"]))) == entry["result"]
        assert not board.latest_reply or board.latest_reply.is_answer == (entry["kind"] != "text")
