"""`flash` and `put` from the command line, with the real firmware behind a stand-in drive."""

import io
import random
from functools import cache
from types import SimpleNamespace

import pytest
from micropython_microbit_fs import File, add_files, get_bundled_hex
from micropython_microbit_fs.filesystem import calculate_file_size
from typer.testing import CliRunner

from bitflow_host.build.hexfile import build_hex
from bitflow_host.build.shrink import firmware_files
from bitflow_host.cli import app, terminal_user
from bitflow_host.client import Board, ports
from bitflow_host.emulator import EmulatedSerial
from bitflow_host.errors import BitFlowError
from bitflow_host.flashing.board_files import Fingerprint, stopped
from bitflow_host.model.config import Config
from bitflow_host.model.weights import pack
from random_models import random_model
from stand_in_drive import Desk

TINY = Config(vocabulary_size=128, width=16, layers=1, heads=1, key_width=8, dense_width=16, experts=2, expert_width=16)
MODEL, OLD_MODEL = random_model(TINY, seed=1), random_model(TINY, seed=2)
PUPILS_PROGRAM = b"from microbit import *\nprint('mine')\nwhile True:\n    sleep(50)\n"
STORY = "import bitflow\nprint('<%d>' % len(list(bitflow.generate('a', tokens=3, seed=1))))\nprint('the end')\n"


@cache
def bitflow_hex(program=None):
    return build_hex(OLD_MODEL, program)


def micropython_hex(files):
    return add_files(get_bundled_hex(2).content, [File(name, content) for name, content in files.items()])


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "new.bin").write_bytes(pack(MODEL))
    (tmp_path / "story.py").write_text(STORY)
    return Desk(tmp_path, monkeypatch)


def run(*arguments, answer=None):
    """What was printed, with the error's message if there was one."""
    result = CliRunner().invoke(app, arguments, input=answer)
    if isinstance(result.exception, BitFlowError):
        return f"{result.output}FAILED: {result.exception}"
    assert result.exit_code == 0, (result.output, result.exception)
    return result.output


def run_flash(*arguments, answer=None):
    return run("flash", "--model", "new.bin", *arguments, answer=answer)


def checksum_on(board):
    return Board(EmulatedSerial(board.microbit)).info().checksum


def prints(board, text):
    return EmulatedSerial(board.microbit, timeout=5).read_until(text).endswith(text)


def listing(board):
    with stopped(ports.open_port(board.device)) as files:
        return files.listing()


def once(old, new):
    """Change the first piece of data that holds `old`."""
    remaining = [True]
    return lambda data: data.replace(old, new, 1) if old in data and remaining and remaining.pop() else data


def test_flash_saves_a_pupils_files_and_confirms_the_model(desk):
    binary = bytes(range(256)) + b"'b'\x04>" + random.Random(0).randbytes(763)
    files = {"main.py": PUPILS_PROGRAM, "scores.bin": binary, "../it's": b"x", "bitflow.py": b"# not ours"}
    board = desk.plug_in(micropython_hex(files), failure=504, fates=[521])
    (board.path / "MY_DATA.HTM").write_bytes(b"logged")
    desk.garble = once(b"ABCDEF", b"ABXDEF")
    output = run_flash()
    files[".._it's"] = files.pop("../it's")
    assert desk.saved() == [files | {"MY_DATA.HTM": b"logged"}]
    assert str(next(desk.folder.glob("data/bitflow/saved/*"))) in output
    assert "FAILED" not in output and MODEL.checksum in output
    assert checksum_on(board) == MODEL.checksum


def test_our_own_files_are_not_saved_and_the_old_model_is_no_confirmation(desk):
    desk.plug_in(bitflow_hex(), fates=["keeps the old program"])
    output = run_flash()
    assert "FAILED: The file was copied" in output and OLD_MODEL.checksum in output
    assert desk.saved() == []


def test_flash_main_saves_the_last_program_and_runs_the_new_one(desk):
    board = desk.plug_in(bitflow_hex(PUPILS_PROGRAM))
    assert "FAILED" not in run_flash("--main", "story.py")
    assert desk.saved() == [{"main.py": PUPILS_PROGRAM}]
    assert prints(board, b">\r\nthe end")


