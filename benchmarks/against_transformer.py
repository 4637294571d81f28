"""BitFlow for 2.5 minutes against a plain transformer of its size for 5, on the first nine tenths of a text.

    python benchmarks/against_transformer.py tinyshakespeare.txt

Both use BitFlow's vocabulary and are scored on the last tenth. The transformer is given that tenth to choose its
learning rate and its best checkpoint; BitFlow never sees it, and is scored after quantising.
"""

import math
import random
import sys
import tempfile
import time
from pathlib import Path

import torch
from torch import Tensor, nn

from bitflow_exporter.export.integers import quantise_model
from bitflow_exporter.network.model import Model
from bitflow_exporter.reading import read_corpus, size_in_bytes
from bitflow_exporter.text.batches import Example, batch_of, example_of
from bitflow_exporter.train import train
from bitflow_exporter.training.plan import SCRATCH, Options
from bitflow_exporter.training.run import load_run
from bitflow_exporter.writer.scoring import evaluate

RATES = (1e-3, 3e-3, 1e-2, 2e-2)
TUNING_MINUTES, MINUTES = 1, 5
WIDTH, LAYERS, HEADS, LONGEST, ROWS, CHECKS = 64, 3, 4, 512, 8, 10


class Transformer(nn.Module):
    def __init__(self, vocabulary_size: int, hidden: int) -> None:
        super().__init__()
        self.embedding, self.position = nn.Embedding(vocabulary_size, WIDTH), nn.Embedding(LONGEST, WIDTH)
        for table in (self.embedding, self.position):
            nn.init.normal_(table.weight, std=0.02)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, HEADS, hidden, 0.0, "gelu", batch_first=True, norm_first=True)
            for _ in range(LAYERS)
        )
        self.norm = nn.LayerNorm(WIDTH)

    def forward(self, examples: list[Example]) -> tuple[Tensor, Tensor]:
        """The loss in nats of each target that is scored, and those targets."""
        batch = batch_of([[example] for example in examples], max(example.inputs for example in examples))
        tokens, positions, targets, scored = map(torch.from_numpy, batch)
        x = self.embedding(tokens) + self.position(positions.clamp(max=LONGEST - 1))
        mask = nn.Transformer.generate_square_subsequent_mask(x.shape[1])
        for layer in self.layers:
            x = layer(x, mask, is_causal=True)
        logits = self.norm(x) @ self.embedding.weight.T
        return nn.functional.cross_entropy(logits[scored], targets[scored], reduction="none"), targets[scored]


def size_of(model: nn.Module) -> int:
    return sum(tensor.numel() for tensor in model.parameters())


def best_nats(
    model: Transformer, text: list[Example], validation: list[Example], end: int, rate: float, minutes: float
) -> float:
    """As in `bitflow eval`, the end token is not scored. Scoring is not charged to the transformer's time."""
    optimiser = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.98), weight_decay=0.1, fused=True)
    fraction, best, checks = 0.0, math.inf, 0
    while fraction < 1:
        started = time.monotonic()
        optimiser.param_groups[0]["lr"] = rate * min(fraction / 0.02, 1, (1 - fraction) / 0.7)
        model(random.sample(text, ROWS))[0].mean().backward()  # in float32, which for these layers beats bfloat16
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        fraction += (time.monotonic() - started) / 60 / minutes
        if fraction * CHECKS >= checks + 1:
            with torch.no_grad():
                losses, targets = model(validation)
            best, checks = min(best, losses[targets != end].sum().item()), checks + 1
    return best


def main(path: Path, folder: Path) -> None:
    whole = path.read_text(encoding="utf-8")
    cut = whole.index("\n", len(whole) * 9 // 10)
    (folder / "train.txt").write_text(whole[:cut], encoding="utf-8")
    (folder / "valid.txt").write_text(whole[cut:], encoding="utf-8")
    training, validation = (read_corpus([folder / name]).documents for name in ("train.txt", "valid.txt"))

    train(folder / "run", Options([str(folder / "train.txt")], minutes=MINUTES / 2, start_from=SCRATCH), device="cpu")
    plan, checkpoint = load_run(folder / "run")
    ours = Model.from_weights(quantise_model(plan, checkpoint.best, plan.bits))
    score = evaluate(ours, validation, plan.vocabulary, plan.template).bits_per_byte
    print(f"BitFlow, {size_of(ours):,} weights, {MINUTES / 2} minutes: {score:.3f} bits per byte", flush=True)

    text, scored = (
        [example_of(each, plan.vocabulary, plan.template) for each in part] for part in (training, validation)
    )
    hidden = min(range(8, 512, 8), key=lambda n: abs(size_of(Transformer(len(plan.vocabulary), n)) - size_of(ours)))

    def bits_per_byte(rate: float, minutes: float) -> float:
        torch.manual_seed(0)
        random.seed(0)
        model = Transformer(len(plan.vocabulary), hidden)
        nats = best_nats(model, text, scored, plan.vocabulary.end, rate, minutes)
        bits = nats / math.log(2) / size_in_bytes(validation)
        print(f"transformer, {size_of(model):,} weights, rate {rate}, {minutes} minutes: {bits:.3f}", flush=True)
        return bits

    bits_per_byte(min(RATES, key=lambda rate: bits_per_byte(rate, TUNING_MINUTES)), MINUTES)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
