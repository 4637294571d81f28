"""The commands that change a board, run at a desk of stand-in boards."""

from functools import cache

from micropython_microbit_fs import File, add_files, get_bundled_hex
from typer.testing import CliRunner

from bitflow_host.build.hexfile import build_hex
from bitflow_host.cli import app
from bitflow_host.client import Board, ports
from bitflow_host.emulator import EmulatedSerial
from bitflow_host.errors import BitFlowError
from bitflow_host.flashing.board_files import stopped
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


def set_desk(tmp_path, monkeypatch):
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
