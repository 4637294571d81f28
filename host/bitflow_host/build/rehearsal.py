"""Running the firmware's own planner on the laptop, to learn what a model's schedule holds and what it allocates."""

import builtins
from dataclasses import dataclass
from functools import cache
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

from bitflow_host.build.assembler import layout
from bitflow_host.build.image import Image
from bitflow_host.files import FIRMWARE_FOLDER

_MAILBOX, _HEAP = 0x20000000, 0x20001000


@dataclass(frozen=True)
class Rehearsal:
    words: dict[int, int | str]  # the schedule and the mailbox, by address. A kernel appears as its name
    start: int
    schedule_bytes: int
    buffers: list[int]  # the size of each, the schedule's included
    flash: bytearray


class _Memory:
    """`machine.mem8` or its like, which reads flash and remembers what is written to RAM."""

    def __init__(self, flash: bytearray, size: int) -> None:
        self._flash, self._size = flash, size
        self.written: dict[int, int | str] = {}

    def __getitem__(self, address: int) -> int | str:
        return self.written.get(address, int.from_bytes(self._flash[address : address + self._size], "little"))

    def __setitem__(self, address: int, word: int | str) -> None:
        self.written[address] = word


class _KernelNames:
    def __getattr__(self, name: str) -> str:
        return name


def rehearse(image: Image) -> Rehearsal:
    flash = bytearray(layout().BOOT_END)
    for address, data in image.flash.items():
        flash[address : address + len(data)] = data
    mem8, mem16, mem32 = (_Memory(flash, size) for size in (1, 2, 4))
    buffers: list[int] = []

    def address_of(buffer: bytearray) -> int:
        buffers.append(len(buffer))
        return _HEAP + (len(buffers) << 20)  # far apart, as the schedule is yet to be given its size

    modules: dict[str, Any] = {
        "layout": layout(),
        "machine": SimpleNamespace(mem8=mem8, mem16=mem16, mem32=mem32),
        "bitflow_flash": SimpleNamespace(address_of=address_of, read_bytes=lambda start, end: flash[start:end]),
        "typing": SimpleNamespace(TYPE_CHECKING=False),
        "gc": SimpleNamespace(collect=lambda: None),
    }
    modules["sys"] = SimpleNamespace(modules=modules)

    def load(name: str, *_context: Any) -> Any:
        if name.startswith("kernels."):
            return _KernelNames()
        if name not in modules:
            module = modules[name] = ModuleType(name)
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": load}
            exec(_compiled(name), vars(module))
        return modules[name]

    schedule = load("bitflow_schedule")
    start, *_ = load("bitflow_forward").plan(_MAILBOX, _MAILBOX + 0x800)
    size = schedule.here() - schedule.first_word
    return Rehearsal(mem32.written, start, size, [each or size for each in buffers], flash)


@cache
def _compiled(name: str) -> CodeType:
    path = FIRMWARE_FOLDER / f"{name}.py"
    return compile(path.read_bytes(), path, "exec")
