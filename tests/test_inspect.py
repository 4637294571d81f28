"""Looking at models from the command line: `inspect` and `eval`."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from typer.testing import CliRunner

from bitflow_host.cli import app
from bitflow_host.model.config import Config
from bitflow_host.model.shipped import load_model
from bitflow_host.model.tensors import shapes_of
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Quantised, Template, Weights, pack


def test_labels_and_switches_are_shown_and_dumped(tmp_path):
    vocabulary = replace(Vocabulary.of([b"a", b"b"]), implies_spaces=True)
    config = Config(len(vocabulary), 8, 1, 1, 8, 8, 2, expert_width=4, labels=2)
    tensors = {name: Quantised(np.ones(shape, np.int8), 0.5) for name, shape in shapes_of(config).items()}
    weights = Weights(config, tensors, vocabulary, Template((vocabulary.end,)), labels=("on", "[off]"), threshold=0.25)
    (tmp_path / "a.bin").write_bytes(pack(weights))
    arguments = ["inspect", "--model", str(tmp_path / "a.bin"), "--dump", str(tmp_path / "dump")]
    shown = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    for row in ("format +2", r"label names +'on', '\[off]'", "threshold +0.25", "implies_spaces +True"):
        assert re.search(row, shown)
    manifest = yaml.safe_load((tmp_path / "dump/manifest.yaml").read_text())
    assert (manifest["labels"], manifest["threshold"], manifest["implies_spaces"]) == (["on", "[off]"], 0.25, True)
    assert [tensor["name"] for tensor in manifest["tensors"]] == list(tensors)


def test_a_text_is_drawn_as_a_picture_that_replaces_only_a_picture(tmp_path):
    def draw(text, output):
        return CliRunner().invoke(app, ["inspect", "--text", text, "-o", str(tmp_path / output)])

    for text in ("Zog paid $\\frac$ for 猫.\nZog", "Tim"):
        assert draw(text, "a.png").exit_code == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "notes.png").write_text("mine")
    assert "overwritten" in str(draw("Tim", "notes.png").exception)
    assert "Shorten" in str(draw("Tim ran. " * 100, "a.png").exception)


def test_a_run_is_the_model_that_export_makes_and_eval_sets_models_side_by_side(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text(" ".join(f"The cat had {count} hats." for count in range(30)))

    def bitflow(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout

    bitflow("train text.txt --width 8 --steps 2 -o run")
    bitflow("export run -o run.bin")
    assert pack(load_model("run")) == Path("run.bin").read_bytes()

    ours, base = json.loads(bitflow("eval text.txt --model run --model base --json"))
    assert ours["bits_per_byte"] == json.loads(bitflow("eval text.txt --model run.bin --json"))["bits_per_byte"]
    assert ours["file_bytes"] == Path("run.bin").stat().st_size < base["file_bytes"]
    assert ours["tokens_per_second"] > base["tokens_per_second"]
    table = bitflow("eval text.txt --model run --model base")
    assert re.search(rf"base +{base['bits_per_byte']:.4f} +{base['file_bytes']:,} .* bytes/s", table)


def test_eval_sets_models_of_labels_side_by_side(tmp_path, monkeypatch):
    table = Path(__file__).parents[1] / "examples" / "lamp.csv"
    monkeypatch.chdir(tmp_path)
    for arguments in (["train", str(table), "--labels", "--steps", "2", "-o", "run"], ["export", "run", "-o", "a.bin"]):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    shown = CliRunner().invoke(app, ["eval", str(table), "--model", "run", "--model", "a.bin"], catch_exceptions=False)
    assert "accuracy" in shown.stdout and shown.stdout.count("no estimate") == 2
