"""The documents of all the user's files together."""

import hashlib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from bitflow_exporter.reading.formats import SUFFIXES, contents_of
from bitflow_exporter.reading.options import (
    Ambiguous,
    Document,
    Found,
    Kind,
    Reading,
    Split,
    left_out,
    not_used,
    quoted,
)
from bitflow_exporter.reading.ways import read_best_way
from bitflow_host.errors import BitFlowError, Remark, explain_os_error, remark

LARGEST_CORPUS = 1_000_000_000
_LONGEST_ITEM = 400  # characters. Where marks or rows part the documents, longer ones than this are prose
_MOST_NAMED = 10
_LABELS_ADVICE = "Give a .csv file with a line and its label in each row, or a folder with a file for each label."
_FINAL_PUNCTUATION = ".!?,;:。、؟। "


@dataclass(frozen=True)
class Corpus:
    documents: list[Document]
    description: str  # for the command line: what was read and how, then a line for each remark
    remarks: tuple[Remark, ...] = ()  # on whatever was left out or guessed
    rival: Kind | None = None  # another reading, which was nearly as likely
    is_list: bool = False
    is_labelled: bool = False

    @property
    def kind(self) -> Kind:
        if not self.is_conversation:
            return "list" if self.is_list else "prose"
        if self.is_labelled:
            return "labels"
        return "conversations" if max(map(len, self.documents)) > 2 else "pairs"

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

    def as_labels(self) -> "Corpus":
        """With the second of each pair as a label, in the spelling that it has most often."""
        if self.is_labelled:
            return self
        if other := next((document for document in self.documents if len(document) != 2), None):
            kind = "plain text" if len(other) == 1 else "a conversation of several turns"
            raise BitFlowError(
                f"Labels need a table, and this is {kind}. {_LABELS_ADVICE}", "no_pairs", file="", line=0
            )
        commonest: dict[str, str] = {}
        counts = Counter(label for _, label in self.documents)
        spelling = {label: commonest.setdefault(comparable(label), label) for label, _ in counts.most_common()}
        documents: list[Document] = [(line, spelling[label]) for line, label in self.documents]
        remarks = [
            remark(f"Took {quoted(other)} for the label {quoted(label)}.", "labels_joined", label=label, other=other)
            for other, label in spelling.items()
            if other != label
        ][:_MOST_NAMED] + _clashes(documents)[:_MOST_NAMED]
        description = "\n".join([self.description, *(each.message for each in remarks)])
        return Corpus(documents, description, (*self.remarks, *remarks), self.rival, is_labelled=True)


def comparable(text: str) -> str:
    """The same for labels, or lines, that differ only in capitals, spacing, final punctuation or Unicode's form."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return text.rstrip(_FINAL_PUNCTUATION).lstrip("¿¡") or text


def _clashes(documents: Sequence[Document]) -> list[Remark]:
    first: dict[str, str] = {}
    clashes = {
        (key, other): (line, label)
        for line, other in documents
        if (label := first.setdefault(key := comparable(line), other)) != other
    }
    message = "The line {} has two labels, {} and {}. Keep one."
    return [
        remark(message.format(*map(quoted, (line, label, other))), "two_labels", text=line, label=label, other=other)
        for (_, other), (line, label) in clashes.items()
    ]


def size_in_bytes(documents: Sequence[Document]) -> int:
    return sum(len(text.encode()) for document in documents for text in document)


def read_corpus(paths: Sequence[Path], reading: Reading | Split | None = None) -> Corpus:
    """From files and folders. A bare `Split` stands for a `Reading` with only that option."""
    remarks: list[Remark] = []
    try:
        files = [file for path in paths for file in _files_in(path, remarks)]
        _refuse_too_much(sum(file.stat().st_size for file in files))
        contents = ((str(file), _bytes_of(file)) for file in files)
        return read_data(contents, reading if isinstance(reading, Reading) else Reading(reading), remarks)
    except OSError as error:
        raise explain_os_error(error, "read") from error


def read_data(files: Iterable[tuple[str, bytes]], reading: Reading, remarks: Sequence[Remark] = ()) -> Corpus:
    """From each file's name and its bytes, with no use of a disk."""
    files = [(name.encode(errors="replace").decode(), data) for name, data in files]  # a name need not be UTF-8
    read = [(name, _read_file(name, data, reading)) for name, data in files]
    if reading.wanted == "labels" and len(read) > 1 and any(found.is_plain for _, found in read):
        # Each file is one label's, so lines that happen to look like pairs are lines too.
        as_lines = replace(reading, split=reading.split or "lines")
        read = [
            (name, _labelled(_read_file(name, data, as_lines) if found.kind == "pairs" else found, label))
            for (name, data), (_, found), label in zip(
                files, read, _labels_of([name for name, _ in files]), strict=True
            )
        ]
    corpus = _gathered([(name, _as_wanted(name, found, reading)) for name, found in read], remarks, reading)
    has_labels = all(found.kind == "labels" for _, found in read if found.documents)
    is_labelled = reading.wanted == "labels" or (has_labels and reading.labels is None and not reading.kind)
    return corpus.as_labels() if is_labelled else corpus


