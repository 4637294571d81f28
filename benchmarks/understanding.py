"""How well `train` understands new lines, beside TF-IDF and the dictionary's teacher.

    python benchmarks/understanding.py benchmarks/tables --unrelated other.csv

Each NAME-train.csv in the folder is learnt with no options but --labels, and NAME-valid.csv is asked. Tables whose
names differ only in a final number are averaged. The rivals need: pip install scikit-learn transformers
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import typer

from bitflow_exporter.export.exporting import export_run
from bitflow_exporter.labeller.task import LabellerTask
from bitflow_exporter.reading import Corpus, Reading, read_corpus
from bitflow_exporter.train import train
from bitflow_exporter.training.plan import Options

Figures = tuple[float, float, float]  # right; right and accepted; unrelated lines turned away
Encoder = Callable[[list[str]], Any]
_RIVALS_TURN_AWAY = 0.8


def ours(table: Path, asked: Corpus, unrelated: Corpus) -> Figures:
    with TemporaryDirectory() as folder, redirect_stderr(StringIO()):
        train(Path(folder) / "run", Options([str(table)], labels=True, minutes=60))
        model = export_run(Path(folder) / "run").weights
    on_topic, off_topic = (LabellerTask().evaluate(model, corpus).figures for corpus in (asked, unrelated))
    return on_topic["accuracy"], on_topic["right_and_accepted"], off_topic["rejected"]


def rival(encode: Encoder, learnt: Corpus, asked: Corpus, unrelated: Corpus) -> Figures:
    """Logistic regression, with a threshold on the nearest line that is set on the unrelated lines themselves."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics.pairwise import cosine_similarity

    known, new, other = (encode(_lines(corpus)) for corpus in (learnt, asked, unrelated))
    guesses = LogisticRegression(C=30, max_iter=300).fit(known, [label for _, label in learnt.documents]).predict(new)
    is_right = guesses == np.array([label for _, label in asked.documents])
    near, far = (cosine_similarity(lines, known).max(1) for lines in (new, other))
    threshold = np.quantile(far, _RIVALS_TURN_AWAY)
    return is_right.mean(), (is_right & (near > threshold)).mean(), (far <= threshold).mean()


def tf_idf(learnt: Corpus) -> Encoder:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_union

    both = make_union(TfidfVectorizer(ngram_range=(1, 2)), TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)))
    encode: Encoder = both.fit(_lines(learnt)).transform
    return encode


def teacher() -> Encoder:
    sys.path.append(str(Path(__file__).parent.parent / "recipes" / "dictionary"))
    from make_dictionary import TEACHERS, load_teacher

    return load_teacher(TEACHERS["en"])


def _lines(corpus: Corpus) -> list[str]:
    return [line for line, _ in corpus.documents]


def _read(path: Path) -> Corpus:
    return read_corpus([path], Reading(labels=True))


def main(
    folder: Path,
    unrelated: Annotated[Path, typer.Option(help="A table of lines that fit no label.")],
    rivals: bool = True,
) -> None:
    other, taught = _read(unrelated), teacher() if rivals else None
    results: dict[tuple[str, str], list[Figures]] = defaultdict(list)
    for table in sorted(folder.glob("*-train.csv")):
        name, learnt = re.sub(r"(-\d+)?-train$", "", table.stem), _read(table)
        asked = _read(table.with_name(table.name.replace("-train", "-valid")))
        results[name, "BitFlow"].append(ours(table, asked, other))
        if taught:
            results[name, "TF-IDF"].append(rival(tf_idf(learnt), learnt, asked, other))
            results[name, "the teacher"].append(rival(taught, learnt, asked, other))
    print("| table | by | right | right and accepted | unrelated lines turned away |\n|---|---|---|---|---|")
    for (name, method), figures in results.items():
        print(f"| {name} | {method} |", *(f"{mean(column):.3f} |" for column in zip(*figures, strict=True)))


if __name__ == "__main__":
    typer.run(main)