@pytest.mark.parametrize(
    ("source", "message"), [("x = 1\nif x\n", "syntax error on line 2"), ("x = 1\n" * 3000, "too large")]
)
def test_flash_refuses_a_bad_program(desk, source, message):
    board = desk.plug_in()
    (desk.folder / "bad.py").write_text(source)
    assert message in run_flash("--main", "bad.py", "--yes")
    assert not board.synced_sizes


@pytest.mark.parametrize(
    ("behaviour", "name"),
    [({"board_id": "9900"}, "V1"), ({"name": "MAINTENANCE", "mode": "Bootloader"}, "MAINTENANCE")],
)
def test_flash_writes_nothing_to_the_wrong_kind_of_drive(desk, behaviour, name):
    board = desk.plug_in(**behaviour)
    assert name in run_flash("--yes", "--drive", str(board.path)).partition(" is a ")[2]
    assert [path.name for path in board.path.iterdir()] == ["DETAILS.TXT"]


def test_unreadable_files_need_an_answer(desk, monkeypatch):
    first, second = desk.plug_in(), desk.plug_in(name="MICROBIT1")
    desk.has_ports = False
    assert "--yes" in run_flash("--all").partition("FAILED")[2]
    monkeypatch.setattr(
        terminal_user, "sys", SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True), stderr=io.StringIO())
    )
    assert "FAILED: Nothing was flashed" in run_flash("--all", answer="\n")
    assert not first.received and not second.received
    output = run_flash("--all", "--main", "story.py", answer="y\n")
    assert output.count("Go ahead?") == 1 and "FAILED" not in output
    assert len(first.received) == len(second.received) == 1


def test_a_board_without_micropython_is_asked_about_and_may_never_answer(desk):
    board = desk.plug_in(fates=["stays silent"])
    assert "MakeCode" in run_flash() and not board.received
    assert "but is not confirmed. The board does not answer" in run_flash("--yes").partition("FAILED")[2]


def test_a_board_left_halted_is_reset(desk):
    board = desk.plug_in(fates=["halts"])
    desk.has_ports = False
    assert "FAILED" not in run_flash("--yes", "--port", board.device)


def test_nothing_is_flashed_if_saving_fails(desk):
    board = desk.plug_in(micropython_hex({"main.py": PUPILS_PROGRAM}))
    (desk.folder / "data").touch()
    assert "FAILED: Cannot save" in run_flash("--yes")
    assert not board.received and prints(board, b"mine")


def test_a_port_of_another_board_is_refused(desk):
    first, second = desk.plug_in(), desk.plug_in(name="MICROBIT1")
    assert "different boards" in run_flash("--yes", "--drive", str(first.path), "--port", second.device)
    assert not first.received


def test_a_class_set_goes_on_past_the_boards_that_fail(desk):
    old = desk.plug_in(board_id="9901")
    desk.plug_in(name="MICROBIT1", fates=[529])
    good = [desk.plug_in(micropython_hex({"main.py": b"#%d" % n}), name=f"MICROBIT{n}") for n in (2, 3)]
    output = run_flash("--all", "--yes")
    assert "FAILED: Flashed 2 of 4" in output and output.count("turns Bluetooth flashing off") == 1
    assert sorted(folder["main.py"] for folder in desk.saved()) == [b"#2", b"#3"]
    assert not old.received
    assert [checksum_on(board) for board in good] == [MODEL.checksum] * 2


def test_put_runs_a_program_with_its_module_and_the_server_comes_back(desk):
    board = desk.plug_in(bitflow_hex())
    (desk.folder / "my_tools.py").write_text("WORD = 'caf\u00e9'\n", encoding="utf-8")
    (desk.folder / "story.py").write_text(STORY + "import my_tools\nprint(my_tools.WORD)\n")
    assert "as my_tools.py" in run("put", "my_tools.py", "--module")
    desk.damage = once(b"import bitflow", b"import bitflw")
    assert "as main.py" in run("put", "story.py")
    assert prints(board, "the end\r\ncaf\u00e9".encode())
    assert desk.saved() == []
    assert "The server is back" in run("put", "--server")
    assert desk.saved() == [{"main.py": (desk.folder / "story.py").read_text(encoding="utf-8").encode()}]
    assert checksum_on(board) == OLD_MODEL.checksum


