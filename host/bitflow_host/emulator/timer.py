"""TIMER0 to TIMER4, which work out their count from the clock when it is asked for."""

from bitflow_host.emulator.peripheral import SHORTS, Peripheral
from bitflow_host.emulator.processor import SLICE_CYCLES

FIRST_COMPARE_EVENT = 0x140
FIRST_CC = 0x540
_START, _STOP, _COUNT, _CLEAR, _SHUTDOWN, _FIRST_CAPTURE = 0x000, 0x004, 0x008, 0x00C, 0x010, 0x040
_MODE, _BITMODE, _PRESCALER = 0x504, 0x508, 0x510
_RANGE_BY_BITMODE = (1 << 16, 1 << 8, 1 << 24, 1 << 32)
_FIRST_COMPARE_BIT = 16
_FIRST_STOP_SHORTCUT = 8
_CHANNELS = 6
_ALL_CHANNELS = (1 << _CHANNELS) - 1
_CHANNELS_BY_MASK = [[channel for channel in range(_CHANNELS) if mask >> channel & 1] for mask in range(1 << _CHANNELS)]


class Timer(Peripheral):
    """A compare sets an alarm only if it would interrupt or stop the timer, and its event is not still set.

    That spares the emulator the timer that paces the analogue inputs, 350,000 times a second.
    """

    def reset(self) -> None:
        super().reset()
        self.registers[_PRESCALER] = 4
        self._tick_cycles, self._range = 64, _RANGE_BY_BITMODE[0]
        self._running = False
        self._count = 0
        self._counted_at = self._captured_at = self.clock.now
        self._due: list[int] = []

    def _update_count(self) -> int:
        if self._running:
            ticks = (self.clock.now - self._counted_at) // self._tick_cycles
            self._count = (self._count + ticks) % self._period()
            self._counted_at += ticks * self._tick_cycles
        return self._count

    def _period(self) -> int:
        """The count at which the timer goes back to 0, by a shortcut or by overflowing."""
        period = self._range
        for channel in _CHANNELS_BY_MASK[self.registers[SHORTS] & _ALL_CHANNELS]:
            if self._count < (limit := self.registers[FIRST_CC + 4 * channel]) < period:
                period = limit
        return period

    def _watched(self) -> int:
        interrupting = (self.interrupt_mask & ~self.events) >> _FIRST_COMPARE_BIT
        return (interrupting | self.registers[SHORTS] >> _FIRST_STOP_SHORTCUT) & _ALL_CHANNELS

    def write(self, offset: int, value: int) -> None:
        # Time can pass a compare within one step, as when flash is written. Planning afresh would then skip it.
        self.clock.ring_due_alarms()
        self._update_count()
        super().write(offset, value)
        self._plan()

    def start_task(self, task: int) -> None:
        if _FIRST_CAPTURE <= task < _FIRST_CAPTURE + 4 * _CHANNELS:
            self.registers[FIRST_CC + task - _FIRST_CAPTURE] = self._count
            self._captured_at = self._counted_at
        elif task == _START and not self._running:
            self._running, self._counted_at = self.registers[_MODE] == 0, self.clock.now
        elif task in (_STOP, _SHUTDOWN):
            self._running = False
        elif task == _CLEAR:
            self._count, self._counted_at = 0, self.clock.now
        elif task == _COUNT:
            self._count = (self._count + 1) % self._range

    def configured(self, offset: int) -> None:
        if offset in (_BITMODE, _PRESCALER):
            self._tick_cycles = 4 << (self.registers[_PRESCALER] & 0xF)
            self._range = _RANGE_BY_BITMODE[self.registers[_BITMODE] & 3]
        elif FIRST_CC <= offset < FIRST_CC + 4 * _CHANNELS and self._running:
            # A program captures the count and sets a compare just ahead of it. If an unpriced slice ends between
            # the two, time leaps over the compare, which would then wait for the counter to wrap.
            leap = self._counted_at - self._captured_at
            overdue = (self._count - self.registers[offset]) % self._range
            if leap <= 2 * SLICE_CYCLES and overdue < leap // self._tick_cycles:
                self.signal(FIRST_COMPARE_EVENT + offset - FIRST_CC)

    def _plan(self) -> None:
        if not self._running or not (watched := self._watched()):
            self.clock.cancel(self._compare)
            return
        period = soonest = self._period()
        self._due = []
        for channel in _CHANNELS_BY_MASK[watched]:
            target = self.registers[FIRST_CC + 4 * channel] % self._range
            ticks = (target - self._count - 1) % period + 1
            if target <= period and ticks <= soonest:
                self._due = [*self._due, channel] if ticks == soonest else [channel]
                soonest = ticks
        self.clock.after(self._counted_at + soonest * self._tick_cycles - self.clock.now, self._compare)

    def _compare(self) -> None:
        self._update_count()
        for channel in self._due:
            self.signal(FIRST_COMPARE_EVENT + 4 * channel)
            if self.shortcut(_FIRST_STOP_SHORTCUT + channel):
                self._running = False
        self._plan()
