"""A training run's folder. docs/formats.md describes it."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from bitflow_exporter.reading import Document
from bitflow_exporter.training.plan import Options, Plan
from bitflow_host.errors import BitFlowError
from bitflow_host.files import PARTIAL_FILES, write_whole
from bitflow_host.model.config import Config
from bitflow_host.model.tensors import shapes_of
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

VERSION = 3
PLAN_FILE, CHECKPOINT_FILE, PICTURE_FILE = "run.json", "checkpoint.safetensors", "training.png"
LOCK_FILE = ".lock"
_DAMAGE = (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError, safetensors.SafetensorError)


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0.0
    round_start: int = 0  # the steps of earlier rounds
    fraction: float = 0.0  # of this round's learning-rate schedule
    best_bits_per_byte: float | None = None
    history: list[dict[str, Any]] = field(default_factory=list)

    @property
    def kept(self) -> dict[str, Any]:
        """The check at which the best model was kept."""
        return next(check for check in reversed(self.history) if check["held_out"] == self.best_bits_per_byte)


@dataclass(frozen=True)
class Checkpoint:
    progress: Progress
    latest: dict[str, Tensor]
    best: dict[str, Tensor]
    optimiser: dict[str, Tensor]


def save_plan(folder: Path, plan: Plan) -> None:
    """Paths are stored as seen from the run, so that it does not tell where its author keeps their files."""
    plan = replace(plan, options=plan.options.with_paths(lambda path: _seen_from(folder, path)))
    record = {"version": VERSION, **asdict(plan), **plan.vocabulary.to_json()}
    write_whole(folder / PLAN_FILE, json.dumps(record, indent=1).encode())


def save_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    """The folder must hold the plan already: the checkpoint is tied to it."""
    tensors = {
        f"{group}/{name}": tensor.detach().cpu().clone()
        for group in ("latest", "best", "optimiser")
        for name, tensor in getattr(checkpoint, group).items()
    }
    progress = json.dumps(asdict(checkpoint.progress))
    metadata = {"progress": progress, "plan": _digest(_read_record(folder)), "checksum": _checksum(tensors, progress)}
    write_whole(folder / CHECKPOINT_FILE, safetensors.torch.save(tensors, metadata))


def load_run(folder: Path) -> tuple[Plan, Checkpoint]:
    if is_unstarted(folder) and not all((folder / name).exists() for name in (PLAN_FILE, CHECKPOINT_FILE)):
        raise BitFlowError(f"{folder} was stopped before it learnt anything. Train into it again, without --resume.")
    if not (folder / PLAN_FILE).is_file():
        raise BitFlowError(f"{folder} is not a training run: it has no {PLAN_FILE}. Name a folder made by `train`.")
    try:
        record = _read_record(folder)
        plan = _plan_from(record, folder)
        checkpoint = _load_checkpoint(folder, record, plan)
        if checkpoint.progress.history and "report" in checkpoint.progress.kept:  # a version 2 run of labels
            plan = replace(plan, threshold=checkpoint.progress.kept["report"]["threshold"])
        return plan, checkpoint
    except PermissionError:
        raise
    except _DAMAGE as error:
        raise BitFlowError(f"The run {folder} is damaged ({error}). Copy it again, or train a new one.") from error


def is_unstarted(folder: Path) -> bool:
    """Whether `train` began here and saved no step, so that nothing is lost if it begins again."""
    if not folder.is_dir():
        return False
    names = {path.name for path in {*folder.iterdir()} - {*folder.glob(PARTIAL_FILES)}}
    if not names <= {PLAN_FILE, CHECKPOINT_FILE, LOCK_FILE} or not any(folder.iterdir()):
        return False
    try:  # another program's files may have the same names
        if PLAN_FILE in names:
            _plan_from(_read_record(folder), folder)
        if CHECKPOINT_FILE not in names:
            return True
        with safetensors.safe_open(folder / CHECKPOINT_FILE, "pt") as file:
            return Progress(**json.loads(file.metadata()["progress"])).steps == 0
    except (*_DAMAGE, BitFlowError):
        return False


def _read_record(folder: Path) -> dict[str, Any]:
    return json.loads((folder / PLAN_FILE).read_bytes())


def _plan_from(record: dict[str, Any], folder: Path) -> Plan:
    version = record["version"]
    if version > VERSION:
        raise BitFlowError(
            f"The run {folder} has format version {version}, which needs a newer BitFlow. Install the latest release."
        )
    if version not in range(1, VERSION + 1):
        raise ValueError(f"there is no format version {version}")
    options = Options(**record["options"])
    if version == 1:  # its text was read with no tidying, and must be read so again to resume
        options = replace(options, verbatim=True)
    else:
        options = options.with_paths(lambda path: os.path.normpath(folder.resolve() / path))
    try:
        parsed: dict[str, Any] = {
            "options": options,
            "config": Config(**record["config"]),
            "vocabulary": Vocabulary.from_json(record),
            "template": Template.from_json(record["template"]),
            **{name: tuple(record.get(name, ())) for name in ("labels", "knows", "unrelated")},
            "allowed_words": None if (words := record.get("allowed_words")) is None else tuple(words),
            **{name: _documents(record, name) for name in ("held_out", "calibration")},
        }
    except BitFlowError as error:
        raise ValueError(str(error).rstrip(".")) from error
    plan = Plan(**{name: value for name, value in record.items() if name in Plan.__dataclass_fields__} | parsed)
    if len(plan.vocabulary) != plan.config.vocabulary_size or not plan.template.start + plan.template.after_prompt:
        raise ValueError(f"the vocabulary or the template in {PLAN_FILE} is not whole")
    return plan


def _documents(record: dict[str, Any], name: str) -> list[Document]:
    documents = [tuple(document) for document in record[name]]
    if not documents or not all(texts and all(isinstance(text, str) for text in texts) for texts in documents):
        raise ValueError(f"{PLAN_FILE} has no text under {name}")
    return documents


def _load_checkpoint(folder: Path, record: dict[str, Any], plan: Plan) -> Checkpoint:
    with safetensors.safe_open(folder / CHECKPOINT_FILE, "pt") as file:
        # Copies, because Windows cannot replace a file while a tensor still maps it.
        tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118 (it is no dictionary)
        metadata = file.metadata()
    if record["version"] > 1 or "checksum" in metadata:
        if metadata.get("checksum") != _checksum(tensors, metadata["progress"]):
            raise ValueError(f"the checksum of {CHECKPOINT_FILE} is wrong")
        if metadata["plan"] != _digest(record):
            raise ValueError(f"{PLAN_FILE} was changed, or {CHECKPOINT_FILE} belongs to another run")
    groups: dict[str, dict[str, Tensor]] = {"latest": {}, "best": {}, "optimiser": {}}
    for key, tensor in tensors.items():
        group, name = key.split("/", 1)
        groups[group][name] = tensor
    for group in ("latest", "best"):
        if {name: tensor.shape for name, tensor in groups[group].items()} != shapes_of(plan.config):
            raise ValueError(f"{CHECKPOINT_FILE} belongs to another model")
    return Checkpoint(Progress(**json.loads(metadata["progress"])), **groups)


def _checksum(tensors: dict[str, Tensor], progress: str) -> str:
    digest = hashlib.sha256(progress.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode() + tensor.reshape(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def _digest(record: dict[str, Any]) -> str:
    """Of what the plan says, so that other line endings or spacing make no difference."""
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()


def _seen_from(folder: Path, path: str) -> str:
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        path = os.path.relpath(path, folder.resolve())
    return Path(path).as_posix()
