"""The board runs the model that torch scores."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from bitflow_exporter.network.model import Model
from bitflow_host.bench.stepping import SteppedBoard
from bitflow_host.build.assembler import layout
from bitflow_host.model.config import ORIGINAL, Config
from bitflow_host.model.shipped import load_model, shipped_models
from bitflow_host.model.weights import LARGEST_SCALE, Quantised
from random_models import random_model
from raw_board import TINY

AT = layout()
ODD = Config(101, 21, 2, 3, 9, 19, 3, expert_width=5, recall_window=13, token_shift=True, tied_head=True)
FORMAT_2 = {"value_width": 15, "squared_relu": True, "recall_input": True}
WITH_SHORTCUT = replace(TINY, vocabulary_size=523, width=53, recall_window=24, recall_input=True)
SHAPES = {
    "int8": (TINY, 8),
    "4-bit": (TINY, 4),
    "odd widths, int8": (ODD, 8),
    "odd widths, 4-bit": (ODD, 4),
    "one expert, no recall or shift": (Config(99, 24, 2, 2, 8, 40, 1, expert_width=16), 8),
    "eight experts, wide": (replace(TINY, width=72, dense_width=200, experts=8, tied_head=False), 4),
    "original, 4-bit": (replace(ORIGINAL, experts=2, heads=2), 4),
    "format 2, int8": (replace(ODD, **FORMAT_2), 8),
    "format 2, 4-bit": (replace(ODD, **FORMAT_2), 4),
    "format 2, values wider than the model": (replace(TINY, **FORMAT_2 | {"value_width": 40}), 4),
    "a head that is stored by column": (WITH_SHORTCUT, 4),
}
# Few distinct tokens and a repeated run, so that recall meets every length of match.
TOKENS = np.random.default_rng(0).integers(0, 5, 25).tolist() + [98, 7, 9, 8, 6, 0] * 3


def in_torch(weights, tokens):
    with torch.no_grad():
        logits, choices = Model.from_weights(weights).logits(torch.tensor([tokens]))
    return logits[0].numpy(), choices[0, 0].numpy()


def closest_router_scores(weights, tokens):
    """For each token, the least lead that any layer's chosen expert has."""
    model, leads = Model.from_weights(weights).requires_grad_(False), []
    routers = [tensor for name, tensor in model.tensors.items() if name.endswith("router")]

    def observe(matrix, inputs):
        if any(matrix is router for router in routers):
            leads.append(-(inputs @ matrix.T).topk(2).values.diff()[:, 0])

    model.observe = observe
    model.logits(torch.tensor([tokens]))
    return torch.stack(leads).amin(0).numpy()


def differences(weights, tokens):
    """For each token, the largest gap between the board's logits and torch's, and whether their experts agree."""
    board, (expected, expected_experts) = SteppedBoard(weights), in_torch(weights, tokens)
    gaps, experts = [], []
    for place, token in enumerate(tokens):
        board.feed(token, AT.LOGITS_PART)
        gaps.append(np.abs(board.logits() - expected[place]).max())
        experts.append(board.word(AT.EXPERT))
    with board.machine.checking_alignment():
        board.set(AT.TEMPERATURE, 0.5)
        board.set(AT.TOP_K, 3)
        board.feed(1, AT.DRAW_PART, AT.LOGITS_PART)
    return np.array(gaps), experts == expected_experts


@pytest.mark.parametrize("name", SHAPES)
def test_random_models(name):
    config, bits = SHAPES[name]
    gaps, agree = differences(random_model(config, bits=bits), TOKENS)
    assert agree.all() and gaps.max() < 0.02


