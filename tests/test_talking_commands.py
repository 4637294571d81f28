"""`generate`, `chat`, `doctor` and `emulate`, as a user runs them."""

import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from bitflow_host import client
from bitflow_host.cli import app
from bitflow_host.client.ports import open_port
from bitflow_host.errors import BitFlowError
from bitflow_host.model.weights import Weights, pack
from faulty_port import CHAT_MODEL, LABELS_MODEL, STORY_MODEL, VOCABULARY, FaultyPort
from random_models import random_original, random_tensors

# A shell has the jobs that it starts in the background ignore Ctrl-C, and their children inherit that.
HEED_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
BITFLOW = [sys.executable, "-c", f"{HEED_CTRL_C}; from bitflow_host.cli import main; main()"]
ENDLESS = ["-n", "1024", "--temperature", "0", "--penalty", "0"]

needs_posix = pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals and pipes")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    models = {"story": STORY_MODEL, "chat": CHAT_MODEL, "original": random_original(1)}
    for name, model in models.items():
        (folder / name).write_bytes(pack(model))
    return {name: str(folder / name) for name in models}


@pytest.fixture(scope="module")
def story_board():
    return FaultyPort().board


@pytest.fixture
def port(story_board, monkeypatch):
    """The one board that is plugged in."""
    port = FaultyPort(board=story_board)

    def reopen(_name):
        port.open()
        return port

    monkeypatch.setattr("bitflow_host.client.board.open_port", reopen)
    return port


def run(*arguments, typed=None):
    return CliRunner().invoke(app, arguments, input=typed)


def error_of(result):
    assert isinstance(result.exception, BitFlowError)
    return str(result.exception)


def test_generate_on_the_emulator_says_so_and_names_a_seed_that_repeats_it(files, port):
    first = run("generate", "the cat", "--emulator", "--model", files["story"], "-n", "30")
    assert first.stdout.startswith("the cat")
    assert re.search(r"of board time.*emulated board, priced", first.stderr)
    seed = re.search(r"--seed (\d+)", first.stderr)[1]
    assert run("generate", "the cat", "-n", "30", "--seed", seed).stdout == first.stdout


def test_the_speed_from_a_few_priced_tokens_is_that_of_those_tokens_on_a_priced_board():
    with client.open_board(emulator=True, priced=True) as board:
        whole = board.ask("", 17, client.Sampling(seed=1)).read().tokens_per_second
    said = run("generate", "--emulator", "-n", "50", "--seed", "1").stderr
    assert int(re.search(r"50 tokens, (\d+) a second", said)[1]) == pytest.approx(whole, rel=0.03)
    assert "at first" in said


def test_pipes_carry_utf_8_whatever_the_code_page(files):
    def piped(*arguments, typed=b""):
        command = [*BITFLOW, *arguments, "--emulator", "--model", files["chat"], "--seed", "3", "-n", "8"]
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.run(command, input=typed, env=environment, capture_output=True, check=True).stdout

    assert piped("generate", "猫").startswith("猫".encode())
    as_notepad_saves = "\ufeffcafé\r\n/Reset\r\ncafé\r\n/QUIT\r\nunsaid".encode()
    assert piped("chat", typed=as_notepad_saves).splitlines() == 2 * piped("generate", "café").splitlines()[1:]


def test_a_space_at_the_end_of_a_prompt_ends_the_word_and_is_shown_once(port):
    for seed in "123":
        written = json.loads(run("generate", "the ", "--seed", seed, "-n", "2", "--json").stdout)
        assert VOCABULARY.decode(written["ids"][:1]) in (b" ", b" cat", b"\n", b"")
        shown = run("generate", "the ", "--seed", seed, "-n", "2").stdout
        assert shown.startswith("the ") and not shown.startswith("the  ")


