"""What training, export and the page ask of a kind of model. `tasks.py` chooses the kind.

The browser has no torch, so a task imports it only within the methods that are given a `Model`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bitflow_exporter.reading import Corpus, Document
from bitflow_exporter.text.batches import Batch
from bitflow_exporter.training.plan import Options, Plan
from bitflow_host.build.fit import Fit
from bitflow_host.errors import Remark
from bitflow_host.model.weights import Weights

if TYPE_CHECKING:
    from torch import Tensor

    from bitflow_exporter.network.model import Model

Arrays = dict[str, NDArray[np.float32]]


class Prepared(NamedTuple):
    plan: Plan
    tensors: Arrays | None  # to start from; None is random ones
    fit: Fit
    remarks: Sequence[Remark] = ()  # on what was chosen for the user


class Loss(NamedTuple):
    bits: float  # in the task's unit
    expert_shares: list[list[float]]  # for each router


class Sample(NamedTuple):
    prompt: str
    text: str
    has_ended: bool
    is_copied: bool


class Report(NamedTuple):
    samples: Sequence[Sample] = ()
    remarks: Sequence[Remark] = ()
    wants_more: bool = False  # another round, if the plan has one left
    closeness: float | None = None  # as asked for, or else as found


class Evaluation(NamedTuple):
    figures: dict[str, Any]
    headline: tuple[str, ...]  # the figures that say most
    notes: list[str]


class Runner(Protocol):
    """Runs a quantised model: in torch on a laptop, and through the generated graphs on the page."""

    async def write(self, model: Weights, prompt: str, tokens: int, seed: int) -> tuple[str, bool]:
        """The text, and whether the model ended it."""

    async def label_scores(self, model: Weights, batches: Iterable[Batch]) -> NDArray[np.float32]:
        """(scored tokens, labels + 1). The last column stands for no label."""


class Task(ABC):
    unit: ClassVar[str]  # of the loss
    may_run_long: ClassVar[bool]  # so compiling can pay, and the run can go on past its best
    has_glimpses: ClassVar[bool] = True
    caution: ClassVar[str]  # what sharing the model gives away
    trial: ClassVar[str]  # the command that tries it

    def needed_files(self, corpus: Corpus) -> list[Path]:
        """Those that the page must fetch first."""
        return []

    @abstractmethod
    def prepare(self, options: Options, corpus: Corpus) -> Prepared:
        """Settle all that comes before the first step."""

    @abstractmethod
    def batches(self, plan: Plan, corpus: Corpus) -> Iterator[Batch]:
        """Without end, and the same each time for one plan."""

    @abstractmethod
    def losses(
        self, model: "Model", tokens: "Tensor", positions: "Tensor", targets: "Tensor", noise: "Tensor | None" = None
    ) -> "tuple[Tensor, Tensor]":
        """Each target's loss in nats, and the routers' imbalance."""

    @abstractmethod
    def loss(self, model: "Model", documents: Sequence[Document], described: Plan | Weights) -> Loss:
        """How well the model does on whole documents. `described` gives its vocabulary and template."""

    async def glimpse(self, runner: Runner, plan: Plan, corpus: Corpus, model: Weights) -> Report:
        """A quick look at a model that is still learning."""
        return Report()

    @abstractmethod
    async def report(self, runner: Runner, plan: Plan, corpus: Corpus, model: Weights) -> Report:
        """What the user should know of a finished model."""

    async def finish(self, runner: Runner, plan: Plan, model: Weights) -> Weights:
        """With the settings that only the trained model can decide."""
        return model

    @abstractmethod
    def evaluate(self, model: Weights, corpus: Corpus) -> Evaluation:
        """For `bitflow eval`."""
