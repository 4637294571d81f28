"""The micro:bit V2: the processor and its peripherals, wired together."""

import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from unicorn import arm_const, unicorn_const
from unicorn.unicorn_py3.unicorn import Uc

from bitflow_host.emulator.clock import NEVER, Clock, to_cycles
from bitflow_host.emulator.display import Display, Leds
from bitflow_host.emulator.housekeeping import (
    AnalogueInputs,
    FlashController,
    PowerAndClock,
    RandomNumbers,
    Thermometer,
)
from bitflow_host.emulator.interface_chip import BusWithInterfaceChip
from bitflow_host.emulator.interrupts import SystemControl
from bitflow_host.emulator.keyboard_interrupt import deferred_ctrl_c
from bitflow_host.emulator.memory import PAGE_SIZE, RAM_START, Memory, clear_it_state
from bitflow_host.emulator.motion import I2cController
from bitflow_host.emulator.peripheral import PERIPHERALS_START, Chip, Peripheral
from bitflow_host.emulator.pins import BUTTON_PINS, PINS_START, PinEvents, Pins
from bitflow_host.emulator.pricing import Profile
from bitflow_host.emulator.processor import Processor
from bitflow_host.emulator.pwm import Pwm
from bitflow_host.emulator.radio import Radio
from bitflow_host.emulator.timer import Timer
from bitflow_host.emulator.uart import Uart
from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import CYCLES_PER_SECOND

_PERIPHERALS_SIZE = 0x4_0000
_SYSTEM_START, _SYSTEM_SIZE = 0xE000_0000, 0x10_0000
_TIMERS = (0x4000_8000, 0x4000_9000, 0x4000_A000, 0x4001_A000, 0x4001_B000)
_PWMS = (0x4001_C000, 0x4002_1000, 0x4002_2000, 0x4002_D000)
_I2C_CONTROLLERS = (0x4000_3000, 0x4000_4000)
_CLICK_SECONDS = 0.15


