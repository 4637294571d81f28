"""Torch and the firmware against what the original program computed. golden/make_golden.py makes the vectors."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch

from bitflow_exporter.network.model import Model
from bitflow_exporter.network.scan import chunked_scan, recurrence
from bitflow_host.build.hexfile import kernel_spans
from random_models import random_original
from raw_board import RawBoard, ids_in

TOLERANCE = 0.02


class Golden:
    def __init__(self, seed):
        recorded = np.load(Path(__file__).parent / "golden" / f"original-{seed}.npz")
        self.weights, self.logits, self.reply = random_original(seed), recorded["logits"], str(recorded["reply"])
        lines = self.reply.encode().splitlines()
        self.context, self.written = ids_in(lines[0]), ids_in(lines[-1])
        self.experts = [int(expert) for expert in re.findall(r"E(\d)", self.reply)]
        self.request = f"GEN:{','.join(map(str, self.context[:-1]))}"

    def on(self, board, count=None):
        board.request(self.request + "|0")
        return board.logits_after([self.context[-1], *self.written[:-1]][:count])


@pytest.fixture(scope="module", params=(1, 17))
def golden(request):
    return Golden(request.param)


@pytest.fixture(scope="module")
def board(golden):
    return RawBoard(golden.weights)


def test_the_vectors_are_demanding(golden):
    assert len(golden.written) > 100
    assert set(golden.experts) == {0, 1, 2}
    assert np.ptp(golden.logits, axis=1).min() > 5


@pytest.mark.parametrize("scan", [recurrence, chunked_scan])
def test_torch_matches_the_original(golden, scan):
    model = Model.from_weights(golden.weights)
    model.scan = scan
    with torch.no_grad():
        logits, choices = model.logits(torch.tensor([golden.context + golden.written[:-1]]))
    first = len(golden.context) - 1
    assert choices[0, 0, first:].tolist() == golden.experts
    assert np.abs(logits[0, first:].numpy() - golden.logits).max() < 1e-3


def test_the_firmware_matches_the_original(golden, board):
    logits, experts = golden.on(board)
    assert experts == golden.experts
    assert np.abs(logits - golden.logits).max() < TOLERANCE


def test_the_reply_has_the_form_of_the_originals(golden, board):
    def form(reply):
        return re.sub(r"\d+", "0", reply)

    board.port.write(f"{golden.request}|{len(golden.written)}\n".encode())
    reply = "".join(board.port.readline().decode() for _ in golden.reply.splitlines())
    assert reply.splitlines()[0] == golden.reply.splitlines()[0]
    assert form(reply) == form(golden.reply)
    assert board.is_silent()


@pytest.mark.parametrize("kernel, arguments", [("gelu", 2), ("add_bias", 3), ("count_up", 2)])
def test_a_broken_kernel_is_noticed(kernel, arguments):
    golden = Golden(17)
    board = RawBoard(golden.weights)
    skip_arguments_and_return = bytes([4 * arguments]) + bytes.fromhex("30 7047")
    board.machine.write_memory(kernel_spans(golden.weights)[kernel].start, skip_arguments_and_return)
    logits, _ = golden.on(board, None if kernel == "add_bias" else 3)
    assert np.abs(logits - golden.logits[: len(logits)]).max() > TOLERANCE
