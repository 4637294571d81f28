"""What a run says of its model: at each check, and at the end."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from bitflow_exporter.export.integers import quantise_model
from bitflow_exporter.network.model import Model
from bitflow_exporter.notebook import LanguageModel
from bitflow_exporter.reading import Corpus
from bitflow_exporter.text.sampling import is_copied
from bitflow_exporter.training.evaluate import evaluate
from bitflow_exporter.training.plan import Plan

_GLIMPSE_TOKENS, _SAMPLE_TOKENS = 24, 80
_FEWEST_SAMPLES, _MOST_SAMPLES, _CHARACTERS_OF_SAMPLES = 3, 10, 600


def check(plan: Plan, model: Model) -> tuple[dict[str, Any], str]:
    held_out = training = evaluate(model, plan.held_out, plan.vocabulary, plan.template)
    if plan.holds_out:
        training = evaluate(model, plan.calibration[: len(plan.calibration) // 3 + 1], plan.vocabulary, plan.template)
    scores = {
        "training": training.bits_per_byte,
        "held_out": held_out.bits_per_byte,
        "expert_shares": held_out.expert_shares,
    }
    glimpse = _shown(*next(_samples(plan, dict(model.tensors), _GLIMPSE_TOKENS)))
    return scores, f"{held_out.bits_per_byte:.3f} bits per byte. {glimpse}"


def final_samples(plan: Plan, tensors: Mapping[str, Tensor], corpus: Corpus) -> str:
    samples: list[tuple[str, str]] = []
    for sample in _samples(plan, tensors, _SAMPLE_TOKENS):
        samples.append(sample)
        is_enough = len(samples) >= _FEWEST_SAMPLES and sum(len(text) for _, text in samples) > _CHARACTERS_OF_SAMPLES
        if is_enough or len(samples) == _MOST_SAMPLES:
            break
    learnt = corpus.texts()
    copied = sum(is_copied(text, learnt) for _, text in samples)
    lines = "".join(f"  {_shown(*sample)}\n" for sample in samples)
    return f"That model, quantised, writes:\n{lines}{copied} of these {len(samples)} are copied whole from the text."


def _samples(plan: Plan, tensors: Mapping[str, Tensor], tokens: int) -> Iterator[tuple[str, str]]:
    """Prompts and what the exported model writes after them. Only a conversation has a prompt."""
    with torch.no_grad():
        model = LanguageModel(quantise_model(plan, {name: each.cpu() for name, each in tensors.items()}, plan.bits))
    for seed in range(_MOST_SAMPLES):
        document = plan.held_out[seed % len(plan.held_out)]
        prompt = document[0][:60] if len(document) > 1 else ""
        yield prompt, model.start(prompt).write(tokens, seed=seed)


def _shown(prompt: str, text: str) -> str:
    return f"{prompt!r} -> {text!r}" if prompt else repr(text)