def test_put_server_restores_the_modules_that_main_left_out(desk):
    board = desk.plug_in(bitflow_hex(PUPILS_PROGRAM))
    (board.path / "MY_DATA.HTM").write_bytes(b"logged")
    assert "The server is back" in run("put", "--server")
    assert desk.saved() == [{"main.py": PUPILS_PROGRAM, "MY_DATA.HTM": b"logged"}]
    assert listing(board) == {name.encode(): Fingerprint.of(source) for name, source in firmware_files().items()}


@pytest.mark.parametrize(
    "logger", ["import radio, log\nlog.add(a=1)", "from log import add\nadd(a=1)", "import log as book\nbook.add(a=1)"]
)
def test_put_clears_a_data_log_that_it_cannot_save_only_if_told_to(desk, logger):
    board = desk.plug_in(add_files(bitflow_hex(b"import tools\n"), [File("tools.py", logger.encode())]))
    desk.has_ports = False  # so the port leads to no drive
    before = listing(board)
    assert "keeps a data log" in run("put", "story.py", "--port", board.device).partition("FAILED")[2]
    assert listing(board) == before
    assert "as main.py" in run("put", "story.py", "--port", board.device, "--yes")


def test_put_needs_no_drive_if_nothing_logs(desk):
    board = desk.plug_in(bitflow_hex(b"from math import log\n" + b"# a long program\n" * 700))
    desk.has_ports = False
    assert "The server is back" in run("put", "--server", "--port", board.device)


def test_put_knows_to_the_byte_what_fits(desk):
    taken = sum(calculate_file_size(name, source) for name, source in firmware_files().items()) // 128
    filler = File("log", bytes(126 * (160 - taken - 2)))  # leaves one chunk, beside the old main.py's
    board = desk.plug_in(add_files(bitflow_hex(), [filler]))
    largest = 2 * 126 - len("main.py") - 3
    (desk.folder / "story.py").write_text("#" * (largest + 1))
    assert "FAILED: There is no room" in run("put", "story.py")
    assert checksum_on(board) == OLD_MODEL.checksum
    with (
        stopped(ports.open_port(board.device)) as files,
        pytest.raises(BitFlowError, match=r"Cannot write.*(ENOSPC|28)"),
    ):
        files.write("main.py", b"#" * (largest + 1))
    (desk.folder / "story.py").write_text("#" * largest)
    assert "FAILED" not in run("put", "story.py")


def test_put_does_not_call_a_damaged_copy_done(desk):
    desk.plug_in(bitflow_hex())
    desk.damage = lambda data: data.replace(rb"import bitflow\n", rb"import bitflaw\n")
    assert "FAILED: Cannot write main.py: the data arrived damaged" in run("put", "story.py")


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ["story.py"], "does not have BitFlow"),
        ({"bitflow.py": b"# older"}, ["--server"], "another version of BitFlow"),
    ],
)
def test_put_leaves_a_board_without_this_bitflow_alone(desk, files, arguments, message):
    board = desk.plug_in(micropython_hex(files | {"main.py": PUPILS_PROGRAM}))
    assert message in run("put", *arguments)
    assert prints(board, b"mine")


@pytest.mark.parametrize(
    ("name", "source", "flags", "message"),
    [
        ("a.py", "x = 1\nx +\n", [], "syntax error on line 2"),
        ("bitflow_flash.py", "", ["--module"], "BitFlow's own modules"),
        ("it's.py", "", ["--module"], "could not import"),
        ("weights.bin", "", [], "not a .py file"),
        ("a.py", "", ["--server"], "Give either"),
    ],
)
def test_put_refuses_before_it_looks_for_a_board(desk, name, source, flags, message):
    (desk.folder / name).write_text(source)
    assert message in run("put", name, *flags).partition("FAILED")[2]
