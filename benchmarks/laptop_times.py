"""Wall time of each command and Python entry point, on a small and a large input, as a Markdown table.

    python benchmarks/laptop_times.py SMALL.txt LARGE.txt [WORD...]

Prompts are cut from the start of LARGE.txt. With words, only the rows whose names hold one of them are timed.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from uuid import uuid4

from bitflow_host.client import Board, Sampling, open_board
from bitflow_host.client.conversation import Conversation
from bitflow_host.client.ports import open_port

BITFLOW = (sys.executable, "-m", "bitflow_host")
Timing = Callable[[], float]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def to_the_end(*arguments: object, typed: str = "") -> Timing:
    def run() -> None:
        command = [*BITFLOW, *(str(argument).replace("{new}", uuid4().hex) for argument in arguments)]
        subprocess.run(command, input=typed.encode(), capture_output=True, check=True)

    return partial(seconds, run)


def to_first_line(*arguments: str, then: Callable[[str], object] = str) -> Timing:
    def timing() -> float:
        with subprocess.Popen([*BITFLOW, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            output = server.stdout
            assert output
            try:
                return seconds(lambda: then(output.readline().decode().strip()))
            finally:
                server.kill()

    return timing


def on_open_board(work: Callable[[Board], object], model: str = "stories") -> Timing:
    def timing() -> float:
        with open_board(emulator=True, model=model) as board:
            return seconds(partial(work, board))

    return timing


def in_new_python(code: str) -> Timing:
    return partial(seconds, partial(subprocess.run, [sys.executable, "-c", code], check=True))


def rows(texts: list[Path], folder: Path) -> dict[str, list[Timing]]:
    words = " ".join(texts[1].read_text(encoding="utf-8")[:20_000].replace("|", " ").replace("%", " ").split())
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

    def export(text: Path, run: Path) -> float:
        if not run.exists():
            to_the_end("train", text, "--steps", 1, "-o", run)()
        return to_the_end("export", run, "--bits", 4, "-o", folder / "{new}")()

    generate = partial(to_the_end, "generate", "--emulator", "--seed", 1)
    return {
        "`--help`": [to_the_end("--help")],
        "`inspect`, then with `--dump`": [to_the_end("inspect"), to_the_end("inspect", "--dump", folder / "{new}")],
        "`hex --main`, 100 bytes and 8 KB": [to_the_end("hex", "--main", p, "-o", folder / "a.hex") for p in programs],
        "`put`, the same": [to_the_end("put", program, "--emulator") for program in programs],
        "`generate`, first token after 20 and 1,900 bytes": [generate("-n", 1, "--", prompt) for prompt in prompts],
        "`generate`, 20 tokens and a story": [generate("-n", 20), generate()],
        "`chat`, 1 and 50 turns": [to_the_end("chat", "--emulator", "--seed", 1, typed="\n".join(c)) for c in chats],
        "`doctor`, then with `--self-test`": [to_the_end("doctor", "--emulator", *on) for on in ([], ["--self-test"])],
        "`emulate`, to its answer to `INFO`": [to_first_line("emulate", then=lambda to: Board(open_port(to)).info())],
        "`web`, to its address, and `--export`": [
            to_first_line("web", "--emulator", "--http-port=0"),
            to_the_end("web", "--export", folder / "{new}"),
        ],
        "`bench`, one model and two": [to_the_end("bench", "--emulator", *on) for on in (["--model", "chat"], [])],
        "`train --steps 20`": [to_the_end("train", text, "--steps", 20, "-o", folder / "{new}") for text in texts],
        "`export --bits 4`": [partial(export, *pair) for pair in zip(texts, runs, strict=True)],
        "`eval`": [to_the_end("eval", text) for text in texts],
        "importing the client, then also `open_board`": [
            in_new_python(f"from bitflow_host.client import open_board; {call}")
            for call in ("", "open_board(emulator=True)")
        ],
        "`board.ask`, 20 and 1,900 bytes": [on_open_board(partial(read_prompt, prompt)) for prompt in prompts],
        "`board.generate`, 10 and 1,024 tokens": [on_open_board(partial(write, tokens)) for tokens in (10, 1024)],
        "`Conversation.say`, 1 and 50 turns": [on_open_board(partial(converse, lines), "chat") for lines in chats],
    }


def best(timing: Timing) -> float:
    """Of three, unless one takes long enough to need no repeating."""
    first = timing()
    return first if first > 5 else min(first, timing(), timing())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print("| seconds for | small | large |\n|---|---|---|")
        for name, timings in rows([Path(path) for path in sys.argv[1:3]], Path(scratch)).items():
            if any(word in name for word in sys.argv[3:] or [""]):
                figures = [f"{best(timing):.2f}" for timing in timings]
                print(f"| {name} | {figures[0]} | {''.join(figures[1:])} |", flush=True)
