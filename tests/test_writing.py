"""The rules for the next token, on the laptop. test_board_text.py holds the board to them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitflow_host.model.rude_words import rude_words_in
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template
from bitflow_host.model.writing import Writer

BYTES = Vocabulary.of([bytes([byte]) for byte in range(0xF8)], implies_spaces=True)
STORY, CHAT = Template((BYTES.end,)), Template((BYTES.end,), (BYTES.prompt_end,))


def can_write(text, prompt="", allowed_words=(), template=STORY):
    writer = Writer(BYTES, template, allowed_words)
    writer.read(prompt)
    ids = BYTES.match(text.encode()) if isinstance(text, str) else text
    for place, token in enumerate(ids, 1):
        if not writer.allows(token, is_last=place == len(ids)):
            return False
        writer.write(token)
    return True


@pytest.mark.parametrize(
    "text", ["an ass.", "an ASS", "Shit!", "shitting x", "“crap”", "a—tits 1", "bastards", "hell\n"]
)
def test_rude_words_cannot_be_written(text):
    assert not can_write(text)
    assert can_write(text, allowed_words=rude_words_in([text]))


def test_innocent_words_are_left_alone():
    text = "Hello assistant! Class, Scunthorpe, cockatoo, Dickens, title, butter, analysis, grape, suck, Essex, booboo."
    assert can_write(text)
    assert rude_words_in([text]) == ()


def test_an_allowed_word_frees_only_itself():
    assert can_write("shits.", allowed_words=("shits",))
    assert not any(can_write(text, allowed_words=("shits",)) for text in ("shit.", "shithead.", "crap."))


def test_what_is_not_shown_does_not_hide_a_word():
    for hidden in ([BYTES.unknown], [BYTES.prompt_end, ord(" ")], [0xC3], [0xA9], [0xE6, 0x9C]):
        assert not can_write([*b"cr", *hidden, *b"ap."])
    assert not can_write([*b"crap", BYTES.end])


def test_a_word_that_the_prompt_began_is_not_finished_but_one_that_it_holds_can_be_left():
    assert not can_write("ap.", prompt="cr")
    assert not can_write("ting.", prompt="shit")
    assert can_write(".", prompt="crap") and can_write(".", prompt="shit")
    assert not can_write("crap.", prompt="hi", template=CHAT)


def test_a_space_at_the_end_of_a_prompt_ends_the_word_and_is_not_doubled():
    writer = Writer(BYTES, STORY)
    assert writer.read("a car  ") == [BYTES.end, *BYTES.encode("a car")]
    assert set(range(len(BYTES))) - set(writer.refused()) == {ord(" "), ord("\n"), BYTES.end}
    assert writer.write(ord(" ")) == b""
    assert not writer.allows(ord(" "))
    assert writer.write(ord("t")) == b"t"
    assert can_write("xodile", prompt="Dra") and can_write("t", prompt="a car ", template=CHAT)


@given(st.lists(st.text('a" \n', max_size=4), min_size=1, max_size=4))
def test_prompts_in_parts_are_read_as_one(parts):
    writer = Writer(BYTES, STORY)
    ids = [token for part in [*(part + "b" for part in parts), "b ", "c"] for token in writer.read(part)]
    assert ids == [BYTES.end, *BYTES.encode("b".join(parts) + "bb c")]


@given(st.lists(st.sampled_from([*b'a" \n', BYTES.unknown, BYTES.end, BYTES.prompt_end])))
def test_tokens_show_what_the_vocabulary_decodes(ids):
    writer = Writer(BYTES, STORY)
    assert b"".join(map(writer.write, ids)) == BYTES.decode(ids)
