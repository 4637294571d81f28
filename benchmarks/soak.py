"""Has emulated boards make the calls that need most heap, round after round, and counts those that run out of it.

    python benchmarks/soak.py --rounds 5 [MODEL...]

Each round has 100 options, 64 guesses, and replies of up to 1,024 tokens, from a program and then over serial. The
shipped writers and the fullest models that may be stored are always among the models. Add one that you have trained.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

from bitflow_host.client import Board, Refused, Sampling, emulated_port, open_board
from bitflow_host.client.protocol import MOST_GUESSES, MOST_OPTIONS, MOST_TOKENS

MODELS = ["stories", "chat", *map(str, sorted(Path(__file__).parent.parent.glob("tests/fixtures/brim-full-v[12].bin")))]
PROMPT = "One day the cat sat on the mat and " * 8
HOT = 4  # a temperature at which a model seldom ends its text
PROGRAM = f"""import bitflow, gc
def attempt(name, call):
    global kept  # as a program would, until the next result has come
    try:
        kept = call()
        print(name, len(kept))
    except MemoryError:
        print(name, -1)
for seed in range(%d):
    attempt("choose", lambda: bitflow.choose("One day", ["the %%d cats" %% n for n in range({MOST_OPTIONS})])[0])
    attempt("predict", lambda: bitflow.predict("One day", {MOST_GUESSES}))
    attempt("reply", lambda: bitflow.reply({PROMPT!r}, {MOST_TOKENS}, seed, {HOT}))
    attempt("join", lambda: "".join(bitflow.generate(seed=seed, temperature={HOT})))
gc.collect()
print("free", gc.mem_free())
"""

Outcome = tuple[str, int]  # a call, and the length of its result or -1


def from_a_program(model: str, rounds: int) -> Iterator[Outcome]:
    with emulated_port(model, (PROGRAM % rounds).encode()) as port:
        port.timeout = 120
        name = ""
        while name != "free":
            name, length = port.readline().decode().split()
            yield name, int(length)


def over_serial(model: str, rounds: int) -> Iterator[Outcome]:
    options = [f"the {number} cats" for number in range(MOST_OPTIONS)]
    calls: dict[str, Callable[[Board, Sampling], int]] = {
        "choose": lambda board, _: len(board.choose("One day", options).choice or ""),
        "predict": lambda board, _: len(board.predict("One day", MOST_GUESSES)),
        "reply": lambda board, hot: len(board.reply(PROMPT * 7, MOST_TOKENS, hot)),
    }
    with open_board(emulator=True, model=model) as board:
        for seed in range(rounds):
            for name, call in calls.items():
                try:
                    yield name, call(board, Sampling(HOT, seed=seed))
                except Refused as error:
                    if not error.cause.startswith("out of memory"):
                        raise
                    yield name, -1
        yield "free", board.info().free_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", action="store_true", help="leave out the usual models")
    options, failures = parser.parse_args(), 0
    print("| model | from | calls | out of memory | longest text | heap left |\n|---|---|---|---|---|---|")
    for model in MODELS * (not options.only) + options.models:
        for way, soak in (("a program", from_a_program), ("serial", over_serial)):
            *outcomes, (_, free) = soak(model, options.rounds)
            failed = [name for name, length in outcomes if length < 0]
            longest = max(length for _, length in outcomes)
            row = [Path(model).stem, way, len(outcomes), ", ".join(failed) or "none", f"{longest:,}", f"{free:,}"]
            print(f"| {' | '.join(map(str, row))} |", flush=True)
            failures += len(failed)
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
