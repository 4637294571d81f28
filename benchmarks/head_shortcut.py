"""How often the shortcut through the output head draws another token than the whole head would.

    python benchmarks/head_shortcut.py stories stories-valid.txt [--tokens 2000] [--temperature 0 0.5 1.2]

The emulated board reads the text. After each token, it draws the next both ways with the same random numbers.
"""

import argparse
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np

from bitflow_host.bench.stepping import SteppedBoard
from bitflow_host.build.assembler import layout
from bitflow_host.model.shipped import load_model

TOKENS_A_DOCUMENT = 200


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

    temperatures, draws, changed = arguments.temperature or [weights.temperature], 0, Counter[float]()
    for document in islice(documents, -(-arguments.tokens // TOKENS_A_DOCUMENT)):
        board = SteppedBoard(weights)
        board.set(at.PENALTY, float(weights.penalty))
        tokens = [*weights.template.start, *weights.vocabulary.encode(document.strip())][:TOKENS_A_DOCUMENT]
        for place, token in enumerate(tokens):
            board.feed(token)
            draws, counts = draws + 1, np.bincount(tokens[1 : place + 1], minlength=len(weights.vocabulary))
            for temperature in temperatures:
                board.set(at.TEMPERATURE, float(temperature))
                whole = board.draw(draws, counts, at.LOGITS_PART, at.SAMPLE_PART)
                changed[temperature] += board.draw(draws, counts, at.DRAW_PART) != whole
    for temperature, count in changed.items():
        print(f"temperature {temperature}: {count} of {draws:,} draws differ ({count / draws:.2%})")


if __name__ == "__main__":
    main()
