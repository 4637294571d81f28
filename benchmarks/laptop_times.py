"""The time of each command and Python entry point, on a small and a large input, as a Markdown table.

    python benchmarks/laptop_times.py SMALL.txt LARGE.txt [--only WORD...] [--processor-time]

Prompts and tables are cut from the start of LARGE.txt.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from bitflow_host.client import Board, Sampling, open_board
from bitflow_host.client.conversation import Conversation
from bitflow_host.client.ports import open_port

BITFLOW = (sys.executable, "-m", "bitflow_host")


class Times(NamedTuple):
    wall: float
    processor: float  # of this process and the commands that it ran


Timing = Callable[[], Times]


def seconds(work: Callable[[], object]) -> Times:
    def now() -> Times:
        return Times(time.perf_counter(), time.process_time() + os.times().children_user + os.times().children_system)

    started = now()
    work()
    return Times(*(end - start for start, end in zip(started, now(), strict=True)))


def to_the_end(*arguments: object, typed: str = "") -> Timing:
    def run() -> None:
        command = [*BITFLOW, *(str(argument).replace("{new}", uuid4().hex) for argument in arguments)]
        subprocess.run(command, input=typed.encode(), capture_output=True, check=True)

    return partial(seconds, run)


def to_first_line(*arguments: str, then: Callable[[str], object] = str) -> Timing:
    def run() -> None:
        with subprocess.Popen([*BITFLOW, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            assert server.stdout
            try:
                then(server.stdout.readline().decode().strip())
            finally:
                server.kill()

    return partial(seconds, run)


def on_open_board(work: Callable[[Board], object], model: str = "stories") -> Timing:
    def timing() -> Times:
        with open_board(emulator=True, model=model) as board:
            return seconds(partial(work, board))

    return timing


def in_new_python(code: str) -> Timing:
    return partial(seconds, partial(subprocess.run, [sys.executable, "-c", code], check=True))


def write_table(path: Path, words: list[str], rows: int, labels: int) -> Path:
    """Lines of eight words, with labels that mean nothing: a step takes as long whatever there is to learn."""
    with path.open("w", encoding="utf-8", newline="") as file:
        lines = ((" ".join(words[8 * row : 8 * row + 8]), f"label_{row % labels}") for row in range(rows))
        csv.writer(file).writerows([("text", "label"), *lines])
    return path


def rows(texts: list[Path], folder: Path) -> dict[str, list[Timing]]:
    every_word = texts[1].read_text(encoding="utf-8")[:2_000_000].replace("|", " ").replace("%", " ").split()
    words = " ".join(every_word[:4000])
    tables = [
        write_table(folder / f"{rows}.csv", every_word, rows, labels) for rows, labels in ((60, 6), (15_000, 150))
    ]
    options = [list(dict.fromkeys(word for word in every_word if word.isalpha()))[:count] for count in (2, 16)]
    prompts = [words.encode()[:size].decode(errors="ignore") for size in (20, 1900)]
    chats = [[f"say {words[at : at + 30]}" for at in range(0, 30 * turns, 30)] for turns in (1, 50)]
    programs = [folder / f"{size}.py" for size in (100, 8000)]
    for program in programs:
        program.write_text("x = 12345\n" * (int(program.stem) // 10))
    runs = [folder / "small", folder / "large"]
    endless = Sampling(temperature=0, penalty=0)

    def read_prompt(prompt: str, board: Board) -> None:
        board.ask(prompt, 1).read()

    def write(tokens: int, board: Board) -> None:
        tokens -= len(board.generate([1], tokens, endless).read().tokens)
        while tokens:
            tokens -= len(board.generate([], tokens, endless, keep=True).read().tokens)

    def converse(lines: list[str], board: Board) -> None:
        conversation = Conversation(board, Sampling(seed=1))
        for line in lines:
            list(conversation.say(line))

    def reply(lines: list[str], board: Board) -> None:
        for line in lines:
            board.reply(line, sampling=Sampling(seed=1))

    def export(text: Path, run: Path) -> Times:
        if not run.exists():
            to_the_end("train", text, "--steps", 1, "-o", run)()
        return to_the_end("export", run, "--bits", 4, "-o", folder / "{new}")()

    generate = partial(to_the_end, "generate", "--emulator", "--seed", 1)
    return {
        "`--help`": [to_the_end("--help")],
        "`inspect`, then with `--dump`": [to_the_end("inspect"), to_the_end("inspect", "--dump", folder / "{new}")],
        "`hex --main`, 100 bytes and 8 KB": [to_the_end("hex", "--main", p, "-o", folder / "a.hex") for p in programs],
        "`put`, the same": [to_the_end("put", program, "--emulator") for program in programs],
        "`run`, 100 bytes and 8 KB": [to_the_end("run", program, "--emulator") for program in programs],
        "`generate`, first token after 20 and 1,900 bytes": [generate("-n", 1, "--", prompt) for prompt in prompts],
        "`generate`, 20 tokens and a story": [generate("-n", 20), generate()],
        "`predict`, 20 and 1,900 bytes": [to_the_end("predict", "--emulator", "--", prompt) for prompt in prompts],
        "`choose`, 2 and 16 options": [to_the_end("choose", "--emulator", "--", prompts[0], *o) for o in options],
        "`chat`, 1 and 50 turns": [to_the_end("chat", "--emulator", "--seed", 1, typed="\n".join(c)) for c in chats],
        "`doctor`, then with `--self-test`": [to_the_end("doctor", "--emulator", *on) for on in ([], ["--self-test"])],
        "`emulate`, to its answer to `INFO`": [to_first_line("emulate", then=lambda to: Board(open_port(to)).info())],
        "`web`, to its address, and `--export`": [
            to_first_line("web", "--emulator", "--http-port=0"),
            to_the_end("web", "--export", folder / "{new}"),
        ],
        "`bench --quick`, then in full": [to_the_end("bench", "--emulator", *on) for on in (["--quick"], [])],
        "`read`": [to_the_end("read", text) for text in texts],
        "`train --steps 20`": [to_the_end("train", text, "--steps", 20, "-o", folder / "{new}") for text in texts],
        "`train --labels --steps 20`, 60 and 15,000 rows": [
            to_the_end("train", table, "--labels", "--steps", 20, "-o", folder / "{new}") for table in tables
        ],
        "`export --bits 4`": [partial(export, *pair) for pair in zip(texts, runs, strict=True)],
        "`eval`": [to_the_end("eval", text) for text in texts],
        "importing the client, then also `open_board`": [
            in_new_python(f"from bitflow_host.client import open_board; {call}")
            for call in ("", "open_board(emulator=True)")
        ],
        "`board.ask`, 20 and 1,900 bytes": [on_open_board(partial(read_prompt, prompt)) for prompt in prompts],
        "`board.generate`, 10 and 1,024 tokens": [on_open_board(partial(write, tokens)) for tokens in (10, 1024)],
        "`board.predict`, 20 and 1,900 bytes": [on_open_board(methodcaller("predict", prompt)) for prompt in prompts],
        "`board.choose`, 2 and 16 options": [on_open_board(methodcaller("choose", prompts[0], o)) for o in options],
        "`board.reply`, 1 and 50 turns": [on_open_board(partial(reply, lines), "chat") for lines in chats],
        "`Conversation.say`, 1 and 50 turns": [on_open_board(partial(converse, lines), "chat") for lines in chats],
    }


def best_wall_time(timing: Timing) -> float:
    """Of three, unless one takes long enough to need no repeating."""
    first = timing().wall
    return first if first > 5 else min(first, timing().wall, timing().wall)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, nargs=2)
    parser.add_argument("--only", nargs="+", default=[""], help="the rows whose names hold one of these")
    parser.add_argument("--processor-time", action="store_true", help="of one run each, for a busy machine")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print("| seconds for | small | large |\n|---|---|---|")
        for name, timings in rows(arguments.texts, Path(scratch)).items():
            if any(word in name for word in arguments.only):
                times = (
                    timing().processor if arguments.processor_time else best_wall_time(timing) for timing in timings
                )
                small, *large = (f"{each:.2f}" for each in times)
                print(f"| {name} | {small} | {''.join(large)} |", flush=True)


if __name__ == "__main__":
    main()
