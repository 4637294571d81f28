"""The shape that all Nordic peripherals share: tasks, events, an interrupt mask and plain registers."""

from collections import defaultdict
from dataclasses import dataclass

from bitflow_host.emulator.clock import Clock
from bitflow_host.emulator.interrupts import SystemControl
from bitflow_host.emulator.memory import Memory

PERIPHERALS_START = 0x4000_0000
FIRST_EVENT = 0x100
SHORTS = 0x200
_INTEN, _INTENSET, _INTENCLR = 0x300, 0x304, 0x308


@dataclass(frozen=True)
class Chip:
    """What every peripheral is wired to."""

    clock: Clock
    memory: Memory
    system: SystemControl


class Peripheral:
    """By itself, a peripheral whose tasks do nothing and whose registers read back what was written."""

    def __init__(self, chip: Chip, address: int) -> None:
        self.clock, self.memory, self._system = chip.clock, chip.memory, chip.system
        self.address = address
        self._irq = address >> 12 & 0x3F
        self.reset()

    def reset(self) -> None:
        self.registers: dict[int, int] = defaultdict(int)
        self.events = self.interrupt_mask = 0  # one bit for each event

    def start_task(self, task: int) -> None:
        """The program has triggered the task at this offset."""

    def configured(self, offset: int) -> None:
        """The program has written this register, or the interrupt mask."""

    def signal(self, *events: int) -> None:
        for event in events:
            self.events |= 1 << (event - FIRST_EVENT >> 2)
        if self.events & self.interrupt_mask:
            self._system.set_line(self._irq, True)

    def shortcut(self, bit: int) -> bool:
        return bool(self.registers[SHORTS] >> bit & 1)

    def read(self, offset: int) -> int:
        if FIRST_EVENT <= offset < SHORTS:
            return self.events >> (offset - FIRST_EVENT >> 2) & 1
        if _INTEN <= offset <= _INTENCLR:
            return self.interrupt_mask
        return self.registers[offset]

    def write(self, offset: int, value: int) -> None:
        if offset < FIRST_EVENT:
            if value:
                self.start_task(offset)
            return
        if offset < SHORTS:
            bit = 1 << (offset - FIRST_EVENT >> 2)
            self.events = self.events | bit if value else self.events & ~bit
        elif _INTEN <= offset <= _INTENCLR:
            mask = self.interrupt_mask
            self.interrupt_mask = {_INTEN: value, _INTENSET: mask | value, _INTENCLR: mask & ~value}[offset]
            self.configured(offset)
        else:
            self.registers[offset] = value
            self.configured(offset)
            return
        self._system.set_line(self._irq, bool(self.events & self.interrupt_mask))
