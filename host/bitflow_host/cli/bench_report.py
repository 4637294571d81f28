"""Our figures as a table, beside other programs' and the limits."""

from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from bitflow_host.hardware import BAUD_RATE

# Stated, not measured here, with no waits or stalls: their cycles are lower bounds. docs/performance.md has the method.
BASELINES = {
    "original_program": {"cycles_per_token": 238_000_000, "tokens_per_second": 0.27},
    "llama2.c_stories260K": {"cycles_per_token": 3_580_000, "text_bytes_per_second": 37},
    "cmsis_nn": {"int8_cycles_per_weight": [2.8, 3.9]},
    "smlad_alone": {"cycles_per_weight": 0.5},
}
CAVEAT = (
    "Our cycles include flash wait states, floating-point stalls and cache misses.\n"
    "The others' leave those out, so they are lower bounds."
)

_ROWS = (
    ("tokens_per_second", "tokens a second", "{:,.0f}", "the original program at most 0.27"),
    ("wire_limit_tokens_per_second", "  limit of the wire alone", "{:,.0f}", f"{BAUD_RATE} baud"),
    ("text_bytes_per_second", "bytes of text a second", "{:,.0f}", "llama2.c on this core at most 37"),
    ("cycles_per_token", "cycles a token", "{:,.0f}", "at least: original 238,000,000; llama2.c 3,580,000"),
    ("compute_cycles_per_token", "  in kernels", "{:,.0f}", ""),
    ("cycles_per_prompt_token", "cycles a prompt token", "{:,.0f}", ""),
    ("int8_cycles_per_weight", "cycles an int8 weight", "{:.2f}", "CMSIS-NN at least 2.8 to 3.9; SMLAD alone 0.5"),
    ("int4_cycles_per_weight", "cycles a 4-bit weight", "{:.2f}", "SMLAD alone 0.5"),
    ("predict_ms", "ms to predict after 50 bytes", "{:,.0f}", ""),
    ("choose_option_ms", "ms to choose among 3 options", "{:,.0f}", ""),
    ("choose_label_ms", "ms to choose a label for 50 bytes", "{:,.0f}", ""),
    ("reset_to_ready_seconds", "seconds from reset to READY", "{:.2f}", "MicroPython alone at least 0.29"),
    ("asleep_when_idle", "time asleep when idle", "{:.1%}", ""),
    ("free_heap_bytes", "bytes of free heap", "{:,}", ""),
)


def print_report(results: Sequence[dict[str, Any]]) -> None:
    table = Table("", box=box.MARKDOWN)
    for result in results:
        table.add_column(result["model"], justify="right")
    table.add_column("beside")

    def add_row(label: str, values: Sequence[float | None], form: str, beside: str = "") -> None:
        if any(values):
            table.add_row(label, *(form.format(value) if value else "" for value in values), beside)

    for key, label, form, beside in _ROWS:
        add_row(label, [result.get(key) for result in results], form, beside)

    console = Console(markup=False, highlight=False, emoji=False, width=140)
    console.print(table)
    for result in results:
        console.print(f"\n{result['model']}: {result['source']}.")
        if "costs_by_kernel" in result:
            console.print(_kernel_table(result["costs_by_kernel"]))
        for point in result.get("growth", ()):
            console.print(
                f"  At token {point['token']:,}: {point['compute_cycles']:,.0f} cycles in kernels, "
                f"{point['free_heap_bytes']:,} bytes free."
            )
    if any("costs_by_kernel" in result for result in results):
        console.print(f"\n{CAVEAT}")


def _kernel_table(costs: dict[str, dict[str, float]]) -> Table:
    kinds = next(iter(costs.values()))
    table = Table("for a token", *(Column(kind.replace("_", " "), justify="right") for kind in kinds), box=None)
    totals = {kind: sum(cost[kind] for cost in costs.values()) for kind in kinds}
    for name, cost in (costs | {"all, but for sleep": totals}).items():
        table.add_row(name, *(f"{cycles:,.0f}" for cycles in cost.values()))
    return table
