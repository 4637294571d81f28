"""The two GPIO ports, with the buttons and the motion sensor's interrupt line on them."""

from collections import defaultdict
from collections.abc import Callable

from bitflow_host.emulator.clock import Clock
from bitflow_host.emulator.motion import MotionSensor

PINS_START = 0x5000_0000
BUTTON_PINS = {"a": 14, "b": 23}
_SENSOR_PIN = 25
_OUT, _OUTSET, _OUTCLR, _IN = 0x504, 0x508, 0x50C, 0x510
_PORT_1 = 0x300  # how far P1's registers are from P0's


class Pins:
    """Inputs are high unless something pulls them low. Only P0's outputs lead anywhere."""

    def __init__(self, clock: Clock, sensor: MotionSensor, on_falling: Callable[[int], None]) -> None:
        self._clock, self._sensor, self._on_falling = clock, sensor, on_falling
        self.held_until = dict.fromkeys(BUTTON_PINS, 0)  # the cycle at which each button comes up
        self.reset()

    def reset(self) -> None:
        self._registers: dict[int, int] = defaultdict(int)

    def read(self, offset: int) -> int:
        if offset == _IN:
            low = self._sensor.has_sample() << _SENSOR_PIN
            for button, pin in BUTTON_PINS.items():
                low |= (self._clock.now < self.held_until[button]) << pin
            return 0xFFFF_FFFF ^ low
        return 0xFFFF_FFFF if offset == _IN + _PORT_1 else self._registers[offset]

    def write(self, offset: int, value: int) -> None:
        if offset in (_OUT, _OUTSET, _OUTCLR):
            old = self._registers[_OUT]
            new = self._registers[_OUT] = {_OUT: value, _OUTSET: old | value, _OUTCLR: old & ~value}[offset]
            if old & ~new:
                self._on_falling(old & ~new)
        else:
            self._registers[offset] = value
