"""What earlier releases stored must still open, whole. Add a fixture for each new version, and never change one."""

import json
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import pytest

from bitflow_exporter.export.integers import quantise_model
from bitflow_exporter.network.model import Model
from bitflow_exporter.train import train
from bitflow_exporter.training.plan import Options
from bitflow_exporter.training.run import load_run
from bitflow_exporter.writer.scoring import evaluate
from bitflow_host.client import Sampling, open_board
from bitflow_host.model.shipped import load_model
from bitflow_host.model.weights import pack, unpack

FIXTURES = Path(__file__).parent / "fixtures"
TEXT = "The red fox ran home to Zoë."
SECOND_TEXT = f'{TEXT}\nZoë said, "Damn it."'  # with implied spaces, and a word that only its own text allows


def bits_per_byte(weights, text=TEXT):
    return evaluate(Model.from_weights(weights), [(text,)], weights.vocabulary, weights.template).bits_per_byte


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


def test_a_version_2_model_still_runs():
    weights = load_model(FIXTURES / "weights-v2.bin")
    assert (weights.version, weights.checksum, weights.allowed_words) == (2, "c1243241", ("damn",))
    assert bits_per_byte(weights, SECOND_TEXT) == pytest.approx(0.0083, abs=5e-4)
    with open_board(emulator=True, model=FIXTURES / "weights-v2.bin") as board:
        assert board.ask("", sampling=Sampling(temperature=0)).read().text == SECOND_TEXT


def test_a_version_2_run_still_exports_and_resumes(tmp_path):
    run = shutil.copytree(FIXTURES / "run-v2", tmp_path / "run")
    plan, checkpoint = load_run(run)
    assert bits_per_byte(quantise_model(plan, checkpoint.best, 8), SECOND_TEXT) == pytest.approx(0.0083, abs=5e-4)
    assert checkpoint.progress.steps == 70
    (tmp_path / "text.txt").write_text(f"{SECOND_TEXT}<|endoftext|>" * 12, encoding="utf-8")
    train(run, Options(), resume=True)
    finished = load_run(run)[1].progress
    assert finished.steps == 80 and finished.best_bits_per_byte < checkpoint.progress.best_bits_per_byte


def test_a_checksum_is_that_of_the_files_own_bytes():
    """Even if they are not what we would write today."""
    data = (FIXTURES / "weights-v1.bin").read_bytes()
    tensors, _, trailer = data.partition(b"BITFLOW\0\1\0")
    spaced = json.dumps(json.loads(zlib.decompress(trailer[:-4])), indent=2).encode()
    rewritten = tensors + b"BITFLOW\0\1\0" + zlib.compress(spaced)
    weights = unpack(rewritten + zlib.crc32(rewritten).to_bytes(4, "little"))
    assert weights.checksum == f"{zlib.crc32(tensors + spaced):08x}" == unpack(pack(weights)).checksum
    assert replace(weights).checksum == "e21226c8"  # described afresh, with none of the later fields
