"""Where a run's model may be written."""

import hashlib
import os
from itertools import chain, count
from pathlib import Path

from bitflow_exporter.training.plan import Plan
from bitflow_host.errors import BitFlowError
from bitflow_host.files import refuse_to_overwrite
from bitflow_host.model.shipped import model_path
from bitflow_host.model.weights import NewerFormat, unpack


def check_output(output: Path, plan: Plan) -> None:
    """An earlier model may be replaced, unless the run started from it."""
    start_from = plan.options.start_from
    refuse_to_overwrite(output, map(Path, plan.options.texts or ()), _is_model)
    if not start_from or not output.exists():
        return
    start = model_path(start_from)
    # Either may have been moved since, so the bytes are compared too.
    if (os.path.exists(start) and output.samefile(start)) or digest_of_model(output) == plan.start_digest:
        raise BitFlowError(
            f"{output} is the model that this run started from, and would be overwritten. Give -o another name."
        )


def digest_of_model(path: Path) -> str | None:
    """None for a run, which is a folder and so cannot be written over."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def unused_name(run: Path) -> str:
    """A name to suggest for the run's model, which no file here has."""
    stem = run.resolve().name.lstrip("-")[:40]
    names = chain(["weights.bin", f"{stem}.bin"], (f"{stem}-{number}.bin" for number in count(2)))
    return next(name for name in names if not os.path.lexists(name))


def _is_model(data: bytes) -> bool:
    try:
        unpack(data)
    except BitFlowError as error:
        return isinstance(error, NewerFormat)
    return True
