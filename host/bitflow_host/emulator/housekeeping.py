"""The small peripherals: power and clock, flash controller, random numbers, thermometer and analogue inputs."""

import random

from bitflow_host.emulator.clock import to_cycles
from bitflow_host.emulator.memory import FLASH_SIZE, PAGE_SIZE, UICR_START
from bitflow_host.emulator.peripheral import FIRST_EVENT, Chip, Peripheral

_START = 0x000
_VALUE = 0x508


class PowerAndClock(Peripheral):
    _HFCLKSTART, _LFCLKSTART, _CALIBRATE = 0x000, 0x008, 0x010
    _EVENT_BY_TASK = ((_HFCLKSTART, 0x100), (_LFCLKSTART, 0x104), (_CALIBRATE, 0x10C))

    _RESET_REASON, _SOFT_RESET = 0x400, 4

    def reset(self) -> None:
        super().reset()
        # As after flashing or a serial break. After a power-on, the runtime waits a second for the interface chip.
        self.registers[self._RESET_REASON] = self._SOFT_RESET

    def start_task(self, task: int) -> None:
        self.signal(*(event for cause, event in self._EVENT_BY_TASK if cause == task))


class FlashController(Peripheral):
    """The processor stands still while flash is written or erased, for the data sheet's time."""

    _READY, _READY_NEXT, _CONFIG, _ERASE_PAGE, _ERASE_UICR = 0x400, 0x408, 0x504, 0x508, 0x514
    _WRITE_ENABLED, _ERASE_ENABLED = 1, 2
    _WRITE_CYCLES, _ERASE_CYCLES = to_cycles(42.5e-6), to_cycles(0.0875)

    def reset(self) -> None:
        super().reset()
        self.registers[self._READY] = self.registers[self._READY_NEXT] = 1

    def program(self, address: int, size: int, value: int) -> bool:
        """Store to flash, which can only clear bits. Return False if the store is not allowed."""
        if self.registers[self._CONFIG] != self._WRITE_ENABLED:
            return False
        old = int.from_bytes(self.memory.view(address, size), "little")
        self.memory.write(address, (old & value).to_bytes(size, "little"))
        self.clock.now += self._WRITE_CYCLES
        self.clock.pause_at = 0
        return True

    def configured(self, offset: int) -> None:
        if offset in (self._ERASE_PAGE, self._ERASE_UICR) and self.registers[self._CONFIG] == self._ERASE_ENABLED:
            page = UICR_START if offset == self._ERASE_UICR else self.registers[offset] % FLASH_SIZE & -PAGE_SIZE
            self.memory.write(page, b"\xff" * PAGE_SIZE)
            self.clock.now += self._ERASE_CYCLES
            self.clock.pause_at = 0


class RandomNumbers(Peripheral):
    """A byte is always ready. Each is drawn when read, so a seed gives the same bytes whatever the timing."""

    def __init__(self, chip: Chip, address: int, source: random.Random) -> None:
        super().__init__(chip, address)
        self._source = source

    def read(self, offset: int) -> int:
        if offset == FIRST_EVENT:
            return 1
        return self._source.getrandbits(8) if offset == _VALUE else super().read(offset)


class Thermometer(Peripheral):
    _QUARTER_DEGREES = 21 * 4

    def start_task(self, task: int) -> None:
        if task == _START:
            self.registers[_VALUE] = self._QUARTER_DEGREES
            self.signal(FIRST_EVENT)


class AnalogueInputs(Peripheral):
    """Every input reads 0. Samples come at a fixed rate, in place of the timer that paces them on the chip."""

    _STOP, _CALIBRATE = 0x008, 0x00C
    _STARTED, _END, _CALIBRATED, _STOPPED = 0x100, 0x104, 0x110, 0x114
    _POINTER, _SIZE, _AMOUNT = 0x62C, 0x630, 0x634
    _SAMPLE_CYCLES = to_cycles(1 / 11_000)

    def start_task(self, task: int) -> None:
        if task == _START:
            self._samples = self.registers[self._SIZE]
            self.memory.view(self.registers[self._POINTER], 2 * self._samples)[:] = bytes(2 * self._samples)
            self.clock.after(max(self._samples, 1) * self._SAMPLE_CYCLES, self._filled)
            self.signal(self._STARTED)
        elif task == self._STOP:
            self.clock.cancel(self._filled)
            self.registers[self._AMOUNT] = 0
            self.signal(self._END, self._STOPPED)
        elif task == self._CALIBRATE:
            self.signal(self._CALIBRATED)

    def _filled(self) -> None:
        self.registers[self._AMOUNT] = self._samples
        self.signal(self._END)
        self.start_task(_START)  # the board's runtime chains END to START through the PPI
