"""Draw where a token's cycles go, and print the tables of the same run.

bitflow bench --emulator --long --json | python benchmarks/plot_cycles.py docs/cycles.png
"""

import json
import sys

from matplotlib.figure import Figure

from bitflow_host.bench.kernels import OUTSIDE_KERNELS
from bitflow_host.cli.bench_report import print_report

SMALLEST_SHARE = 0.015

every_result = json.load(sys.stdin)["results"]
print_report(every_result)
results = [result for result in every_result if "costs_by_kernel" in result]
figure = Figure(figsize=(11, 4.2), layout="constrained")
for axes, result in zip(figure.subplots(1, len(results), squeeze=False)[0], results, strict=True):
    total = result["cycles_per_token"]
    kernels = {name: cost["cycles"] for name, cost in result["costs_by_kernel"].items() if name != OUTSIDE_KERNELS}
    parts = {name: cycles for name, cycles in kernels.items() if cycles > SMALLEST_SHARE * total}
    parts["other kernels"] = sum(kernels.values()) - sum(parts.values())
    parts[OUTSIDE_KERNELS] = total - sum(kernels.values())
    colours = ["tab:blue"] * (len(parts) - 1) + ["tab:orange"]
    bars = axes.barh(list(parts), [cycles / 1000 for cycles in parts.values()], color=colours)
    axes.bar_label(bars, [f"{cycles / total:.0%}" for cycles in parts.values()], padding=3)
    axes.set(title=f"{result['model']}: {total:,.0f} priced cycles a token", xlabel="thousands of cycles")
    axes.margins(x=0.12)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
figure.savefig(sys.argv[1], dpi=100)
