"""Bits per byte: each document is scored from a fresh state, every token of it and no end marker.

The unknown token does not say which character it stands for, so that character also costs 8 bits for each of its bytes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from bitflow_exporter.network.model import Model
from bitflow_exporter.text.batches import batch_of, example_of
from bitflow_exporter.text.corpus import Document, size_in_bytes
from bitflow_host.errors import BitFlowError
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

_TOKENS_A_BATCH = 8192
LARGEST_DOCUMENT = 2_000_000  # bytes. One is scored in one piece, which takes up to 2 KB of memory for each


@dataclass(frozen=True)
class Score:
    bits_per_byte: float
    documents: int
    bytes: int  # of a conversation, only the replies
    tokens: int
    unknown_characters: int
    expert_shares: list[list[float]]  # for each router


@torch.no_grad()
@torch.compiler.set_stance("force_eager")  # these batches come in every shape
def evaluate(model: Model, documents: Sequence[Document], vocabulary: Vocabulary, template: Template) -> Score:
    if any(size_in_bytes([document]) > LARGEST_DOCUMENT for document in documents):
        raise BitFlowError("A document is over 2 MB, too long to score in one piece. Give --split passages.")
    examples = sorted((example_of(each, vocabulary, template) for each in documents), key=lambda each: each.inputs)
    device = next(model.parameters()).device
    nats, uses, counts = 0.0, torch.tensor(0), torch.tensor(0)
    while examples:
        time = examples[-1].inputs
        rows = [[examples.pop()] for _ in range(min(max(_TOKENS_A_BATCH // time, 1), len(examples)))]
        tokens, positions, targets, scored = (torch.from_numpy(part).to(device) for part in batch_of(rows, time))
        losses, _, choices = model(tokens, positions, targets)
        counted = scored & (targets != vocabulary.end)
        nats += losses[counted].sum().item()
        counts = counts + targets[counted].cpu().bincount(minlength=len(vocabulary))
        uses = uses + torch.nn.functional.one_hot(choices[:, counted], model.config.experts).sum(1).cpu()
    size = sum(len(text.encode()) for document in documents for text in (document[1::2] or document))
    spelling = sum(len(vocabulary.spelling(text)) for document in documents for text in (document[1::2] or document))
    spelt = sum(
        count * len(piece)
        for piece, count in zip(vocabulary.pieces[: vocabulary.unknown], counts.tolist(), strict=False)
    )
    bits = nats / math.log(2) + 8 * (spelling - spelt)
    total, unknown = int(counts.sum()), int(counts[vocabulary.unknown])
    return Score(bits / max(size, 1), len(documents), size, total, unknown, (uses / max(total, 1)).tolist())
