"""Finding a model by its shipped name, its path or its run's folder."""

from pathlib import Path

from bitflow_host.errors import BitFlowError
from bitflow_host.files import WEIGHTS_FOLDER
from bitflow_host.model.weights import LARGEST_FILE, NewerFormat, Weights, unpack


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(WEIGHTS_FOLDER.glob("*.bin"), key=lambda path: path.stem)}


def model_path(model: str | Path) -> Path:
    return shipped_models().get(str(model), Path(model))


def load_model(model: str | Path) -> Weights:
    path = model_path(model)
    if path.is_dir():
        return _exported(path)
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise BitFlowError(
            f"Cannot read the model {path}: {error.strerror}. "
            f"Give the path of a weights.bin, or one of: {', '.join(shipped_models())}."
        ) from error
    try:
        if len(data) > LARGEST_FILE:
            raise BitFlowError(f"The file is too large: a model has at most {LARGEST_FILE:,} bytes.")
        return unpack(data)
    except NewerFormat as error:
        raise BitFlowError(f"Cannot use {path}. {error} Install the latest release.") from error
    except BitFlowError as error:
        raise BitFlowError(f"Cannot use {path}. {error} Copy it again, or make one with `bitflow export`.") from error


def _exported(run: Path) -> Weights:
    try:
        from bitflow_exporter.export.exporting import export_run  # only a run needs torch
    except ModuleNotFoundError as error:
        raise BitFlowError(
            f"{run} is a folder. Give a weights.bin, or to use a training run, install the training extra. "
            'In the BitFlow folder, run: pip install ".[train]"'
        ) from error
    return export_run(run).weights
