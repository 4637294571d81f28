"""The board runs the model that torch scores."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from bitflow_exporter.network.model import Model
from bitflow_host.build.assembler import assemble_kernels, layout
from bitflow_host.build.fit import estimate_fit
from bitflow_host.model.config import ORIGINAL, Config
from bitflow_host.model.shipped import load_model, shipped_models
from bitflow_host.model.weights import LARGEST_SCALE
from random_models import random_model
from raw_board import TINY, RawBoard, ids_in

ODD = Config(101, 21, 2, 3, 9, 19, 3, expert_width=5, recall_window=13, token_shift=True, tied_head=True)
FORMAT_2 = {"value_width": 15, "squared_relu": True, "recall_input": True}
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
}


def differences(board, tokens):
    """For each token, the largest gap between the board's logits and torch's. Also both first-layer experts."""
    already_fed = ids_in(board.request("GEN:|0")[0])[:-1]
    on_board, experts = board.logits_after(tokens)
    with torch.no_grad():
        in_torch, choices = Model.from_weights(board.weights).logits(torch.tensor([already_fed + tokens]))
    ours = slice(len(already_fed), None)
    return np.abs(on_board - in_torch[0, ours].numpy()).max(axis=1), np.array(experts), choices[0, 0, ours].numpy()


@pytest.mark.parametrize("name", SHAPES)
def test_random_models(name):
    config, bits = SHAPES[name]
    board = RawBoard(random_model(config, bits=bits))
    # Few distinct tokens and a repeated run, so that recall meets every length of match.
    tokens = np.random.default_rng(0).integers(0, 5, 25).tolist() + [98, 7, 9, 8, 6, 0] * 3
    with board.machine.checking_alignment():
        board.request("GEN:1,2|2|top_k=3")
    gaps, experts, expected_experts = differences(board, tokens)
    assert experts.tolist() == expected_experts.tolist()
    assert gaps.max() < 0.02
    assert 0 <= board.free - estimate_fit(board.weights).heap_free < 2500


@pytest.mark.parametrize("bits", [4, 8])
def test_label_scores_come_from_the_mean_of_every_token(bits):
    weights = random_model(replace(ODD, labels=11, **FORMAT_2), bits=bits)
    tokens = [5, 9, 5, 9, 70, 1]
    program = (
        f"import bitflow_engine as e, machine as m\nbox = e.address_of(e.mailbox)\n"
        f"def part(at): e.call(m.mem32[box + at], box, 0, {assemble_kernels().entry('run')})\n"
        f"for token in {tokens}:\n m.mem32[box + {layout().TOKEN}] = token\n part({layout().TRUNK_PART})\n"
        f"part({layout().LABELS_PART})\nprint(m.mem32[box + {layout().LOGITS}])\n"
    )
    board = RawBoard(weights, program.encode())
    on_board = np.frombuffer(board.machine.read_memory(int(board.line()), 4 * 11), np.float32)
    with torch.no_grad():
        in_torch = Model.from_weights(weights).label_scores(torch.tensor([tokens]), torch.arange(len(tokens))[None])
    assert np.ptp(on_board) > 1 and np.abs(on_board - in_torch[0, -1, :-1].numpy()).max() < 0.005


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_models(name):
    board = RawBoard(load_model(name))
    tokens = []
    while len(tokens) < (500 if name == "stories" else 100):
        lines = board.request(f"ASK:{'' if name == 'stories' else 'hello'}|300|seed={len(tokens)}")
        tokens += ids_in(lines[0])[bool(tokens) :] + ids_in(lines[-1])
    gaps, experts, expected_experts = differences(board, tokens[:500])
    # Where two experts tie to within rounding, the two sides may differ for a token or so.
    assert (experts == expected_experts).mean() > 0.99
    assert (gaps < 0.05).mean() > 0.97
    assert np.median(gaps) < 0.02


@pytest.mark.parametrize("scale", [0.0, 1e-30, LARGEST_SCALE, -LARGEST_SCALE])
@pytest.mark.parametrize(
    "config", [TINY, replace(ORIGINAL, width=8, key_width=8, dense_width=8)], ids=["ours", "original"]
)
def test_extreme_values_give_finite_logits_and_legal_ids(config, scale):
    weights = random_model(config, bits=4)
    board = RawBoard(replace(weights, tensors={n: replace(t, scale=scale) for n, t in weights.tensors.items()}))
    for options in ("temp=0", "temp=1e-40", "temp=1000|penalty=1000|top_k=2"):
        written = ids_in(board.request(f"GEN:1,2,3|20|{options}")[-1])
        assert written and max(written) < config.vocabulary_size
    assert np.isfinite(board.logits_after([1, 2, 3])[0]).all()
