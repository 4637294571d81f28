"""The kept state in torch, and sampling from it."""

from dataclasses import replace

import pytest
import torch

from bitflow_exporter.network.model import Model
from bitflow_exporter.notebook import LanguageModel
from bitflow_exporter.text.sampling import is_copied
from bitflow_host.client import Sampling, open_board
from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import ORIGINAL
from random_models import random_model
from raw_board import TINY

SECOND = replace(TINY, value_width=8, squared_relu=True, recall_input=True)


@pytest.mark.parametrize("config", [TINY, SECOND, ORIGINAL], ids=["format 1", "format 2", "original"])
def test_going_on_from_a_state_is_reading_the_whole(config):
    torch.manual_seed(0)
    model, tokens = Model.from_weights(random_model(config)).requires_grad_(False), torch.randint(5, (1, 90))
    state, parts = model.fresh_state(), []
    for run in tokens.split([1, 1, 20, 1, 1, 60, 1, 5], 1):
        logits, state = model.advance(state, run)
        parts.append(logits)
    torch.testing.assert_close(torch.cat(parts, 1), model.logits(tokens)[0], atol=5e-3, rtol=0)
    assert {name: each.shape for name, each in state.items()} == {n: e.shape for n, e in model.fresh_state().items()}


def test_the_manuals_example():
    text = LanguageModel("stories").start("Once upon a")
    (piece, chance), *others = text.likeliest(3)
    assert piece == " time" and chance > 0.9 > sum(chance for _, chance in others)
    assert text.probabilities().sum() == pytest.approx(1) and text.probabilities(5).max() < chance
    assert text.copy().write(20, seed=1) == text.copy().write(20, seed=1) != text.copy().write(20, 2, seed=2)
    assert text.take(int(text.logits.argmax())) == b" time"
    for wrong in (lambda: text.write(temperature=-1), lambda: text.take(99_999)):
        with pytest.raises(BitFlowError):
            wrong()


def test_a_sample_is_copied_only_if_all_of_it_is_in_the_text():
    texts = ["Why did the hen cross?", "To get over."]
    assert [is_copied(each, texts) for each in (" To get over.\n", "Why did the fox cross?", "")] == [
        True,
        False,
        False,
    ]


def test_a_trace_has_the_experts_that_the_board_reports():
    with open_board(emulator=True, model="stories") as board:
        written = board.ask("Zog had a hat.", 30, Sampling(seed=0)).read().tokens
    text = LanguageModel("stories").start("Zog had a hat.")
    for token in written:
        text.take(token.id)
    # A token's line reports the first layer's expert for the token that was fed in to get it.
    experts = [token.layers[0].expert for token in text.trace()[-len(written) - 1 : -1]]
    assert experts == [token.expert for token in written] and len(set(experts)) > 1


def test_a_trace_shows_recall_pointing_at_the_rest_of_a_name():
    text = LanguageModel("stories").start("It was a hot day. " * 14 + "There was a dog named Quazzle. One day, Quazzle")
    trace = text.trace()
    assert [token.id for token in trace] == text.ids and trace[-1].piece == "le"
    recalled = trace[-2].recalled
    place = max(recalled, key=recalled.get)
    assert trace[place].piece == "le" and recalled[place] > 0.5 and sum(recalled.values()) <= 1
    for layer in trace[-1].layers:
        assert 1 / 3 <= layer.confidence <= 1 and len(layer.keeps) == 2 and 0 < min(layer.keeps) <= 1
