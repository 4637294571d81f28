"""A model of labels gives a stored answer whole, or says that it does not know, by every way of asking."""

import ast
from dataclasses import replace

import numpy as np
import pytest

from bitflow_host.client import Board, Refused
from bitflow_host.client.conversation import Conversation
from bitflow_host.model.weights import Quantised
from faulty_port import LABELS_MODEL, FaultyPort
from raw_board import RawBoard

LONG = ("50% | é\r\n\t猫 READY\n" * 100)[:1600].ljust(1600, "|")
LONG += "%" * (2000 - len(LONG.encode()))
ANSWERS = (LONG, "No, sorry.", "No phones.", "Nothing")
OTHERWISE = "Ask a teacher.\n100% | " * 20


def always(*scores, **changes):
    """A model that gives each answer the same score, whatever it is asked."""
    matrix = LABELS_MODEL.tensors["label"]
    tensors = {"label": replace(matrix, values=matrix.values * 0), "label_bias": Quantised(np.int8(scores), 0.1)}
    return replace(LABELS_MODEL, tensors=LABELS_MODEL.tensors | tensors, labels=ANSWERS, **changes)


@pytest.fixture(scope="module")
def sure():
    return Board(FaultyPort(always(30, 10, 10, 15, otherwise=OTHERWISE)))


def test_the_longest_answer_arrives_whole_over_serial(sure):
    conversation, asked = Conversation(sure), sure.ask("why", 1).read()
    turns = ["".join(token.text for token in conversation.say(line)) for line in ("why", "how")]
    assert [sure.reply("why"), sure.choose("why").choice, asked.text, *turns] == [LONG] * 5
    assert asked.has_ended and asked.is_answer and len(LONG.encode()) == 2000
    sure.forget()


@pytest.mark.parametrize("line", ["", "  ", "\t\r\n"])
def test_a_blank_line_has_no_label(sure, line):
    assert sure.choose(line) == sure.choose(line, ["Nothing"]) == (None, 0)
    assert sure.reply(line) == OTHERWISE


def test_an_answer_that_is_less_likely_than_none_is_not_given():
    board = Board(FaultyPort(always(-1, -30, -30, -30, threshold=0.2)))
    assert board.choose("why") == (None, pytest.approx(0.44, abs=0.01))
    assert board.reply("why") == "I don't know."


def test_an_option_may_be_the_first_words_of_answers(sure):
    total = 2 * np.exp(1) + np.exp(1.5) + 1
    assert sure.choose("why", ["Nothing", "No"]) == ("No", pytest.approx(2 * np.exp(1) / total, abs=0.01))
    with pytest.raises(Refused, match="among this model's labels, and 'Noth' is not"):
        sure.choose("why", ["Noth"])


def test_what_only_a_writer_can_do_is_refused(sure):
    for call in (lambda: sure.predict("why"), lambda: sure.generate([1])):
        with pytest.raises(Refused, match="chooses among labels"):
            call()


def test_a_program_gets_the_same_answers():
    program = b"""import bitflow
bitflow.forget()
print(repr(bitflow.kind))
for answer in bitflow.reply("why", 5), "".join(bitflow.generate("why", keep=True)), bitflow.choose("why")[0]:
    print(answer.encode())
print(bitflow.reply("").encode())"""
    board = RawBoard(always(30, 0, 0, 0, otherwise=OTHERWISE), program)
    lines = [ast.literal_eval(board.line().decode()) for _ in range(5)]
    assert lines == ["labels", *[LONG.encode()] * 3, OTHERWISE.encode()]


def test_a_button_speaks_one_of_the_answers(sure):
    sure.emulator.click("b")
    assert sure.emulator.run_until(lambda: sure.emulator.speaker_seconds, 5)
    assert sure.reply("") == OTHERWISE