@pytest.mark.parametrize("bits", [4, 8])
def test_an_embedding_that_is_cut_across_all_three_regions(bits):
    size = {4: 2400, 8: 2100}[bits]
    weights = random_model(Config(size, {4: 96, 8: 56}[bits], 1, 1, 8, 8, 1, expert_width=8, tied_head=True), bits=bits)
    tokens = [0, size // 2, *range(size * 3 // 4, size, size // 16), size - 1]
    board = SteppedBoard(weights)
    board.set(AT.TEMPERATURE, 0.5)
    for token, expected in zip(tokens, in_torch(weights, tokens)[0], strict=True):
        board.feed(token, AT.DRAW_PART)
        assert np.corrcoef(board.logits()[-200:], expected[-200:])[0, 1] > 0.8  # at 4 bits, these are guesses
        board.run(AT.LOGITS_PART)
        assert np.abs(board.logits() - expected).max() < 0.02


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("changes", [{}, {"mean_first": True, "recall_window": 0, "recall_input": False}])
def test_label_scores_come_from_the_mean_of_every_token(changes, bits):
    weights, tokens = random_model(replace(ODD, labels=11, **FORMAT_2 | changes), bits=bits), [5, 9, 5, 9, 70, 1]
    board = SteppedBoard(weights)
    for token in tokens:
        board.feed(token, AT.LABELS_PART)
    with torch.no_grad():
        expected = Model.from_weights(weights).label_scores(torch.tensor([tokens]), torch.arange(len(tokens))[None])
    assert np.ptp(board.floats(11)) > 1 and np.abs(board.floats(11) - expected[0, -1, :-1].numpy()).max() < 0.005


@pytest.mark.parametrize("config", [replace(ODD, **FORMAT_2), replace(ODD, recall_window=0), ORIGINAL])
def test_a_prompt_leaves_out_only_work_that_nothing_reads(config):
    weights = random_model(config, bits=4)
    one_by_one, at_once = SteppedBoard(weights), SteppedBoard(weights)
    for token in TOKENS:
        one_by_one.feed(token, AT.LOGITS_PART)
    at_once.read(TOKENS)
    at_once.run(AT.TRUNK_PART, AT.LOGITS_PART)
    assert (at_once.logits() == one_by_one.logits()).all()


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_models(name):
    """On the model's own writing, for longer than recall's window."""
    weights = load_model(name)
    writer, tokens = SteppedBoard(weights), [*weights.template.start, *weights.template.after_prompt][-1:]
    writer.set(AT.TEMPERATURE, 0.7)
    while len(tokens) < 280:
        writer.feed(tokens[-1], AT.DRAW_PART)
        tokens.append(writer.word(AT.TOKEN))
    gaps, agree = differences(weights, tokens)
    # Where two experts tie to within rounding, the two sides may choose differently. The state carries that on a while.
    is_after_a_tie = np.maximum.accumulate(closest_router_scores(weights, tokens) < 0.01)
    assert agree.mean() > 0.99 and np.median(gaps) < 0.02
    assert (gaps < 0.05)[~is_after_a_tie].all() and (gaps < 0.05).mean() > 0.75


@pytest.mark.parametrize("temperature, top_k", [(0.0, 0), (0.5, 0), (1.5, 0), (2.0, 4)])
def test_the_shortcut_through_the_head_draws_what_the_whole_head_does(temperature, top_k):
    board, counts = SteppedBoard(random_model(WITH_SHORTCUT, bits=4)), np.bincount(TOKENS, minlength=523)
    for word, value in ((AT.TEMPERATURE, temperature), (AT.PENALTY, 0.5), (AT.TOP_K, top_k)):
        board.set(word, value)
    drawn, is_best_guess = [], []
    for seed, token in enumerate(TOKENS):
        board.feed(token)
        # The last draws from the guesses that the shortcut leaves.
        ways = [AT.LOGITS_PART, AT.SAMPLE_PART], [AT.DRAW_PART], [AT.SAMPLE_PART]
        whole, short, guessed = (board.draw(seed, counts, *parts) for parts in ways)
        drawn.append(short == whole)
        is_best_guess.append(guessed == whole)
    assert all(drawn) and not all(is_best_guess)


@pytest.mark.parametrize("second_row, bias", [([7, -8] * 32, 0), ([1, 0] * 32, 127)], ids=["a sum", "a value"])
def test_the_largest_output_of_a_norm_does_not_overflow(second_row, bias):
    """One token has all of its length in one channel, and another's weights all agree with its own signs."""
    config = replace(TINY, width=64, recall_window=0)
    weights, rows = random_model(config, bits=4), np.zeros((config.vocabulary_size, 64), np.int8)
    rows[:, 0], rows[1] = 7, second_row
    extremes = {
        **{name: replace(tensor, scale=0.0) for name, tensor in weights.tensors.items() if "block" in name},
        "embedding": Quantised(rows, 1e-4, np.full(config.vocabulary_size, 255, np.uint8)),
        "final_gain": Quantised(np.full(64, 127, np.int8), 0.01),
        "final_bias": Quantised(np.full(64, bias, np.int8), 0.02),
    }
    assert differences(replace(weights, tensors=weights.tensors | extremes), [0, 1])[0].max() < 0.02


@pytest.mark.parametrize("scale", [0.0, 1e-30, LARGEST_SCALE, -LARGEST_SCALE])
@pytest.mark.parametrize(
    "config",
    [replace(WITH_SHORTCUT, squared_relu=True), replace(ORIGINAL, width=8, key_width=8, dense_width=8)],
    ids=["ours", "original"],
)
def test_extreme_values_give_finite_logits_and_legal_ids(config, scale):
    weights = random_model(config, bits=4)
    board = SteppedBoard(replace(weights, tensors={n: replace(t, scale=scale) for n, t in weights.tensors.items()}))
    for temperature, penalty, top_k in ((0.0, 0.0, 0), (1e-40, 0.0, 0), (0.5, 1000.0, 2), (1000.0, 1000.0, 2)):
        board.set(AT.TEMPERATURE, temperature)
        board.set(AT.PENALTY, penalty)
        board.set(AT.TOP_K, top_k)
        for _ in range(4):
            board.run(AT.TRUNK_PART, AT.DRAW_PART)
            assert board.word(AT.TOKEN) < config.vocabulary_size
    board.feed(1, AT.LOGITS_PART)
    assert np.isfinite(board.logits()).all()
