"""A micro:bit on Renode, behind pyserial's interface. Like our own, it runs only while it is written or read."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import serial
from intelhex import IntelHex

from bitflow_host.emulator.memory import FICR_START, FLASH_SIZE, PAGE_SIZE
from bitflow_host.errors import BitFlowError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_BYTE_SECONDS = 0.0002  # Renode's UART has no baud rate, so we pace what it receives
_TURN_SECONDS = 0.02
_DONE = '"done with these commands"'


class RenodeSerial(serial.SerialBase):
    def __init__(self, hex_path: Path) -> None:
        super().__init__()
        self.name, self.is_open, self.seconds = "Renode", True, 0.0
        self._folder = TemporaryDirectory()
        flash, configuration, sent = (Path(self._folder.name) / name for name in ("flash", "configuration", "sent"))
        image = IntelHex(str(hex_path))  # it pads with 0xFF, like erased flash
        image.tobinfile(str(flash), start=0, size=FLASH_SIZE)
        image.tobinfile(str(configuration), start=FICR_START, size=2 * PAGE_SIZE)
        self._renode = subprocess.Popen(
            ["renode", "--disable-gui", "--console", "--plain"],
            cwd=Path(__file__).parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._command(f"$flash=@{flash}", f"$configuration=@{configuration}", f"$sent=@{sent}", "include @boot.resc")
        self._sent = sent.open("rb", buffering=0)

    def write(self, data: "ReadableBuffer") -> int:
        for byte in bytes(data):
            self._run(_BYTE_SECONDS, f"uart WriteChar {byte}")
        return len(bytes(data))

    def read(self, size: int = 1) -> bytes:
        """What has arrived, after one more turn if nothing has."""
        if data := self._sent.read(size):
            return data
        self._run(_TURN_SECONDS)
        return self._sent.read(size)

    def _run(self, seconds: float, *first: str) -> None:
        self._command(*first, f'emulation RunFor "{seconds}"')
        self.seconds += seconds

    def close(self) -> None:
        if hasattr(self, "_renode"):
            self._renode.kill()
            self._renode.wait()
        self._folder.cleanup()

    def _command(self, *commands: str) -> None:
        """Give Renode's monitor some commands, and wait until it has carried them out."""
        assert self._renode.stdin and self._renode.stdout
        print(*commands, f"string {_DONE}", sep="\n", file=self._renode.stdin, flush=True)
        said = ""
        for line in self._renode.stdout:
            if line.strip() == _DONE:
                break
            said += line
        if "error" in said.lower() or self._renode.poll() is not None:
            raise BitFlowError(f"Renode failed:\n{said}")

    def _reconfigure_port(self) -> None:
        """pyserial calls this when a setting changes. This line has none."""
