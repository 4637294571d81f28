"""Running a labels model in torch: at each check of a run, at its end, and for `eval`."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from bitflow_exporter.labels.planning import TIME, joining_step, scoring_batches
from bitflow_exporter.labels.report import USUAL_THRESHOLD, Report, judge
from bitflow_exporter.labels.table import require_pairs
from bitflow_exporter.network.model import Model
from bitflow_exporter.reading import Corpus, Document
from bitflow_exporter.training.plan import Plan
from bitflow_exporter.training.run import Progress
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template, Weights

_TOKENS_A_BATCH = 4096
_LONGEST_LINE = 1024  # tokens; more than a board takes in one request


@torch.no_grad()
def label_scores(model: Model, rows: Sequence[Document], vocabulary: Vocabulary, template: Template) -> Tensor:
    """(rows, labels + 1)"""
    lines, device = [line for line, _ in rows], model.tensors["label"].device
    time = min(max(TIME, max(len(line.encode()) for line in lines) + 16), _LONGEST_LINE)
    batch_rows = min(_TOKENS_A_BATCH // time, len(lines) // 8 + 1)
    scores = []
    for batch in scoring_batches(lines, vocabulary, template, batch_rows, time):
        tokens, positions, _, scored = (torch.from_numpy(part).to(device) for part in batch)
        scores.append(model.label_scores(tokens, positions)[scored].cpu())
    return torch.cat(scores)


def evaluate(weights: Weights, rows: Sequence[Document]) -> Report:
    require_pairs(rows)
    assert weights.vocabulary
    scores = label_scores(Model.from_weights(weights), rows, weights.vocabulary, weights.template)
    return judge(scores.numpy(), rows, weights.labels, weights.threshold)


class LabelChecks:
    """The trainer's check. A report is only made while the held-out lines are still unseen."""

    def __init__(self, plan: Plan, corpus: Corpus, progress: Progress) -> None:
        self._plan, self._progress, self._joining_step = plan, progress, joining_step(plan, corpus) or math.inf

    def __call__(self, model: Model) -> tuple[dict[str, Any], str]:
        plan, history = self._plan, self._progress.history
        numbers = {label: number for number, label in enumerate(plan.labels)}
        check: dict[str, Any] = {"expert_shares": [[1.0]] * plan.config.layers}
        for name, rows in {"training": plan.calibration, "held_out": plan.held_out}.items():
            scores = label_scores(model, rows, plan.vocabulary, plan.template)
            right = torch.tensor([numbers[label] for _, label in rows])
            check[name] = functional.cross_entropy(scores, right).item() / math.log(2)
        if history and self._progress.steps > self._joining_step:
            return check | {"report": history[-1]["report"]}, "learning the held-out lines too."
        report = judge(scores.numpy(), plan.held_out, plan.labels)
        return check | {"report": asdict(report)}, f"{report.accuracy:.1%} of the {self._lines_are} are right."

    def summary(self) -> str:
        kept = self._progress.kept
        described = Report(**kept["report"]).describe(self._lines_are)
        if kept["steps"] > self._joining_step:
            return f"{described}\nThe table is small, so after that test the model learnt those lines too."
        return described

    @property
    def scored_on(self) -> str:
        has_joined = self._progress.steps > self._joining_step
        return f"lines held out until step {self._joining_step:,}" if has_joined else self._lines_are

    @property
    def _lines_are(self) -> str:
        return "held-out lines" if self._plan.holds_out else "training lines"


def threshold_of(progress: Progress) -> float:
    return progress.kept["report"]["threshold"] if progress.history else USUAL_THRESHOLD
