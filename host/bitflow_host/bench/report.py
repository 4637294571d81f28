"""Our figures as a table, beside other programs' and the limits."""

from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.table import Table

from bitflow_host.hardware import BAUD_RATE

# Stated, not measured here. docs/performance.md gives their sources.
BASELINES = {
    "original_program": {"cycles_per_token": 238_000_000, "tokens_per_second": 0.27},
    "llama2.c_stories260K": {"cycles_per_token": 3_580_000, "text_bytes_per_second": 37},
    "cmsis_nn": {"int8_cycles_per_weight": [2.8, 3.9]},
    "smlad_alone": {"cycles_per_weight": 0.5},
}
CAVEAT = "Priced cycles are lower bounds: they leave out flash wait states and cache misses."

_ROWS = (
    ("tokens_per_second", "tokens a second", "{:,.0f}", "the original program 0.27"),
    ("tokens_per_second_with_wait_states", "  with 2 wait states a weight read", "{:,.0f}", ""),
    ("wire_limit_tokens_per_second", "  limit of the wire alone", "{:,.0f}", f"{BAUD_RATE} baud"),
    ("text_bytes_per_second", "bytes of text a second", "{:,.0f}", "llama2.c on this core 37"),
    ("cycles_per_token", "cycles a token", "{:,.0f}", "original 238,000,000; llama2.c 3,580,000"),
    ("compute_cycles_per_token", "  in kernels", "{:,.0f}", ""),
    ("cycles_per_prompt_token", "cycles a prompt token", "{:,.0f}", ""),
    ("int8_cycles_per_weight", "cycles an int8 weight", "{:.2f}", "CMSIS-NN 2.8 to 3.9; SMLAD alone 0.5"),
    ("int4_cycles_per_weight", "cycles a 4-bit weight", "{:.2f}", "SMLAD alone 0.5"),
    ("reset_to_ready_seconds", "seconds from reset to READY", "{:.2f}", "MicroPython alone 0.29"),
    ("free_heap_bytes", "bytes of free heap", "{:,}", ""),
)


def print_report(results: Sequence[dict[str, Any]]) -> None:
    table = Table("", box=None)
    for result in results:
        table.add_column(result["model"], justify="right")
    table.add_column("beside")

    def add_row(label: str, values: Sequence[float | None], form: str, beside: str = "") -> None:
        if any(values):
            table.add_row(label, *(form.format(value) if value else "" for value in values), beside)

    for key, label, form, beside in _ROWS:
        add_row(label, [result.get(key) for result in results], form, beside)
    by_kernel = [result.get("cycles_by_kernel", {}) for result in results]
    for kernel in dict.fromkeys(kernel for cycles in by_kernel for kernel in cycles):
        add_row(f"cycles in {kernel}", [cycles.get(kernel) for cycles in by_kernel], "{:,.0f}")

    console = Console(markup=False, highlight=False, emoji=False, width=120)
    console.print(table)
    for result in results:
        console.print(f"{result['model']}: {result['source']}.")
        for point in result.get("growth", ()):
            console.print(
                f"  At token {point['token']:,}: {point['compute_cycles']:,.0f} cycles in kernels, "
                f"{point['free_heap_bytes']:,} bytes free."
            )
    if any(by_kernel):
        console.print(CAVEAT)
