"""A training run's folder. docs/formats.md describes it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from bitflow_exporter.text.corpus import Document
from bitflow_exporter.text.splitting import Split
from bitflow_host.errors import BitFlowError
from bitflow_host.files import write_whole
from bitflow_host.model.config import Config
from bitflow_host.model.tensors import shapes_of
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

VERSION = 1
PLAN_FILE, CHECKPOINT_FILE, PICTURE_FILE = "run.json", "checkpoint.safetensors", "training.png"


@dataclass(frozen=True)
class Options:
    """What the user asked for. None leaves the choice to the trainer."""

    texts: list[str] | None = None
    preset: str | None = None
    minutes: float | None = None
    steps: int | None = None
    seed: int | None = None
    split: Split | None = None
    start_from: str | None = None
    width: int | None = None
    layers: int | None = None
    vocabulary_size: int | None = None
    experts: int | None = None


@dataclass(frozen=True)
class Plan:
    """All that is settled before the first step."""

    options: Options
    fingerprint: str  # of the text
    config: Config
    vocabulary: Vocabulary
    template: Template
    temperature: float
    penalty: float
    bits: int
    rows: int
    time: int
    most_steps: int | None
    rate: float  # a share of the full learning rate
    # A little of the text, so that `export` needs nothing but the run.
    held_out: list[Document]
    calibration: list[Document]

    @property
    def scored_on(self) -> str:
        """What `held_out` is, in words. With too few documents to spare, it is text that the model trains on."""
        return "training text" if self.held_out[0] == self.calibration[0] else "held-out text"


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0
    fraction: float = 0.0  # of the learning-rate schedule
    best_bits_per_byte: float | None = None
    history: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Checkpoint:
    progress: Progress
    latest: dict[str, Tensor]
    best: dict[str, Tensor]
    optimiser: dict[str, Tensor]


def save_plan(folder: Path, plan: Plan) -> None:
    record = {"version": VERSION, **asdict(plan), **plan.vocabulary.to_json()}
    write_whole(folder / PLAN_FILE, json.dumps(record, indent=1).encode())


def save_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    tensors = {
        f"{group}/{name}": tensor.detach().cpu().clone()
        for group in ("latest", "best", "optimiser")
        for name, tensor in getattr(checkpoint, group).items()
    }
    metadata = {"progress": json.dumps(asdict(checkpoint.progress))}
    write_whole(folder / CHECKPOINT_FILE, safetensors.torch.save(tensors, metadata))


def load_run(folder: Path) -> tuple[Plan, Checkpoint]:
    if not (folder / PLAN_FILE).is_file():
        raise BitFlowError(f"{folder} is not a training run: it has no {PLAN_FILE}. Name a folder made by `train`.")
    try:
        plan = _load_plan(folder)
        with safetensors.safe_open(folder / CHECKPOINT_FILE, "pt") as file:
            groups: dict[str, dict[str, Tensor]] = {"latest": {}, "best": {}, "optimiser": {}}
            for key in file.keys():  # noqa: SIM118 (it is no dictionary)
                group, name = key.split("/", 1)
                groups[group][name] = file.get_tensor(key)
            progress = Progress(**json.loads(file.metadata()["progress"]))
        for group in ("latest", "best"):
            if {name: tensor.shape for name, tensor in groups[group].items()} != shapes_of(plan.config):
                raise ValueError(f"{CHECKPOINT_FILE} belongs to another model")
    except (OSError, ValueError, KeyError, TypeError, AttributeError, safetensors.SafetensorError) as error:
        raise BitFlowError(f"The run {folder} is damaged ({error}). Copy it again, or train a new one.") from error
    return plan, Checkpoint(progress, **groups)


def _load_plan(folder: Path) -> Plan:
    record = json.loads((folder / PLAN_FILE).read_bytes())
    if (version := record.pop("version")) != VERSION:
        raise BitFlowError(f"The run {folder} has format version {version}, which needs a newer BitFlow.")
    parsed = {
        "options": Options(**record["options"]),
        "config": Config(**record["config"]),
        "vocabulary": Vocabulary.from_json(record),
        "template": Template.from_json(record["template"]),
        **{name: [tuple(document) for document in record[name]] for name in ("held_out", "calibration")},
    }
    return Plan(**record | parsed)
