"""TIMER0 to TIMER4, which work out their count from the clock when it is asked for."""

from bitflow_host.emulator.peripheral import SHORTS, Peripheral
from bitflow_host.emulator.processor import SLICE_CYCLES

FIRST_COMPARE_EVENT = 0x140
FIRST_CC = 0x540
_START, _STOP, _COUNT, _CLEAR, _SHUTDOWN, _FIRST_CAPTURE = 0x000, 0x004, 0x008, 0x00C, 0x010, 0x040
_MODE, _BITMODE, _PRESCALER = 0x504, 0x508, 0x510
_CHANNELS = 6
_MASK_BY_BITMODE = (0xFFFF, 0xFF, 0xFF_FFFF, 0xFFFF_FFFF)
_FIRST_COMPARE_BIT = 16
_FIRST_STOP_SHORTCUT = 8


class Timer(Peripheral):
    """Compare events happen only on a timer that interrupts, for channels with an interrupt or a shortcut."""

    def reset(self) -> None:
        super().reset()
        self.registers[_PRESCALER] = 4
        self._tick_cycles, self._mask = 64, _MASK_BY_BITMODE[0]
        self._running = False
        self._count = 0
        self._counted_at = self._captured_at = self.clock.now
        self._due: list[int] = []

    def count(self) -> int:
        if self._running:
            ticks = (self.clock.now - self._counted_at) // self._tick_cycles
            self._count = (self._count + ticks) & self._mask
            self._counted_at += ticks * self._tick_cycles
        return self._count

    def start_task(self, task: int) -> None:
        count = self.count()
        if _FIRST_CAPTURE <= task < _FIRST_CAPTURE + 4 * _CHANNELS:
            self.registers[FIRST_CC + task - _FIRST_CAPTURE] = count
            self._captured_at = self._counted_at
            if (task - _FIRST_CAPTURE) // 4 not in self._watched_channels():
                return
        elif task == _START and not self._running:
            self._running, self._counted_at = self.registers[_MODE] == 0, self.clock.now
        elif task in (_STOP, _SHUTDOWN):
            self._running = False
        elif task == _CLEAR:
            self._count, self._counted_at = 0, self.clock.now
        elif task == _COUNT:
            self._count = (count + 1) & self._mask
        self._plan()

    def configured(self, offset: int) -> None:
        count = self.count()
        if offset in (_BITMODE, _PRESCALER):
            self._tick_cycles = 4 << (self.registers[_PRESCALER] & 0xF)
            self._mask = _MASK_BY_BITMODE[self.registers[_BITMODE] & 3]
        elif offset >= FIRST_CC and self._running:
            # A program captures the count and sets a compare just ahead of it. If an unpriced slice ends between
            # the two, time leaps over the compare, which would then wait for the counter to wrap.
            leap = self._counted_at - self._captured_at
            if leap <= 2 * SLICE_CYCLES and (count - self.registers[offset]) & self._mask < leap // self._tick_cycles:
                self.signal(FIRST_COMPARE_EVENT + offset - FIRST_CC)
        if self._running:
            self._plan()

    def _watched_channels(self) -> list[int]:
        if not self.interrupt_mask:
            return []  # such as the timer that paces the analogue inputs, 350,000 times a second
        shorts = self.registers[SHORTS]
        watched = self.interrupt_mask >> _FIRST_COMPARE_BIT | shorts | shorts >> _FIRST_STOP_SHORTCUT
        return [channel for channel in range(_CHANNELS) if watched >> channel & 1]

    def _plan(self) -> None:
        if not self._running or not (channels := self._watched_channels()):
            self.clock.cancel(self._compare)
            return
        count = self.count()
        ticks = {
            channel: ((self.registers[FIRST_CC + 4 * channel] - count - 1) & self._mask) + 1 for channel in channels
        }
        soonest = min(ticks.values())
        self._due = [channel for channel in channels if ticks[channel] == soonest]
        self.clock.after(self._counted_at + soonest * self._tick_cycles - self.clock.now, self._compare)

    def _compare(self) -> None:
        for channel in self._due:
            self.signal(FIRST_COMPARE_EVENT + 4 * channel)
            if self.shortcut(channel):
                self.start_task(_CLEAR)
            if self.shortcut(_FIRST_STOP_SHORTCUT + channel):
                self.start_task(_STOP)
        self._plan()
