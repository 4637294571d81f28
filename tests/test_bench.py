"""That `bench` adds up. The targets themselves are in docs/performance.md."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bitflow_exporter.training.presets import sized
from bitflow_host.bench.measure import measure_emulated
from bitflow_host.bench.report import print_report
from bitflow_host.build.fit import estimate_fit
from bitflow_host.cli import app
from bitflow_host.model.shipped import load_model
from bitflow_host.model.weights import pack
from random_models import random_model


def test_the_figures_agree_with_each_other_and_with_the_estimate(tmp_path, capsys):
    weights = random_model(sized(width=32, layers=2, vocabulary_size=384), bits=4)
    (tmp_path / "weights.bin").write_bytes(pack(weights))
    said = CliRunner().invoke(app, ["bench", "--emulator", "--json", "--model", str(tmp_path / "weights.bin")])
    (result,) = json.loads(said.stdout)["results"]

    layer = 32 * (3 * 16 + 2 * 32 + 2 * 36 + 2 * 16 + 3)  # attention, the dense block, one expert, the router
    assert result["weights_per_token"] == 2 * layer + 32 * (384 + 23)
    costs = result["costs_by_kernel"]
    assert sum(cost["cycles"] for cost in costs.values()) == pytest.approx(result["cycles_per_token"], rel=0.05)
    assert costs["multiply_int4"]["flash_waits"] > 0
    assert result["cycles_per_prompt_token"] < result["compute_cycles_per_token"] < result["cycles_per_token"]
    assert 0.5 < result["asleep_when_idle"] < 1
    assert result["tokens_per_second"] <= result["wire_limit_tokens_per_second"]
    assert estimate_fit(weights).cycles_per_token == pytest.approx(result["cycles_per_token"], rel=0.15)

    print_report([result])
    table = capsys.readouterr().out
    assert "multiply_int4" in table and "lower bounds" in table


def test_a_model_with_nothing_to_add_to_the_prompt_is_timed_from_an_empty_one():
    result = measure_emulated(load_model(Path(__file__).parent / "fixtures" / "weights-v1.bin"), quick=True)
    assert 0 < result["tokens_per_second"] <= result["wire_limit_tokens_per_second"] * 1.01
