"""The board's headline figures, at priced cycles on the emulator. It takes about a minute.

    python benchmarks/board_speed.py TEXT [MODEL]

The first 1,500 bytes of TEXT are the long prompt.
"""

import sys
from pathlib import Path
from statistics import fmean

from bitflow_host.bench.measure import TOKENS, measure_emulated, time_reset
from bitflow_host.bench.shapes import original_shape
from bitflow_host.client import Board, Sampling, open_board

OPENING, SEEDS, TEMPERATURES, LONG_PROMPT = "Once upon a time", range(5), (0, 0.5, 0.7, 1.2, 2), 1500


def bytes_a_second(board: Board, seed: int) -> float:
    """From asking to the last token, so with the reading of the prompt."""
    started = board.now()
    reply = board.ask(OPENING, TOKENS, Sampling(seed=seed))
    ended = [board.now() for _ in reply][-1]
    return len(reply.text.encode()) / (ended - started)


def tokens_a_second(board: Board, temperature: float) -> float:
    rate = board.ask(OPENING, TOKENS, Sampling(temperature=temperature, seed=1)).read().tokens_per_second
    assert rate
    return rate


def first_token_seconds(board: Board, prompt: str) -> float:
    started = board.now()
    with board.ask(prompt, 1) as reply:
        next(reply)
        return board.now() - started


def main() -> None:
    text, model = " ".join(Path(sys.argv[1]).read_text(encoding="utf-8-sig").split()), [*sys.argv, "stories"][2]
    with open_board(emulator=True, model=model) as board:
        assert board.emulator
        board.info()
        board.emulator.priced = True
        print(f"seconds from reset to READY: {time_reset(board.emulator):.3f}")
        board.info()
        speeds = [bytes_a_second(board, seed) for seed in SEEDS]
        print(f"bytes a second, mean of five seeds: {fmean(speeds):,.0f} ({min(speeds):,.0f} to {max(speeds):,.0f})")
        rates = {temperature: round(tokens_a_second(board, temperature)) for temperature in TEMPERATURES}
        print(f"slowest temperature over fastest: {min(rates.values()) / max(rates.values()):.0%}, of tokens {rates}")
        prompt = text.encode()[:LONG_PROMPT].decode(errors="ignore")
        print(f"seconds to the first token after {LONG_PROMPT:,} bytes: {first_token_seconds(board, prompt):.3f}")
    print(f"the original's shape, tokens a second: {measure_emulated(original_shape())['tokens_per_second']:.0f}")


if __name__ == "__main__":
    main()
