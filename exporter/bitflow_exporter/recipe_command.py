"""The command line that the shipped models' recipes share. recipes/README.md is its manual."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from bitflow_exporter.train import Recipe, train
from bitflow_exporter.training.plan import Options
from bitflow_host.errors import BitFlowError
from bitflow_host.files import as_argument
from bitflow_host.model.credits import sources


def data_of(options: Options) -> Path:
    """A recipe's one text is the folder of its files."""
    return Path((options.texts or [""])[0])


def require_data(model: str, data: Path) -> None:
    missing = [name for source in sources(model).values() for name in source.files if not (data / name).is_file()]
    if missing:
        raise BitFlowError(
            f"{data} lacks {', '.join(missing)}. "
            f"To make what is missing, run: python recipes/prepare.py downloads {as_argument(data)} --for {model}"
        )


def run_recipe(model: str, recipe: Recipe, preset: str, parent: str | Path, steps: int) -> None:
    parser = ArgumentParser(description=f"Train the {model} model.")
    parser.add_argument("data", type=Path, help="the folder that recipes/prepare.py filled")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="RUN", help="a new folder for the run")
    parser.add_argument("--steps", type=int, default=steps, help="by default, as many as the shipped model had")
    parser.add_argument("--minutes", type=float, help="hurry the run so as to end by then")
    parser.add_argument("--from", dest="parent", default=str(parent), metavar="MODEL")
    parser.add_argument("--resume", action="store_true")
    given = parser.parse_args()
    options = Options([str(given.data.resolve())], preset, given.minutes, given.steps, start_from=given.parent)
    try:
        require_data(model, given.data)
        train(given.output, Options() if given.resume else options, given.resume, recipe=recipe)
    except BitFlowError as error:
        sys.exit(f"error: {error}")
