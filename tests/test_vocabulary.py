"""Spelling text as pieces, learning the pieces, and fitting them to another text."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bitflow_exporter.reading import Corpus
from bitflow_exporter.text.batches import full_batches, plain_examples, shuffled_examples, with_split_pieces
from bitflow_exporter.text.learn_vocabulary import learn_vocabulary
from bitflow_exporter.writer.adapting import adapted, rows_for
from bitflow_exporter.writer.profile import Profile
from bitflow_host.model.weights import Template

AWKWARD = st.text(' \n"aZé.', max_size=30)
STORY = 'Zog ran.\nZog said, "Zog is here." Then Zog sat.\n' * 5 + 'aZé "'
SPACED = learn_vocabulary([STORY], 60, implies_spaces=True)


@given(AWKWARD, AWKWARD)
def test_implied_spaces_come_back_as_the_text_was_however_it_is_cut(first, second):
    ids = SPACED.encode(first)
    assert SPACED.decode(ids).decode() == first
    assert SPACED.decode(SPACED.encode(second, first), ids).decode() == second
    assert SPACED.spelling(first) + SPACED.spelling(second, first) == SPACED.spelling(first + second)


def test_a_name_is_one_token_wherever_it_stands():
    assert SPACED.encode(STORY).count(SPACED.pieces.index(b" Zog")) == STORY.count("Zog")


def test_an_adapted_vocabulary_keeps_its_size_and_rows_and_learns_the_new_words():
    text = "Süße Katze. Zog. " * 30
    new = adapted(SPACED, Profile(Corpus([(text,)], "")), is_familiar=True, is_multilingual=False)
    assert len(new) == len(SPACED) and new.decode(new.encode(text)).decode() == text
    assert b" Katze" in new.pieces
    table = np.arange(len(SPACED), dtype=np.float32)[:, None]
    rows = rows_for(new, SPACED, table)
    assert rows[new.pieces.index(b" Zog")] == SPACED.pieces.index(b" Zog") and rows[new.end] == SPACED.end


def test_split_pieces_spell_the_same_text():
    template = Template((SPACED.end,))
    tell = with_split_pieces(plain_examples(SPACED, template), SPACED, 0.5)
    example = next(shuffled_examples([(STORY,)], tell, seed=0))
    assert SPACED.decode(example.ids).decode() == STORY and example.inputs > len(SPACED.encode(STORY)) + 5


@given(st.lists(st.text("Zog ", min_size=1, max_size=40), min_size=1, max_size=5), st.integers(2, 20))
def test_batches_are_full_and_each_target_is_the_next_token(texts, time):
    examples = shuffled_examples([(text,) for text in texts], plain_examples(SPACED, Template((SPACED.end,))), seed=0)
    tokens, positions, targets, scored = next(full_batches(examples, 3, time))
    goes_on = positions[:, 1:] > 0
    assert scored.all() and (positions[:, 0] == 0).all()
    assert (tokens[:, 1:] == targets[:, :-1])[goes_on].all() and (np.diff(positions)[goes_on] == 1).all()
