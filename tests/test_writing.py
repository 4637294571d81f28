"""The rules for the next token, on the laptop. test_board_text.py holds the board to them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitflow_exporter.text.sampling import Sampler, likeliest
from bitflow_host.model.rude_words import rude_words_in
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template
from bitflow_host.model.writing import Writer

BYTES = Vocabulary.of([bytes([byte]) for byte in range(0xF8)], implies_spaces=True)
STORY, CHAT = Template((BYTES.end,)), Template((BYTES.end,), (BYTES.prompt_end,))


def said(text, prompt="", allowed_words=(), template=STORY, writer=None):
    """What is shown of a text that a model writes byte by byte, and is then cut."""
    writer = writer or Writer(BYTES, template, allowed_words)
    writer.read(prompt)
    ids = BYTES.match(text.encode()) if isinstance(text, str) else text
    return "".join(writer.say(token, is_last=place == len(ids)) for place, token in enumerate(ids, 1))


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("an ass.", "an ."),
        ("an ASS", "an "),
        ("Shit!", "!"),
        ("Dick Whittington had a cat", "Whittington had a cat"),
        ("the blue tit is shitting here", "the blue is here"),
        ("“crap”", "“”"),
        ("a—tits 1", "a—1"),
        ("bastards", ""),
        ("hell\n", "\n"),
    ],
)
def test_a_rude_word_is_left_out_whole_unless_the_models_text_has_it(text, left):
    assert said(text) == left
    assert said(text, allowed_words=rude_words_in([text])) == said(text, allowed_words=None) == text


def test_a_word_goes_with_the_space_in_its_own_piece():
    vocabulary = Vocabulary.of([b" there was a", b"ss", b" cat", b"."])
    writer = Writer(vocabulary, Template((vocabulary.end,)))
    writer.read("")
    shown = [writer.say(token) for token in vocabulary.encode(" there was a cat there was ass.")]
    assert shown == [" there was", " a cat", " there was", "", "."]


def test_innocent_words_are_left_alone():
    text = "Hello assistant! Class, Scunthorpe, cockatoo, Dickens, title, analysis, grape, Essex, assíduo, slutföra, as"
    assert said(text) == text
    assert rude_words_in([text]) == ()


def test_only_the_very_word_of_the_text_is_allowed():
    allowed = rude_words_in(["Shital slutar, assíduo."])
    assert allowed == ("shital", "slutar")
    assert said("Shital,shit,shitty,shitalx,slutar,sluts,slutx,ass.", allowed_words=allowed) == "Shital,,,,slutar,,,."


@pytest.mark.parametrize("name", ["Shital", "Pornchai", "Slutsky", "Clitheroe", "Penistone"])
def test_a_typed_name_comes_back_as_typed_all_through_a_conversation(name):
    writer = Writer(BYTES, CHAT)
    assert said(f"Hi {name}!", f"I am {name}", writer=writer) == f"Hi {name}!"
    assert said(f"{name}, {name}x, {name[:-1]}.", "Who am I?", writer=writer) == f"{name}, , ."
    assert said(f"{name}.", "Who am I?", template=CHAT) == "."


@pytest.mark.parametrize("word", ["Dick", "shit", "shitty", "Shitting", "sluts", "pornography", "fuckwad"])
def test_typing_a_listed_word_does_not_free_it(word):
    assert said(f"{word}!", f"I am {word}.", template=CHAT) == "!"


def test_what_is_not_shown_does_not_hide_a_word():
    for hidden in ([BYTES.unknown], [BYTES.prompt_end, ord(" ")], [0xC3], [0xA9], [0xE6, 0x9C]):
        assert said([*b"cr", *hidden, *b"ap."]) == "."
    assert said([*b"crap", BYTES.end]) == ""


def test_a_word_that_the_prompt_began_is_not_finished_but_one_that_it_holds_can_be_left():
    assert said("ap and", prompt="cr") == " and"
    assert said("ting.", prompt="shit") == said(".", prompt="crap") == "."
    assert said("ap.", prompt="cr", template=CHAT) == "ap."


def test_a_word_that_was_cut_where_it_is_rude_comes_whole_if_the_text_goes_on():
    writer = Writer(BYTES, STORY)
    assert [said(part, writer=writer) for part in ("a tit", "le")] == ["a ", "title"]


def logits_of(**chances):
    return np.log(np.array([chances.get(chr(token), 1e-30) for token in range(len(BYTES))], np.float32))


def started(prompt=""):
    writer = Writer(BYTES, STORY)
    writer.read(prompt)
    return writer


@pytest.mark.parametrize(("word", "shown"), [("ass", ""), ("as", "as")])
def test_the_sampler_ends_on_a_held_word_only_if_it_is_innocent(word, shown):
    sampler = Sampler(started(), temperature=0, penalty=0, seed=0)
    steps = [sampler.write(logits_of(**{letter: 1}), place == len(word)) for place, letter in enumerate(word, 1)]
    assert "".join(text for _, text in steps) == shown


def test_the_sampler_follows_temperature_and_penalty_and_owes_a_prompts_space():
    def drawn(temperature, penalty=0, prompt=""):
        sampler = Sampler(started(prompt), temperature, penalty, seed=0)
        return bytes(sampler.write(logits_of(x=0.75, z=0.25, **{" ": 1e-9}))[0] for _ in range(400))

    assert drawn(1).count(b"x") == pytest.approx(300, abs=25) and drawn(0.5).count(b"x") == pytest.approx(360, abs=20)
    assert drawn(0, penalty=0.7).startswith(b"xxzxz") and drawn(0, prompt="a ").startswith(b" x")


def test_no_guess_leaves_a_rude_word_standing():
    assert likeliest(logits_of(s=0.6, k=0.4), started("an as"), 1) == [ord("k")]
    assert likeliest(logits_of(**{".": 0.6, "e": 0.4}), started("an ass"), 1) == [ord(".")]


def test_a_space_at_the_end_of_a_prompt_ends_the_word_and_is_not_doubled():
    writer = Writer(BYTES, STORY)
    assert writer.read("a car  ") == [BYTES.end, *BYTES.encode("a car")]
    assert set(range(len(BYTES))) - set(writer.refused()) == {ord(" "), ord("\n"), BYTES.end}
    assert writer.write(ord(" ")) == b""
    assert not writer.allows(ord(" "))
    assert writer.write(ord("t")) == b"t"
    assert started("Dra").allows(ord("x"))


@given(st.lists(st.text('a" \n', max_size=4), min_size=1, max_size=4))
def test_prompts_in_parts_are_read_as_one(parts):
    writer = Writer(BYTES, STORY)
    ids = [token for part in [*(part + "b" for part in parts), "b ", "c"] for token in writer.read(part)]
    assert ids == [BYTES.end, *BYTES.encode("b".join(parts) + "bb c")]


@given(st.lists(st.sampled_from([*b'a" \n', BYTES.unknown, BYTES.end, BYTES.prompt_end])))
def test_tokens_show_what_the_vocabulary_decodes(ids):
    writer = Writer(BYTES, STORY)
    assert b"".join(map(writer.write, ids)) == BYTES.decode(ids)
