"""Finding drives and copying to them. Nothing here boots a board."""

from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflow_host.errors import BitFlowError
from bitflow_host.flashing.backup import plain_names, save
from bitflow_host.flashing.drives import Kind, choose_drives, find_drives, read_drive
from bitflow_host.flashing.transfer import REMOUNT_SECONDS, copy_hex
from stand_in_drive import SILENT_HEX, Desk, QuietUser

HEX = ":020000040000FA\n" * 2000 + SILENT_HEX


@pytest.fixture
def desk(tmp_path, monkeypatch):
    return Desk(tmp_path, monkeypatch)


def copy_to(board):
    return copy_hex(read_drive(board.path), HEX, QuietUser(), has_arrived=lambda: False)


def test_each_drive_is_told_for_what_it_is(desk):
    desk.plug_in(name="MICROBIT", board_id="9906")
    desk.plug_in(name="MICROBIT 1", board_id="9901")
    desk.plug_in(name="E", mode="Bootloader")  # Windows gives only a letter
    desk.plug_in(name="DAPLINK", board_id="0240")
    early = desk.plug_in(name="MICROBIT2").path
    (early / "DETAILS.TXT").write_text("DAPLink Firmware - see https://mbed.com/daplink\nVersion: 0234\n")
    (early / "MICROBIT.HTM").touch()
    assert {drive.path.name: drive.kind for drive in find_drives()} == {
        "MICROBIT": Kind.V2,
        "MICROBIT 1": Kind.V1,
        "MICROBIT2": Kind.V1,
        "E": Kind.MAINTENANCE,
    }


@pytest.mark.parametrize(
    ("name", "file_system", "count"),
    [("E", "FAT", 1), ("stick", "msdos", 1), ("MICROBIT1", "lifs", 1), ("share", "nfs", 0)],
)
def test_only_likely_mounts_are_opened(desk, monkeypatch, name, file_system, count):
    mount = SimpleNamespace(mountpoint=str(desk.plug_in(name=name).path), fstype=file_system)
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [mount])
    assert len(find_drives()) == count


def test_choosing_drives(desk, tmp_path):
    with pytest.raises(BitFlowError, match="No MICROBIT drive"):
        choose_drives(None, False)
    first, second = desk.plug_in(), desk.plug_in(name="MICROBIT1")
    with pytest.raises(BitFlowError, match=r"(?s)--drive.*--all.*MICROBIT1"):
        choose_drives(None, False)
    assert [drive.path for drive in choose_drives(None, True)] == [first.path, second.path]
    assert [drive.unique_id for drive in choose_drives(second.path, False)] == [second.unique_id]
    for path in (tmp_path, tmp_path / "missing", first.path / "DETAILS.TXT"):
        with pytest.raises(BitFlowError, match=r"no DETAILS\.TXT"):
            choose_drives(path, False)


def test_the_hex_goes_in_synced_pieces_and_the_last_sync_may_fail(desk):
    board = desk.plug_in()
    assert copy_to(board).remount_count == 1
    assert board.received == [HEX.encode()]
    assert board.synced_sizes == [*range(4096, len(HEX), 4096), len(HEX)]


def test_a_stale_failure_is_not_this_transfers(desk):
    board = desk.plug_in(failure=529)
    assert copy_to(board).remount_count == 1


@pytest.mark.parametrize("number", [503, 504, 506, 521])
def test_a_passing_failure_is_retried(desk, number):
    board = desk.plug_in(fates=[number], failure=number)
    assert copy_to(board).remount_count == 2
    assert board.received[1:] == [HEX.encode()]


@pytest.mark.parametrize(
    ("fates", "message", "transfers"),
    [
        ([529], "not compatible with the target", 1),
        ([506] * 5, "failed 3 times.*out of order", 3),
        (["never remounts"], "copied.*not confirmed", 1),
        (["never notices"], "copied.*not confirmed", 1),
        (["loses power"], "copied.*not confirmed", 1),
        (["unplugged"], "stopped part of the way", 1),
    ],
)
def test_a_lasting_failure_ends_in_bounded_time(desk, fates, message, transfers):
    board = desk.plug_in(fates=fates)
    with pytest.raises(BitFlowError, match=message):
        copy_to(board)
    assert len(board.received) == transfers
    assert desk.clock.now <= REMOUNT_SECONDS


def test_a_retry_follows_the_board_when_another_takes_its_path(desk):
    board = desk.plug_in(fates=[503], returns_at=desk.folder / "MICROBIT1")
    desk.clock.after(1, lambda: desk.plug_in(board_id="9901"))
    assert copy_to(board).path.name == "MICROBIT1"
    assert [len(each.received) for each in desk.boards] == [2, 0]


def test_a_drive_that_takes_no_file_is_reported_at_once(desk):
    board = desk.plug_in()
    (board.path / "bitflow.hex").mkdir()
    with pytest.raises(BitFlowError, match="Cannot write to"):
        copy_to(board)
    assert desk.clock.now == 0


def test_saving_never_overwrites(desk):
    first, second = save({b"main.py": b"1"}), save({b"main.py": b"2"})
    assert [(folder / "main.py").read_bytes() for folder in (first, second)] == [b"1", b"2"]


AWKWARD_NAMES = [b"", b".", b"..", b"../a", b"/a", b"C:\\a", b"NUL", b"a", b"A", b"a.", b"1_a", b"\xff" * 120]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(AWKWARD_NAMES) | st.binary(max_size=120), unique=True, max_size=20))
def test_saved_names_are_plain_and_distinct(names):
    plain = plain_names(names)
    assert len({name.lower() for name in plain}) == len(names)
    for name in plain:
        assert not set(name) & set("/\\:\0\n")
        assert name.strip(".") and name.upper() != "NUL" and len(name.encode()) < 220
