"""`inspect` shows and dumps what format 2 adds to a model."""

import re
from dataclasses import replace

import numpy as np
import yaml
from typer.testing import CliRunner

from bitflow_host.cli import app
from bitflow_host.model.config import Config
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
