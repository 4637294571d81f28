"""The committed graphs against the torch code that they were generated from."""

import re

import pytest

from bitflow_exporter.browser.generate import agrees, wanted_graphs
from bitflow_exporter.browser.graphs import GRAPH_FOLDER, read_graph
from bitflow_exporter.training import optimiser

REMEDY = "Run: python -m bitflow_exporter.browser.generate"


@pytest.fixture(scope="module")
def wanted():
    return wanted_graphs()


def test_every_graph_agrees_with_torch(wanted):
    assert set(GRAPH_FOLDER.iterdir()) == set(wanted), REMEDY
    assert not [path.name for path, define in wanted.items() if not agrees(define, read_graph(path))], REMEDY


def test_a_small_change_to_the_optimiser_makes_a_graph_stale(wanted, monkeypatch):
    monkeypatch.setattr(optimiser, "_MUON_DECAY", optimiser._MUON_DECAY * 1.5)
    path = min((path for path in wanted if path.name.startswith("step")), key=lambda path: path.stat().st_size)
    assert not agrees(wanted[path], read_graph(path))


def test_no_graph_names_a_file_of_the_machine_that_made_it(wanted):
    assert not [path.name for path in wanted if re.search(rb"\.py\b", read_graph(path))]
