"""Labelled lines come in as people have them."""

import io
import json
import unicodedata

import docx
import pytest
from typer.testing import CliRunner

from bitflow_exporter.reading import Reading, comparable, read_corpus, read_data
from bitflow_host.cli import app
from bitflow_host.errors import BitFlowError
from reading_samples import each, read, table, workbook

LINES = {
    "door_open": ["let me in", "open up, please", "unlock the door"],
    "door_shut": ["keep them out", "close it", "there is a draught"],
}
ROWS = [(line, label) for label, lines in LINES.items() for line in lines]


def under(heading, item="{}"):
    return "\n\n".join(heading.format(label) + "\n" + each(item, lines) for label, lines in LINES.items())


def intents(name, examples, wrap=str, **more):
    return [{name: label, examples: list(map(wrap, lines)), **more} for label, lines in LINES.items()]


BY_THEIR_FORM = {
    "lists.json": json.dumps(LINES),
    "nested.json": json.dumps({"version": 2, "meta": {"by": "us"}, "intents": LINES}),
    "records.json": json.dumps({label: {"examples": lines} for label, lines in LINES.items()}),
    "pieces.json": json.dumps(
        {label: [{"data": [{"text": line}]} for line in lines] for label, lines in LINES.items()}
    ),
    "examples.json": json.dumps(intents("intent", "examples", lambda line: {"text": line})),
    "fast.txt": each("__label__{1} {0}", ROWS),
    "fast-last.train": each("{}\t__label__{}", ROWS),
    "rasa.md": under("## intent:{}", "- {}").replace("the door", "the [door](thing)") + "\n\n## synonym:door\n- gate",
    "nlu.yml": 'version: "3.1"\nnlu:\n' + under("- intent: {}\n  examples: |", "    - {}"),
    "comma.txt": each("{}, {}", ROWS),
    "quoted.txt": each('"{}"; {}', ROWS),
    "few-values.csv": table([(at, *row) for at, row in enumerate(ROWS)], ("id", "Sentence", "What it does")),
    "grouped.csv": table([(label * (at % 3 == 0), line) for at, (line, label) in enumerate(ROWS)], ("Label", "Line")),
}
WHEN_ASKED = {
    "intents.json": json.dumps({"intents": intents("tag", "patterns", responses=list("abcde"))}),
    "alexa.json": json.dumps({"model": {"intents": intents("name", "samples")}}),
    "headings.md": "# Our door\n\n" + under("## {}", "* {}"),
    "colons.txt": under("{}:"),
    "sections.txt": under("[{}]"),
    "lists.yaml": under("{}:", "  - {}"),
    "label-first.txt": each("{1}: {0}", ROWS),
    "dashes.txt": "What we say - What it does\n" + each("{} - {}", ROWS),
    "reversed.csv": table(row[::-1] for row in ROWS),
    "any-header.csv": table(
        [(at, label, line, f"heard on day {at}") for at, (line, label) in enumerate(ROWS)],
        ("n", "What should happen?", "What might someone say?", "note"),
    ),
    "columns.csv": table(zip(*LINES.values(), strict=True), list(LINES)),
    "sheets.xlsx": workbook(**{label: list(zip(lines)) for label, lines in LINES.items()}),
}


@pytest.mark.parametrize("name", BY_THEIR_FORM | WHEN_ASKED)
def test_each_form_of_labelled_lines(name):
    data = (BY_THEIR_FORM | WHEN_ASKED)[name]
    for options in [{"labels": True}, {"kind": "labels"}] + [{}] * (name in BY_THEIR_FORM):
        corpus = read(name, data, **options)
        assert corpus.kind == "labels" and sorted(corpus.documents) == sorted(ROWS)


def test_a_word_documents_headings_are_labels():
    document = docx.Document()
    for label, lines in LINES.items():
        document.add_heading(label)
        for line in lines:
            document.add_paragraph(line)
    document.save(file := io.BytesIO())
    assert read("a.docx", file.getvalue(), labels=True).documents == ROWS


@pytest.mark.parametrize("name", ["{}.txt", "{}/lines.txt", "{}.csv"])
def test_a_folder_has_a_file_or_a_folder_for_each_label(tmp_path, name):
    for label, lines in LINES.items():
        (path := tmp_path / name.format(label)).parent.mkdir(exist_ok=True)
        path.write_text(table(zip(lines)) if name.endswith("csv") else each("{}", lines))
    assert read_corpus([tmp_path], Reading(labels=True)).documents == ROWS
    assert read_corpus([tmp_path]).kind == "list"


def test_a_labels_lines_may_happen_to_look_like_pairs():
    files = {"greet": ["hello, robot", "hi, you", "morning, all"], "go": ["off you go", "start"]}
    corpus = read_data(
        [(f"{name}.txt", each("{}", lines).encode()) for name, lines in files.items()], Reading(labels=True)
    )
    assert corpus.documents == [(line, name) for name, lines in files.items() for line in lines]


def test_only_a_files_form_or_the_user_makes_pairs_into_labels():
    assert read("a.csv", table(ROWS)).kind == "pairs"
    assert read("a.txt", BY_THEIR_FORM["fast.txt"], labels=False).kind == "pairs"
    assert read("a.json", WHEN_ASKED["intents.json"]).documents[0] == ("let me in", "a")


def test_labels_that_differ_only_in_their_writing_are_one_and_a_clash_is_named(tmp_path):
    spellings = ["café au lait", "Café  au lait.", unicodedata.normalize("NFD", "café au lait"), "café au lait"]
    rows = [*zip("abcd", spellings, strict=True), ("A!", "thé")]
    (tmp_path / "a.csv").write_text(table(rows), encoding="utf-8")
    shown = CliRunner().invoke(app, ["read", str(tmp_path / "a.csv"), "--labels", "--no-header"]).stdout
    assert "2 labels: 'café au lait' (4), 'thé' (1)" in shown
    assert "The line 'A!' has two labels, 'café au lait' and 'thé'" in shown
    assert len(set(map(comparable, ["?", "!", "C", "C#", "C++", "-1", "1", "cafe", "café"]))) == 9


def test_lines_whose_labels_are_all_missing_are_refused():
    with pytest.raises(BitFlowError, match="lines 1, 2"):
        read("a.txt", "go on: \ngo on: ", labels=True)