def test_generate_can_go_on_from_what_the_board_wrote_until_it_forgets(port):
    def ids(*arguments):
        return json.loads(run("generate", *arguments, *ENDLESS[2:], "--json").stdout)["ids"]

    assert ids("a", "-n", "6") == ids("a", "-n", "2") + ids("--keep", "-n", "4")
    assert run("forget").exit_code == 0
    assert "no earlier request" in error_of(run("generate", "--keep"))
    assert "bitflow emulate" in error_of(run("generate", "--keep", "--emulator"))


def test_reply_holds_a_conversation_across_commands(port):
    def replies():
        run("forget")
        return [json.loads(run("reply", line, *ENDLESS[2:], "-n", "6", "--json").stdout)["reply"] for line in "aa"]

    first, second = replies()
    assert first != second and replies() == [first, second]


def test_predict_draws_a_bar_for_each_guess(port):
    guesses = json.loads(run("predict", "the", "-n", "3", "--json").stdout)
    rows = run("predict", "the", "-n", "3").stdout.splitlines()
    assert [list(guess) for guess in guesses] == [["piece", "probability"]] * 3
    for guess, row in zip(guesses, rows, strict=True):
        assert float(row.split("%")[0]) == pytest.approx(100 * guess["probability"], abs=0.06)
        assert row.count("█") == pytest.approx(30 * guess["probability"], abs=1)


def test_choose_prints_its_choice_alone_or_asks_for_options(port):
    result = json.loads(run("choose", "the", "cat", "50% | dog", "--json").stdout)
    assert run("choose", "the", "cat", "50% | dog").stdout == result["choice"] + "\n" and result["confidence"] >= 0.5
    assert "--labels" in error_of(run("choose", "the"))


@pytest.mark.parametrize("threshold", [0.0, 1.0])
def test_a_model_of_labels_gives_one_answer_to_every_command(monkeypatch, threshold):
    port = FaultyPort(replace(LABELS_MODEL, threshold=threshold, otherwise="Ask Ms Roy."))
    monkeypatch.setattr("bitflow_host.client.board.open_port", lambda _name: port.open() or port)
    chosen = run("choose", "hello").stdout
    assert chosen in ([""] if threshold else [f"{label}\n" for label in LABELS_MODEL.labels])
    answer = chosen or "Ask Ms Roy.\n"
    assert run("chat", typed="hello\n").stdout == run("reply", "hello").stdout == answer
    assert run("generate", "hello").stdout == "hello\n" + answer
    assert "bitflow choose" in error_of(run("predict", "hello"))


def test_the_options_reach_the_board(port):
    result = run("generate", "a", "-n", "2", "--temperature", "0.5", "--penalty", "2", "--top-k", "3", "--seed", "4")
    assert port.requests[0].startswith(b"ASK:a|2|temp=0.5|penalty=2|top_k=3|seed=4")
    assert "limit of 2 tokens" in result.stderr


def test_unknown_characters_are_mentioned(port):
    assert "2 characters that the model does not know" in run("generate", "a猫犬", "-n", "1").stderr
    assert "does not know" not in run("generate", "a", "-n", "1").stderr


def test_terminal_codes_are_not_printed(port):
    port.forge_token(0, b"%1B]0;title%07\xc2\x9b%0D")
    assert run("generate", "\x1b[2J", "-n", "1").stdout == "\ufffd[2J\ufffd]0;title\ufffd\ufffd\n"


def test_an_original_file_takes_ids_and_refuses_text(files):
    options = ["--emulator", "--model", files["original"]]
    assert re.fullmatch(r"\d+(,\d+){9}\n", run("generate", "--ids", "1, 2,3", *options).stdout)
    assert "--ids" in error_of(run("generate", "hello", *options))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a", "-n", "5000"], "token count"),
        (["a", "--temperature", "nan"], "temperature"),
        (["--ids", "1,x"], "whole numbers"),
        (["a" * 3000], "too long"),
        (["a", "--emulator", "--port", "x"], "only one"),
    ],
)
def test_bad_input_never_reaches_the_board(port, arguments, cause):
    assert cause in error_of(run("generate", *arguments))
    assert not port.requests


