"""Reading users' text, and learning a vocabulary from it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitflow_exporter.reading import read_corpus
from bitflow_exporter.reading.lines import PASSAGE_BYTES, passages
from bitflow_exporter.text.learn_vocabulary import learn_vocabulary

NAMES = [f"name{letter}" for letter in "abcdefghijklmnop"]
POEMS = [f"山{number}高，水长。\n月明，风清。" for number in range(12)]
CHAT = [("Hi, you", "Hello"), ("Who?", 'A "bot"')]
MESSAGES = [{"messages": [{"role": "user", "content": q}, {"role": "assistant", "content": a}]} for q, a in CHAT]
SAMPLES = {
    "stories.txt": ("One.\nTwo.\n<|endoftext|>\nThree.\n<|EndOfText|>\n", [("One.\nTwo.",), ("Three.",)]),
    "names.txt": ("\n".join(NAMES), [(name,) for name in NAMES]),
    "spaced.txt": ("\n\n".join(NAMES), [(name,) for name in NAMES]),
    "poems.txt": ("\n\n".join(POEMS), [(poem,) for poem in POEMS]),
    "chat.jsonl": ("\n".join(map(json.dumps, MESSAGES)), CHAT),
    "pairs.JSONL": ("\n\n".join(json.dumps({"Prompt": q, "Reply": a}) for q, a in CHAT), CHAT),
    "bare.csv": ('"Hi, you",Hello\nWho?,"A ""bot"""', CHAT),
    "wide.tsv": ('id\tuser\tbot\n1\tHi, you\tHello\n2\tWho?\tA "bot"', CHAT),
    "titled.csv": ('My chat;\n;\nAnswers;Questions\nHello;Hi, you\n\n"A ""bot""";Who?;', CHAT),
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff\n" + text.replace("\n", "\r\n") + "\r\n\r\n"])
def test_each_kind_of_file_however_it_was_saved(tmp_path, name, saved):
    text, documents = SAMPLES[name]
    (tmp_path / name).write_bytes(saved(text).encode())
    assert read_corpus([tmp_path / name]).documents == documents


@given(st.lists(st.sampled_from(["word ", "end. ", "\n", "\n\n", "月", "🙂" * 150, "x" * 500]), max_size=60))
def test_passages_are_bounded_and_lose_only_the_space_between_them(parts):
    text = "".join(parts)
    cut = [passage for [passage] in passages(text).documents]
    assert all(0 < len(passage.encode()) <= PASSAGE_BYTES for passage in cut)
    assert "".join("".join(cut).split()) == "".join(text.split())


@given(st.lists(st.text(min_size=1), min_size=1, max_size=5), st.integers(4, 300))
def test_training_text_comes_back_unchanged(texts, size):
    vocabulary = learn_vocabulary(texts * 2, size)
    assert [vocabulary.decode(vocabulary.encode(text)).decode() for text in texts] == texts


def test_thousands_of_characters_fit_a_small_vocabulary():
    text = "".join(map(chr, range(0x4E00, 0x6000))) + "，明月" * 50
    vocabulary = learn_vocabulary([text], 300)
    assert len(vocabulary) <= 300 and len(vocabulary.encode("明月")) == 1
    assert vocabulary.decode(vocabulary.encode(text)).decode() == text


def test_pieces_stay_within_words_and_the_longest_wins():
    vocabulary = learn_vocabulary(["the cat and the other cat sat there. " * 20], 100)
    assert not any(b" " in piece.lstrip() for piece in vocabulary.pieces)
    pieces = [vocabulary.pieces[token] for token in vocabulary.encode(" there the🙂 cat")]
    assert pieces == [b" there", b" the", vocabulary.pieces[vocabulary.unknown], b" cat"]
