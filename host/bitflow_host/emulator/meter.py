"""Advancing board time block by block, at each block's price."""

from unicorn.unicorn_py3.unicorn import Uc

from bitflow_host.emulator.clock import Clock
from bitflow_host.emulator.memory import FLASH_SIZE, Memory
from bitflow_host.emulator.pricing import TAKEN_BRANCH, Profile, price_block

_ALWAYS_JUMPS = -1


class Meter:
    """`on_block` is Unicorn's block hook. It also pauses the processor when the clock asks."""

    def __init__(self, clock: Clock, memory: Memory) -> None:
        self._clock = clock
        self._memory = memory
        self.profiles: list[Profile] = []
        self.paused = False
        self._flash_version = memory.flash_version
        self._flash_blocks: dict[int, tuple[int, int, int, bool]] = {}
        self._last_block = 0
        # Where the last block leads if it takes no branch: any other address costs TAKEN_BRANCH.
        self._next_address = _ALWAYS_JUMPS
        self._may_pause = True

    def resume(self) -> None:
        self.paused = False
        if self._flash_version != self._memory.flash_version:
            self._flash_version = self._memory.flash_version
            self._flash_blocks.clear()

    def _price(self, address: int, size: int) -> tuple[int, int, int, bool]:
        price = price_block(bytes(self._memory.view(address, size)))
        cycles = price.cycles + TAKEN_BRANCH * price.always_jumps
        # Unicorn does not stop inside an IT block.
        block = size, cycles, _ALWAYS_JUMPS if price.always_jumps else address + size, not price.ends_inside_it_block
        if address < FLASH_SIZE:  # code in RAM can be replaced at any time
            self._flash_blocks[address] = block
        return block

    def forget_branch(self) -> None:
        """The next block is reached by an exception or a reset, not from the last one."""
        self._next_address = _ALWAYS_JUMPS

    def on_block(self, engine: Uc, address: int, size: int, _: None) -> None:
        clock = self._clock
        if address != self._next_address != _ALWAYS_JUMPS:
            clock.now += TAKEN_BRANCH
            for profile in self.profiles:
                profile.cycles_by_block[self._last_block] += TAKEN_BRANCH
        if clock.now >= clock.pause_at and self._may_pause:
            self.paused = True
            self._next_address = _ALWAYS_JUMPS
            engine.emu_stop()
            return
        block = self._flash_blocks.get(address)
        if block is None or block[0] != size:
            block = self._price(address, size)
        _size, cycles, self._next_address, self._may_pause = block
        clock.now += cycles
        self._last_block = address
        for profile in self.profiles:
            profile.cycles_by_block[address] += cycles
            profile.runs_by_block[address] += 1
