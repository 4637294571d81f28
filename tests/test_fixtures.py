"""What earlier releases stored must still open, whole. Add a fixture for each new version, and never change one."""

import shutil
from pathlib import Path

import pytest

from bitflow_exporter.export.integers import quantise_model
from bitflow_exporter.network.model import Model
from bitflow_exporter.training.evaluate import evaluate
from bitflow_exporter.training.plan import Options
from bitflow_exporter.training.run import load_run
from bitflow_exporter.training.train import train
from bitflow_host.client import Sampling, open_board
from bitflow_host.model.shipped import load_model

FIXTURES = Path(__file__).parent / "fixtures"
TEXT = "The red fox ran home to Zoë."


def bits_per_byte(weights):
    return evaluate(Model.from_weights(weights), [(TEXT,)], weights.vocabulary, weights.template).bits_per_byte


def test_a_version_1_model_still_runs():
    weights = load_model(FIXTURES / "weights-v1.bin")
    assert (weights.checksum, weights.temperature) == ("e21226c8", 0.7)
    assert {tensor.bits for tensor in weights.tensors.values()} == {4, 8}
    assert bits_per_byte(weights) == pytest.approx(0.2104, abs=1e-3)
    with open_board(emulator=True, model=FIXTURES / "weights-v1.bin") as board:
        assert "The red" + board.ask("The red", sampling=Sampling(temperature=0)).read().text == TEXT


def test_a_version_1_run_still_exports_and_resumes(tmp_path):
    run = shutil.copytree(FIXTURES / "run-v1", tmp_path / "run")
    plan, checkpoint = load_run(run)
    assert bits_per_byte(quantise_model(plan, checkpoint.best, 8)) == pytest.approx(0.1985, abs=1e-3)
    assert checkpoint.progress.steps == 60
    (tmp_path / "text.txt").write_text(f"{TEXT}<|endoftext|>" * 40, encoding="utf-8")
    train(run, Options([str(tmp_path / "text.txt")]), resume=True)
    finished = load_run(run)[1].progress
    assert finished.steps == 70 and finished.best_bits_per_byte < checkpoint.progress.best_bits_per_byte
