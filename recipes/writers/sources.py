"""What the recipes share: their command line, and text that is fit for children."""

from argparse import ArgumentParser
from pathlib import Path

from retelling import Reteller

from bitflow_exporter.reading import Document, Reading, Split, read_corpus
from bitflow_exporter.train import Recipe, train
from bitflow_exporter.training.plan import Options
from bitflow_exporter.training.presets import GRIM
from bitflow_host.model.rude_words import rude_words_in

EVERY_BYTE = [bytes([byte]) for byte in range(0xF5) if byte not in (0xC0, 0xC1)]  # that UTF-8 uses


def data_of(options: Options) -> Path:
    return Path((options.texts or [""])[0])


def gentle(path: Path, split: Split | None = None) -> list[Document]:
    """The file's documents that have no grim or rude word."""
    documents = read_corpus([path], Reading(split, verbatim=True)).documents
    return [document for document in documents if not any(map(GRIM.search, document)) and not rude_words_in(document)]


def reteller(data: Path, stories: list[Document]) -> Reteller:
    names = [name for (name,) in gentle(data / "names.txt", "lines")]
    others = [text for file in ("picture-books.txt", "fairy-tales.txt") for (text,) in gentle(data / file, "passages")]
    return Reteller([text for (text,) in stories], names, "\n".join(others))


def run(recipe: Recipe, preset: str, start_from: str) -> None:
    parser = ArgumentParser()
    parser.add_argument("data", help="the folder of the files that the model's card names")
    parser.add_argument("-o", type=Path, required=True, metavar="RUN")
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--from", dest="start_from", default=start_from)
    parser.add_argument("--resume", action="store_true")
    given = parser.parse_args()
    options = Options([given.data], preset, given.minutes, given.steps, start_from=given.start_from)
    train(given.o, Options() if given.resume else options, given.resume, recipe=recipe)
