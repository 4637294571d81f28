"""From files and pasted text to what fills the page's boxes, and from those to a corpus and its tokens."""

import codecs
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from itertools import accumulate
from typing import Any, TypedDict

from bitflow_exporter.browser.fitting import fitted_to_graphs
from bitflow_exporter.browser.request import Request
from bitflow_exporter.reading import Ambiguous, Corpus, Document, Kind, Reading, read_data, size_in_bytes
from bitflow_exporter.training.plan import BASE, Options
from bitflow_exporter.writer.profile import FEW_PAGES
from bitflow_host.errors import BitFlowError, Remark, remark
from bitflow_host.model.shipped import load_model
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template
from bitflow_host.model.writing import Writer

LARGEST_TEXT = FEW_PAGES - 1  # a larger text is trained in batches of another shape, which the graphs do not take
_SHOWN_DOCUMENTS, _SHOWN_CHARACTERS = 12, 400
_BETWEEN_PASSAGES = 2  # bytes, once they are in one box
_LONGEST_NAME, _LINES_FOR_A_NAME = 30, 3  # replies that are shorter, and are given this often, look like labels


class Source(TypedDict):
    """What is in the boxes."""

    kind: Kind
    documents: list[list[str]]
    otherwise: str
    closeness: float | None


def read_source(source: Source) -> Corpus:
    """The pupil has seen and mended the boxes, so nothing is guessed or left out."""
    documents: list[Document] = [tuple(document) for document in source["documents"]]
    if size_in_bytes(documents) > LARGEST_TEXT:
        raise BitFlowError("That is too much text for the page.", "too_much_text")
    if source["kind"] == "prose":
        return read_data([("prose.txt", documents[0][0].encode())], Reading(kind="prose", verbatim=True))
    corpus = Corpus(documents, "", is_list=source["kind"] == "list")
    return corpus.as_labels() if options_of(source).labels else corpus


def options_of(source: Source) -> Options:
    if source["kind"] in ("pairs", "labels"):
        return Options(labels=True, otherwise=source["otherwise"] or None)
    return Options(labels=False, closeness=source["closeness"])


def for_the_page(said: BitFlowError | Remark) -> dict[str, Any]:
    """The page words it from its code and facts."""
    message = said.message if isinstance(said, Remark) else str(said)
    return {"message": message, "code": said.code, "facts": said.facts}


async def read(_: Request, files: list[dict[str, str]], options: dict[str, Any]) -> dict[str, Any]:
    """Each file has a name, and its text or its data in base64. A refusal may come with choices that settle it."""
    reading = Reading(**{each.name: options[each.name] for each in fields(Reading) if each.name in options})
    try:
        return found_in([(file["name"], _content(file)) for file in files], reading)
    except BitFlowError as error:
        option, choices = (error.option, error.choices) if isinstance(error, Ambiguous) else ("", [])
        return {"refusal": for_the_page(error), "option": option, "choices": choices}


def found_in(files: Sequence[tuple[str, bytes]], reading: Reading) -> dict[str, Any]:
    """The documents for the boxes, their kind, and any other kind that the pupil may have meant."""
    corpus = read_data(files, reading)
    kind, rival = reading.kind or _kind_of(corpus), corpus.rival
    if reading.kind in ("list", "prose"):
        with suppress(BitFlowError):
            unasked = read_data(files, replace(reading, kind=None))
            rival = _kind_of(unasked) if unasked.is_conversation else None
    documents = _first_part(corpus.documents)
    remarks = [each for each in corpus.remarks if each.code != "close_reading"]  # the page offers the rival
    if documents != corpus.documents:
        remarks.append(remark("Only the first part fits the page.", "first_part"))
    return {
        "kind": kind,
        "rival": None if rival == kind else rival,
        "documents": documents,
        "remarks": [for_the_page(each) for each in remarks],
    }


def _content(file: dict[str, str]) -> bytes:
    try:
        return file["text"].encode() if "text" in file else b64decode(file["data"])
    except ValueError as error:
        raise BitFlowError("The project's copy of the file is damaged.", "damaged_file", file=file["name"]) from error


def _kind_of(corpus: Corpus) -> Kind:
    """Answers and labels make the same model, so this picks only the boxes that suit them."""
    replies = {document[-1] for document in corpus.documents}
    are_names = max(map(len, replies)) <= _LONGEST_NAME and len(corpus.documents) >= _LINES_FOR_A_NAME * len(replies)
    return "labels" if corpus.kind == "pairs" and are_names else corpus.kind


def _first_part(documents: list[Document]) -> list[Document]:
    if size_in_bytes(documents) + _BETWEEN_PASSAGES * len(documents) <= LARGEST_TEXT:
        return documents
    sizes = accumulate(size_in_bytes([document]) + _BETWEEN_PASSAGES for document in documents)
    whole = [document for document, size in zip(documents, sizes, strict=True) if size <= LARGEST_TEXT]
    room = LARGEST_TEXT // len(documents[0])
    return whole or [tuple(text.encode()[:room].decode(errors="ignore") for text in documents[0])]


async def show_tokens(_: Request, source: Source) -> dict[str, Any]:
    """A text that cannot be trained on is still shown, in the tokens of `base`."""
    corpus = read_source(source)
    said: list[BitFlowError | Remark] = [*corpus.remarks]
    try:
        vocabulary: Vocabulary | None = (await fitted_to_graphs(corpus, options_of(source))).plan.vocabulary
    except BitFlowError as error:
        vocabulary = load_model(BASE).vocabulary
        said.append(error)
    assert vocabulary
    turns = 1 if corpus.is_labelled else None  # a label is picked whole, and never read
    documents = [
        [_pieces(text, vocabulary) for text in document[:turns][:4]] for document in corpus.documents[:_SHOWN_DOCUMENTS]
    ]
    tokens = sum(len(vocabulary.encode(text)) for document in corpus.documents for text in document[:turns])
    return {"tokens": tokens, "documents": documents, "remarks": [for_the_page(each) for each in said]}


def _pieces(text: str, vocabulary: Vocabulary) -> list[str]:
    """The tokens of one character are shown as one."""
    writer, decoder = Writer(vocabulary, Template()), codecs.getincrementaldecoder("utf-8")("ignore")
    pieces = (decoder.decode(writer.write(token)) for token in vocabulary.encode(text[:_SHOWN_CHARACTERS]))
    return [piece for piece in pieces if piece] + ["…"] * (len(text) > _SHOWN_CHARACTERS)
