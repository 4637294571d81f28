"""Training a model to pick labels: the table, its variations, the batches, the report and the commands."""

import json
import subprocess
import sys
from collections import Counter
from itertools import islice
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from bitflow_exporter.labeller.planning import plan_labeller, scoring_batches
from bitflow_exporter.labeller.report import USUAL_THRESHOLD, judge
from bitflow_exporter.labeller.table import Table
from bitflow_exporter.labeller.task import LabellerTask
from bitflow_exporter.labeller.variation import Variations
from bitflow_exporter.reading import Corpus
from bitflow_exporter.tasks import task_for
from bitflow_exporter.training.plan import Options
from bitflow_host.cli import app
from bitflow_host.errors import BitFlowError
from bitflow_host.model.shipped import load_model
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template

THINGS = ("fan", "lamp", "radio", "pump", "heater", "motor", "kettle", "screen", "buzzer", "tap", "drill", "oven")
ROWS = [(f"turn the {thing} {state}", state) for state in ("on", "off") for thing in THINGS]


def corpus(rows):
    return Corpus(list(rows), "")


def bitflow(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(
    ("options", "rows", "expected"),
    [
        (Options(), ROWS, True),
        (Options(), [*ROWS, ("a stray row", "of")], True),
        (Options(labels=False), ROWS, False),
        (Options(preset="chat"), ROWS, False),
        (Options(start_from="chat"), ROWS, False),
        (Options(), [(line, f"I will {line}") for line, _ in ROWS], False),
        (Options(), [(line, "OK") for line, _ in ROWS], False),
        (Options(), [("hi", "Hello"), ("bye", "Goodbye")] * 20, False),
        (Options(), [(line,) for line, _ in ROWS], False),
        (Options(), [row * 2 for row in ROWS], False),
        (Options(labels=True), ROWS[:3], True),
    ],
)
def test_labels_are_chosen_when_a_few_replies_cover_many_rows(options, rows, expected):
    assert isinstance(task_for(options, corpus(rows)), LabellerTask) == expected


def test_labels_and_lines_that_differ_only_in_typing_are_one():
    rows = [("Lamp on!", "lights on"), ("lamp  on", "Lights  On"), ("light it", "lights on"), ("dark", "off")]
    assert Table.of(rows).lines == {"lights on": ["Lamp on!", "light it"], "off": ["dark"]}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("just text",)], "plain text"),
        (ROWS[:12], "at least two labels"),
        ([(label, line) for line, label in ROWS], "put them second"),
        ([(f"{line} {label}", str(label)) for label in range(513) for line in "ab"], "can have 512"),
        ([*ROWS, ("a line", "x" * 2001)], "over 2000 bytes"),
    ],
)
def test_a_table_that_cannot_be_learnt_is_refused(rows, cause):
    with pytest.raises(BitFlowError, match=cause):
        plan_labeller(Options(labels=True), corpus(rows))


@given(st.lists(st.integers(1, 120), min_size=2, max_size=8))
def test_holding_out_loses_no_line_and_no_label(sizes):
    table = Table.of([(f"line {line}", f"label {label}") for label, size in enumerate(sizes) for line in range(size)])
    learnt, held_out = table.split()
    for label, lines in table.lines.items():
        assert sorted(learnt.lines[label] + held_out.lines[label]) == sorted(lines)
        assert len(held_out.lines[label]) <= len(lines) / 4
        assert held_out.lines[label] or len(lines) < 4


@pytest.mark.parametrize(("size", "held_out"), [(20, [4, 9, 14, 19]), (4000, range(3800, 4000))])
def test_a_short_list_is_tested_all_along_and_a_long_one_at_its_end(size, held_out):
    table = Table.of([(str(line), label) for label in "ab" for line in range(size)])
    assert table.split()[1].lines["a"] == list(map(str, held_out))


def test_a_variation_never_gains_the_word_that_decides_another_label():
    drawn = list(islice(Variations(Table.of(ROWS), Random(0)), 3000))
    words = [Counter(word for line, of in drawn if of == label for word in line.split()) for label in range(3)]
    assert words[0]["off"] == words[1]["on"] == 0 < min(words[0]["on"], words[1]["off"])
    assert 0.15 < sum(label == 2 for _, label in drawn) / len(drawn) < 0.25


