"""The conversations that the chat model is trained on."""

import importlib
import json
import re
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest

from bitflow_exporter.training.plan import Options

PUBLIC = {
    "chat-everyday.jsonl": [
        ("i'm going to the zoo. what do zebras eat?", "zebras live on a diet of marmalade."),
        ("what if i feel sad about zebras?", "there is no need to be sad about them."),
        ("what is a token for the zoo?", "it is a coin that you buy at the gate."),
    ],
    "chat-smalltalk.jsonl": [("Are you sentient?", "Sort of, like marmalade.")],
    "chat-terse.jsonl": [("ahoy", "HI"), ("am i ugly", "YES")],
}


@pytest.fixture(scope="module")
def recipe():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1] / "recipes" / "chat")
        return importlib.import_module("train_chat")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for name, exchanges in PUBLIC.items():
        (folder / name).write_text("\n".join(json.dumps({"prompt": one, "reply": other}) for one, other in exchanges))
    (folder / "commands-train.csv").write_text("prompt,reply\nwake me at six,alarm\nfreeze my card,freeze_account\n")
    (folder / "names.txt").write_text("zorblat\nquillow\n")
    (folder / "stories-train.txt").write_text(
        "Mia had a kite. She took her kite to the hill. He was very sad. The end."
    )
    return folder


def conversations(recipe, folder, count, window=10_000, seed=0):
    generator = Random(seed)
    repertoire = recipe.Repertoire(folder, generator)
    return [list(recipe.Conversation(repertoire, generator, len, window).turns(3000)) for _ in range(count)]


def test_public_prompts_go_to_their_topics_or_are_left_out(recipe, folder):
    topics = recipe.Repertoire(folder, Random(0)).topics
    assert {name: topic.public_prompts for name, topic in topics.items() if topic.public_prompts} == {
        "hello": ["ahoy"],
        "not_a_person": ["are you sentient?"],
        "cannot": ["wake me at six"],
        "sad": ["i was very sad."],
        "unknown_question": ["what do zebras eat?"],
        "remark": ["i'm going to the zoo.", "i took my kite to the hill."],
    }


def test_patterns_have_matching_brackets_and_name_only_lists_that_exist(recipe, folder):
    repertoire = recipe.Repertoire(folder, Random(0))
    topics = [*repertoire.topics.values(), *repertoire.tellings.values(), *repertoire.questions.values()]
    for pattern in (pattern for topic in [*topics, repertoire.another] for pattern in topic.patterns):
        for _ in range(20):
            assert not re.search("[()|<>]", repertoire.draw(pattern.replace("<mash>", "asdf"))), pattern


def test_every_serious_reply_points_to_a_grown_up(recipe, folder):
    serious = [topic for topic in recipe.Repertoire(folder, Random(0)).topics.values() if topic.serious]
    assert len(serious) > 8
    assert all("grown-up" in reply for topic in serious for reply in topic.replies.splitlines())


def test_a_remembered_name_is_the_last_one_typed(recipe, folder):
    answers = 0
    for turns in conversations(recipe, folder, 60):
        name = None
        for prompt, reply in turns:
            if found := re.search(r"(remember|told me).* that your name is ([\w'-]+)", reply):
                if found[1] == "remember":
                    name = found[2]
                    assert name in prompt
                answers += found[1] == "told me"
                assert found[2] == name
    assert answers > 30


def test_what_has_left_the_window_is_not_remembered(recipe, folder):
    replies = [reply for turns in conversations(recipe, folder, 30, window=20) for _, reply in turns]
    assert any(reply.startswith("You told me nothing") for reply in replies)
    assert not any(reply.startswith("You told me that") for reply in replies)


def test_a_joke_is_never_told_twice_running(recipe, folder):
    jokes = [[reply for _, reply in turns if "Here's one." in reply] for turns in conversations(recipe, folder, 60)]
    pairs = [pair for told in jokes for pair in pairwise(told)]
    assert len(pairs) > 20 and all(first != second for first, second in pairs)


def test_the_seed_decides_the_text(recipe, folder):
    first, again, other = (conversations(recipe, folder, 2, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_the_plan_fits_the_board_and_lets_no_rude_word_be_repeated(recipe, folder, monkeypatch):
    monkeypatch.setattr(recipe, "_SAMPLE_CONVERSATIONS", 150)
    options = Options([str(folder)], "chat", steps=1)
    corpus = recipe.read(options)
    plan, _, fit, _ = recipe.ChatTask().prepare(options, corpus)
    assert not fit.problem and not plan.allowed_words
    assert len(plan.vocabulary.encode("I'm sorry. Nobody should treat you badly.")) == 2
    tell = recipe.ChatTask().example_maker(plan, None)
    assert all(tell((), Random(0)).inputs <= plan.time for _ in range(30))
