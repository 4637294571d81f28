"""`import bitflow`, the buttons and the examples, on the emulator."""

import ast
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bitflow_host.build.program import read_program
from bitflow_host.client import Board, emulated_port
from bitflow_host.model.shipped import load_model
from bitflow_host.model.vocabulary import Vocabulary
from random_models import random_model
from raw_board import TINY, RawBoard, ids_in

EXAMPLES = Path(__file__).parent.parent / "examples"


def example(name, seed=0):
    board = RawBoard(load_model("stories"), read_program(EXAMPLES / name), seed)
    board.machine.run(1.5)
    return board


def is_lit(machine):
    return any(map(any, machine.leds()))


@pytest.fixture(scope="module")
def server():
    return RawBoard(load_model("stories"))


def test_generate_gives_the_servers_text_with_room_to_spare(server):
    program = b"""import bitflow, gc
print(repr("".join(bitflow.generate("The cat", tokens=30, seed=2)).encode()))
gc.collect()
print(gc.mem_free())"""
    board = RawBoard(server.weights, program)
    context, *_, written = server.request("ASK:The cat|30|seed=2")
    assert ast.literal_eval(board.line().decode()) == server.weights.vocabulary.decode(ids_in(written), ids_in(context))
    assert int(board.line()) > server.free


def test_generate_yields_whole_characters():
    vocabulary = Vocabulary.of([b"a", b"\xe6", b"\x9c", b"\x88", b"\x9c\x88", b"\xc3", b"\xa9", b"\xe6\x9c"])
    weights = random_model(replace(TINY, vocabulary_size=len(vocabulary)), vocabulary=vocabulary)
    program = b"""import bitflow
for seed in range(9):
    print(repr([piece.encode() for piece in bitflow.generate("a", 40, seed, temperature=5)]))"""
    board, server, whole = RawBoard(weights, program), RawBoard(weights), ""
    for seed in range(9):
        text = "".join(piece.decode() for piece in ast.literal_eval(board.line().decode()))
        written = ids_in(server.request(f"ASK:a|40|seed={seed}|temp=5")[-1])
        assert text == vocabulary.decode(written).decode(errors="ignore")
        whole += text
    assert any(len(character.encode()) == 3 for character in whole)


def test_generate_differs_after_each_reset_and_holds_one_text():
    program = b"""import bitflow
print(repr("".join(bitflow.generate("a", 20))))
first = bitflow.generate("a", 20, seed=1)
next(first)
for wrong in (bitflow.generate("a", 1), first):
    try:
        print(len(list(wrong)))
    except Exception as error:
        print(error)"""
    board = RawBoard(random_model(TINY), program)
    before, *lines = [board.line() for _ in range(3)]
    assert [line.split()[0] for line in lines] == [b"1", b"another"]
    board.machine.reset()
    board.port.reset_input_buffer()
    board.machine.run(0.1)
    board.port.reset_input_buffer()
    assert board.line() not in (before, *lines)


@pytest.mark.parametrize("button", "ab")
def test_a_button_tells_a_story_until_a_request_comes(server, button):
    machine, sounded = server.machine, server.machine.speaker_seconds
    server.request("GEN:1|1")
    machine.run(0.1)
    resting = machine.leds()
    assert is_lit(machine)  # a sign of life
    machine.click(button)
    machine.run(0.8)
    assert machine.leds() != resting if button == "a" else machine.speaker_seconds > sounded + 0.1
    asked = machine.seconds
    assert server.request("GEN:|1|keep=1")[0].startswith(b"ERR:keep")  # the story has replaced the state
    assert machine.seconds - asked < 1.5
    machine.run(0.1)
    assert machine.leds() == resting


def test_a_thousand_pieces_can_be_joined_on_a_small_heap_and_come_singly_to_a_program_that_keeps_none():
    vocabulary = Vocabulary.of([b" %03d" % number for number in range(400)])
    weights = random_model(replace(TINY, vocabulary_size=len(vocabulary), tied_head=False), vocabulary=vocabulary)
    head = weights.tensors["head"]
    is_marker = np.arange(len(vocabulary))[:, None] >= vocabulary.unknown
    weights = replace(weights, tensors=weights.tensors | {"head": replace(head, values=head.values * ~is_marker)})
    program = b"""import bitflow, gc
bitflow.choose("1", ["2", "3"])
gc.collect()
hoard = bytearray(gc.mem_free() - 17000)
for seed in range(2):
    print(len("".join(bitflow.generate(seed=seed, top_k=150))), len(bitflow.reply("", 1024, seed, top_k=150)))
print(sum(1 for piece in bitflow.generate(tokens=300, seed=1, top_k=150)))"""
    board = RawBoard(weights, program)
    board.port.timeout = 60
    assert [board.line() for _ in range(3)] == [b"4096 4096", b"4096 4096", b"300"]


def test_writing_together():
    program = read_program(EXAMPLES / "story_together.py").replace(b"story, 80", b"story, 1")  # scroll at once
    board = RawBoard(load_model("stories"), program)
    board.machine.run(2)
    story, guesses = "Once upon a time", Board(emulated_port("stories"))
    for presses in (0, 2):
        for button in "a" * presses + "b":
            board.machine.click(button)
            board.machine.run(0.4)
        story += guesses.predict(story, 6)[presses].piece
        assert board.port.read(board.port.in_waiting).decode().split() == story.split()
    assert board.machine.run_until(lambda: is_lit(board.machine), 1)


def test_shake_for_a_story():
    board = example("shake_for_a_story.py")
    assert board.is_silent()
    board.machine.shake()
    assert len(board.line().removeprefix(b"Once upon a time").split()) > 3
    board.machine.run(0.5)
    assert board.machine.speaker_seconds > 0.1


def test_name_inventor():
    board = example("name_inventor.py")
    board.machine.click("a")
    assert board.line().isalpha()
    board.machine.run(0.6)
    assert is_lit(board.machine)


def test_two_boards_continue_one_story():
    program = read_program(EXAMPLES / "radio_story.py").replace(b"sentence, 80", b"sentence, 1")  # scroll at once
    first, second = (RawBoard(load_model("stories"), program, seed) for seed in (1, 2))
    first.machine.link_radio(second.machine)
    for board in (first, second):
        board.machine.run(1.5)
    first.machine.click("a")
    for _ in range(1000):
        first.machine.run(0.005)
        second.machine.run(0.005)
        if second.port.in_waiting:
            break
    begun, continued = first.line(), second.line()
    assert begun.startswith(b"Once upon a time") and continued.startswith(begun)
    assert continued != begun or second.port.in_waiting  # it may have begun with a new line
