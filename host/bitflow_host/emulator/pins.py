"""The two GPIO ports, with the buttons, the touch pins and the motion sensor's interrupt line on them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from bitflow_host.emulator.clock import Clock
from bitflow_host.emulator.motion import MotionSensor
from bitflow_host.emulator.peripheral import FIRST_EVENT, Chip, Peripheral

PINS_START = 0x5000_0000
BUTTON_PINS = {"a": 14, "b": 23}
GPIOTE_ADDRESS, GPIOTE_CONFIG = 0x4000_6000, 0x510
_EVENT_MODE = 1
_PPI_ADDRESS, _PPI_CHANNELS = 0x4001_F000, range(0x510, 0x5B0, 8)
_TOUCH_PINS = (2, 3, 4, 32 + 4)  # pins 0, 1 and 2 of the edge connector, and the logo
_SENSOR_PIN = 25
_OUT, _OUTSET, _OUTCLR, _IN = 0x504, 0x508, 0x50C, 0x510
_PORT_1 = 0x300  # how far P1's registers are from P0's


class PinEvents(Peripheral):
    """GPIOTE, for touch sensing, which times a pin's rise through the PPI. Nobody touches, so pins rise at once."""

    def __init__(self, chip: Chip, peripherals: Mapping[int, Peripheral]) -> None:
        super().__init__(chip, GPIOTE_ADDRESS)
        self._peripherals = peripherals

    def configured(self, offset: int) -> None:
        config = self.registers[offset]
        if offset >= GPIOTE_CONFIG and config & 3 == _EVENT_MODE and config >> 8 & 0x3F in _TOUCH_PINS:
            event = GPIOTE_ADDRESS + FIRST_EVENT + offset - GPIOTE_CONFIG
            for source, task in ppi_routes(self._peripherals):
                if source == event and (target := self._peripherals.get(task & ~0xFFF)):
                    target.write(task & 0xFFF, 1)


def ppi_routes(peripherals: Mapping[int, Peripheral]) -> Iterator[tuple[int, int]]:
    """The address of each event that the PPI routes, and of the task that it starts."""
    registers = peripherals[_PPI_ADDRESS].registers
    return ((registers[offset], registers[offset + 4]) for offset in _PPI_CHANNELS)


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
