"""Train, export and score each small text with no options, beside the PPMd compressor.

    pip install pyppmd
    python benchmarks/small_texts.py FOLDER

The folder holds pairs of files, NAME-train.txt and NAME-valid.txt.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

import pyppmd


def ppmd_bits_per_byte(training: bytes, validation: bytes) -> float:
    """The growth in compressed size, at the best order. PPMd goes on learning as it reads, which our models do not."""
    growths = (
        len(pyppmd.compress(training + validation, max_order=order)) - len(pyppmd.compress(training, max_order=order))
        for order in range(2, 9)
    )
    return 8 * min(growths) / len(validation)


def bitflow(*arguments: object) -> tuple[str, float]:
    """The command's output, and its processor time."""
    before = os.times().children_user + os.times().children_system
    command = [sys.executable, "-m", "bitflow_host", *map(str, arguments)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return output, os.times().children_user + os.times().children_system - before


def main() -> None:
    print("| text | bytes | seconds to train | bits per byte | PPMd | ratio |\n|---|---|---|---|---|---|")
    ratios = []
    for training in sorted(Path(sys.argv[1]).glob("*-train.txt")):
        name = training.name.removesuffix("-train.txt")
        validation = training.with_name(f"{name}-valid.txt")
        with tempfile.TemporaryDirectory() as folder:
            _, seconds = bitflow("train", training, "-o", f"{folder}/run")
            bitflow("export", f"{folder}/run", "-o", f"{folder}/weights.bin")
            scored, _ = bitflow("eval", validation, "--model", f"{folder}/weights.bin", "--json")
        ours, theirs = (
            json.loads(scored)["bits_per_byte"],
            ppmd_bits_per_byte(training.read_bytes(), validation.read_bytes()),
        )
        ratios.append(ours / theirs)
        size = training.stat().st_size
        print(f"| {name} | {size:,} | {seconds:.0f} | {ours:.2f} | {theirs:.2f} | {ratios[-1]:.2f} |", flush=True)
    print(f"The mean ratio is {mean(ratios):.2f}, and the worst {max(ratios):.2f}.")


if __name__ == "__main__":
    main()
