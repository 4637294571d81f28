"""The Cortex-M4's own registers: the interrupt controller, the system control block and the cycle counter."""

from bitflow_host.emulator.clock import Clock

FIRST_IRQ = 16  # the exception number of interrupt 0
SUPERVISOR_CALL = 11

_CYCLE_COUNT = 0x1004
_SET_ENABLE, _CLEAR_ENABLE, _SET_PENDING, _CLEAR_PENDING = 0xE100, 0xE180, 0xE200, 0xE280
_PRIORITIES = range(0xE400, 0xE440)
_CPUID, _ICSR, _VTOR, _AIRCR = 0xED00, 0xED04, 0xED08, 0xED0C
_CORTEX_M4 = 0x410F_C241
_RESET_KEY, _RESET_REQUEST = 0x05FA, 4


class SystemControl:
    """Offsets are from 0xE0000000. Sets of interrupts are bit masks."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.reset()

    def reset(self) -> None:
        self.enabled = self.pending = self._asserted = 0
        self.active: list[int] = []  # exception numbers, innermost last
        self.vector_table = 0
        self.reset_requested = False
        self._priorities = bytearray(len(_PRIORITIES))
        self._count_origin = self._clock.now
        self._registers = {_CPUID: _CORTEX_M4}

    def set_line(self, irq: int, asserted: bool) -> None:
        bit = 1 << irq
        if not asserted:
            self._asserted &= ~bit
        elif not self._asserted & bit:
            self._asserted |= bit
            self.pending |= bit
            self._clock.pause_at = 0

    def most_urgent(self) -> int | None:
        """The exception number of the pending interrupt that may run now, if any."""
        waiting = self.pending & self.enabled
        best, best_priority = None, self._priority(self.active[-1]) if self.active else 256
        while waiting:
            irq = (waiting & -waiting).bit_length() - 1
            waiting &= waiting - 1
            if self._priorities[irq] < best_priority:
                best, best_priority = FIRST_IRQ + irq, self._priorities[irq]
        return best

    def _priority(self, exception: int) -> int:
        return self._priorities[exception - FIRST_IRQ] if exception >= FIRST_IRQ else 0

    def enter(self, exception: int) -> None:
        self.active.append(exception)
        self.pending &= ~(1 << exception >> FIRST_IRQ)

    def leave(self) -> None:
        # A line that the handler left asserted interrupts again.
        self.pending |= self._asserted & (1 << self.active.pop() >> FIRST_IRQ)

    def read(self, offset: int, size: int) -> int:
        if offset in _PRIORITIES:
            return int.from_bytes(self._priorities[offset - _PRIORITIES.start :][:size], "little")
        if offset & ~0x84 == _SET_ENABLE:
            return self.enabled >> 8 * (offset & 4) & 0xFFFF_FFFF
        if offset & ~0x84 == _SET_PENDING:
            return self.pending >> 8 * (offset & 4) & 0xFFFF_FFFF
        if offset == _ICSR:
            return self.active[-1] if self.active else 0
        if offset == _VTOR:
            return self.vector_table
        if offset == _CYCLE_COUNT:
            return (self._clock.now - self._count_origin) & 0xFFFF_FFFF
        return self._registers.get(offset, 0)

    def write(self, offset: int, size: int, value: int) -> None:
        bank, interrupts = offset & ~4, value << 8 * (offset & 4)
        if bank == _SET_ENABLE:
            self.enabled |= interrupts
        elif bank == _CLEAR_ENABLE:
            self.enabled &= ~interrupts
        elif bank == _SET_PENDING:
            self.pending |= interrupts
        elif bank == _CLEAR_PENDING:
            self.pending &= ~interrupts | self._asserted
        elif offset in _PRIORITIES:
            start = offset - _PRIORITIES.start
            self._priorities[start : start + size] = value.to_bytes(size, "little")
        elif offset == _VTOR:
            self.vector_table = value
        elif offset == _AIRCR:
            self.reset_requested = value >> 16 == _RESET_KEY and bool(value & _RESET_REQUEST)
        elif offset == _CYCLE_COUNT:
            self._count_origin = self._clock.now - value
        else:
            self._registers[offset] = value
        if self.reset_requested or self.pending & self.enabled:
            self._clock.pause_at = 0
