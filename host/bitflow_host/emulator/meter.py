"""Advancing board time block by block, at each block's price."""

import ctypes
from typing import NamedTuple

from unicorn import unicorn_const
from unicorn.unicorn_py3.unicorn import Uc, UcError, uclib

from bitflow_host.emulator.clock import Clock
from bitflow_host.emulator.instruction_cache import InstructionCache, lines_of
from bitflow_host.emulator.memory import FLASH_SIZE, Memory, clear_it_state
from bitflow_host.emulator.pricing import CACHE_MISS, FLASH_READ_WAIT, TAKEN_BRANCH, Profile, price_block

_ALWAYS_JUMPS = -1
# A C caller may pass more arguments than these name, and each one that is left out saves a conversion.
_BlockHook = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_uint64, ctypes.c_uint32)
_ReadHook = ctypes.CFUNCTYPE(None)


class _Block(NamedTuple):
    size: int
    cycles: int
    next_address: int  # where it leads if it takes no branch: any other address costs TAKEN_BRANCH
    may_pause_after: bool  # Unicorn does not stop inside an IT block
    has_it_block: bool
    lines: tuple[int, ...]
    float_stalls: int


class Meter:
    """Hooks on every block and every read of flash. It also pauses the processor when the clock asks."""

    def __init__(self, engine: Uc, clock: Clock, memory: Memory) -> None:
        self._engine, self._clock, self._memory = engine, clock, memory
        self.profiles: list[Profile] = []
        self.paused = False
        self._callbacks = _BlockHook(self._on_block), _ReadHook(self._on_flash_read)
        self._hooks: list[ctypes.c_size_t] = []
        self._cache = InstructionCache()
        self._flash_version = memory.flash_version
        self._flash_blocks: dict[int, _Block] = {}
        self._last_block = self._next_address = _ALWAYS_JUMPS
        self._may_pause, self._may_be_in_it_block = True, False

    @property
    def running(self) -> bool:
        return bool(self._hooks)

    @running.setter
    def running(self, running: bool) -> None:
        if running == self.running:
            return
        # Through the C interface: the Python one wraps each hook twice, which costs more than these hooks do.
        handle, (on_block, on_read) = self._engine._uch, self._callbacks
        while self._hooks:
            _check(uclib.uc_hook_del(handle, self._hooks.pop()))
        hooks = (unicorn_const.UC_HOOK_BLOCK, on_block, 1 << 32), (unicorn_const.UC_HOOK_MEM_READ, on_read, FLASH_SIZE)
        for kind, callback, end in hooks if running else ():
            self._hooks.append(ctypes.c_size_t())
            span = ctypes.c_uint64(0), ctypes.c_uint64(end - 1)
            _check(uclib.uc_hook_add(handle, ctypes.byref(self._hooks[-1]), kind, callback, None, *span))
        self.forget_branch()
        self._engine.ctl_flush_tb()  # hooks are compiled into translated code

    def resume(self) -> None:
        self.paused = False
        if self._flash_version != self._memory.flash_version:
            self._flash_version = self._memory.flash_version
            self._flash_blocks.clear()

    def forget_branch(self) -> None:
        """The next block is reached by an exception or a reset, not from the last one."""
        self._next_address = _ALWAYS_JUMPS

    def _price(self, address: int, size: int) -> _Block:
        price = price_block(bytes(self._memory.view(address, size)))
        block = _Block(
            size,
            price.cycles + TAKEN_BRANCH * price.always_jumps,
            _ALWAYS_JUMPS if price.always_jumps else address + size,
            not price.ends_inside_it_block,
            price.has_it_block or not self._may_pause,
            lines_of(address, size),
            price.float_stalls,
        )
        if address < FLASH_SIZE:  # code in RAM can be replaced at any time
            self._flash_blocks[address] = block
        return block

    def _on_block(self, _engine: int, address: int, size: int) -> None:
        clock = self._clock
        if address != self._next_address != _ALWAYS_JUMPS:
            clock.now += TAKEN_BRANCH
            for profile in self.profiles:
                profile.cycles_by_block[self._last_block] += TAKEN_BRANCH
        if clock.now >= clock.pause_at and self._may_pause:
            self.paused = True
            self._next_address = _ALWAYS_JUMPS
            self._engine.emu_stop()
            return
        block = self._flash_blocks.get(address)
        if block is None or block[0] != size:
            block = self._price(address, size)
        _size, cycles, self._next_address, self._may_pause, self._may_be_in_it_block, lines, stalls = block
        cache_waits = 0 if address == self._last_block else CACHE_MISS * self._cache.fetch(lines)
        clock.now += cycles + cache_waits
        self._last_block = address
        for profile in self.profiles:
            profile.cycles_by_block[address] += cycles + cache_waits
            profile.runs_by_block[address] += 1
            if stalls:
                profile.float_stalls_by_block[address] += stalls
            if cache_waits:
                profile.cache_waits_by_block[address] += cache_waits

    def _on_flash_read(self) -> None:
        self._clock.now += FLASH_READ_WAIT
        if self._may_be_in_it_block:
            clear_it_state(self._engine)
        for profile in self.profiles:
            profile.cycles_by_block[self._last_block] += FLASH_READ_WAIT
            profile.flash_waits_by_block[self._last_block] += FLASH_READ_WAIT


def _check(status: int) -> None:
    if status != unicorn_const.UC_ERR_OK:
        raise UcError(status)
