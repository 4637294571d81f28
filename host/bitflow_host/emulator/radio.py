"""The 2.4 GHz radio, for packets that start with a length byte, over air that loses nothing."""

from collections import deque

from bitflow_host.emulator.clock import to_cycles
from bitflow_host.emulator.peripheral import Chip, Peripheral

_TXEN, _RXEN, _START, _STOP, _DISABLE = 0x000, 0x004, 0x008, 0x00C, 0x010
_READY, _END, _DISABLED = 0x100, 0x10C, 0x110
_CRC_STATUS, _PACKET_POINTER, _PACKET_LIMITS, _SIGNAL_STRENGTH = 0x400, 0x504, 0x518, 0x548
_TUNING = (0x508, 0x510, 0x51C, 0x524)  # frequency, data rate, base address, address prefix (the group)
_BYTE_CYCLES = to_cycles(8e-6)  # at 1 Mbit/s
_FRAMING_BYTES = 8
_RAMP_UP_CYCLES = to_cycles(140e-6)
_MINUS_DBM = 50


class Radio(Peripheral):
    def __init__(self, chip: Chip, address: int) -> None:
        self.in_range: list[Radio] = []
        super().__init__(chip, address)

    def reset(self) -> None:
        super().reset()
        self._mode = _DISABLE  # the last of _TXEN, _RXEN and _DISABLE
        self._listening = False
        self._in_the_air: deque[bytes] = deque()

    def start_task(self, task: int) -> None:
        if task in (_TXEN, _RXEN, _DISABLE):
            self._mode, self._listening = task, False
            self.signal(_DISABLED if task == _DISABLE else _READY)
        elif task == _START and self._mode == _TXEN:
            self._transmit()
        elif task in (_START, _STOP):
            self._listening = task == _START and self._mode == _RXEN

    def _tuning(self) -> list[int]:
        return [self.registers[register] for register in _TUNING]

    def _transmit(self) -> None:
        pointer = self.registers[_PACKET_POINTER]
        packet = bytes(self.memory.view(pointer, 1 + self.memory.view(pointer, 1)[0]))
        for other in self.in_range:
            if other._tuning() == self._tuning():
                other._in_the_air.append(packet)
                other._await_packet()
        self.clock.after(_air_cycles(packet), self._transmitted)

    def _transmitted(self) -> None:
        self.signal(_END)

    def _await_packet(self) -> None:
        if self._in_the_air:
            self.clock.after(_RAMP_UP_CYCLES + _air_cycles(self._in_the_air[0]), self._packet_arrived)

    def _packet_arrived(self) -> None:
        packet = self._in_the_air.popleft()[: 1 + (self.registers[_PACKET_LIMITS] & 0xFF)]
        if self._listening:
            self._listening = False
            self.memory.view(self.registers[_PACKET_POINTER], len(packet))[:] = packet
            self.registers[_CRC_STATUS], self.registers[_SIGNAL_STRENGTH] = 1, _MINUS_DBM
            self.signal(_END)
        self._await_packet()


def _air_cycles(packet: bytes) -> int:
    return (_FRAMING_BYTES + len(packet)) * _BYTE_CYCLES