def _labels_of(names: Sequence[str]) -> list[str]:
    """Each file's name or, where there is a folder of files for each label, its folder's."""
    paths = list(map(PurePath, names))
    folders = len({path.parent for path in paths})
    by_folder = folders > 1 and (folders < len(paths) or len({path.stem for path in paths}) < len(paths))
    return ["" if path.stem.lower() == "readme" else path.parent.name if by_folder else path.stem for path in paths]


def _labelled(found: Found, label: str) -> Found:
    """For lines that have no labels of their own."""
    if not found.is_plain:
        return found
    if not label:
        return Found([], left_out("this file, as its name is no label", 1))
    documents: list[Document] = [(line, label) for [line] in found.documents]
    return Found(documents, found.remarks, "the name of each file or sheet is a label", "labels")


def _as_wanted(name: str, found: Found, reading: Reading) -> Found:
    """In a list or in prose, a prompt and its reply are one item."""
    if reading.wanted in ("list", "prose"):
        texts = (document[0] if found.kind == "labels" else "\n".join(document) for document in found.documents)
        return replace(found, documents=[(text,) for text in texts], kind=reading.wanted)
    if reading.wanted and found.is_plain:
        advice = _LABELS_ADVICE if reading.wanted == "labels" else "Put each prompt on a line, with its reply below it."
        message = f"Cannot use {name}: it is plain text, with no {reading.wanted} in it. {advice}"
        raise BitFlowError(message, "no_pairs", file=name, line=0)
    return found


def _read_file(name: str, data: bytes, reading: Reading) -> Found:
    remarks: list[Remark] = []
    try:
        parts = {
            sheet: read_best_way(each, reading) for sheet, each in contents_of(name, data, reading, remarks).items()
        }
    except RecursionError as error:
        message = f"Cannot use {name}: its parts are nested too deeply. Give a plain list or table."
        raise BitFlowError(message, "damaged_file", file=name) from error
    except BitFlowError as error:
        error.args, error.facts["file"] = (f"Cannot use {name}: {error}",), name
        if isinstance(error, Ambiguous):
            error.cause = f"Cannot use {name}: {error.cause}"
        raise
    if reading.wanted == "labels" and len(parts) > 1:
        parts = {sheet: _labelled(part, sheet) for sheet, part in parts.items()}
    for sheet, part in parts.items():
        remarks += [_about(f"Sheet {quoted(sheet)}", each) if len(parts) > 1 else each for each in part.remarks]
    documents = [document for part in parts.values() for document in part.documents]
    if not documents:
        return Found([], not_used("the empty file", [name], "it has no text"))
    return replace(next(iter(parts.values())), documents=documents, remarks=remarks)


