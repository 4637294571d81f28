"""That `bench` adds up. The targets themselves are in docs/performance.md."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bitflow_exporter.labeller.planning import SHAPE
from bitflow_host.bench.guesses import LINE
from bitflow_host.bench.measure import measure_emulated
from bitflow_host.bench.selftest import compare_boards
from bitflow_host.bench.shapes import label_shape
from bitflow_host.build.fit import estimate_fit
from bitflow_host.build.hexfile import build_hex
from bitflow_host.cli import app
from bitflow_host.cli.bench_report import print_report
from bitflow_host.client import Board
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.hardware import CYCLES_PER_SECOND, WIRE_BYTES_A_SECOND
from bitflow_host.model.config import Config
from bitflow_host.model.shipped import load_model
from bitflow_host.model.weights import pack
from random_models import random_model


def test_the_figures_agree_with_each_other_and_with_the_estimate(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("bitflow_host.bench.measure.TOKENS", 30)
    monkeypatch.setattr("bitflow_host.bench.measure._LATE_TOKEN", 100)
    config = Config(384, 32, layers=2, heads=2, key_width=16, dense_width=36, experts=3, expert_width=16)
    weights = random_model(replace(config, recall_window=64, tied_head=True), bits=4)
    (tmp_path / "weights.bin").write_bytes(pack(weights))
    said = CliRunner().invoke(
        app, ["bench", "--emulator", "--long", "--json", "--model", str(tmp_path / "weights.bin")]
    )
    (result,) = json.loads(said.stdout)["results"]

    layer = 32 * (3 * 16 + 2 * 32 + 2 * 36 + 2 * 16 + 3)  # attention, the dense block, one expert, the router
    costs = result["costs_by_kernel"]
    assert result["weights_per_token"] == 2 * layer + 32 * (384 + 23)
    assert sum(cost["cycles"] for cost in costs.values()) == pytest.approx(result["cycles_per_token"], rel=0.05)
    assert costs["multiply_int4"]["flash_waits"] > 0
    assert result["cycles_per_prompt_token"] < result["compute_cycles_per_token"] < result["cycles_per_token"]
    assert 1000 / result["tokens_per_second"] < result["predict_ms"] < result["choose_option_ms"]
    early, late = result["growth"]
    assert (early["token"], late["token"]) == (74, 100) and late["compute_cycles"] == pytest.approx(
        early["compute_cycles"], rel=0.05
    )
    assert 0.5 < result["asleep_when_idle"] < 1
    assert result["tokens_per_second"] <= result["wire_limit_tokens_per_second"]
    assert estimate_fit(weights).cycles_per_token == pytest.approx(result["cycles_per_token"], rel=0.15)

    print_report([result])
    table = capsys.readouterr().out
    assert "multiply_int4" in table and "lower bounds" in table


def test_a_model_with_nothing_to_add_to_the_prompt_is_timed_from_an_empty_one():
    result = measure_emulated(load_model(Path(__file__).parent / "fixtures" / "weights-v1.bin"), quick=True)
    assert 0 < result["tokens_per_second"] <= result["wire_limit_tokens_per_second"] * 1.01


def test_choosing_a_label_is_timed_with_its_bytes_on_the_wire():
    shape = label_shape(SHAPE)
    result = measure_emulated(shape)
    assert len(LINE.encode()) == 50 and len(shape.labels) == 150
    weights_read = len(shape.vocabulary.encode(LINE)) * SHAPE.width * (5 * SHAPE.key_width + SHAPE.dense_width)
    assert result["choose_label_ms"] > 1000 * (50 / WIRE_BYTES_A_SECOND + weights_read / CYCLES_PER_SECOND)
    assert "tokens_per_second" not in result


def test_boards_that_choose_differently_fail_the_comparison():
    config = replace(SHAPE, vocabulary_size=128, width=16, labels=4)
    one, other = (Board(EmulatedSerial(Microbit(build_hex(random_model(config, seed))))) for seed in (0, 1))
    assert [outcome.passed for outcome in compare_boards(one, one)] == [True]
    assert [outcome.passed for outcome in compare_boards(one, other)] == [False]
