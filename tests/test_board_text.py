"""The board's spelling and its rules for the next token, against the laptop's."""

import re
from dataclasses import replace
from functools import cache
from string import ascii_lowercase
from urllib.parse import unquote_to_bytes

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflow_host.client.protocol import escape
from bitflow_host.model.config import Config
from bitflow_host.model.rude_words import rude_words, rude_words_in
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Quantised, Template, pack, unpack
from bitflow_host.model.writing import Writer
from random_models import random_model
from raw_board import RawBoard, ids_in

SPELLING = [b" ", b"\n", b'"', b"a", b"B", b"b", b".", b" a", b' "', b"\n\n", b"  ", b"ab", b"\xc3", b"\xa9"]
RUDE = [b" ", b".", b"s", b"e", b" as", b"AS", b" cr", b"ap", b" Sh", b"it", b" tit", b"le", b"\xc3", b"\xa9"]
NAMES = [b" Sh", b"it", b"al", b"ty", b"s", b" fuck", b" is a", b". A", b" ", b"\xe2\x80", b"\x9d", b"\xc3\xa9"]


@cache
def board_with(pieces, is_chat=False, is_original=False, allowed_words=(), **switches):
    """Its model likes every token equally, and ending its text less."""
    vocabulary = Vocabulary.of(pieces, **switches)
    weights = random_model(Config(len(vocabulary), 8, 1, 1, 8, 8, 1, expert_width=8), vocabulary=vocabulary)
    first_column = np.eye(8, dtype=np.int8)[0]
    logits = -2 * (np.arange(len(vocabulary)) == vocabulary.end)
    constant = {
        "final_gain": Quantised(np.zeros(8, np.int8), 1.0),
        "final_bias": Quantised(first_column, 1.0),
        "head": Quantised(np.outer(logits, first_column).astype(np.int8), 1.0),
    }
    template = Template((vocabulary.end,) * (not is_original), (vocabulary.prompt_end,) * (is_chat or is_original))
    return RawBoard(
        replace(weights, tensors=weights.tensors | constant, template=template, allowed_words=allowed_words)
    )


def ask(board, prompt, tokens, options):
    first, *middle, last = board.request(b"ASK:%s|%d|%s" % (escape(prompt.encode()), tokens, options.encode()))
    return ids_in(first), ids_in(last), [unquote_to_bytes(line.split(b" ", 3)[3]) for line in middle]


def converse(board, turns, seed):
    """Holds each turn to the laptop's rules, and returns the text of each."""
    weights, texts = board.weights, []
    writer = Writer(weights.vocabulary, weights.template, weights.allowed_words)
    for turn, (prompt, tokens) in enumerate(turns):
        context, written, pieces = ask(board, prompt, tokens, f"seed={seed + turn}|keep={int(turn > 0)}")
        assert context[turn > 0 :] == writer.read(prompt)
        for place, (token, piece) in enumerate(zip(written, pieces, strict=True), 1):
            assert writer.allows(token)
            assert writer.say(token, is_last=place == tokens).encode() == piece
        texts.append(b"".join(pieces).decode())
    return texts


@pytest.mark.parametrize(
    "kind",
    [{"is_original": True}, {"implies_spaces": True}, {"implies_spaces": True, "folds_case": True, "is_chat": True}],
    ids=["original preset", "implies spaces", "folds case"],
)
@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.text(' \n"aB.é猫', max_size=8), st.integers(0, 6)), min_size=1, max_size=3),
    st.integers(0, 99),
)
def test_the_board_spells_and_shows_text_as_the_laptop_does(kind, turns, seed):
    converse(board_with(tuple(SPELLING), **kind), turns, seed)


def test_a_prompt_whose_implied_spaces_do_not_fit_is_refused():
    board = board_with(tuple(RUDE), implies_spaces=True)
    prompt = ' "s' * 500  # four tokens each
    assert ask(board, prompt, 0, "seed=0")[0][1:] == board.weights.vocabulary.encode(prompt)
    assert board.request("ASK:" + ' "s' * 513 + "|0") == [b"ERR:the text has too many tokens: shorten it"]


