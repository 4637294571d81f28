"""Reading users' files as documents."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bitflow_exporter.text.dialogue import read_json_lines, read_table
from bitflow_exporter.text.reading import Document as Document
from bitflow_exporter.text.reading import Reading, Split
from bitflow_exporter.text.splitting import split_text
from bitflow_host.errors import BitFlowError

LARGEST_CORPUS = 1_000_000_000
_CONVERSATION_READERS = {".jsonl": read_json_lines, ".ndjson": read_json_lines, ".csv": read_table, ".tsv": read_table}
_SUFFIXES = (".txt", ".md", *_CONVERSATION_READERS)


@dataclass(frozen=True)
class Corpus:
    documents: list[Document]
    description: str

    @property
    def is_conversation(self) -> bool:
        return len(self.documents[0]) > 1

    def texts(self) -> list[str]:
        return [text for document in self.documents for text in document]

    def preview(self, count: int = 3, width: int = 100) -> str:
        """The first documents, one to a line, in quotes so that line breaks and stray marks show."""

        def shown(text: str, room: int) -> str:
            return repr(text[:room]) + "..." * (len(text) > room)

        return "\n".join(
            f"  {number}. " + " -> ".join(shown(text, width // min(len(document), 2)) for text in document[:4])
            for number, document in enumerate(self.documents[:count], 1)
        )

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for text in self.texts():
            digest.update(text.encode() + b"\xff")
        return digest.hexdigest()


def size_in_bytes(documents: Sequence[Document]) -> int:
    return sum(len(text.encode()) for document in documents for text in document)


def read_corpus(paths: Sequence[Path], reading: Reading | Split | None = None) -> Corpus:
    split = reading.split if isinstance(reading, Reading) else reading
    files = [file for path in paths for file in _required_files(path)]
    if sum(file.stat().st_size for file in files) > LARGEST_CORPUS:
        raise BitFlowError("The text is over 1 GB, far more than a model of this size can use. Give a part of it.")
    documents: list[Document] = []
    ways: Counter[str] = Counter()
    for file in files:
        try:
            found, way = _read(file, split)
        except BitFlowError as error:
            raise BitFlowError(f"Cannot use {file}: {error}") from error
        if found and documents and (len(found[0]) > 1) != (len(documents[0]) > 1):
            raise BitFlowError(f"{file} and the files before it mix conversations with plain text. Give one kind.")
        documents += found
        ways[way] += len(found)
    if not documents:
        raise BitFlowError(f"There is no text in {', '.join(map(str, paths))}: it is empty. Give a file with text.")
    how = "; ".join(f"{count:,} {way}" for way, count in ways.items() if count)
    return Corpus(documents, f"Read {size_in_bytes(documents):,} bytes from {len(files)} file(s): {how}.")


def files_in(path: Path) -> list[Path]:
    """The files that naming `path` stands for."""
    if not path.is_dir():
        return [path]
    visible = (file for file in path.rglob("*") if not any(part[0] == "." for part in file.relative_to(path).parts))
    return sorted(file for file in visible if file.suffix.lower() in _SUFFIXES and file.is_file())


def _required_files(path: Path) -> list[Path]:
    if not path.exists():
        raise BitFlowError(f"There is no file or folder {path}. Check its name.")
    if not (files := files_in(path)):
        raise BitFlowError(f"The folder {path} has no {', '.join(_SUFFIXES)} files. Name the files themselves.")
    return files


def _read(file: Path, split: Split | None) -> tuple[list[Document], str]:
    try:
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BitFlowError(f"{error.strerror}. Check that you may read it.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BitFlowError(
            f"line {line} is not UTF-8, so it is binary or in another encoding. Save it as plain text in UTF-8."
        ) from error
    if "\0" in text:
        raise BitFlowError("it has zero bytes, so it is binary or UTF-16. Save it as plain text in UTF-8.")
    if reader := _CONVERSATION_READERS.get(file.suffix.lower()):
        return list(reader(text)), "conversations"
    texts, explanation = split_text(text, split)
    return [(text,) for text in texts], f"documents ({explanation})"
