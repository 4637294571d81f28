"""Running `firmware/forward.py` for a model, and packing the schedule that it writes."""

import builtins
import struct
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

from bitflow_host.build.assembler import layout
from bitflow_host.build.image import Image
from bitflow_host.files import FIRMWARE_FOLDER
from bitflow_host.model.config import Config

_SHORTEST_RUN = 3  # words. Extrapolating takes the room of two


@dataclass(frozen=True)
class Planned:
    words: list[int | str]  # the mailbox, then the schedule. A kernel appears as its name
    buffers: list[range]  # stand-ins for addresses in RAM. The first holds the words
    uncharged: int  # of their bytes, which the firmware's share of the heap pays for

    def word(self, address: int) -> int | str:
        return self.words[(address - self.buffers[0].start) // 4]

    def part(self, offset: int) -> int:
        """The address that the mailbox has at this offset."""
        return int(self.words[offset // 4])


def plan(config: Config, image: Image) -> Planned:
    forward = _import("forward").Forward(config, image.model, image.blocks)
    forward.plan()
    return Planned(forward.words, forward.buffers, forward.uncharged)


def buffer_table(planned: Planned) -> bytes:
    return b"".join(struct.pack("<2H", buffer.start // 4, len(buffer)) for buffer in planned.buffers) + bytes(2)


def pack_schedule(planned: Planned, entries: dict[str, int]) -> bytes:
    """In the format that `firmware/layout.py` describes."""
    at, words = layout(), [entries[word] if isinstance(word, str) else word for word in planned.words]
    packed: list[int] = []
    place = 0
    while place < len(words):
        periods = range(1, min(place // 2, 0xFFFF - at.EXTRAPOLATE) + 1)
        count, period = max(((_run(words, place, period), period) for period in periods), default=(0, 0))
        if count >= _SHORTEST_RUN:
            packed, place = [*packed, at.EXTRAPOLATE + period, count], place + count
        else:
            word, place = words[place], place + 1
            assert word < at.STAND_INS_START // 4 or (at.STAND_INS_START <= word < at.STAND_INS_END and word % 4 == 0)
            packed.append(word if word < at.STAND_INS_START else word // 4)
    return struct.pack(f"<{len(packed)}H", *packed)


def _run(words: list[int], start: int, period: int) -> int:
    """How many words from `start` on could be extrapolated."""
    end = start
    while end < len(words) and words[end] == 2 * words[end - period] - words[end - 2 * period]:
        end += 1
    return end - start


class _KernelNames:
    def __getattr__(self, name: str) -> str:
        return name


def _import(name: str, *context: Any) -> Any:
    """As the planner's files import. They get a kernel's name in place of its code, which a browser does not have."""
    if name.startswith("kernels."):
        return _KernelNames()
    if name.endswith("layout"):
        return layout()
    return _planner_module(name) if (FIRMWARE_FOLDER / f"{name}.py").exists() else builtins.__import__(name, *context)


@cache
def _planner_module(name: str) -> ModuleType:
    path, module = FIRMWARE_FOLDER / f"{name}.py", ModuleType(name)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
