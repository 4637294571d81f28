"""Bits per byte: each document is scored from a fresh state, every token of it and no end marker.

The unknown token does not say which character it stands for, so that character also costs 8 bits for each of its bytes.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from bitflow_exporter.network.model import Model
from bitflow_exporter.network.scan import CHUNK
from bitflow_exporter.reading import Document, size_in_bytes
from bitflow_exporter.text.batches import Example, batch_of, example_of
from bitflow_host.errors import BitFlowError
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

_TOKENS_A_BATCH, _FEW_BATCHES = 8192, 4
_LARGEST_REUSED_BLOCK = 31 << 20  # bytes
LARGEST_DOCUMENT = 2_000_000  # bytes. One is scored in one piece, which takes up to 2 KB of memory for each


@dataclass(frozen=True)
class Score:
    bits_per_byte: float
    documents: int
    bytes: int  # of a conversation, only the replies
    tokens: int
    unknown_characters: int
    expert_shares: list[list[float]]  # for each router


def evaluate(model: Model, documents: Sequence[Document], vocabulary: Vocabulary, template: Template) -> Score:
    if any(size_in_bytes([document]) > LARGEST_DOCUMENT for document in documents):
        raise BitFlowError("A document is over 2 MB, too long to score in one piece. Give --split passages.")
    groups = _like_lengths([example_of(document, vocabulary, template) for document in documents])
    device = next(model.parameters()).device

    @torch.inference_mode()
    def score(group: list[Example]) -> tuple[float, Tensor, Tensor]:
        """The summed nats, and how often each token and each expert came up."""
        batch = batch_of([[example] for example in group], _padded(group[0]))
        tokens, _, targets, scored = (torch.from_numpy(part).to(device) for part in batch)
        # The padding goes on from the text. As fresh starts, it would fill the scan with slow subnormal numbers.
        positions = torch.arange(tokens.shape[1], device=device).expand_as(tokens)
        losses, _, choices = model(tokens, positions, targets)
        counted = scored & (targets != vocabulary.end)
        uses = torch.nn.functional.one_hot(choices[:, counted], model.config.experts).sum(1)
        return losses[counted].sum().item(), targets[counted].cpu().bincount(minlength=len(vocabulary)), uses.cpu()

    is_many_and_small = len(groups) > _FEW_BATCHES and groups[0][0].inputs <= _TOKENS_A_BATCH and not model.observe
    with _a_core_each() if is_many_and_small else nullcontext(map) as each:
        losses, token_counts, expert_counts = zip(*each(score, groups), strict=True)
    nats, counts, uses = sum(losses), torch.stack(token_counts).sum(0), torch.stack(expert_counts).sum(0)
    size = sum(len(text.encode()) for document in documents for text in (document[1::2] or document))
    spelling = sum(len(vocabulary.spelling(text)) for document in documents for text in (document[1::2] or document))
    spelt = sum(
        count * len(piece)
        for piece, count in zip(vocabulary.pieces[: vocabulary.unknown], counts.tolist(), strict=False)
    )
    bits = nats / math.log(2) + 8 * (spelling - spelt)
    total, unknown = int(counts.sum()), int(counts[vocabulary.unknown])
    return Score(bits / max(size, 1), len(documents), size, total, unknown, (uses / max(total, 1)).tolist())


def _like_lengths(examples: list[Example]) -> list[list[Example]]:
    """Batches that need little padding, each with its longest first."""
    examples, groups = sorted(examples, key=lambda example: -example.inputs), list[list[Example]]()
    start = 0
    while start < len(examples):
        groups.append(examples[start : start + max(_TOKENS_A_BATCH // _padded(examples[start]), 1)])
        start += len(groups[-1])
    return groups


def _padded(example: Example) -> int:
    """Its inputs, in whole chunks of the scan. Batches then come in fewer shapes, each of which oneDNN must compile."""
    return example.inputs + -example.inputs % CHUNK


@contextmanager
def _a_core_each() -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` that gives each core batches of its own. The products are too small for torch to share out well."""
    # Once it has freed so large a block, glibc keeps smaller ones for reuse, and does not map each tensor afresh.
    torch.empty(_LARGEST_REUSED_BLOCK, dtype=torch.uint8)
    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
