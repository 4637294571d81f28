"""Where the cycles of a profile went, kernel by kernel."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from bitflow_host.build.hexfile import kernel_spans
from bitflow_host.emulator import Profile
from bitflow_host.model.weights import Weights

OUTSIDE_KERNELS = "Python, serial, interrupts"


def costs_by_kernel(weights: Weights, profiles: Iterable[Profile], per: float = 1) -> dict[str, dict[str, float]]:
    """Each kernel's cycles, and how many of them were spent waiting, all divided by `per`. The dearest is first."""
    kernel_at = {address: name for name, span in kernel_spans(weights).items() for address in span}
    costs: dict[str, Counter[str]] = defaultdict(Counter)
    for profile in profiles:
        by_kind = {
            "cycles": profile.cycles_by_block,
            "flash_waits": profile.flash_waits_by_block,
            "float_stalls": profile.float_stalls_by_block,
            "cache_waits": profile.cache_waits_by_block,
        }
        for kind, by_block in by_kind.items():
            for address, cycles in by_block.items():
                costs[kernel_at.get(address, OUTSIDE_KERNELS)][kind] += cycles
    dearest_first = sorted(costs, key=lambda name: -costs[name]["cycles"])
    return {name: {kind: costs[name][kind] / per for kind in by_kind} for name in dearest_first}


def cycles_in_kernels(costs: dict[str, dict[str, float]]) -> float:
    return sum(cost["cycles"] for name, cost in costs.items() if name != OUTSIDE_KERNELS)
