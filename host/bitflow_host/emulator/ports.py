"""Serial ports that other programs can open: a pseudo-terminal, or a loopback socket where there are none.

Neither ever blocks. As on a real board, what nobody reads is lost once the buffers are full.
"""

import os
import socket
import sys
from contextlib import suppress
from typing import Protocol


class Port(Protocol):
    name: str  # what to give pyserial's `serial_for_url`

    def read(self, size: int) -> bytes: ...
    def write(self, data: bytes) -> None: ...
    def close(self) -> None: ...


class PtyPort:
    name: str
    _near: int
    _far: int

    def __init__(self) -> None:
        if sys.platform == "win32":
            raise NotImplementedError("Windows has no pseudo-terminals")
        import pty
        import tty

        # Keeping the far end open lets programs come and go without hanging the line up.
        self._near, self._far = pty.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.name = os.ttyname(self._far)

    def read(self, size: int) -> bytes:
        with suppress(BlockingIOError):
            return os.read(self._near, size)
        return b""

    def write(self, data: bytes) -> None:
        with suppress(BlockingIOError):
            os.write(self._near, data)

    def close(self) -> None:
        os.close(self._near)
        os.close(self._far)


class SocketPort:
    """One program at a time: the next is accepted when the last has gone."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setblocking(False)
        self._client: socket.socket | None = None
        self.name = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"

    def read(self, size: int) -> bytes:
        try:
            if self._client is None:
                self._client, _ = self._listener.accept()
                self._client.setblocking(False)
                self._client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            data = self._client.recv(size)
        except BlockingIOError:
            return b""
        except ConnectionError:
            data = b""
        if not data:
            self._hang_up()
        return data

    def write(self, data: bytes) -> None:
        if self._client:
            with suppress(BlockingIOError, ConnectionError):
                self._client.send(data)

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
        self._client = None

    def close(self) -> None:
        self._hang_up()
        self._listener.close()
