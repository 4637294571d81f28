"""The LSM303AGR accelerometer and magnetometer, and the I2C controller that reaches them."""

import struct

from bitflow_host.emulator.clock import Clock, to_cycles
from bitflow_host.emulator.peripheral import Chip, Peripheral

_ACCELEROMETER, _MAGNETOMETER = 0x19, 0x1E
_FIXED_REGISTERS = {_ACCELEROMETER: {0x0F: 0x33, 0x27: 0x08}, _MAGNETOMETER: {0x4F: 0x40, 0x67: 0x08}}  # id, status
_RANGE, _SAMPLE = 0x23, 0x28
_SAMPLE_CYCLES = to_cycles(0.02)
_SHAKE_CYCLES, _SWING_CYCLES = to_cycles(0.8), to_cycles(0.06)
_SHAKE_MILLI_G = 1500


class MotionSensor:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.milli_g = (0, 0, -1000)  # lying face up, in MicroPython's axes
        self._shaken_until = self._next_sample = 0
        self._selected = 0
        self._registers = {address: bytearray(128) for address in _FIXED_REGISTERS}
        for address, fixed in _FIXED_REGISTERS.items():
            for register, value in fixed.items():
                self._registers[address][register] = value

    def shake(self) -> None:
        self._shaken_until = self._clock.now + _SHAKE_CYCLES

    def has_sample(self) -> bool:
        return self._clock.now >= self._next_sample

    def answers(self, address: int) -> bool:
        return address in self._registers

    def write(self, address: int, data: bytes) -> None:
        if data:
            self._selected = data[0] & 0x7F  # the top bit asks for auto-increment
        for register, value in enumerate(data[1:], self._selected):
            self._registers[address][register & 0x7F] = value

    def read(self, address: int, size: int) -> bytes:
        registers = self._registers[address]
        if address == _ACCELEROMETER and self._selected == _SAMPLE:
            self._take_sample(registers)
        return bytes(registers[(self._selected + index) & 0x7F] for index in range(size))

    def _take_sample(self, registers: bytearray) -> None:
        now = self._clock.now
        self._next_sample = now - now % _SAMPLE_CYCLES + _SAMPLE_CYCLES
        x, y, z = self.milli_g
        if now < self._shaken_until:
            x = _SHAKE_MILLI_G if now // _SWING_CYCLES % 2 else -_SHAKE_MILLI_G
        counts_per_milli_g = 16 >> (registers[_RANGE] >> 4 & 3)
        counts = (max(-32768, min(32767, axis * counts_per_milli_g)) for axis in (x, -y, z))
        struct.pack_into("<3h", registers, _SAMPLE, *counts)


class I2cController(Peripheral):
    """The bus runs at 400 kHz. An address that nothing answers gives an error event."""

    _STARTRX, _STARTTX, _STOP, _SUSPEND = 0x000, 0x008, 0x014, 0x01C
    _STOPPED, _ERROR, _SUSPENDED = 0x104, 0x124, 0x148
    _RXSTARTED, _TXSTARTED, _LASTRX, _LASTTX = 0x14C, 0x150, 0x15C, 0x160
    _ERROR_SOURCE, _RX_POINTER, _TX_POINTER, _ADDRESS = 0x4C4, 0x534, 0x544, 0x588
    _ADDRESS_NACK = 2
    _BYTE_CYCLES = to_cycles(9 / 400_000)
    _AFTER_SENDING = ((7, _STARTRX), (8, _SUSPEND), (9, _STOP))  # shortcut bit, task
    _AFTER_RECEIVING = ((11, _SUSPEND), (12, _STOP))

    def __init__(self, chip: Chip, address: int, sensor: MotionSensor) -> None:
        super().__init__(chip, address)
        self._sensor = sensor

    def start_task(self, task: int) -> None:
        if task == self._STOP:
            self.signal(self._STOPPED)
        elif task == self._SUSPEND:
            self.signal(self._SUSPENDED)
        elif task in (self._STARTRX, self._STARTTX):
            self._sending = task == self._STARTTX
            self._pointer = self._TX_POINTER if self._sending else self._RX_POINTER  # then its size and amount
            self.signal(self._TXSTARTED if self._sending else self._RXSTARTED)
            size = self.registers[self._pointer + 4] * self._sensor.answers(self.registers[self._ADDRESS])
            self.clock.after((1 + size) * self._BYTE_CYCLES, self._transferred)

    def _transferred(self) -> None:
        device, sending, pointer = self.registers[self._ADDRESS], self._sending, self._pointer
        if not self._sensor.answers(device):
            self.registers[self._ERROR_SOURCE] = self._ADDRESS_NACK
            self.signal(self._ERROR)
            return
        buffer = self.memory.view(self.registers[pointer], self.registers[pointer + 4])
        self.registers[pointer + 8] = len(buffer)
        if sending:
            self._sensor.write(device, bytes(buffer))
            self.signal(self._LASTTX)
        else:
            buffer[:] = self._sensor.read(device, len(buffer))
            self.signal(self._LASTRX)
        for bit, task in self._AFTER_SENDING if sending else self._AFTER_RECEIVING:
            if self.shortcut(bit):
                self.start_task(task)
