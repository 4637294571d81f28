"""How far the shortcut through the output head moves the distribution that the board samples from.

    python benchmarks/head_shortcut.py stories stories-valid.txt [--tokens 2000] [--temperature 0.3 0.8]

The emulated board reads the text. After each token, its whole head and its shortcut give a distribution each.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bitflow_host.bench.stepping import SteppedBoard
from bitflow_host.build.assembler import layout
from bitflow_host.model.shipped import load_model

TOKENS_A_DOCUMENT = 200


def softmax(logits: NDArray[np.floating]) -> NDArray[np.floating]:
    weights: NDArray[np.floating] = np.exp(logits - logits.max())
    return weights / float(weights.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("text", type=Path)
    parser.add_argument("--tokens", type=int, default=2000)
    parser.add_argument("--temperature", type=float, nargs="+")
    arguments = parser.parse_args()
    weights, at = load_model(arguments.model), layout()
    assert weights.vocabulary
    documents = arguments.text.read_text(encoding="utf-8").split("<|endoftext|>")
    starts = range(0, len(documents[0]), 1000) if len(documents) == 1 else ()
    documents = [documents[0][start:][:1000] for start in starts] or documents

    temperatures = arguments.temperature or [weights.temperature]
    results: dict[float, list[tuple[float, int]]] = {temperature: [] for temperature in temperatures}
    for document in islice(documents, -(-arguments.tokens // TOKENS_A_DOCUMENT)):
        board = SteppedBoard(weights)
        board.set(at.PENALTY, float(weights.penalty))
        tokens = [*weights.template.start, *weights.vocabulary.encode(document.strip())][:TOKENS_A_DOCUMENT]
        for place, token in enumerate(tokens):
            board.feed(token, at.LOGITS_PART)
            whole, written = board.logits(), np.bincount(tokens[1 : place + 1], minlength=len(weights.vocabulary))
            for temperature in temperatures:
                board.set(at.TEMPERATURE, float(temperature))
                board.set_counts(written)
                board.run(at.DRAW_PART)
                kept, penalties = board.shortlist(), weights.penalty * written
                exact = softmax((whole - penalties) / temperature)
                short = softmax(np.where(kept, board.logits() - penalties, -np.inf) / temperature)
                results[temperature].append((float(np.abs(exact - short).sum() / 2), int(kept.sum())))

    for temperature, rows in results.items():
        variations, sizes = np.array(rows).T
        print(
            f"temperature {temperature}: over {len(rows):,} tokens, total variation {variations.mean():.2%} on average "
            f"(median {np.median(variations):.2%}, over 5% for {(variations > 0.05).mean():.1%} of tokens), "
            f"{sizes.mean():.0f} tokens on the shortlist"
        )


if __name__ == "__main__":
    main()
