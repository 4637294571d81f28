"""What the writers' recipes share: text that is fit for children."""

from pathlib import Path

from retelling import Reteller

from bitflow_exporter.reading import Document, Reading, Split, read_corpus
from bitflow_exporter.training.presets import GRIM
from bitflow_host.model.rude_words import rude_words_in

EVERY_BYTE = [bytes([byte]) for byte in range(0xF5) if byte not in (0xC0, 0xC1)]  # that UTF-8 uses


def is_gentle(text: str) -> bool:
    return not GRIM.search(text) and not rude_words_in([text])


def gentle(path: Path, split: Split | None = None) -> list[Document]:
    """The file's documents that have no grim or rude word."""
    documents = read_corpus([path], Reading(split, verbatim=True)).documents
    return [document for document in documents if all(map(is_gentle, document))]


def reteller(data: Path, stories: list[Document]) -> Reteller:
    names = [name for (name,) in gentle(data / "names.txt", "lines")]
    others = [text for file in ("picture-books.txt", "fairy-tales.txt") for (text,) in gentle(data / file, "passages")]
    return Reteller([text for (text,) in stories], names, "\n".join(others))
