"""What the Train view shows of a model, as it learns and at the end: samples of its writing, or its share right."""

from dataclasses import replace
from typing import Any, NamedTuple

from bitflow_exporter.browser.choosing import label_scores
from bitflow_exporter.browser.graphs import Graphs
from bitflow_exporter.browser.trying import Text
from bitflow_exporter.labels.planning import joining_step
from bitflow_exporter.labels.report import Report, judge
from bitflow_exporter.reading import Corpus
from bitflow_exporter.text.sampling import is_copied
from bitflow_exporter.training.plan import Plan
from bitflow_host.model.weights import Weights

Sample = dict[str, Any]  # as `page/trainer/project.js` describes it

_GLIMPSES, _GLIMPSE_TOKENS = 6, 24
_FEWEST_SAMPLES, _MOST_SAMPLES, _SAMPLE_TOKENS, _CHARACTERS_OF_SAMPLES = 3, 10, 60, 600


class Ending(NamedTuple):
    model: Weights
    samples: list[Sample]
    remark: str


class Writings:
    def __init__(self, graphs: Graphs, plan: Plan, corpus: Corpus) -> None:
        self._graphs, self._plan, self._corpus = graphs, plan, corpus
        self.glimpse_steps = {(plan.most_steps or 0) * index // _GLIMPSES for index in range(_GLIMPSES)}

    async def glimpse(self, model: Weights) -> Sample:
        return await self._sample(model, 0, _GLIMPSE_TOKENS)

    async def ending(self, model: Weights, step: int) -> Ending:
        samples: list[Sample] = []
        for seed in range(_MOST_SAMPLES):
            if seed < _FEWEST_SAMPLES or sum(len(each["text"]) for each in samples) < _CHARACTERS_OF_SAMPLES:
                samples.append(await self._sample(model, seed, _SAMPLE_TOKENS))
        copied = sum(sample["isCopied"] for sample in samples)
        return Ending(model, samples, f"Copied whole from your text: {copied} of these {len(samples)} samples.")

    async def _sample(self, model: Weights, seed: int, tokens: int) -> Sample:
        document = self._plan.held_out[seed % len(self._plan.held_out)]
        prompt = document[0][:60] if self._corpus.is_conversation else ""
        text = await Text.of(self._graphs, model, prompt)
        written = "".join([piece async for piece in text.written(tokens, seed=seed)])
        shown = f"{prompt} → " * bool(prompt) + written + "…" * (not text.has_ended)
        return {"text": shown, "isCopied": is_copied(written, self._corpus.texts())}


class Marks:
    """The lines that were kept back say how good the model is, but only until it begins to learn them too."""

    _report: Report

    def __init__(self, graphs: Graphs, plan: Plan, corpus: Corpus) -> None:
        self._graphs, self._plan = graphs, plan
        self._last_unseen = joining_step(plan, corpus) or plan.most_steps or 0
        self._lines = "lines kept back as a test" if plan.holds_out else "lines that it learnt from"
        self.glimpse_steps = {self._last_unseen * index // _GLIMPSES for index in range(_GLIMPSES + 1)}

    async def glimpse(self, model: Weights) -> Sample:
        rows = self._plan.held_out
        self._report = judge(await label_scores(self._graphs, model, [line for line, _ in rows]), rows, model.labels)
        right = round(self._report.accuracy * len(rows))
        return {"text": f"Right on {right} of {len(rows)} {self._lines}.", "isCopied": False}

    async def ending(self, model: Weights, step: int) -> Ending:
        if step <= self._last_unseen:
            await self.glimpse(model)
        report = self._report
        texts = [f"It took “{right}” for “{given}”: {count} of the lines." for right, given, count in report.confusions]
        texts.append(f"When it is less than {report.threshold:.0%} sure, its answer is None.")
        remark = f"It was right on {report.accuracy:.0%} of {report.lines} {self._lines}."
        samples = [{"text": text, "isCopied": False} for text in texts]
        return Ending(replace(model, threshold=report.threshold), samples, remark)
