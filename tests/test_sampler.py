"""The board's sampler, on a model whose logits never change."""

from dataclasses import replace

import numpy as np
import pytest

from bitflow_host.model.config import Config
from bitflow_host.model.weights import Quantised
from random_models import random_model
from raw_board import RawBoard, ids_in

LOGITS = np.array([2.0, 0.5, 1.5, -1.0, 0.0, 1.0, 2.5, -12, -12, -12])  # the last three are the markers
CHI_SQUARED_LIMIT = 22.5  # with up to six degrees of freedom, passed by chance once in a thousand


@pytest.fixture(scope="module")
def board():
    weights = random_model(Config(len(LOGITS), 8, 1, 1, 1, 8, 1, expert_width=8))
    first_column = np.eye(8, dtype=np.int8)[0]
    constant = {
        "final_gain": Quantised(np.zeros(8, np.int8), 1.0),
        "final_bias": Quantised(first_column, 1.0),
        "head": Quantised(np.outer(10 * LOGITS, first_column).astype(np.int8), 0.1),
    }
    return RawBoard(replace(weights, tensors=weights.tensors | constant))


def written(board, tokens, options):
    return ids_in(board.request(f"GEN:0|{tokens}|{options}")[-1])


def chi_squared(tokens, logits):
    expected = np.exp(logits) / np.exp(logits).sum() * len(tokens)
    counts = np.bincount(tokens, minlength=len(LOGITS))
    assert not counts[expected < 0.1].any()
    return ((counts - expected)[expected > 0.1] ** 2 / expected[expected > 0.1]).sum()


@pytest.mark.parametrize("temperature", [0.7, 1.2])
def test_tokens_follow_the_softmax(board, temperature):
    tokens = written(board, 1024, f"temp={temperature}|seed=1")
    assert len(tokens) == 1024
    assert chi_squared(tokens, LOGITS / temperature) < CHI_SQUARED_LIMIT
    assert chi_squared(tokens, LOGITS / (1.4 * temperature)) > CHI_SQUARED_LIMIT


def test_neighbouring_seeds_are_independent(board):
    firsts = [written(board, 1, f"seed={seed}")[0] for seed in range(200)]
    assert chi_squared(firsts, LOGITS) < CHI_SQUARED_LIMIT


def test_top_k_keeps_the_likeliest(board):
    tokens = written(board, 500, "top_k=3|seed=2")
    assert chi_squared(tokens, np.where(LOGITS >= 1.5, LOGITS, -np.inf)) < CHI_SQUARED_LIMIT
    assert set(written(board, 20, "top_k=1")) == {6}
    assert written(board, 30, "top_k=60000|seed=3") == written(board, 30, "seed=3")


def test_the_penalty_counts_this_requests_tokens_even_when_greedy(board):
    counts, expected = np.zeros(len(LOGITS)), []
    for _ in range(25):
        expected.append(int(np.argmax(LOGITS - 0.37 * counts)))
        counts[expected[-1]] += 1
    assert ids_in(board.request("GEN:6,6,6|25|temp=0|penalty=0.37")[-1]) == expected
    assert ids_in(board.request("GEN:|25|temp=0|penalty=0.37|keep=1")[-1]) == expected


def test_a_seed_repeats_and_no_seed_does_not(board):
    assert written(board, 30, "seed=4294967295") == written(board, 30, "seed=4294967295")
    assert written(board, 30, "temp=1") != written(board, 30, "temp=1")
