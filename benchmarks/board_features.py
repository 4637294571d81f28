"""Board time of each call, after a short and a long text.

python benchmarks/board_features.py TEXT [MODEL...]
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bitflow_host.client import Board, open_board

SHORT, LONG = 50, 1500
OPTIONS = [
    "kite", "the river", "a sandwich", "Grandma", "tomorrow", "blue", "a football", "nothing",
    "my school", "seven", "an octopus", "snow", "her friend", "the moon", "a bicycle", "dinner",
]  # fmt: skip

Case = tuple[str, Callable[[], object]]


def cases(board: Board, text: str) -> Iterator[Case]:
    for line in (text[:SHORT], text[:LONG]):
        size = f"after {len(line):,} bytes"
        yield f"the first token {size}", partial(first_token, board, line)
        yield f"`predict` {size}", partial(board.predict, line)
        for options in (OPTIONS[:3], OPTIONS):
            name = f"`choose` among {len(options)} {size}"
            yield name, partial(board.choose, line, options)


def first_token(board: Board, text: str) -> None:
    board.ask(text, 1).read()


def timed(board: Board, call: Callable[[], object]) -> float:
    started = board.now()
    call()
    return board.now() - started


def figures(model: str, text: str) -> dict[str, str]:
    with open_board(emulator=True, model=model, priced=True) as board:
        board.choose("a", ["b", "c"])  # a first call compiles its module
        found = {}
        for name, call in cases(board, text):
            board.forget()
            found[f"ms for {name}"] = f"{1000 * timed(board, call):,.0f}"
    return found


def main() -> None:
    text, models = " ".join(Path(sys.argv[1]).read_text(encoding="utf-8-sig").split()), sys.argv[2:] or ["stories"]
    columns = [figures(model, text) for model in models]
    print(f"| | {' | '.join(Path(model).stem for model in models)} |\n|{'---|' * (len(models) + 1)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
