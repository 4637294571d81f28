"""PWM0 to PWM3, which play sequences from RAM. They keep time and make no sound."""

from bitflow_host.emulator.peripheral import Chip, Peripheral

_STOP, _SEQSTART = 0x004, (0x008, 0x00C)
_STOPPED, _SEQSTARTED, _SEQEND, _LOOPSDONE = 0x104, (0x108, 0x10C), (0x110, 0x114), 0x11C
_UP_AND_DOWN, _COUNTERTOP, _PRESCALER, _DECODER, _LOOP = 0x504, 0x508, 0x50C, 0x510, 0x514
_SEQUENCES = (0x520, 0x540)  # each has a pointer, a count, a refresh count and an end delay
_OUTPUT_PINS = range(0x560, 0x570, 4)
_VALUES_PER_PERIOD = (1, 2, 4, 4)
_AFTER_LOOPS = ((2, _SEQSTART[0]), (3, _SEQSTART[1]), (4, _STOP))  # shortcut bit, task
_SPEAKER_PIN = 0
_DISCONNECTED = 0xFFFF_FFFF
_SHORTEST_SEQUENCE_CYCLES = 1000  # so that a looping empty sequence cannot stop time


class Pwm(Peripheral):
    def __init__(self, chip: Chip, address: int) -> None:
        super().__init__(chip, address)
        self.speaker_cycles = 0  # time for which the speaker's pin has carried a changing signal

    def reset(self) -> None:
        super().reset()
        self.registers.update(dict.fromkeys(_OUTPUT_PINS, _DISCONNECTED))
        self._playing = self._loops_left = 0

    def start_task(self, task: int) -> None:
        if task == _STOP:
            self.clock.cancel(self._sequence_ended)
            self.signal(_STOPPED)
        elif task in _SEQSTART:
            self._loops_left = self.registers[_LOOP]
            self._play(_SEQSTART.index(task))

    def _play(self, sequence: int) -> None:
        registers = self.registers
        pointer, count, refresh, end_delay = (registers[_SEQUENCES[sequence] + 4 * field] for field in range(4))
        period = registers[_COUNTERTOP] * 4 << (registers[_PRESCALER] & 7) << (registers[_UP_AND_DOWN] & 1)
        cycles = period * (count // _VALUES_PER_PERIOD[registers[_DECODER] & 3] * (refresh + 1) + end_delay)
        if any(registers[pin] == _SPEAKER_PIN for pin in _OUTPUT_PINS):
            values = self.memory.view(pointer, 2 * count)
            if values[2:] != values[:-2]:
                self.speaker_cycles += cycles
        self._playing = sequence
        self.signal(_SEQSTARTED[sequence])
        self.clock.after(max(cycles, _SHORTEST_SEQUENCE_CYCLES), self._sequence_ended)

    def _sequence_ended(self) -> None:
        self.signal(_SEQEND[self._playing])
        if self.shortcut(self._playing):
            self.start_task(_STOP)
        elif self._loops_left:
            self._loops_left -= self._playing
            if self._loops_left:
                self._play(1 - self._playing)
                return
            self.signal(_LOOPSDONE)
            for bit, task in _AFTER_LOOPS:
                if self.shortcut(bit):
                    self.start_task(task)