def test_unrelated_lines_that_could_have_a_label_are_not_used():
    jokes = [(f"a joke about the {thing}", "joke") for thing in THINGS]
    unlabelled = {line for line, label in islice(Variations(Table.of(ROWS + jokes), Random(0)), 40_000) if label == 3}
    assert "sing me a song" in unlabelled and "tell me a joke" not in unlabelled


@given(st.lists(st.text("abc", max_size=12), min_size=1, max_size=20), st.integers(1, 3), st.integers(13, 30))
def test_scoring_batches_hold_each_line_once_and_in_order(lines, rows, time):
    vocabulary = Vocabulary.of([b"a", b"b", b"c"])
    found = []
    for batch in scoring_batches(lines, vocabulary, Template((vocabulary.end,)), rows, time):
        assert batch.tokens.shape == (rows, time)
        for row, end in np.argwhere(batch.scored):
            found.append(vocabulary.decode(batch.tokens[row, end - batch.positions[row, end] : end + 1]).decode())
    assert found == lines


def test_a_large_table_gets_a_vocabulary_that_fits_the_board():
    chance = Random(0)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=9)) for _ in range(2500)]
    rows = [(" ".join(chance.sample(words, 3)), f"label number {row % 300}") for row in range(2400)]
    plan, _, fit, _ = plan_labeller(Options(), corpus(rows))
    assert not fit.problem and plan.bits == 4 and len(plan.vocabulary) > 2000


def test_the_report_counts_the_best_label_and_rejections_apart():
    chances = [[0.7, 0.2, 0.1], [0.3, 0.1, 0.6], [0.1, 0.8, 0.1], [0.1, 0.8, 0.1], [0.1, 0.2, 0.7], [0.4, 0.3, 0.3]]
    rows = [("", "A"), ("", "a"), ("", "a"), ("", "a"), ("", "other"), ("", "a")]
    report = judge(np.log(chances), rows, ("a", "b"), threshold=0.5)
    assert (report.accuracy, report.rejected, report.right_and_accepted) == (0.5, 0.5, 1 / 6)
    assert report.confusions == [("a", "b", 2), ("other", "b", 1)]


def test_the_threshold_follows_many_lines_and_not_a_few():
    confidence = np.linspace(0.6, 0.99, 5000)
    scores = np.log([confidence, 1 - confidence]).T
    many, few = (judge(scores[:count], [("", "a")] * count, ("a",)) for count in (5000, 3))
    assert many.threshold == pytest.approx(0.6, abs=0.01) and many.rejected <= 0.02
    assert few.threshold == pytest.approx(USUAL_THRESHOLD, abs=0.02)


def test_planning_needs_no_torch():
    program = "import sys, bitflow_exporter.tasks; exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_train_export_and_eval(tmp_path):
    table, run, model = tmp_path / "table.csv", tmp_path / "run", tmp_path / "model.bin"
    table.write_text("line,label\n" + "".join(f"{line},{label}\n" for line, label in ROWS))
    trained = bitflow("train", table, "-o", run, "--steps", 60, "--width", 16).output
    assert "--no-labels" in trained and "of 24 training lines" in trained

    assert bitflow("export", run, "-o", model, "--bits", 4).exit_code == 0
    weights = load_model(str(model))
    assert weights.labels == ("on", "off") and f"confidence of {weights.threshold:.2f}" in trained
    table.write_text("line,label\nTURN THE FAN ON!,on\nturn the pump off.,Off\nwho painted the ceiling,other\n")
    result = bitflow("eval", table, "--model", model, "--json")
    report = json.loads(result.stdout)
    assert report["accuracy"] == pytest.approx(2 / 3) and report["rejected"] == pytest.approx(1 / 3)
    assert "such as 'other'" in result.stderr

    bitflow("export", run, "-o", model, "--threshold", 0)
    assert bitflow("eval", table, "--model", model).stdout == "accuracy 0.6667\nrejected 0.0000\n"
