"""Giving the kernels that one model uses their places in flash."""

import struct
from collections import Counter
from collections.abc import Iterable, Sequence

from bitflow_host.build.allowance import Allowance
from bitflow_host.build.assembler import layout, placeholder
from bitflow_host.build.thumb import branch_and_link
from bitflow_host.model.config import Config

USERS = WRITERS, LABELLERS = "writers", "labellers"  # what a firmware file's `USED_BY` may say


def user_of(config: Config) -> str:
    return LABELLERS if config.labels else WRITERS


def with_callees(names: Iterable[str], kernels: dict[str, bytes]) -> list[str]:
    """Those kernels and all that they lead to, in the order of `kernels`."""
    found, waiting = set(), set(names)
    while waiting:
        found.add(name := waiting.pop())
        waiting |= {callee for number, callee in enumerate(kernels) if placeholder(number) in kernels[name]} - found
    return [name for name in kernels if name in found]


class Linker:
    """The firmware's allowance, with the kernels in it. A resident kernel's place does not depend on the model."""

    def __init__(
        self, kernels: dict[str, bytes], resident: Sequence[str], scheduled: Iterable[str] = (), end: int | None = None
    ) -> None:
        at = layout()
        self.allowance = Allowance(range(at.GAP_START, at.GAP_END), range(at.KERNELS_START, end or at.MODEL_START))
        self.spans: dict[str, range] = {}
        calls = Counter(scheduled)  # the busiest lie together, so that they do not push each other out of the cache
        for name in dict.fromkeys([*resident, *sorted(with_callees(calls, kernels), key=lambda name: -calls[name])]):
            # A packed schedule can only name low addresses.
            start = self.allowance.place(kernels[name], in_last=name not in resident)
            self.spans[name] = range(start, start + len(kernels[name]))
        self.entries = {name: span.start | 1 for name, span in self.spans.items()}  # the low bit means Thumb
        for start, code in self.allowance.contents.items():
            for number, callee in enumerate(kernels):
                while (place := code.find(placeholder(number))) >= 0:
                    struct.pack_into("<2H", code, place, *branch_and_link(self.spans[callee].start - start - place))

    @property
    def room(self) -> int:
        """In bytes. Negative if the allowance has overflowed."""
        return self.allowance.rooms[-1]
