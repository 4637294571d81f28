"""Finding and opening ports, and what `doctor` makes of them."""

import errno
import os
from contextlib import closing
from pathlib import Path

import pytest
import serial
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from bitflow_host.client.ports import BoardPort, find_boards, open_port
from bitflow_host.emulator.ports import PtyPort
from bitflow_host.errors import BitFlowError
from bitflow_host.flashing import doctor
from bitflow_host.flashing.drives import Drive, Kind


@pytest.fixture
def plug_in(monkeypatch):
    ports = []
    monkeypatch.setattr(list_ports, "comports", lambda: ports)

    def plug_in(device, serial_number, usb_id=(0x0D28, 0x0204)):
        ports.append(ListPortInfo(device, skip_link_detection=True))
        (ports[-1].vid, ports[-1].pid), ports[-1].serial_number = usb_id, serial_number

    return plug_in


def test_boards_are_known_by_usb_id_and_serial_number(plug_in):
    plug_in("COM10", "9906AB")
    plug_in("COM3", "9900cd")
    plug_in("COM4", "0240ef")
    plug_in("COM5", None)
    plug_in("COM6", "9904ef", usb_id=(0x2341, 0x0043))
    assert find_boards() == [BoardPort("COM3", "9900cd", 1), BoardPort("COM10", "9906ab", 2)]


def test_only_one_v2_is_opened_unasked(plug_in):
    with pytest.raises(BitFlowError, match=r"No micro:bit found.*--emulator"):
        open_port(None)
    plug_in("old", "9901")
    with pytest.raises(BitFlowError, match="old is a V1"):
        open_port(None)
    plug_in("loop://", "9904")
    with open_port(None) as port:
        assert (port.name, port.baudrate) == ("loop://", 115200)
    plug_in("second", "9905")
    with pytest.raises(BitFlowError, match=r"loop://, second.*--port"):
        open_port(None)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminals")
def test_a_port_in_use_is_busy():
    with closing(PtyPort()) as pty, open_port(pty.name), pytest.raises(BitFlowError, match="is busy"):
        open_port(pty.name)


def test_names_that_are_not_ports(tmp_path):
    (tmp_path / "notes").write_text("mine")
    for name, cause in [
        (tmp_path / "gone", "no port"),
        (tmp_path / "notes", "Cannot open"),
        ("what://", "Cannot open"),
    ]:
        with pytest.raises(BitFlowError, match=cause):
            open_port(str(name))
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (serial.SerialException(errno.EACCES, "could not open port x: [Errno 13] Permission denied: 'x'"), "dialout"),
        (serial.SerialException(errno.EBUSY, "could not open port x: [Errno 16] Resource busy: 'x'"), "is busy"),
        (serial.SerialException("could not open port 'x': PermissionError(13, 'Access is denied.', None, 5)"), "busy"),
    ],
)
def test_each_system_s_refusal_gets_its_advice(monkeypatch, error, advice):
    def refuse(*_, **__):
        raise error

    monkeypatch.setattr(serial, "serial_for_url", refuse)
    with pytest.raises(BitFlowError, match=advice):
        open_port("x")


def test_the_doctor_accounts_for_everything_plugged_in(plug_in, monkeypatch):
    drives = []
    monkeypatch.setattr(doctor, "find_drives", lambda: drives)
    assert "No micro:bit found" in doctor.survey()[1][0]
    plug_in("good", "9904AA")
    plug_in("old", "9900bb")
    drives += [
        Drive(Path("E"), Kind.V2, "9904aa", 0),
        Drive(Path("F"), Kind.V1, "9900bb", 0),
        Drive(Path("G"), Kind.V2, "9904cc", 0),
        Drive(Path("H"), Kind.MAINTENANCE, "9904dd", 0),
    ]
    ports, (old, portless, maintenance) = doctor.survey()
    assert ports == ["good"]
    assert "old is a V1" in old
    assert "G is a micro:bit V2 with no serial port" in portless
    assert "H is a board in MAINTENANCE" in maintenance
