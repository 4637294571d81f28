"""The interface chip's side of the I2C bus. MicroPython clears the data log there when main.py is opened to write."""

from bitflow_host.emulator.clock import Clock
from bitflow_host.emulator.motion import MotionSensor

_CONTROL, _STORAGE = 0x70, 0x72
_READ_PROPERTY, _PROPERTY = 0x10, 0x11
_PROPERTIES = {1: 0x9904, 2: 2, 3: 257}  # the board's id, the I2C protocol's version, DAPLink's version
_DISK_SIZE, _SECTOR_SIZE, _READ, _WRITE, _ERASE = 0x06, 0x07, 0x0A, 0x0B, 0x0C
_SECTORS, _SECTOR_BYTES = 127, 1024


class BusWithInterfaceChip(MotionSensor):
    """The chip shares the sensor's bus and its interrupt line, which it holds low until its reply is read."""

    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self._replies: dict[int, bytes] = {}
        self._storage = bytearray(b"\xff" * _SECTORS * _SECTOR_BYTES)

    def has_sample(self) -> bool:
        return bool(self._replies) or super().has_sample()

    def answers(self, address: int) -> bool:
        return address in (_CONTROL, _STORAGE) or super().answers(address)

    def write(self, address: int, data: bytes) -> None:
        if address == _STORAGE and data:
            self._replies[address] = self._serve_storage(data)
        elif address not in (_CONTROL, _STORAGE):
            super().write(address, data)
        elif data and data[0] == _READ_PROPERTY:
            self._replies[address] = bytes([_PROPERTY, data[1], 2]) + _PROPERTIES.get(data[1], 0).to_bytes(2, "little")

    def read(self, address: int, size: int) -> bytes:
        if address in (_CONTROL, _STORAGE):
            return self._replies.pop(address, b"")[:size].ljust(size, b"\0")
        return super().read(address, size)

    def _serve_storage(self, request: bytes) -> bytes:
        command, start, extent = request[0], int.from_bytes(request[1:4]), int.from_bytes(request[4:8])
        if command == _DISK_SIZE:
            return request + bytes([_SECTORS])
        if command == _SECTOR_SIZE:
            return request + _SECTOR_BYTES.to_bytes(2)
        if command == _READ:
            return request + self._storage[start : start + extent]
        if command == _WRITE:
            self._storage[start : start + extent] = request[8 : 8 + extent]
        elif command == _ERASE:  # here the second number is the address of the last sector
            self._storage[start : extent + _SECTOR_BYTES] = b"\xff" * (extent + _SECTOR_BYTES - start)
        return request
