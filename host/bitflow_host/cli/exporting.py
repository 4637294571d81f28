"""`bitflow export`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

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
    from bitflow_exporter.export.integers import label_agreement, measure_cost, quantise_model
    from bitflow_exporter.export.output import check_output
    from bitflow_exporter.labels.scoring import threshold_of
    from bitflow_exporter.training.run import load_run
    from bitflow_host.build.fit import require_fit
    from bitflow_host.files import as_argument, write_whole
    from bitflow_host.model.weights import pack, with_name

    plan, checkpoint = load_run(run)
    check_output(output, plan)
    if plan.labels:
        plan = replace(plan, threshold=threshold_of(checkpoint.progress) if threshold is None else threshold)
    elif threshold is not None:
        raise BitFlowError(f"{run} writes text, and only a model trained with --labels has a threshold. Leave it out.")
    if checkpoint.progress.fraction < 1:
        typer.echo(f"This run is {checkpoint.progress.fraction:.0%} done. `train --resume` finishes it.", err=True)
    plan = replace(
        plan,
        temperature=plan.temperature if temperature is None else temperature,
        penalty=plan.penalty if penalty is None else penalty,
    )
    weights = with_name(quantise_model(plan, checkpoint.best, int(bits or plan.bits)), run.resolve().name)
    fit, data = require_fit(weights), pack(weights)
    if plan.labels:
        summary = (
            f"Quantising keeps the label of {label_agreement(plan, checkpoint.best, weights):.1%} of "
            f"{len(plan.held_out):,} lines. Below a confidence of {plan.threshold:.2f} the answer is None."
        )
        caution, trial = "A model holds the words of its table, names included.", 'choose "a line"'
    else:
        cost = measure_cost(plan, checkpoint.best, weights)
        worst = ", ".join(f"{name} {error:.1%}" for name, error in list(cost.errors.items())[:3])
        summary = (
            f"Bits per byte on {plan.scored_on}: {cost.bits_per_byte_before:.3f} before quantising, "
            f"{cost.bits_per_byte_after:.3f} after. Largest rounding errors: {worst}."
        )
        caution, trial = "A model can repeat its text word for word, names and numbers included.", "generate"
    write_whole(output, data)
    option = f"--model {as_argument(output)}"
    typer.echo(
        f"{summary}\nWrote {output}, {len(data):,} bytes: {fit}.\n{caution} Share it as you would the text.\n"
        f"For a file to drag onto any board: bitflow hex {option}\n"
        f"Next: bitflow flash {option}, or bitflow {trial} --emulator {option}",
        err=True,
    )
