"""The 5 x 5 LED matrix, as seen on its pins.

The runtime raises one row pin at a time. A GPIOTE channel holds each lit column low from the start of the row, until
a timer's compare event, routed through the PPI, sets it high. Brightness is the share of the row's time spent low.
"""

import math
from collections.abc import Mapping

from bitflow_host.emulator.clock import Clock, to_cycles
from bitflow_host.emulator.peripheral import Peripheral
from bitflow_host.emulator.pins import GPIOTE_ADDRESS, GPIOTE_CONFIG, ppi_routes
from bitflow_host.emulator.timer import FIRST_CC, FIRST_COMPARE_EVENT

Leds = tuple[tuple[int, ...], ...]

_ROW_PINS = (21, 22, 15, 24, 19)
_COLUMN_PINS = (28, 11, 31, 32 + 5, 30)
_GPIOTE_CHANNELS = 8
_GPIOTE_SET = 0x030
_TASK_MODE, _STARTS_HIGH = 3, 1 << 20
_AFTERGLOW_CYCLES = to_cycles(0.04)  # two refreshes: a row that is no longer driven goes dark
_DARK_ROW = (0,) * len(_COLUMN_PINS)


class Display:
    def __init__(self, clock: Clock, peripherals: Mapping[int, Peripheral]) -> None:
        self._clock, self._peripherals = clock, peripherals
        self._rows = [_DARK_ROW] * len(_ROW_PINS)
        self._driven_at = [0] * len(_ROW_PINS)

    def leds(self) -> Leds:
        oldest = self._clock.now - _AFTERGLOW_CYCLES
        return tuple(row if at >= oldest else _DARK_ROW for row, at in zip(self._rows, self._driven_at, strict=True))

    def on_falling(self, pins: int) -> None:
        for row, pin in enumerate(_ROW_PINS):
            if pins >> pin & 1:
                self._rows[row], self._driven_at[row] = self._levels(), self._clock.now

    def _levels(self) -> tuple[int, ...]:
        levels = list(_DARK_ROW)
        gpiote = self._peripherals[GPIOTE_ADDRESS].registers
        for channel in range(_GPIOTE_CHANNELS):
            config = gpiote[GPIOTE_CONFIG + 4 * channel]
            if config & (_STARTS_HIGH | _TASK_MODE) == _TASK_MODE and (pin := config >> 8 & 0x3F) in _COLUMN_PINS:
                # MicroPython's levels 1 to 9 each double the time lit.
                duty = self._duty(GPIOTE_ADDRESS + _GPIOTE_SET + 4 * channel)
                levels[_COLUMN_PINS.index(pin)] = max(1, 9 + round(math.log2(duty))) if duty else 0
        return tuple(levels)

    def _duty(self, switch_off_task: int) -> float:
        for event, task in ppi_routes(self._peripherals):
            if task == switch_off_task and (timer := self._peripherals.get(event & ~0xFFF)):
                lit = timer.registers[FIRST_CC + (event & 0xFFF) - FIRST_COMPARE_EVENT]
                return min(1.0, lit / max(timer.registers[FIRST_CC], 1))  # CC[0] ends the row
        return 1.0
