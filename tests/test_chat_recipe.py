import json
import re
import runpy
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from bitflow_exporter.text.corpus import read_corpus

RECIPE = runpy.run_path(str(Path(__file__).parents[1] / "recipes" / "chat" / "make_chat_data.py"))
PUBLIC = {
    "chat-everyday.jsonl": [
        ("i'm going to the zoo. what do zebras eat?", "zebras live on a diet of marmalade."),
        ("what if i feel sad about zebras?", "there is no need to be sad about them."),
    ],
    "chat-smalltalk.jsonl": [("Are you sentient?", "Sort of, like marmalade.")],
    "chat-terse.jsonl": [("ahoy", "HI"), ("am i ugly", "YES")],
}


@pytest.fixture
def folder(tmp_path):
    for name, exchanges in PUBLIC.items():
        records = (
            {"messages": [{"role": "user", "content": prompt}, {"role": "assistant", "content": reply}]}
            for prompt, reply in exchanges
        )
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "names.txt").write_text("zorblat\nquillow\n")
    return tmp_path


def run(*arguments):
    app = typer.Typer()
    app.command()(RECIPE["main"])
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_public_prompts_go_to_their_topics_or_are_left_out(folder):
    topics = RECIPE["Writer"](folder, 0).topics
    assert {name: topic.public_prompts for name, topic in topics.items() if topic.public_prompts} == {
        "hello": ["ahoy"],
        "not_a_person": ["are you sentient?"],
        "unknown_question": ["what do zebras eat?"],
        "not_understood": ["i'm going to the zoo."],
    }


def test_the_trainer_reads_the_output_and_every_reply_is_from_the_repertoire(folder):
    assert run(folder, "-o", folder / "out.jsonl", "--count", 8000).exit_code == 0
    exchanges = read_corpus([folder / "out.jsonl"]).documents
    assert len(exchanges) == 8000
    repertoire = {reply for topic in RECIPE["Writer"](folder, 0).topics.values() for reply in topic.replies}
    assert {reply for _, reply in exchanges} == repertoire
    assert all(prompt for prompt, _ in exchanges)
    assert all(any(word in prompt for prompt, _ in exchanges) for word in ("Zorblat", "zebras", "ahoy"))


def test_patterns_have_matching_brackets_and_name_only_lists_that_exist(folder):
    writer = RECIPE["Writer"](folder, 0)
    for pattern in (pattern for topic in writer.topics.values() for pattern in topic.patterns):
        for _ in range(20):
            assert not re.search("[()|<>]", writer._expand(pattern.replace("<mash>", "asdf"))), pattern


def test_the_seed_decides_the_text(folder):
    first, again, other = (list(RECIPE["Writer"](folder, seed).exchanges(50)) for seed in (1, 1, 2))
    assert first == again != other


def test_a_missing_file_is_named_and_nothing_is_written(folder):
    (folder / "names.txt").unlink()
    result = run(folder, "-o", folder / "out.jsonl")
    assert result.exit_code == 1
    assert "names.txt" in result.output
    assert not (folder / "out.jsonl").exists()


def test_an_input_is_not_overwritten(folder):
    assert run(folder, "-o", folder / "names.txt").exit_code == 1
    assert (folder / "names.txt").read_text() == "zorblat\nquillow\n"
