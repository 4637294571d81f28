"""A program that could not start on the board is refused beforehand, with its line."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitflow_host.build.hexfile import build_hex
from bitflow_host.build.program import clean_program
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.errors import BitFlowError
from bitflow_host.flashing.board_files import BoardFiles, Fingerprint
from bitflow_host.flashing.repl import Repl
from bitflow_host.flashing.trial import Program, TooBig, Trial, needs
from bitflow_host.model.shipped import load_model
from flashing_commands import bitflow_hex


def functions(count):
    return "".join(f"def f{n}(x):\n    if x > {n}:\n        print('message number {n}')\n" for n in range(count))


def stopped_board(hex_text):
    return BoardFiles(Repl(EmulatedSerial(Microbit(hex_text, seed=0))))


@pytest.fixture(scope="module")
def board():
    return stopped_board(bitflow_hex(b""))


def judge(board, text, folder=None):
    trial = Trial(board, board.listing())
    trial.judge(Program("a.py", clean_program("a.py", text.encode()), folder))
    return trial


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = 1\nif x\n\n\n    pass\n", "line 2: expected ':'"),
        ("x = 1\r\nprint(“hi”)\r\n", r"line 2: it has a curly quote \(“\)"),
        ("x = 1\nprint('it’)\n", r"line 2: it has a curly quote \(’\)"),
        ("if 1:\n\xa0\xa0\xa0\xa0x = 1\n", "line 2: it has a no-break space"),
        ("x = 1\n\nx = 3 – x\n", r"line 3: it has a dash \(–\)"),
        ("x = 1\u200b\n", "line 1: .*zero width space"),
        ("x = 1\n# \x04\n", r"line 2: .*U\+0004"),
        ("x = 1\n".encode("utf-16-le").decode(), "not UTF-8"),
        ("x = " + "-" * 9000 + "1", "nested too deeply"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_pasted_characters_and_mistakes_are_named_with_their_line(text, cause):
    with pytest.raises(BitFlowError, match=cause):
        clean_program("a.py", text.encode())


def test_such_characters_are_welcome_in_strings_and_comments():
    source = "print('“a” – b\xa0c')  # it’s\n".encode()
    assert clean_program("a.py", source) == source


@given(st.binary(max_size=40) | st.text("xif:=()'\"“ \t\r\n\\#\xa0\ufeff", max_size=20).map(str.encode))
def test_any_file_is_cleaned_or_refused(content):
    try:
        source = clean_program("a.py", content)
    except BitFlowError:
        return
    assert b"\r" not in source and clean_program("a.py", source) == source


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import micropython\n\n@micropython.native\ndef f():\n    pass\n", "syntax error on line 3.*decorator"),
        ("import os, gc\ndef f(a, /):\n    pass\n" + "#\n" * 200, "syntax error on line 2"),
        ("x = 1\nx = {**{}}", "syntax error on line 2"),
        ("import os\n\nimport json\n", "on line 3: ImportError: no module named 'json'"),
        ("from microbit import display, screen\n", "on line 1: ImportError.*screen"),
        ("import bitflow as model\ndef f():\n    model.genrate()\n", "on line 3: AttributeError.*genrate"),
        ("x = [" + "(1,[2])," * 2000 + "]", "too little to compile"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_the_board_refuses_what_it_lacks(board, text, cause):
    with pytest.raises(BitFlowError, match=cause):
        judge(board, text)


def test_nothing_of_the_program_runs(board, tmp_path):
    effects = "open('made', 'w').close()\nwhile True:\n    pass\n"
    (tmp_path / "tools.py").write_text(effects)
    before = board.listing()
    trial = judge(board, "import tools\ntry:\n    import json\nexcept ImportError:\n    pass\n" + effects, tmp_path)
    assert board.listing() == before and trial.still_to_put == {"tools": tmp_path / "tools.py"}
    (tmp_path / "tools.py").write_text("\nx = [*'ab']\n")
    with pytest.raises(BitFlowError, match=r"tools\.py has a syntax error on line 2"):
        judge(board, "import tools\n", tmp_path)


@pytest.mark.parametrize("name", ["random", "struct", "utime", "music"])
def test_a_module_may_not_have_a_built_in_name(board, name):
    with pytest.raises(BitFlowError, match=f"has a module called {name}"):
        Trial(board, {}).judge_module(name, Program("a.py", b""))


def test_a_file_that_already_hides_a_built_in_module_is_named(board):
    with pytest.raises(BitFlowError, match=r"has a file random\.py"):
        Trial(board, {b"random.py": Fingerprint.of(b"")}).judge(Program("a.py", b"import bitflow"))


@pytest.mark.parametrize("use", ["import bitflow as b\nb.", "from bitflow import *\n", "from bitflow import predict\n"])
def test_what_a_first_call_would_compile_is_tried_too(board, use):
    text = f"{use}predict('a')\n"
    assert any("import bitflow_guesses" in need.statement for need in needs(Program("a.py", text.encode())))
    judge(board, text)


def test_the_verdict_on_memory_is_the_one_that_main_py_gets():
    weights = load_model("stories")
    board = stopped_board(build_hex(weights, b""))
    for count, fits in ((40, True), (190, False)):
        text = f"import bitflow\n{functions(count)}print('started')\n"
        line = EmulatedSerial(Microbit(build_hex(weights, text.encode()), seed=0), timeout=5).read_until(b"\n")
        assert (line == b"started\r\n") == fits
        if fits:
            judge(board, text)
        else:
            with pytest.raises(TooBig):
                judge(board, text)
    module = Program("tools.py", functions(120).encode())
    Trial(board, board.listing()).judge_module("tools", module)
    board.write("main.py", b"import bitflow, tools\n")
    with pytest.raises(TooBig, match=r"tools\.py"):
        Trial(board, board.listing()).judge_module("tools", module)
