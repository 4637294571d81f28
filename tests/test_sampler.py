"""The board's sampler, on a model whose logits never change."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from bitflow_host.bench.stepping import SteppedBoard
from bitflow_host.build.assembler import layout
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


def noise(seed, tokens):
    """Of a request's first draw, as docs/firmware.md gives it."""
    mixed = (seed + 0x9E3779B9) % 2**32
    mixed = (mixed ^ mixed >> 16) * 0x85EBCA6B % 2**32
    mixed = (mixed ^ mixed >> 13) * 0xC2B2AE35 % 2**32 | 1
    fractions = np.array([mixed * pow(0x93D765DD, token + 1, 2**32) % 2**32 for token in range(tokens)]) / 2**32
    return -np.log(-np.log(1 - fractions))


@pytest.fixture(scope="module")
def sampler():
    return SteppedBoard(random_model(Config(1003, 8, 1, 1, 1, 8, 1, expert_width=8)))


def set_up(sampler, logits, temperature, penalty=0.0, top_k=0):
    at = layout()
    sampler.machine.write_memory(sampler.word(at.LOGITS), (logits + at.LOGIT_OFFSET).astype(np.float32).tobytes())
    for word, value in ((at.TEMPERATURE, temperature), (at.PENALTY, penalty), (at.TOP_K, top_k)):
        sampler.set(word, value)


def test_neighbouring_seeds_draw_independently(sampler):
    logits = np.full(1003, -40.0)
    logits[[0, 1, 500, 1002]] = 0
    set_up(sampler, logits, 1.0)
    drawn = [sampler.draw(seed, np.zeros(1003), layout().SAMPLE_PART) for seed in range(401)]
    pairs = np.array(list(Counter(pairwise(drawn)).values()))
    assert len(pairs) == 16 and ((pairs - 25) ** 2 / 25).sum() < 37.7  # passed by chance once in a thousand


@pytest.mark.parametrize(
    "temperature, penalty, top_k", [(0.5, 0.0, 0), (3.0, 0.7, 0), (4.0, 0.0, 40), (2.0, 5.0, 7), (1000.0, 1000.0, 0)]
)
def test_each_draw_follows_the_documented_rule(sampler, temperature, penalty, top_k):
    logits = 3 * np.random.default_rng(1).normal(size=1003)
    logits[np.argsort(logits)[-2]], logits[-1] = -1e30, logits.max() - 1  # one is banned, and the last is likely
    set_up(sampler, logits, temperature, penalty, top_k)
    counts, before = np.zeros(1003, int), sampler.floats(1003)
    for seed in range(60):
        token, values = sampler.draw(seed, counts, layout().SAMPLE_PART), logits - penalty * counts
        sums = np.where(values >= np.sort(values)[-top_k], values + temperature * noise(seed, 1003), -np.inf)
        assert sums[token] > sums.max() - 0.002 * temperature
        counts[token] += 1
    assert sampler.floats(1003).tobytes() == before.tobytes()
