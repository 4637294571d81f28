"""The examples that come with their own training text, trained briefly and run on the emulator."""

import re
from functools import partial
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bitflow_host.build.program import read_program
from bitflow_host.cli import app
from bitflow_host.emulator import Microbit
from bitflow_host.model.shipped import load_model
from faulty_port import LABELS_MODEL, STORY_MODEL
from raw_board import RawBoard

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture(autouse=True)
def seeded_board(monkeypatch):
    """An example gives no seed, so it takes one from the board."""
    monkeypatch.setattr("bitflow_host.emulator.Microbit", partial(Microbit, seed=1))


def bitflow(*arguments, typed=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=typed, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def trained(folder, text, *options):
    bitflow("train", EXAMPLES / text, "-o", folder / "run", *options)
    bitflow("export", folder / "run", "-o", folder / "model.bin")
    return str(folder / "model.bin")


def test_two_lamps_obey_a_request_that_is_typed_to_one(tmp_path):
    weights = load_model(trained(tmp_path, "lamp.csv", "--steps", 200))
    typed_to, other = boards = [RawBoard(weights, read_program(EXAMPLES / "lamp.py"), seed) for seed in (1, 2)]
    typed_to.machine.link_radio(other.machine)
    for board in boards:
        board.machine.run(1.5)

    def ask(request):
        typed_to.port.write(request + b"\r\n")
        for _ in range(400):
            for board in boards:
                board.machine.run(0.005)
            if other.port.in_waiting:
                break
        answers = {board.line().split(b" (")[0] for board in boards}
        for board in boards:
            board.machine.run(0.1)
        return answers, {level for board in boards for row in board.machine.leds() for level in row}

    assert ask(b"Please switch the lights ON!") == ({b"on"}, {5})
    assert ask(b"a litle brighter") == ({b"brighter"}, {7})
    assert ask(b"turn the lamp off now") == ({b"off"}, {0})
    assert ask(b"where do otters build their nests")[0] == {b"not understood"}


def test_the_weather_station_obeys_values_and_tells_the_live_temperature(tmp_path):
    model = trained(tmp_path, "weather_station.csv", "--labels")
    typed = "How warm is it now?\nis it above twenty-five degrees\nset the light to seventy\nbeep twice\n\n"
    said = bitflow("run", EXAMPLES / "weather_station.py", "--emulator", "--model", model, typed=typed)
    expected = ["It is 21 degrees.", "which is below 25.", "The light is at 70%.", "Beeps: 2.", "I can tell"]
    assert all(part in line for part, line in zip(expected, said.splitlines()[:-1], strict=True))


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_on_the_wrong_kind_of_model_says_what_it_needs(path):
    is_for_a_writer = path.stem not in ("lamp", "weather_station", "pet", "tune_writer")
    board = RawBoard(LABELS_MODEL if is_for_a_writer else STORY_MODEL, read_program(path))
    assert board.line().startswith(b"This program needs a model")


def test_the_pet_remembers_a_new_name_until_it_is_told_to_forget(tmp_path):
    model = trained(tmp_path, "pet.txt", "--steps", 100)
    typed = "My name is Rosa\nSit!\nWhat is my name?\nforget me\nWhat is my name?\n"
    told, _, remembered, forgotten, _ = bitflow(
        "run", EXAMPLES / "pet.py", "--emulator", "--model", model, typed=typed
    ).splitlines()
    assert "You are Rosa." in told and "You are Rosa." in remembered and "Rosa" not in forgotten


def test_the_tune_writer_plays_notes(tmp_path):
    weights = load_model(trained(tmp_path, "tunes.txt", "--split", "lines", "--steps", 60, "--width", 16))
    board = RawBoard(weights, read_program(EXAMPLES / "tune_writer.py"))
    assert re.fullmatch(rb"([a-g][45]:\d ?){3,}", board.line())
    board.machine.run(0.5)
    assert board.machine.speaker_seconds > 0.2
