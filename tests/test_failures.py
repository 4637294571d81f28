"""What goes wrong outside BitFlow ends a command with a message, and files are written whole or left alone."""

import errno
import os
import sys
import tempfile

import pytest
from typer.core import TyperOption
from typer.main import get_command
from typer.testing import CliRunner

from bitflow_host import cli
from bitflow_host.cli.failures import failures_as_messages
from bitflow_host.errors import BitFlowError
from bitflow_host.files import refuse_to_overwrite, write_whole

LONG = "x" * 300


def exit_of(error):
    with pytest.raises(SystemExit) as ending, failures_as_messages():
        raise error
    return ending.value.code


@pytest.mark.parametrize(
    "arguments",
    [["read", "Once upon a time. " * 40], ["hex", "-o", f"{LONG}.hex"], ["inspect", "--dump", LONG]],
    ids=lambda arguments: arguments[0],
)
def test_a_name_that_is_too_long_is_named_shortly(arguments, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["bitflow", *arguments])
    with pytest.raises(SystemExit, match=r"^error: .{,90}too long\. Give a shorter name"):
        cli.main()


def test_the_systems_errors_name_the_cause_and_the_next_step(monkeypatch):
    assert "secret/a.txt: Permission denied. Check" in exit_of(
        OSError(errno.EACCES, "Permission denied", "secret/a.txt")
    )
    assert "TMPDIR" in exit_of(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)))
    assert "TMPDIR" in exit_of(RuntimeError(f"C++ compile error: {os.strerror(errno.ENOSPC)}"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(tempfile, "_candidate_tempdir_list", list)
    with pytest.raises(SystemExit, match="temporary folder is full"), failures_as_messages():
        tempfile.mkdtemp()


def test_ctrl_c_is_quiet_even_when_wrapped_but_a_fault_of_ours_is_not():
    wrapped = ImportError()
    wrapped.__context__ = KeyboardInterrupt()
    assert exit_of(KeyboardInterrupt()) == exit_of(wrapped) == 130
    with pytest.raises(ZeroDivisionError):
        exit_of(ZeroDivisionError())


def test_the_longest_name_can_be_written(tmp_path):
    write_whole(tmp_path / LONG[:255], b"whole")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]


def test_only_an_empty_file_or_an_earlier_output_may_be_replaced(tmp_path):
    for name, text in {"empty": "", "ours": "ours", "theirs": "theirs"}.items():
        (tmp_path / name).write_text(text)
    for name in ("new", "empty", "ours"):
        refuse_to_overwrite(tmp_path / name, [tmp_path / "gone"], b"ours".__eq__)
    for name, inputs, cause in [("theirs", [], "not a file that"), ("ours", ["ours"], "input"), (".", [], "folder")]:
        with pytest.raises(BitFlowError, match=cause):
            refuse_to_overwrite(tmp_path / name, [tmp_path / each for each in inputs], b"ours".__eq__)


@pytest.mark.parametrize("name", get_command(cli.app).commands)
def test_an_option_that_takes_one_value_is_refused_twice(name):
    for option in get_command(cli.app).commands[name].params:
        if isinstance(option, TyperOption) and not (option.is_flag or option.multiple):
            result = CliRunner().invoke(cli.app, [name, option.opts[0], "1", option.opts[-1], "2"])
            assert result.exit_code == 2 and f"{option.opts[0]} is given 2 times" in result.output


def test_opposite_switches_are_refused_and_a_repeated_one_is_not(tmp_path):
    (text := tmp_path / "a.txt").write_text("A cat sat.")
    assert "opposites" in CliRunner().invoke(cli.app, ["train", str(text), "--labels", "--no-labels"]).output
    assert CliRunner().invoke(cli.app, ["read", str(text), "--json", "--json"]).exit_code == 0
