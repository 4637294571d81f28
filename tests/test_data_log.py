"""No command clears a data log that it has not saved, unless it is told to."""

import pytest

from bitflow_host.client import ports
from bitflow_host.flashing import snippets
from bitflow_host.flashing.board_files import stopped
from flashing_commands import bitflow_hex, listing, prints, run, run_flash, set_desk

# No search of its text would find that it logs, and starting it again would clear the log.
LOGGER = b"book = __import__('lo' + 'g')\nbook.delete()\nbook.add(plant=7)\nprint('logged')\n"
ADD_A_ROW = "import log;log.add(plant=8);print(0)"


@pytest.fixture
def desk(tmp_path, monkeypatch):
    return set_desk(tmp_path, monkeypatch)


@pytest.fixture
def logger(desk):
    board = desk.plug_in(bitflow_hex(LOGGER))
    assert prints(board, b"logged")
    return board


def on_board(board, source):
    with stopped(ports.open_port(board.device)) as files:
        return files.evaluate("test", source)


def stored_log(board):
    """The start of MY_DATA.HTM, as the drive would show it now."""
    spans = {snippets.LOG_HEADER_AT: 64, 0x2000 - 64: 192}
    log = bytearray(0x2080)
    reads = ",".join(f"stored({start},{size})" for start, size in spans.items())
    for start, data in zip(spans, on_board(board, f"{snippets.DEFINE_LOG_TOOLS}print(({reads}))"), strict=True):
        log[start : start + len(data)] = data
    return bytes(log)


def test_a_log_that_cannot_be_saved_is_cleared_only_when_told(desk, logger):
    on_board(logger, ADD_A_ROW)
    log, files = stored_log(logger), listing(logger)
    assert b",7\n" in log and b",8\n" in log
    assert "all of the board's data log" in run_flash() and not logger.received
    desk.has_ports = False  # so the port leads to no drive
    output = run("put", "story.py", "--port", logger.device)
    assert "keeps a data log" in output.partition("FAILED")[2] and "Press the reset button" in output
    assert "the end" in run("run", "story.py", "--port", logger.device)
    assert (stored_log(logger), listing(logger)) == (log, files)
    assert "as main.py" in run("put", "story.py", "--port", logger.device, "--yes")
    assert on_board(logger, snippets.FIND_DATA_LOG) is False


def test_a_log_is_saved_from_the_drive_only_if_that_shows_its_last_row(desk, logger):
    (logger.path / "MY_DATA.HTM").write_bytes(stored_log(logger))
    on_board(logger, ADD_A_ROW)
    assert "plug the board in again" in run("put", "story.py").partition("FAILED")[2]
    (logger.path / "MY_DATA.HTM").write_bytes(log := stored_log(logger))
    (desk.folder / "data").touch()
    assert "FAILED: Cannot save" in run_flash()
    (desk.folder / "data").unlink()
    assert "FAILED" not in run("put", "story.py")
    assert desk.saved() == [{"main.py": LOGGER, "MY_DATA.HTM": log}]


def test_words_about_logs_raise_no_question(desk):
    board = desk.plug_in(bitflow_hex(b"print('a log as big as a house')\nif False:\n    log.add(a=1)\n"))
    desk.has_ports = False
    assert "FAILED" not in run("put", "story.py", "--port", board.device)


def test_a_board_that_cannot_tell_is_asked_about(desk, monkeypatch):
    board = desk.plug_in(bitflow_hex(b"#"))
    desk.has_ports = False
    monkeypatch.setattr(snippets, "FIND_DATA_LOG", snippets.FIND_DATA_LOG.replace("v2.1.2", "v2.9.9"))
    assert "may keep a data log" in run("put", "story.py", "--port", board.device).partition("FAILED")[2]