class Microbit:
    """A board that has just been flashed with `hex_text`. It runs only inside `run` and `run_until`.

    The same seed and the same calls give the same run. Without a seed, its random numbers come from the system.
    """

    def __init__(self, hex_text: str, *, priced: bool = False, seed: int | None = None) -> None:
        chance = random.Random(seed)
        engine = Uc(unicorn_const.UC_ARCH_ARM, unicorn_const.UC_MODE_THUMB, arm_const.UC_CPU_ARM_CORTEX_M4)
        self._clock = Clock()
        self._memory = Memory(engine, hex_text, device_id=chance.randbytes(8))
        self._system = SystemControl(self._clock)
        self._processor = Processor(engine, self._clock, self._memory, self._system)
        self._add_peripherals(Chip(self._clock, self._memory, self._system), chance)
        self._connect(engine)
        self.priced = priced

    def _add_peripherals(self, chip: Chip, chance: random.Random) -> None:
        self.uart = Uart(chip, 0x4000_2000)
        self._radio = Radio(chip, 0x4000_1000)
        self._flash = FlashController(chip, 0x4001_E000)
        self._pwms = [Pwm(chip, address) for address in _PWMS]
        self._sensor = BusWithInterfaceChip(chip.clock)
        addresses = range(PERIPHERALS_START, PERIPHERALS_START + _PERIPHERALS_SIZE, PAGE_SIZE)
        self._peripherals = {address: Peripheral(chip, address) for address in addresses}
        modelled = [
            PinEvents(chip, self._peripherals),
            *(self.uart, self._radio, self._flash, *self._pwms),
            *(Timer(chip, address) for address in _TIMERS),
            *(I2cController(chip, address, self._sensor) for address in _I2C_CONTROLLERS),
            PowerAndClock(chip, 0x4000_0000),
            AnalogueInputs(chip, 0x4000_7000),
            Thermometer(chip, 0x4000_C000),
            RandomNumbers(chip, 0x4000_D000, chance),
        ]
        self._peripherals.update({peripheral.address: peripheral for peripheral in modelled})
        self._display = Display(chip.clock, self._peripherals)
        self._pins = Pins(chip.clock, self._sensor, self._display.on_falling)

    def _connect(self, engine: Uc) -> None:
        by_page, pins, system = list(self._peripherals.values()), self._pins, self._system
        engine.mmio_map(
            *(PERIPHERALS_START, _PERIPHERALS_SIZE),
            *(lambda _engine, at, _size, _: by_page[at >> 12].read(at & 0xFFF), None),
            *(lambda _engine, at, _size, value, _: by_page[at >> 12].write(at & 0xFFF, value), None),
        )
        engine.mmio_map(
            *(PINS_START, PAGE_SIZE),
            *(lambda _engine, at, _size, _: pins.read(at), None),
            *(lambda _engine, at, _size, value, _: pins.write(at, value), None),
        )
        engine.mmio_map(
            *(_SYSTEM_START, _SYSTEM_SIZE),
            *(lambda _engine, at, size, _: system.read(at, size), None),
            *(lambda _engine, at, size, value, _: system.write(at, size, value), None),
        )
        engine.hook_add(unicorn_const.UC_HOOK_MEM_WRITE_PROT, self._on_flash_store, begin=0, end=RAM_START - 1)

    def _on_flash_store(self, engine: Uc, _access: int, address: int, size: int, value: int, _: None) -> bool:
        clear_it_state(engine)
        allowed = self._flash.program(address, size, value)
        if not allowed:
            self._processor.fault(f"it wrote to {address:#010x}, which is read-only")
        return allowed

    @property
    def cycles(self) -> int:
        """Board time since power-on. A reset does not restart it."""
        return self._clock.now

    @property
    def seconds(self) -> float:
        return self._clock.now / CYCLES_PER_SECOND

    @property
    def asleep_seconds(self) -> float:
        """For how long the processor has slept, since power-on. Only a priced board knows it well."""
        return self._processor.asleep_cycles / CYCLES_PER_SECOND

    @property
    def priced(self) -> bool:
        """Whether each instruction costs its own price, which is slower to emulate, or the mean of all."""
        return self._processor.meter.running

    @priced.setter
    def priced(self, priced: bool) -> None:
        self._processor.meter.running = priced

    @contextmanager
    def profile(self) -> Iterator[Profile]:
        """Price everything that runs inside the `with`, and record it by basic block."""
        profile, was_priced = Profile(), self.priced
        self.priced = True
        self._processor.meter.profiles.append(profile)
        try:
            yield profile
        finally:
            self._processor.meter.profiles.pop()
            self.priced = was_priced

    def checking_alignment(self) -> AbstractContextManager[None]:
        """Inside the `with`, an unaligned ldm, ldrd, vldr or their like crashes, as on the chip. This is slow."""
        return self._processor.checking_alignment()

    def run(self, seconds: float) -> None:
        self.run_until(lambda: False, seconds)

    def run_until(self, done: Callable[[], object], timeout: float | None) -> bool:
        """Run until `done()` is true or `timeout` seconds of board time have passed. Return which it was.

        `done` must only look: it is called between any two steps, and may be called again once it is true.
        """
        clock = self._clock
        deadline = NEVER if timeout is None else clock.now + to_cycles(timeout)
        while not done():
            if clock.now >= deadline:
                return False
            with deferred_ctrl_c() as interrupted:
                while not (interrupted or clock.now >= deadline or done()):
                    self._step(deadline)
        return True

    def _step(self, deadline: int) -> None:
        clock = self._clock
        self._processor.step(min(deadline, clock.next_alarm))
        if clock.next_alarm <= clock.now:
            clock.ring_due_alarms()
        if self._system.reset_requested:
            self.reset()

    def reset(self) -> None:
        """Restart from the reset vector. Flash and RAM keep their contents."""
        self._clock.cancel_all()
        self._system.reset()
        self._processor.reset()
        self._pins.reset()
        for peripheral in self._peripherals.values():
            peripheral.reset()

    def read_memory(self, address: int, size: int) -> bytes:
        return bytes(self._memory.view(address, size))

    def write_memory(self, address: int, data: bytes) -> None:
        """Overwrite RAM or flash, as a debugger would."""
        self._memory.write(address, data)

    def press(self, button: str) -> None:
        """Hold button "a" or "b" down. The runtime debounces it, so run for 0.1 s before releasing it."""
        self._hold(button, NEVER)

    def release(self, button: str) -> None:
        self._hold(button, 0)

    def click(self, button: str) -> None:
        """Press a button, which comes up by itself 0.15 s of board time later."""
        self._hold(button, self.cycles + to_cycles(_CLICK_SECONDS))

    def _hold(self, button: str, until: int) -> None:
        if button not in BUTTON_PINS:
            raise BitFlowError(f'The board has no button {button!r}. Use "a" or "b".')
        self._pins.held_until[button] = until

    def tilt(self, x: int, y: int, z: int) -> None:
        """Set what `accelerometer.get_values()` reads, in milli-g. The board starts face up, at (0, 0, -1000)."""
        self._sensor.milli_g = (x, y, z)

    def shake(self) -> None:
        """Shake the board for the next 0.8 s of board time."""
        self._sensor.shake()

    def leds(self) -> Leds:
        """Five rows from the top, each with five levels from the left, 0 to 9 as in `display.get_pixel`."""
        return self._display.leds()

    @property
    def speaker_seconds(self) -> float:
        """For how long the speaker has made a sound, since power-on."""
        return sum(pwm.speaker_cycles for pwm in self._pwms) / CYCLES_PER_SECOND

    def link_radio(self, other: "Microbit") -> None:
        """Put two boards in range of each other. Run them in turns of a few milliseconds."""
        if other is not self and other._radio not in self._radio.in_range:
            self._radio.in_range.append(other._radio)
            other._radio.in_range.append(self._radio)