def test_a_space_at_the_end_of_a_prompt_ends_the_word_and_is_not_doubled():
    board = board_with(tuple(SPELLING))
    firsts = {prompt: {tuple(ask(board, prompt, 1, f"seed={seed}")[1]) for seed in range(25)} for prompt in ("a", "a ")}
    starts = {prompt: {board.weights.vocabulary.decode(ids)[:1] for ids in seen} for prompt, seen in firsts.items()}
    assert starts["a"] & {b"a", b"b", b"B"} and b" " in starts["a "] <= {b" ", b"\n", b""}
    assert not any(converse(board, [("a  ", 2)], seed)[0].startswith(" ") for seed in range(15))


def written_words(board, runs, tokens, prompt=""):
    texts = [text for seed in range(runs) for text in converse(board, [(prompt, tokens)], seed)]
    return texts, {word.lower() for text in texts for word in re.findall(r"\w+", text)}


def test_no_rude_word_is_written_but_words_that_hold_one_are():
    texts, words = written_words(board_with(tuple(RUDE), implies_spaces=True), 15, 50)
    assert rude_words_in(texts) == ()
    assert any(word.startswith("title") for word in words) and any(word.startswith("ass") for word in words)


def test_no_reply_is_cut_on_a_rude_word():
    board = board_with(tuple(RUDE), implies_spaces=True)
    assert rude_words_in(written_words(board, 30, 1)[0]) == ()
    for seed in range(20):
        board.port.write(b"ASK:|1024|seed=%d\n" % seed)
        lines = [board.line(), board.line()]
        board.port.write(b"\x18")
        pieces = [line.split(b" ", 3)[3] for line in (lines + board.reply())[1:-1]]
        assert rude_words_in([b"".join(pieces).decode()]) == ()


def test_a_model_may_write_the_rude_words_of_its_own_text_and_no_others():
    texts, _ = written_words(board_with(tuple(RUDE), allowed_words=("shits", "tit")), 15, 50)
    assert "tit" in rude_words_in(texts) and set(rude_words_in(texts)) <= {"shits", "tit"}


def test_a_model_of_format_1_writes_every_word_that_it_draws():
    board = board_with(tuple(RUDE), allowed_words=None)
    _, written, pieces = ask(board, "", 100, "seed=1|penalty=1")
    assert b"".join(pieces).decode() == board.weights.vocabulary.decode(written).decode(errors="ignore")
    assert unpack(pack(board.weights)).allowed_words is None and rude_words_in(written_words(board, 3, 50)[0])


@pytest.mark.parametrize("is_chat", [False, True])
@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(st.sampled_from(["", " ", " Sh", " Shital", " Shitalal. Shits", " fuckal "]), st.integers(0, 40)),
        min_size=1,
        max_size=3,
    ),
    st.integers(0, 99),
)
def test_the_board_frees_typed_names_as_the_laptop_does(is_chat, turns, seed):
    converse(board_with(tuple(NAMES), is_chat), turns, seed)


def test_the_board_knows_every_listed_word():
    """Of each word, and of others like it, `predict` offers the last letter only if that leaves nothing rude."""
    rude, letters = rude_words(), [bytes([letter]) for letter in b" abcdefghijklmnopqrstuvwxyz"]
    words = sorted(rude.words | rude.stems)[::3] + [f"shit{ending}" for ending in sorted(rude.endings)]
    program = f"""import bitflow
for word in {" ".join(words)!r}.split():
    print("".join(sorted(piece for piece, _ in bitflow.predict(word[:-1], 64))).strip())"""
    board = RawBoard(board_with(tuple(letters)).weights, program.encode())
    for word in words:
        assert board.line().decode() == "".join(last for last in ascii_lowercase if word[:-1] + last not in rude)
