"""Each shape of file gives what its author meant, or a message that names the cause."""

import io
import json
import re
import shlex
import subprocess
import sys
import zipfile
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from bitflow_exporter.reading import Ambiguous, Kind, read_corpus
from bitflow_host.cli import app
from bitflow_host.errors import BitFlowError
from reading_samples import (
    ANIMALS,
    CHAT,
    FACTS,
    HEADLINES,
    JOKES,
    LABELLED,
    LONG_CHAT,
    PARAGRAPHS,
    STORY,
    VERSE,
    WRAPPED,
    as_documents,
    each,
    json_lines,
    messages,
    read,
    table,
    word,
    workbook,
)

RECORDS = [{"query": prompt, "response": reply} for prompt, reply in CHAT]
NUMBERED = [(at, *pair) for at, pair in enumerate(CHAT)]
SHAPES = {
    "alpaca.jsonl": (
        json_lines({"instruction": "Say", "input": extra, "output": "Done"} for extra in ("", "hello")),
        [("Say", "Done"), ("Say hello", "Done")],
    ),
    "history.json": (json.dumps([{"instruction": "c", "output": "d", "history": [["a", "b"]]}]), [tuple("abcd")]),
    "sharegpt.json": (
        json.dumps([{"id": 1, "conversations": messages(t, "from", "value", ("human", "gpt"))} for t in LONG_CHAT]),
        LONG_CHAT,
    ),
    "parts.jsonl": (
        json_lines(
            {"messages": messages(t, wrap=lambda text: [{"type": "image_url"}, {"type": "text", "text": text}])}
            for t in LONG_CHAT
        ),
        LONG_CHAT,
    ),
    "twice.jsonl": (json_lines([{"messages": messages("a") + messages("bc")}]), [("a\nb", "c")]),
    "one-chat.json": (json.dumps({"model": "x", "messages": messages(LONG_CHAT[0])}), LONG_CHAT[:1]),
    "bare-messages.jsonl": (json_lines(map(messages, LONG_CHAT)), LONG_CHAT),
    "message-a-line.jsonl": (json_lines(messages(sum(CHAT, ()))), CHAT),
    "by-name.jsonl": (json_lines({"dialog": messages(t, "speaker", "text", "AB")} for t in LONG_CHAT), LONG_CHAT),
    "strings.json": (json.dumps({"conversations": LONG_CHAT}), LONG_CHAT),
    "array.json": (json.dumps(RECORDS, indent=2), CHAT),
    "array.txt": (f"```json\n{json.dumps(RECORDS, indent=2)}\n```", CHAT),
    "indented.jsonl": ("\n".join(json.dumps(record, indent=1) for record in RECORDS), CHAT),
    "wrapped.json": (json.dumps({"title": "Mine", "tags": ["x"], "data": RECORDS}), CHAT),
    "by-id.json": (json.dumps(dict(enumerate(RECORDS))), CHAT),
    "by-column.json": (json.dumps(dict(zip(("question", "answer"), zip(*CHAT, strict=True), strict=True))), CHAT),
    "mapping.json": (json.dumps(dict(CHAT)), CHAT),
    "pairs.json": (json.dumps([("question", "answer"), *CHAT]), CHAT),
    "other-keys.jsonl": (json_lines({"id": at, "kérés": q, "felelet": a} for at, q, a in NUMBERED), CHAT),
    "mixed.jsonl": (
        json_lines([RECORDS[0], {"messages": messages(CHAT[1])}, dict(zip("qa", CHAT[2], strict=True))]),
        CHAT,
    ),
    "intents.json": (
        json.dumps({"intents": [{"tag": "greet", "patterns": ["Hi", "Yo"], "responses": ["Hello"]}]}),
        [("Hi", "Hello"), ("Yo", "Hello")],
    ),
    "texts.jsonl": (
        json_lines({"title": "T", "text": f"{fact}<|endoftext|>", "meta": {"a": 1}} for fact in FACTS),
        FACTS,
    ),
    "completions.jsonl": (
        json_lines({"prompt": (t := messages(turns))[:-1], "completion": t[-1:]} for turns in LONG_CHAT),
        LONG_CHAT,
    ),
    "authors.jsonl": (json_lines({"from": "AB"[at % 2] * 3, "text": fact} for at, fact in enumerate(FACTS)), FACTS),
    "names.json": (json.dumps({"description": "Animals", "animals": ANIMALS}), ANIMALS),
    "labels.jsonl": (json_lines({"label": label, "text": line} for line, label in LABELLED), LABELLED),
    "bare.csv": (table(CHAT), CHAT),
    "greeting.csv": (table([("Hi", "Hello"), *CHAT]), [("Hi", "Hello"), *CHAT]),
    "words.csv": ("cat,meow\ndog,woof\ncow,moo", [("cat", "meow"), ("dog", "woof"), ("cow", "moo")]),
    "sums.csv": ("1+1,2\n1+2,3\n1+3,4", [("1+1", "2"), ("1+2", "3"), ("1+3", "4")]),
    "letters.csv": ("P,Pig\nQ,A\nR,Rat", [("P", "Pig"), ("Q", "A"), ("R", "Rat")]),
    "polish.csv": (table([pair[::-1] for pair in CHAT], ("Odpowiedź", "Pytanie"), ";"), CHAT),
    "basque.csv": (table(CHAT, ("Galdera", "Erantzuna")), CHAT),
    "own-words.csv": (table(CHAT, ("What we type", "What it says back")), CHAT),
    "commas.tsv": (each("{}\t{}"), CHAT),
    "tabs.csv": (each("{}\t{}"), CHAT),
    "semicolons.csv": (each("{};{}"), CHAT),
    "declared.csv": ("sep=:\n" + table(CHAT, separator=":"), CHAT),
    "speech.tsv": ('Who?\t"Me," he said.\nWhy?\tSo.', [("Who?", '"Me," he said.'), ("Why?", "So.")]),
    "two-lines.csv": (table([("Sing?", "La,\nla."), *CHAT]), [("Sing?", "La,\nla."), *CHAT]),
    "titled.csv": ("Class 5's robot\n\n# Saved: today\n" + table(NUMBERED, ("No.", "User input", "Bot reply")), CHAT),
    "joined.csv": (table(CHAT[:1], "QA") + table(CHAT[1:], "QA"), CHAT),
    "ids.csv": (table(NUMBERED), CHAT),
    "pandas.csv": (table(NUMBERED, ("", "0", "1")), CHAT),
    "form.csv": (table([("2026/01/02 10:00", fact) for fact in FACTS], ("Timestamp", "What do you know?")), FACTS),
    "id-and-text.csv": (table(enumerate(FACTS), ("id", "text")), FACTS),
    "bare-ids.csv": (table((f"f{at}", fact) for at, fact in enumerate(FACTS)), FACTS),
    "stories.csv": (table(zip(ANIMALS, FACTS, strict=True), ("title", "story")), FACTS),
    "one-column.csv": (table(zip(FACTS), ["Tatsache"]), FACTS),
    "unquoted.csv": (each("{}", ["text", *FACTS]), FACTS),
    "list.csv": (each("{}", ANIMALS), ANIMALS),
    "quiz.csv": ("Question,A,B,Answer\n2+2?,4,5,4\n3+3?,5,6,6", [("2+2?", "4"), ("3+3?", "6")]),
    "lettered.csv": ("Question,Option A,Option B,Correct\n2+2?,4,5,a\n3+3?,5,6,B", [("2+2?", "4"), ("3+3?", "6")]),
    "label-first.csv": (table([pair[::-1] for pair in LABELLED], ("Intent", "What is heard")), LABELLED),
    "bare-labels.csv": (table(LABELLED), LABELLED),
    "log.csv": (
        table(
            [(n, *turn.values()) for n, turns in enumerate(LONG_CHAT) for turn in messages(turns)],
            ("conversation_id", "role", "content"),
        ),
        LONG_CHAT,
    ),
    "pipes.txt": (each("{} | {}"), CHAT),
    "tabs.txt": (each("{n}.\t{}\t{}"), CHAT),
    "arrows.txt": (each("{} => {}"), CHAT),
    "csv.txt": (table(CHAT, ("question", "answer")), CHAT),
    "table.md": ("| Question | Answer |\n|---|:---|\n" + each("| {} | {} |"), CHAT),
    "q-and-a.txt": ("Our quiz\n\n" + each("Q: {}\nA: {}"), CHAT),
    "numbered-q.txt": (each("**Q{n}:** {}\n\n**A{n}:** {}", between="\n\n"), CHAT),
    "in-one-line.txt": (each("Q: {} A: {}"), CHAT),
    "quiz.txt": (
        "Q: Sky?\nA) red\nB) blue\nAnswer: B\n\nQ: Fire?\nA) red\nB) blue\nAnswer: red",
        [("Sky?", "blue"), ("Fire?", "red")],
    ),
    "chats.txt": (each("User: {}\nBot: {}", CHAT[:2]) + "\n\n" + each("User: {}\nBot: {}", CHAT[2:]), LONG_CHAT),
    "chatml.txt": (each("<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n{}<|im_end|>"), CHAT),
    "markers.txt": (each("<|startoftext|>{}<|endoftext|>", FACTS), FACTS),
    "starts.txt": (each("<|startoftext|>\n{}", JOKES), JOKES),
    "short-markers.txt": (each("<s>{}</s>", JOKES), JOKES),
    "headlines.txt": (each("{}", HEADLINES), HEADLINES),
    "facts.txt": (each("{}", FACTS), FACTS),
    "jokes.txt": (each("{}", JOKES, "\n\n"), JOKES),
    "one-liners.txt": (each("{}", [joke.replace("\n", " ") for joke in JOKES]), [j.replace("\n", " ") for j in JOKES]),
    "numbered.txt": ("My jokes\n" + each("{n}. {}", JOKES), JOKES),
    "bullets.md": ("# Animals\n\n" + each("- {}", ANIMALS), ANIMALS),
    "years.txt": (each("196{n}: {}", HEADLINES), each("196{n}: {}", HEADLINES).split("\n")),
    "ruled.txt": (each("{}", JOKES, "\n---\n"), JOKES),
    "run-on.txt": (each("{}", ANIMALS * 2, ", "), ANIMALS * 2),
    "story.txt": (STORY, [STORY]),
    "speech.txt": (speech := '"Come in," said Ola.\n"Not yet," said Tom.', [speech]),
    "play.txt": (play := "Robot: Hello.\nTom: Who is it?\nAnn: A robot!\nHuman: Oh.\nTom: Run!", [play]),
    "wrapped.txt": (WRAPPED, ["\n\n".join(PARAGRAPHS)]),
    "gutenberg.txt": (
        "The Project Gutenberg eBook of Tides\n\n*** START OF THE PROJECT GUTENBERG EBOOK TIDES ***\n\n"
        f"Produced by a\nvolunteer\n\n{WRAPPED}\n\n[Illustration: A wave]\n\n{VERSE}\n\n"
        "*** END OF THE PROJECT GUTENBERG EBOOK TIDES ***\nThe licence.",
        ["\n\n".join([*PARAGRAPHS, VERSE])],
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_each_shape_however_it_was_saved(name):
    text, expected = SHAPES[name]
    assert read(name, text).documents == as_documents(expected)
    on_windows = "\ufeff\r\n" + text.replace("\n", "\r\n") + "\r\n\r\n"
    assert read(name.upper(), on_windows).documents == as_documents(expected)


@pytest.mark.parametrize(
    "name, text, note",
    [
        ("a.csv", SHAPES["titled.csv"][0], 'Left out line 1, "Class 5\'s robot"'),
        ("a.csv", SHAPES["basque.csv"][0], "Took line 1, 'Galdera, Erantzuna', for a header"),
        ("a.csv", SHAPES["words.csv"][0], "as data (--header"),
        ("a.csv", SHAPES["joined.csv"][0], "line 3, where the header comes again"),
        ("a.csv", SHAPES["stories.csv"][0], "Did not use the column(s) 'title'"),
        ("a.csv", table([*CHAT, ("Why?", "")]), "Left out line 4"),
        ("a.jsonl", json_lines([*RECORDS, {"query": "Why?", "response": None}]), "Left out line 4"),
        ("a.jsonl", json_lines([{"messages": messages("abc")}]), "no reply, or a reply with no prompt, at line 1"),
        ("a.jsonl", json_lines([{"messages": [{"role": "system", "content": "s"}, *messages("ab")]}]), "1 system"),
        ("a.txt", each("Q: {}\nA: {}") + "\nQ: Why?", "at line 7"),
        ("a.txt", SHAPES["numbered.txt"][0], "'My jokes'"),
    ],
)
def test_what_is_left_out_or_guessed_is_said(name, text, note):
    assert note in read(name, text).description


@pytest.mark.parametrize(
    "name, text, options, expected",
    [
        ("a.csv", SHAPES["words.csv"][0], {"header": True}, [("dog", "woof"), ("cow", "moo")]),
        ("a.csv", table(CHAT, "QA"), {"header": False}, [("Q", "A"), *CHAT]),
        ("a.csv", table(CHAT, ("x", "y")), {"columns": "Y"}, [reply for _, reply in CHAT]),
        ("a.csv", "a,b,c\nd,e,f", {"columns": "3+1, 2"}, [("c a", "b"), ("f d", "e")]),
        ("a.csv", each("{}", FACTS), {"separator": "none"}, FACTS),
        ("a.txt", each("{} = {}"), {"separator": " = "}, CHAT),
        ("a.json", json.dumps(RECORDS), {"columns": "response,query"}, [pair[::-1] for pair in CHAT]),
        ("a.txt", "a|b\nc|d", {"split": "lines"}, ["a|b", "c|d"]),
        ("a.txt", WRAPPED, {"verbatim": True}, [WRAPPED]),
        ("a.txt", WRAPPED, {"split": "paragraphs"}, PARAGRAPHS),
        ("a.txt", each("{}", HEADLINES), {"verbatim": True}, [each("{}", HEADLINES)]),
    ],
)
def test_an_option_overrules_the_reader(name, text, options, expected):
    assert read(name, text, **options).documents == as_documents(expected)


@pytest.mark.parametrize(
    "name, text, option, first_choice",
    [
        ("a.csv", table((*pair, pair[0].upper()) for pair in CHAT), "columns", CHAT),
        ("a.csv", table(pair[::-1] for pair in LABELLED), "columns", [pair[::-1] for pair in LABELLED]),
        ("a.csv", table(pair[::-1] for pair in CHAT), "columns", [pair[::-1] for pair in CHAT]),
        ("a.csv", table([("Made by", "Class 5"), ("question", "answer"), *CHAT]), "header", CHAT),
        ("a.json", json.dumps({"train": RECORDS, "test": RECORDS[:1]}), "sheet", CHAT),
        (
            "a.json",
            json.dumps({"on": ["lamp on"], "off": ["lamp off"]}),
            "columns",
            [("lamp on", "on"), ("lamp off", "off")],
        ),
        ("a.xlsx", workbook(Red=CHAT, Blue=LABELLED[:4]), "sheet", CHAT),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 9 else "",
)
def test_what_is_ambiguous_names_the_option_that_settles_it(tmp_path, name, text, option, first_choice):
    with pytest.raises(Ambiguous, match=f"Cannot use {name}: .* Give --{option}") as doubt:
        read(name, text)
    assert read(name, text, **{option: doubt.value.choices[0][1]}).documents == first_choice
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    as_typed = shlex.split(re.search(r" Give (.*?)(?: to |, or )", str(doubt.value))[1])
    shown = CliRunner().invoke(app, ["read", str(tmp_path / name), *as_typed, "--json"]).stdout
    assert json.loads(shown) == {"kind": "conversations", "documents": [[list(pair)] for pair in first_choice]}


@pytest.mark.parametrize(
    "name, data, cause",
    [
        ("a.txt", b" \n<|endoftext|>\n", "empty"),
        ("a.csv", b"", "empty"),
        ("a.json", b"[]", "empty"),
        ("a.txt", b"fine\ncaf\xe9", "line 2 is not UTF-8.*Windows-1252.*Save as"),
        ("a.csv", "hello".encode("utf-16"), "in UTF-16.*CSV UTF-8"),
        ("a.txt", "hello".encode("utf-16-le"), "binary or UTF-16"),
        ("a.txt", rb"{\rtf1 hello}", "Rich Text"),
        ("a.txt", b"\n<!DOCTYPE html><p>Hi", "web page"),
        ("a.pdf", b"%PDF-1.4", "a PDF"),
        ("a.odt", b"PK\3\4", "OpenDocument"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "password"),
        ("a.docx", b"PK\3\4 cut short", "damaged"),
        ("a.jsonl", b'{"prompt": "a", "reply": "b"}\n{"prompt": ', "line 2 is not JSON"),
        ("a.jsonl", b'{"messages": [{"role": "user", "content": "a"}]}', "take turns"),
        ("a.jsonl", b'{"prompt": "\\ud83d", "reply": "b"}', "line 1 .* half a character"),
        ("a.jsonl", json_lines([{"text": "a"}, {"messages": messages("ab")}]), "mixes conversations"),
        ("a.json", b"[" * 5000, "too many brackets"),
        ("a.csv", b"a,b\nc,d,e\nf,g", "line 2 has 3 filled cells"),
        ("a.csv", b'question,answer\nHi,"Hello\nBye,See you', "line 2 opens a quote"),
        ("a.csv", b'Hi,Hello\n\nHm,"Well\nBye,"See you"', "line 3 opens a quote"),
        ("a.csv", b"question,answer\n", "no rows below"),
        ("a.csv", b"question,answer\nWhy?,\nHow?,\n", "lines 2, 3"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_the_cause(name, data, cause):
    with pytest.raises(BitFlowError, match=cause):
        read(name, data)


def test_a_word_document_is_read_as_text_a_list_or_a_table():
    assert read("a.docx", word(STORY.split("\n"))).texts() == [STORY]
    assert read("a.docx", word(JOKES)).texts() == JOKES
    assert read("a.docx", word(STORY.split("\n"), style="List Number")).texts() == STORY.split("\n")
    corpus = read("a.docx", word(["Our robot"], [("Question", "Answer"), *CHAT]))
    assert corpus.documents == CHAT and "'Our robot'" in corpus.description


def test_a_workbook_is_read_as_its_cells_show():
    header = (None, "Question", "Answer")
    sums = [(None, "6 x 7", 42.0), (None, "Is it?", True), (None, "1/0", "#DIV/0!")]
    corpus = read("a.xlsx", workbook(Notes=[["By class 5"]], Red=[(), header, *NUMBERED], Blue=[header, *sums]))
    assert corpus.documents == [*CHAT, ("6 x 7", "42"), ("Is it?", "TRUE")]
    assert "'Notes'" in corpus.description and "Sheet 'Blue': Left out row 4" in corpus.description


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(31_000_000))
    with pytest.raises(BitFlowError, match="unpacks to over 30 MB"):
        read("a.docx", file.getvalue())


def test_a_folder_is_read_in_order_and_each_file_skipped_is_named(tmp_path):
    for name in ("b.TXT", "a.md", "more/c.txt", ".hidden.txt", "more/d.pdf", "~$e.docx", "my-run/run.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    corpus = read_corpus([tmp_path])
    assert corpus.texts() == ["a.md", "b.TXT", "more/c.txt"]
    assert "'more/d.pdf', 'my-run/', '~$e.docx'" in corpus.description
    (tmp_path / "chat.csv").write_text(table(CHAT), encoding="utf-8")
    with pytest.raises(BitFlowError, match=r"mix conversations, in .*chat.csv, with plain text, in .*a.md"):
        read_corpus([tmp_path])


def test_read_needs_no_torch_and_no_office_library_for_plain_text(tmp_path):
    (tmp_path / "a.txt").write_text(each("{}", HEADLINES))
    barred = "import sys; sys.modules.update(torch=None, openpyxl=None)"
    command = [sys.executable, "-c", f"{barred}; from bitflow_host.cli import main; main()", "read", tmp_path, "--json"]
    shown = subprocess.run(command, check=True, capture_output=True).stdout
    assert json.loads(shown) == {"kind": "documents", "documents": HEADLINES}


CELLS = st.text('ab ,;|"\t\né', min_size=1, max_size=8).map(lambda text: f"x{text}x")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6), st.sampled_from(",;|\t"))
def test_a_table_comes_back_as_it_was_written(rows, separator):
    rows = [tuple(cell.replace(" \n", "\n") for cell in row) for row in rows if "  \n" not in "".join(row)] or CHAT
    assert read("a.csv", table(rows, ("prompt", "reply"), separator)).documents == rows


KEYS = st.sampled_from(["text", "messages", "role", "content", "prompt", "reply", "input", "options", "history", "x"])
VALUES = st.recursive(
    st.sampled_from(["user", "assistant", "a", "", 1, None]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=12,
)
SCRAPS = st.sampled_from(
    [
        *'\n\n\n,,;|\t" -1a',
        "Q: ",
        "A: ",
        "1. ",
        "text",
        "answer",
        "<s>",
        "<|endoftext|>",
        "---",
        "# ",
        "?",
        "Ola: ",
        "<b>",
    ]
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.tuples(st.just("a.json"), st.lists(VALUES, max_size=3).map(json_lines))
    | st.tuples(st.sampled_from(["a.txt", "a.csv"]), st.lists(SCRAPS, max_size=30).map("".join)),
    st.sampled_from(
        [
            {},
            {},
            {"columns": "1,2"},
            {"header": True},
            {"split": "lines"},
            {"split": "pairs"},
            *({"kind": kind} for kind in get_args(Kind)),
        ]
    ),
)
def test_any_file_gives_whole_documents_of_one_kind_or_a_message(file, options):
    try:
        documents = read(*file, **options).documents
    except BitFlowError as error:
        assert error.code or "columns" in options
        return
    assert all(text and text == text.strip() for document in documents for text in document)
    assert {len(document) for document in documents} == {1} or all(len(document) % 2 == 0 for document in documents)
