"""Board time of each call, on small and large inputs and on several shapes, beside the least that it could take.

    python benchmarks/board_features.py TEXT [MODEL...]

The least is the time of the call's bytes on the wire, and of reading each token of its text and options once.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bitflow_host.client import Board, open_board
from bitflow_host.hardware import WIRE_BYTES_A_SECOND
from bitflow_host.model.shipped import load_model

SHORT, LONG = 50, 1500
OPTIONS = [
    "kite", "the river", "a sandwich", "Grandma", "tomorrow", "blue", "a football", "nothing",
    "my school", "seven", "an octopus", "snow", "her friend", "the moon", "a bicycle", "dinner",
]  # fmt: skip

# A name, the call, and the texts that it must read.
Case = tuple[str, Callable[[], object], list[str]]


def cases(board: Board, text: str) -> Iterator[Case]:
    for line in (text[:SHORT], text[:LONG]):
        size = f"after {len(line):,} bytes"
        yield f"the first token {size}", partial(first_token, board, line), [line]
        yield f"`predict` {size}", partial(board.predict, line), [line]
        for options in (OPTIONS[:3], OPTIONS):
            name = f"`choose` among {len(options)} {size}"
            yield name, partial(board.choose, line, options), [line, *options]


def first_token(board: Board, text: str) -> None:
    board.ask(text, 1).read()


def timed(board: Board, call: Callable[[], object]) -> float:
    started = board.now()
    call()
    return board.now() - started


def figures(model: str, text: str) -> dict[str, str]:
    vocabulary = load_model(model).vocabulary
    assert vocabulary
    with open_board(emulator=True, model=model, priced=True) as board:
        board.choose("a", ["b", "c"])  # a first call compiles its module
        one, many = (board.generate([1] * length, 1).read().seconds for length in (1, 101))
        found = {}
        for name, call, texts in cases(board, text):
            board.forget()
            reading = sum(len(vocabulary.encode(each)) for each in texts) * (many - one) / 100
            seconds, least = timed(board, call), reading + len("".join(texts).encode()) / WIRE_BYTES_A_SECOND
            found[f"ms for {name}"] = f"{1000 * seconds:,.0f} ({1000 * least:,.0f})"
    return found


def main() -> None:
    text, models = " ".join(Path(sys.argv[1]).read_text(encoding="utf-8-sig").split()), sys.argv[2:] or ["stories"]
    columns = [figures(model, text) for model in models]
    print(f"| | {' | '.join(Path(model).stem for model in models)} |\n|{'---|' * (len(models) + 1)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