def test_a_model_that_the_board_does_not_run_names_flash(port, files):
    assert "bitflow flash --model" in error_of(run("generate", "a", "--model", files["chat"]))
    assert not port.is_open
    assert run("generate", "a", "-n", "1", "--model", files["story"]).exit_code == 0


def test_the_text_so_far_survives_an_unplugged_cable(port):
    whole = run("generate", "a", *ENDLESS[2:], "-n", "3").stdout
    port.spoil_token(3, port.unplug_during)
    result = run("generate", "a", *ENDLESS)
    assert result.stdout == whole
    assert "cable" in error_of(result)


def test_chat_answers_each_line_and_starts_again_on_reset(files):
    def replies(typed):
        return run("chat", "--emulator", "--model", files["chat"], "--seed", "3", "-n", "8", typed=typed)

    once, twice = replies("hello\n\nthe cat\n"), replies("hello\nthe cat\n/reset\nhello\nthe cat\n/quit\nunsaid\n")
    assert twice.stdout == 2 * once.stdout != ""
    assert "does not answer" not in once.stderr


def test_chat_says_when_the_model_is_not_for_chat(port):
    assert "does not answer" in run("chat", "-n", "2", typed="hello\n").stderr


def test_the_doctor_describes_a_board_and_its_self_test_passes(port, files):
    result = run("doctor", "--port", "x", "--self-test", "--model", files["story"])
    assert result.exit_code == 0
    assert STORY_MODEL.checksum in result.stdout
    assert re.search(r"self-test: +passed.*speed: +\d+ tokens a second", result.stdout, re.DOTALL)


def test_the_self_test_fails_on_a_board_that_computes_something_else(monkeypatch, files):
    tensors = STORY_MODEL.tensors | {"block0_value": random_tensors(STORY_MODEL.config, 9)["block0_value"]}
    impostor = replace(STORY_MODEL, tensors=tensors)
    with monkeypatch.context() as while_building:
        while_building.setattr(Weights, "checksum", STORY_MODEL.checksum)
        port = FaultyPort(impostor)
    monkeypatch.setattr("bitflow_host.client.board.open_port", lambda _name: port)
    result = run("doctor", "--port", "x", "--self-test", "--model", files["story"])
    assert result.exit_code == 1
    assert re.search(r"self-test: +FAILED.*token \d+ is \d+", result.stdout, re.DOTALL)


def test_the_self_test_asks_for_the_file_of_a_model_that_is_not_shipped(port):
    result = run("doctor", "--port", "x", "--self-test")
    assert (result.exit_code, "--model" in result.stdout) == (1, True)


@pytest.fixture(scope="module")
def served_port(files):
    with subprocess.Popen(
        [*BITFLOW, "emulate", "--model", files["story"]], stdout=subprocess.PIPE, text=True
    ) as served:
        try:
            name = served.stdout.readline().strip()
            with client.Board(open_port(name), patience=60) as board:  # a busy laptop slows this board's boot
                assert board.info().vocabulary_size == len(VOCABULARY)
            yield name
        finally:
            served.kill()


@needs_posix
@pytest.mark.parametrize(
    "stop", [lambda user: user.send_signal(signal.SIGINT), lambda user: user.stdout.close()], ids=["Ctrl-C", "pipe"]
)
def test_stopping_the_command_stops_the_board_and_leaves_it_serving(served_port, stop):
    command = [*BITFLOW, "generate", "a", *ENDLESS, "--port", served_port]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as user:
        assert len(user.stdout.read(5)) == 5
        stop(user)
        assert user.stderr.read().strip() == b""
        assert user.wait(60) != 0
    with open_port(served_port) as port:
        port.timeout = 60
        port.write(b"INFO\n")
        assert port.readline().startswith(b"INFO:")
