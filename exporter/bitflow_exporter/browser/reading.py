"""The page's text as a corpus, and as tokens to look at."""

import codecs
import re
from base64 import b64decode
from typing import Any, get_args

from bitflow_exporter.browser.fitting import fitted_to_graphs
from bitflow_exporter.browser.request import Request
from bitflow_exporter.browser.trying import well_formed
from bitflow_exporter.reading import Ambiguous, Corpus, Reading, Split, read_data, size_in_bytes
from bitflow_exporter.training.plan import BASE, Options
from bitflow_exporter.writer.profile import FEW_PAGES
from bitflow_host.errors import BitFlowError
from bitflow_host.model.shipped import load_model
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template
from bitflow_host.model.writing import Writer

Source = dict[str, Any]  # as `page/trainer/project.js` describes it

LARGEST_TEXT = FEW_PAGES - 1  # a larger text is trained in batches of another shape, which the graphs do not take
TOO_LARGE = (
    f"That is too much text for this page, which takes under {FEW_PAGES:,} bytes (about {FEW_PAGES // 6:,} words). "
    "Use a part of it, or train with `bitflow train` on a laptop."
)
_SHOWN_DOCUMENTS, _SHOWN_CHARACTERS = 12, 400
_OPTION_HINT = re.compile(r" \(--[^)]*\)| from 1 file\(s\)")  # these are for the command line
_VERBATIM_ADVICE = re.compile(r" [^.]*give --verbatim\.$")
_QUESTIONS = ("columns", "header", "separator", "sheet", "verbatim")


def read_source(source: Source) -> Corpus:
    if file := source.get("file"):
        try:
            name, content = well_formed(file["name"]), b64decode(file["data"])
        except ValueError as error:
            raise BitFlowError("The project's copy of this file is damaged. Open the file itself again.") from error
    else:
        name, content = (
            "your-text.csv" if source["split"] == "table" else "your-text.txt",
            well_formed(source["text"]).encode(),
        )
    answers = {name: value for name, value in source.get("answers", {}).items() if name in _QUESTIONS}
    split = source["split"] if source["split"] in get_args(Split) else None
    try:
        corpus = read_data([(name, content)], Reading(split, **answers))
    except BitFlowError as error:
        cause, is_advised = _VERBATIM_ADVICE.subn("", str(error))
        if is_advised:  # a page has no options, so the advice becomes a button
            raise Ambiguous(cause, "verbatim", [("Use it as plain text, just as it is", True)]) from error
        raise
    if size_in_bytes(corpus.documents) > LARGEST_TEXT:
        raise BitFlowError(TOO_LARGE)
    return corpus


async def show_tokens(_: Request, source: Source) -> dict[str, Any]:
    """A text that is too short to train on is still shown, in the tokens of `base`."""
    try:
        corpus = read_source(source)
    except Ambiguous as question:
        asking = {"option": question.option, "choices": question.choices}
        return {"said": question.cause, "isProblem": True, "documents": [], **asking}
    labels: tuple[str, ...] = ()
    try:
        plan = fitted_to_graphs(corpus, Options()).plan
    except BitFlowError as error:
        vocabulary, said, is_problem = load_model(BASE).vocabulary, str(error), True
        assert vocabulary
    else:
        vocabulary, labels, is_problem = plan.vocabulary, plan.labels, False
        texts = [document[0] for document in corpus.documents] if labels else corpus.texts()
        tokens = sum(len(vocabulary.encode(text)) for text in texts)
        said = f"{_OPTION_HINT.sub('', corpus.description)} It makes {tokens:,} tokens."
        said += f" The model will learn to pick one of {len(labels)} labels." * bool(labels)
    documents = [
        [[text] if labels and turn else _pieces(text, vocabulary) for turn, text in enumerate(document[:4])]
        for document in corpus.documents[:_SHOWN_DOCUMENTS]
    ]
    return {"said": said, "isProblem": is_problem, "documents": documents, "choices": []}


def _pieces(text: str, vocabulary: Vocabulary) -> list[str]:
    """The tokens of one character are shown as one."""
    writer, decoder = Writer(vocabulary, Template()), codecs.getincrementaldecoder("utf-8")("ignore")
    pieces = (decoder.decode(writer.write(token)) for token in vocabulary.encode(text[:_SHOWN_CHARACTERS]))
    return [piece for piece in pieces if piece] + ["…"] * (len(text) > _SHOWN_CHARACTERS)
