"""The 2 KiB cache between the flash and instruction fetches. Nordic gives only its size: its shape here is a guess."""

from bitflow_host.emulator.memory import FLASH_SIZE

LINE_BYTES = 16
_SLOTS = 2048 // LINE_BYTES


def lines_of(address: int, size: int) -> tuple[int, ...]:
    """The lines that fetching this code goes through. Code in RAM needs none."""
    return tuple(range(address // LINE_BYTES, (address + size - 1) // LINE_BYTES + 1)) if address < FLASH_SIZE else ()


class InstructionCache:
    """Direct-mapped: each line has one slot that it may be kept in."""

    def __init__(self) -> None:
        self._slots = [-1] * _SLOTS

    def fetch(self, lines: tuple[int, ...]) -> int:
        """Return how many of them missed."""
        slots, misses = self._slots, 0
        for line in lines:
            if slots[line % _SLOTS] != line:
                slots[line % _SLOTS] = line
                misses += 1
        return misses
