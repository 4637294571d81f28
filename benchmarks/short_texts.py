"""Count the good samples that default models of short texts write, beside a Markov chain of words.

    python benchmarks/short_texts.py [TEXT ...] [--show 10] [--closeness C]

With no text it takes those in benchmarks/texts, which are model-written. A sample is good if it is no copy, has only
the text's words, is in the text's form and does not loop. Whether it makes sense must be read: --show prints some.
"""

import argparse
import io
import re
import time
from collections import defaultdict
from contextlib import redirect_stderr
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from bitflow_exporter.export.exporting import export_run
from bitflow_exporter.notebook import LanguageModel
from bitflow_exporter.reading import read_corpus
from bitflow_exporter.text.sampling import is_copied
from bitflow_exporter.train import train
from bitflow_exporter.training.plan import Options
from bitflow_exporter.training.task import Sample
from bitflow_exporter.writer.closeness import Likeness
from bitflow_exporter.writer.profile import Profile

MOST_TOKENS = 300


def chain_writes(texts: list[str], order: int, count: int) -> list[tuple[str, bool]]:
    """Each word is drawn from those that follow the last `order` in the text. A line's end counts as a word."""
    followers, chance, samples = defaultdict(list), Random(0), []
    for text in texts:
        words = [*[""] * order, *re.findall(r"\S+|\n", text), ""]
        for at in range(order, len(words)):
            followers[tuple(words[at - order : at])].append(words[at])
    for _ in range(count):
        words = [""] * order
        while len(words) < MOST_TOKENS and (word := chance.choice(followers[tuple(words[-order:])])):
            words.append(word)
        samples.append((re.sub(r" ?\n ?", "\n", " ".join(words).strip(" ")), len(words) < MOST_TOKENS))
    return samples


def model_writes(path: Path, closeness: float | None, count: int) -> tuple[str, list[tuple[str, bool]]]:
    with TemporaryDirectory() as folder, redirect_stderr(io.StringIO()):
        started = time.process_time()
        train(Path(folder), Options([str(path)], minutes=60, closeness=closeness))
        seconds = time.process_time() - started
        weights, _, checkpoint = export_run(Path(folder))
    model = LanguageModel(weights)
    texts = [model.start() for _ in range(count)]
    written = [(text.write(MOST_TOKENS, seed=1000 + seed), text.has_ended) for seed, text in enumerate(texts)]
    return f"BitFlow, {checkpoint.progress.steps} steps in {seconds:.0f} s", written


def shares(profile: Profile, written: list[tuple[str, bool]]) -> list[float]:
    """In the order of the table's columns."""
    likeness, texts = Likeness(profile), profile.corpus.texts()
    samples = [Sample("", text, has_ended, is_copied(text, texts)) for text, has_ended in written]
    good = [sample.text for sample in samples if likeness.is_sound(sample) and not sample.is_copied]
    own_lines = {line for text in texts for line in text.split("\n")}
    lines = [line for text in good for line in text.split("\n")]
    counts = (
        len(good),
        len(set(good)),
        sum(sample.is_copied for sample in samples),
        sum(likeness.loops(sample.text) for sample in samples),
    )
    new_lines = sum(line not in own_lines for line in lines) / max(len(lines), 1)
    return [*(count / len(samples) for count in counts), new_lines, likeness.closeness(text for text, _ in written)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="*", type=Path, default=sorted(Path(__file__).with_name("texts").iterdir()))
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--show", type=int, default=0)
    parser.add_argument("--closeness", type=float)
    given = parser.parse_args()
    print("| text | writer | good | good and different | copies | loops | new lines in the good | closeness |")
    print("|---" * 8 + "|")
    for path in given.texts:
        profile = Profile(read_corpus([path]))
        chains = [(f"chain of order {n}", chain_writes(profile.corpus.texts(), n, given.samples)) for n in (1, 2)]
        for name, written in [model_writes(path, given.closeness, given.samples), *chains]:
            print(f"| {path.stem} | {name} |", *(f"{share:.0%} |" for share in shares(profile, written)), flush=True)
            for text, _ in written[: given.show]:
                print("   ", text.replace("\n", " / "))


if __name__ == "__main__":
    main()
