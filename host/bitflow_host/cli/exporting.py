"""`bitflow export`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from bitflow_host.cli.training_extra import require_torch
from bitflow_host.errors import BitFlowError


def export(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder that `train` wrote.")],
    output: Annotated[Path, Option("--output", "-o", metavar="weights.bin", help="Where to write the model.")],
    bits: Annotated[Literal["8", "4"] | None, Option(help="By default, what the run was trained for.")] = None,
    temperature: Annotated[float | None, Option(help="The model's default temperature.")] = None,
    penalty: Annotated[float | None, Option(help="The model's default penalty for repeating a token.")] = None,
    threshold: Annotated[
        float | None, Option(min=0, max=1, help="For labels, the confidence below which the answer is None.")
    ] = None,
) -> None:
    """Quantise a run and pack it as one file.

    Example: bitflow export my-run -o weights.bin
    """
    require_torch()
    from bitflow_exporter.export.exporting import export_run
    from bitflow_exporter.export.integers import measure_cost
    from bitflow_exporter.export.output import check_output
    from bitflow_exporter.tasks import task_of
    from bitflow_host.build.fit import require_fit
    from bitflow_host.files import as_argument, write_whole
    from bitflow_host.model.weights import pack

    weights, plan, checkpoint = export_run(run, int(bits) if bits else None)
    check_output(output, plan)
    if threshold is not None and not weights.labels:
        raise BitFlowError(f"{run} writes text, and only a model trained with --labels has a threshold. Leave it out.")
    if checkpoint.progress.fraction < 1:
        typer.echo(f"This run is {checkpoint.progress.fraction:.0%} done. `train --resume` finishes it.", err=True)
    settings: dict[str, Any] = {"temperature": temperature, "penalty": penalty, "threshold": threshold}
    weights = replace(weights, **{name: value for name, value in settings.items() if value is not None})
    task, fit, data = task_of(plan.config), require_fit(weights), pack(weights)
    cost = measure_cost(plan, checkpoint.best, weights)
    worst = ", ".join(f"{name} {error:.1%}" for name, error in list(cost.errors.items())[:3])
    write_whole(output, data)
    option = f"--model {as_argument(output)}"
    typer.echo(
        f"{task.unit.capitalize()} on {plan.scored_on}: {cost.bits_before:.3f} before quantising, "
        f"{cost.bits_after:.3f} after. Largest rounding errors: {worst}.\n"
        f"Wrote {output}, {len(data):,} bytes: {fit}.\n{task.caution} Share it as you would the text.\n"
        f"For a file to drag onto any board: bitflow hex {option}\n"
        f"Next: bitflow flash {option}, or bitflow {task.trial} --emulator {option}",
        err=True,
    )