def _gathered(files: Sequence[tuple[str, Found]], earlier: Sequence[Remark], reading: Reading) -> Corpus:
    filled = [(name, found) for name, found in files if found.documents]
    if not filled:
        names = ", ".join(name for name, _ in files)
        raise BitFlowError(f"There is no text in {names}: it is empty. Give a file with text.", "no_text", file=names)
    first = {not found.is_plain: name for name, found in reversed(filled)}
    if len(first) > 1:
        mix = f"conversations, in {first[True]}, with plain text, in {first[False]}"
        raise BitFlowError(f"These files mix {mix}. Give one kind.", "mixed_kinds", file=first[False])

    documents = [document for _, found in filled for document in found.documents]
    ways: Counter[str] = Counter()
    said: dict[str, list[tuple[str, Remark]]] = defaultdict(list)  # once, of however many files it is true
    for name, found in files:
        ways[found.how] += len(found.documents)
        for each in found.remarks:
            said[each.message].append((name, each))
    remarks = [*earlier] + [
        _about(", ".join(name for name, _ in same), same[0][1]) if len(files) > 1 else same[0][1]
        for same in said.values()
    ]
    rival = filled[0][1].rival
    if not reading.wanted and len(filled) > 1 and all(found.how == "one item a line" for _, found in filled):
        rival = "labels"
        remarks.append(
            remark("The name of each file could also be the label of its lines (--labels).", "close_reading")
        )
    unit = "conversations" if True in first else "documents"
    how = "; ".join(f"{count:,} {unit} ({way})" for way, count in ways.items() if count)
    summary = f"Read {size_in_bytes(documents):,} bytes from {len(files)} file(s): {how}."
    description = "\n".join([summary, *(each.message for each in remarks)])
    is_list = sum(len(found.documents) for _, found in filled if _is_list(found)) > len(documents) / 2
    return Corpus(documents, description, tuple(remarks), rival, is_list)


def _is_list(found: Found) -> bool:
    lengths = sorted(len(document[0]) for document in found.documents[:1000])
    return found.kind == "list" if found.kind else lengths[len(lengths) // 2] <= _LONGEST_ITEM


def _about(place: str, said: Remark) -> Remark:
    return said._replace(message=f"{place}: {said.message}")


def _files_in(path: Path, remarks: list[Remark]) -> list[Path]:
    """The files to read, in order. A remark names whatever else a folder holds."""
    if not path.exists():
        if " " in path.name and not path.suffix[1:].isalnum():
            raise BitFlowError(
                f"There is no file or folder {quoted(str(path), 80)}. Check its name or, if this is the text itself, "
                "save it in a file and name that."
            )
        raise BitFlowError(f"There is no file or folder {path}. Check its name.")
    if not path.is_dir():
        return [path]
    files, skipped = [], []
    for entry in _entries(path):
        # Word and Excel keep a file named ~$... beside one that is open.
        if entry.suffix.lower() in SUFFIXES and entry.is_file() and not entry.name.startswith("~$"):
            files.append(entry)
        else:
            skipped.append(entry.relative_to(path).as_posix() + "/" * entry.is_dir())
    kinds, others = ", ".join(SUFFIXES), ", ".join(quoted(name, 300) for name in skipped)
    if not files:
        has = f"It has only {others}. Name one of those to see how to convert it." if others else "Put your text in it."
        raise BitFlowError(f"The folder {path} has no {kinds} files. {has}")
    if skipped:
        message = f"Skipped in {quoted(str(path), 300)}: {others}. A folder means its {kinds} files."
        remarks.append(remark(message, "not_used", names=others))
    return files


def _entries(folder: Path) -> Iterator[Path]:
    """All that is not hidden. A training run, or a link to a folder, is one entry."""
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        is_run = entry.is_dir() and (entry / "run.json").exists()
        if entry.is_dir() and not entry.is_symlink() and not is_run:
            yield from _entries(entry)
        else:
            yield entry


def _bytes_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        data = stream.read() if file.is_file() else stream.read(LARGEST_CORPUS + 1)  # a pipe has no size to check
    _refuse_too_much(len(data))
    return data


def _refuse_too_much(size: int) -> None:
    if size > LARGEST_CORPUS:
        raise BitFlowError("The text is over 1 GB, far more than a model of this size can use. Give a part of it.")
