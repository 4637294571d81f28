"""Reading users' files as documents."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bitflow_exporter.reading.folders import files_in
from bitflow_exporter.reading.formats import read_file
from bitflow_exporter.reading.options import Ambiguous, Document, Reading, Split, quoted
from bitflow_host.errors import BitFlowError, explain_os_error

LARGEST_CORPUS = 1_000_000_000
_TOO_LARGE = "The text is over 1 GB, far more than a model of this size can use. Give a part of it."


@dataclass(frozen=True)
class Corpus:
    documents: list[Document]
    description: str  # a line on what was read and how, then a line for each thing that was left out or guessed

    @property
    def is_conversation(self) -> bool:
        return len(self.documents[0]) > 1

    def texts(self) -> list[str]:
        return [text for document in self.documents for text in document]

    def preview(self, count: int = 3, width: int = 100) -> str:
        """The first documents, one to a line."""
        return "\n".join(
            f"  {number}. "
            + " -> ".join(quoted(text, width // min(len(document), 2)) for text in document[:4])
            + " -> ..." * (len(document) > 4)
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
    """From files and folders. A bare `Split` stands for a `Reading` with only that option."""
    reading = reading if isinstance(reading, Reading) else Reading(reading)
    try:
        listings = [files_in(path) for path in paths]
        files = [file for found, _ in listings for file in found]
        if sum(file.stat().st_size for file in files) > LARGEST_CORPUS:
            raise BitFlowError(_TOO_LARGE)
        contents = ((str(file), _bytes_of(file)) for file in files)
        return read_data(contents, reading, [note for _, notes in listings for note in notes])
    except OSError as error:
        raise explain_os_error(error, "read") from error


def read_data(files: Iterable[tuple[str, bytes]], reading: Reading, notes: Sequence[str] = ()) -> Corpus:
    """From each file's name and its bytes, with no use of a disk."""
    documents: list[Document] = []
    names: list[str] = []
    ways: Counter[str] = Counter()
    noted: dict[str, list[str]] = defaultdict(list)
    first_of_kind: dict[str, str] = {}
    for name, data in files:
        try:
            found = read_file(name, data, reading)
        except Ambiguous as doubt:
            raise Ambiguous(f"Cannot use {name}: {doubt.cause}", doubt.option, doubt.choices) from doubt
        except BitFlowError as error:
            raise BitFlowError(f"Cannot use {name}: {error}") from error
        names.append(name)
        for note in found.notes if found.documents else ["It has no text."]:
            noted[note].append(name)
        if found.documents:
            kind = "conversations" if len(found.documents[0]) > 1 else "documents"
            first_of_kind.setdefault(kind, name)
            ways[f"{kind} ({found.how})"] += len(found.documents)
            documents += found.documents
        if len(first_of_kind) > 1:
            raise BitFlowError(
                f"These files mix conversations, in {first_of_kind['conversations']}, with plain text, in "
                f"{first_of_kind['documents']}. Give one kind."
            )
    if not documents:
        raise BitFlowError(f"There is no text in {', '.join(names)}: it is empty. Give a file with text.")
    how = "; ".join(f"{count:,} {way}" for way, count in ways.items())
    lines = [f"Read {size_in_bytes(documents):,} bytes from {len(names)} file(s): {how}.", *notes]
    lines += [f"{', '.join(where)}: {note}" if len(names) > 1 else note for note, where in noted.items()]
    return Corpus(documents, "\n".join(lines).encode(errors="replace").decode())  # a file's name need not be UTF-8


def _bytes_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        data = stream.read() if file.is_file() else stream.read(LARGEST_CORPUS + 1)  # a pipe has no size to check
    if len(data) > LARGEST_CORPUS:
        raise BitFlowError(_TOO_LARGE)
    return data
