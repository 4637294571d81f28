"""`flash` and `put` from the command line, with the real firmware behind a stand-in drive."""

import io
import random
from types import SimpleNamespace

import pytest
from micropython_microbit_fs import File, add_files
from micropython_microbit_fs.filesystem import calculate_file_size

from bitflow_host.build.hexfile import build_hex
from bitflow_host.build.shrink import firmware_files
from bitflow_host.cli import terminal_user
from bitflow_host.client import ports
from bitflow_host.errors import BitFlowError
from bitflow_host.flashing.board_files import Fingerprint, stopped
from bitflow_host.flashing.put import put_server
from bitflow_host.model.shipped import load_model
from flashing_commands import (
    MODEL,
    OLD_MODEL,
    PUPILS_PROGRAM,
    STORY,
    bitflow_hex,
    checksum_on,
    listing,
    micropython_hex,
    once,
    prints,
    run,
    run_flash,
    set_desk,
)
from stand_in_drive import QuietUser


@pytest.fixture
def desk(tmp_path, monkeypatch):
    return set_desk(tmp_path, monkeypatch)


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
    ("source", "message"), [("x = 1\ny = [*x]\n", "syntax error on line 2"), ("x = 1\n" * 3300, "too large")]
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


@pytest.mark.parametrize("arguments", [[], ["--main", "story.py"]])
def test_a_flash_that_worked_is_confirmed_by_the_board_if_the_drive_stays_away(desk, arguments):
    board = desk.plug_in(bitflow_hex(), fates=["never remounts"])
    output = run_flash(*arguments)
    assert "Flashed new.bin" in output and "FAILED" not in output and desk.clock.now < 15
    assert prints(board, b"the end") if arguments else MODEL.checksum in output


def test_the_old_model_is_no_confirmation_if_the_drive_stays_away(desk):
    desk.plug_in(bitflow_hex(STORY.encode()), fates=["fails unseen"])
    assert "is not confirmed" in run_flash("--main", "story.py").partition("FAILED")[2]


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


def test_put_keeps_the_server_and_the_modules_of_another_version(desk):
    server = b"def serve():print('old server')"
    files = {"bitflow.py": b"# older", "bitflow_server.py": server, "bitflow_gone.py": b"#", "main.py": b"#"}
    board = desk.plug_in(micropython_hex(files))
    (desk.folder / "bitflow_gone.py").touch()
    assert "BitFlow's own modules" in run("put", "bitflow_gone.py", "--module")
    put_server(ports.open_port(board.device), QuietUser())
    assert prints(board, b"old server") and set(listing(board)) == set(map(str.encode, files))


@pytest.mark.parametrize(
    ("name", "source", "flags", "message"),
    [
        ("a.py", "x = 1\nx +\n", [], "syntax error on line 2"),
        ("bitflow_flash.py", "", ["--module"], "BitFlow's own modules"),
        ("it's.py", "", ["--module"], "could not import"),
        ("class.py", "", ["--module"], "could not import"),
        ("weights.bin", "", [], "not a .py file"),
        ("a.py", "", ["--server"], "Give either"),
    ],
)
def test_put_refuses_before_it_looks_for_a_board(desk, name, source, flags, message):
    (desk.folder / name).write_text(source)
    assert message in run("put", name, *flags).partition("FAILED")[2]


def test_hex_replaces_only_its_own_kind_and_says_what_it_gives_away(desk):
    for name, content in {"project.hex": micropython_hex({"main.py": PUPILS_PROGRAM}), "essay.hex": "mine"}.items():
        (desk.folder / name).write_text(content)
        assert "would be overwritten" in run("hex", "--model", "new.bin", "-o", name).partition("FAILED")[2]
        assert (desk.folder / name).read_text() == content
    (desk.folder / "ours.hex").write_text(bitflow_hex())
    assert "can repeat its text" in run("hex", "--model", str(desk.folder / "new.bin"), "-o", "ours.hex")
    assert (desk.folder / "ours.hex").read_text() == build_hex(load_model("new.bin"))


def test_hex_writes_nothing_to_a_maintenance_drive(desk):
    board = desk.plug_in(name="MAINTENANCE", mode="Bootloader")
    assert "MAINTENANCE mode" in run("hex", "--model", "new.bin", "-o", str(board.path / "a.hex"))
    assert [path.name for path in board.path.iterdir()] == ["DETAILS.TXT"]
