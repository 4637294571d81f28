"""Models of labels and answers: the table, the dictionary, what they understand and refuse, and the commands."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from bitflow_exporter.export.exporting import export_run
from bitflow_exporter.labeller.batches import scoring_batches
from bitflow_exporter.labeller.dictionary import Dictionary, unit
from bitflow_exporter.labeller.languages import LANGUAGES, language_of
from bitflow_exporter.labeller.marks import best_labels, mark
from bitflow_exporter.labeller.meanings import Meanings
from bitflow_exporter.labeller.scoring import label_scores
from bitflow_exporter.labeller.table import Table
from bitflow_exporter.labeller.task import LabellerTask
from bitflow_exporter.labeller.variation import Variations
from bitflow_exporter.labeller.words import words_of
from bitflow_exporter.network.model import Model
from bitflow_exporter.reading import Corpus, read_corpus
from bitflow_exporter.tasks import task_for
from bitflow_exporter.train import Recipe, train
from bitflow_exporter.training.plan import Options
from bitflow_host.bench.shapes import blank_model
from bitflow_host.cli import app
from bitflow_host.client import open_board
from bitflow_host.errors import BitFlowError
from bitflow_host.model.shipped import load_model
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Template
from test_training import latest, stop_with_ctrl_c

ROOT = Path(__file__).parent.parent
THINGS = ("fan", "lamp", "radio", "pump", "heater", "motor", "kettle", "screen", "buzzer", "tap", "drill", "oven")
ROWS = [(f"turn the {thing} {state}", state) for state in ("on", "off") for thing in THINGS]
PARAGRAPH = "Pack a sandwich, 100% juice | water, and some fruit.\nNo nuts, please. " * 8 + "Thank you."
CAMP = [
    ("Where do we sleep?", "In tents of four."),
    ("What food should I bring?", PARAGRAPH),
    ("How much does the camp cost?", "It is £40."),
    ("Can I bring my phone?", "No, leave it at home."),
    ("What if it rains?", "We go into the barn."),
    ("What time does the bus leave?", "At nine."),
    ("What time does the bus leave the camp?", "At three."),
]


def corpus(rows):
    return Corpus(list(rows), "")


def grouped(**lines):
    return [(line, label) for label, own in lines.items() for line in own.split("|")]


def bitflow(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def trained(folder, rows, **options):
    train(folder / "run", Options(["table"], labels=True, **options), recipe=Recipe(lambda _: corpus(rows)))
    return export_run(folder / "run").weights


def answers(model, *lines):
    scores = label_scores(Model.from_weights(model), [(line, "") for line in lines], model).numpy()
    best, is_accepted = best_labels(scores, model.threshold)
    return [model.labels[label] if accepted else None for label, accepted in zip(best, is_accepted, strict=True)]


@pytest.mark.parametrize(
    ("options", "rows", "expected"),
    [
        (Options(), ROWS, True),
        (Options(), CAMP, True),
        (Options(labels=False), ROWS, False),
        (Options(preset="chat"), ROWS, False),
        (Options(start_from="chat"), ROWS, False),
        (Options(), [(line, "OK") for line, _ in ROWS], False),
        (Options(), [("tell me a joke", f"The one about the {thing}.") for thing in THINGS], False),
        (Options(), [(f"{line} {number}", f"reply {number}") for number in range(600) for line in "ab"], False),
        (Options(), [(line,) for line, _ in ROWS], False),
        (Options(), [row * 2 for row in ROWS], False),
    ],
)
def test_single_questions_get_stored_answers_if_a_board_can_hold_them(options, rows, expected):
    assert isinstance(task_for(options, corpus(rows)), LabellerTask) == expected


def test_labels_and_lines_that_differ_only_in_typing_are_one():
    rows = [("Lamp on!", "lights on"), ("lamp  on", "Lights  On."), ("light it", "lights on"), ("dark", "off")]
    assert Table.of(corpus(rows)).lines == {"lights on": ["Lamp on!", "light it"], "off": ["dark"]}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("just text",)], "plain text"),
        (ROWS[:12], "at least two labels"),
        ([("a line", str(label)) for label in range(513)], "can have 512"),
        ([*ROWS, ("a line", "x" * 2001)], "over 2,000 bytes"),
        ([(f"line {row}", f"{row} " + "x" * 1900) for row in range(40)], "a board can store 60,000"),
    ],
)
def test_a_table_that_cannot_be_learnt_is_refused(rows, cause):
    with pytest.raises(BitFlowError, match=cause):
        LabellerTask().prepare(Options(labels=True), corpus(rows))


def test_only_a_large_table_holds_lines_out_and_they_are_its_last():
    small, large = (Table({label: list(map(str, range(size))) for label in "ab"}).split() for size in (500, 4000))
    assert not small[1].rows and len(small[0].rows) == 1000
    assert (large[0].lines["a"][-1], large[1].lines["a"]) == ("3879", list(map(str, range(3880, 4000))))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("What’s up? I can't-stop 25!", ["what", "up", "i", "can't", "stop", "25"]),
        ("¿Que\u0301 hora es?", ["qué", "hora", "es"]),
        ("éteins l'ampoule", ["éteins", "l", "ampoule"]),
        ("开灯。बत्ती जलाओ", ["开", "灯", "बत्ती", "जलाओ"]),
    ],
)
def test_words(line, words):
    assert words_of(line) == words


@given(st.integers(0, 1000), st.lists(st.text("abé'", min_size=1), min_size=1, max_size=9, unique=True))
def test_a_dictionary_comes_back_from_its_file(seed, words):
    chance = np.random.default_rng(seed)
    vectors = chance.normal(size=(len(words), 192)) * chance.uniform(0.1, 2, (len(words), 1))
    made = Dictionary(words, vectors, chance.uniform(1e-7, 0.1, len(words)), ["a line", "another"])
    read = Dictionary.from_bytes(made.to_bytes())
    assert (read.words, read.unrelated) == (made.words, made.unrelated)
    assert read.frequencies == pytest.approx(made.frequencies, rel=0.01)
    assert (np.linalg.norm(read.vectors - vectors, axis=1) < 0.25 * np.linalg.norm(vectors, axis=1)).all()


def test_a_variation_never_gains_the_word_that_decides_another_label():
    drawn = list(islice(Variations(Meanings(Table.of(corpus(ROWS))), Random(0)), 3000))
    words = [Counter(word for line, of in drawn if of == label for word in line.split()) for label in range(3)]
    assert words[0]["off"] == words[1]["on"] == 0 < min(words[0]["on"], words[1]["off"])
    assert 0.2 < sum(label == 2 for _, label in drawn) / len(drawn) < 0.3


def test_unrelated_lines_that_could_have_a_label_are_not_used():
    unrelated = Meanings(Table.of(corpus([*ROWS, ("tell a good joke", "joke")]))).unrelated
    assert "how do magnets work" in unrelated and "tell me a joke" not in unrelated


def test_lines_kept_to_set_the_level_of_no_label_are_not_learnt():
    plan = LabellerTask().prepare(Options(), corpus(ROWS)).plan
    batches = islice(LabellerTask().batches(plan, corpus(ROWS)), 60)
    learnt = b"".join(plan.vocabulary.decode(row) for batch in batches for row in batch.tokens.tolist()).decode()
    long_lines = [line for line in Meanings(Table.of(corpus(ROWS))).unrelated if len(line) > 30]
    seen = {line for line in long_lines if line in learnt}
    assert len(seen) > 20 and len(plan.unrelated) > 100 and seen.isdisjoint(plan.unrelated)


def test_a_line_that_is_left_out_is_guessed_as_by_a_table_without_it():
    meanings = Meanings(Table.of(read_corpus([ROOT / "benchmarks/tables/robot-train.csv"])))
    lines, labels = meanings.of_lines, np.eye(len(meanings.table.labels))
    names = 0.8**0.5 * unit(meanings.sums(meanings.table.labels))
    expected = []
    for place, line in enumerate(lines):
        rest = np.concatenate([np.delete(lines, place, 0), names])
        targets = np.concatenate([np.delete(labels[meanings.numbers], place, 0), 0.8**0.5 * labels])
        expected.append((line @ rest.T @ np.linalg.solve(rest @ rest.T + 1.2 * np.eye(len(rest)), targets)).argmax())
    assert meanings.left_out_guesses == expected != meanings.numbers.tolist()


@given(st.lists(st.text("abc", max_size=12), min_size=1, max_size=20), st.integers(1, 3), st.integers(13, 30))
def test_scoring_batches_hold_each_line_once_and_in_order(lines, rows, time):
    vocabulary, found = Vocabulary.of([b"a", b"b", b"c"]), []
    model = type("Model", (), {"vocabulary": vocabulary, "template": Template((vocabulary.end,))})
    for batch in scoring_batches(lines, model, rows, time):
        assert batch.tokens.shape == (rows, time)
        for row, end in np.argwhere(batch.scored):
            found.append(vocabulary.decode(batch.tokens[row, end - batch.positions[row, end] : end + 1]).decode())
    assert found == lines


@pytest.mark.parametrize("answer_bytes", [5, 1900])
def test_words_fill_whatever_flash_the_answers_leave(answer_bytes):
    rows = [
        (f"where is the {thing} {place}", f"{place} {thing} ".ljust(answer_bytes, "x"))
        for thing in THINGS
        for place in "ab"
    ]
    plan, _, fit, _ = LabellerTask().prepare(Options(), corpus(rows))
    assert 0 <= fit.flash_spare < 1500 and len(plan.vocabulary) > 2000
    assert all(plan.vocabulary.decode(plan.vocabulary.encode(line)).decode() == line for line, _ in rows)


def test_an_answer_needs_the_threshold_and_to_beat_no_label():
    chances = [[0.7, 0.2, 0.1], [0.4, 0.1, 0.5], [0.1, 0.8, 0.1], [0.1, 0.8, 0.1], [0.1, 0.2, 0.7], [0.34, 0.33, 0.33]]
    rows = [("", "A"), ("", "a"), ("", "a"), ("", "a"), ("", "other"), ("", "a")]
    model = blank_model(replace(load_model("base").config, labels=2))
    marks = mark(np.log(chances), rows, replace(model, labels=("a", "b"), threshold=0.35))
    assert (marks.accuracy, marks.rejected, marks.right_and_accepted) == (0.5, 0.5, 1 / 6)
    assert marks.confusions == [("a", "b", 2), ("other", "b", 1)]


def test_planning_needs_no_torch():
    program = "import sys, bitflow_exporter.tasks; exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_table_of_questions_answers_new_wordings_whole_on_the_board(tmp_path):
    table, model = tmp_path / "camp.json", tmp_path / "camp.bin"
    table.write_text(json.dumps([{"question": line, "answer": answer} for line, answer in CAMP]))
    said = bitflow("train", table, "-o", tmp_path / "run", "--otherwise", "Ask Ms Roy.").output
    assert "--no-labels" in said and "cannot show how well new wordings" in said
    assert "'What time does the bus leave?' and 'What time does the bus leave the camp?' are easily mixed up" in said
    bitflow("export", tmp_path / "run", "-o", model)
    asked = {
        "WHATS THE PRICE": "It is £40.",
        "are mobiles allowed": "No, leave it at home.",
        "what do i take to eat": PARAGRAPH,
        "where are the beds": "In tents of four.",
        "how far away is jupiter": "Ask Ms Roy.",
        **dict(CAMP),
    }
    with open_board(emulator=True, model=str(model)) as board:
        assert {line: board.reply(line) for line in asked} == asked


@pytest.fixture(scope="module")
def lamp(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("lamp"), read_corpus([ROOT / "examples/lamp.csv"]).documents)


def test_the_lamp_knows_words_that_its_table_lacks_and_all_its_own_lines(lamp):
    assert answers(lamp, "Put the bulb on!", "shut the light off", "increase the light") == [
        "on",
        "off",
        "brighter",
    ]
    lines, labels = zip(*read_corpus([ROOT / "examples/lamp.csv"]).documents, strict=True)
    assert answers(lamp, *lines) == list(labels)


@pytest.mark.parametrize(
    "line",
    [
        "do not turn the light on",
        "Don’t switch it off!",
        "please dont make it brighter",
        "the lamp should not be on",
        "could you not switch the big lamp in the corner off when I leave the room",
        "stop flashing",
        "who invented the light bulb",
        "what is on the television",
    ],
)
def test_the_lamp_does_not_do_the_opposite_or_answer_a_question(lamp, line):
    assert answers(lamp, line) == [None]


def test_words_that_only_look_like_negation_change_nothing(lamp):
    lines = (
        "don't forget to turn the light on",
        "turn the light on now",
        "turn the north lamp on",
        "how about lights on",
    )
    assert answers(lamp, *lines) == ["on"] * 4


def test_a_table_can_teach_negated_requests(tmp_path):
    rows = ROWS + grouped(keep="don't turn it off|do not switch the fan off|never turn the radio off")
    asked = (
        "please don't turn the kettle off",
        "turn the kettle off",
        "don't paint the fence",
        "don't turn the fan on",
    )
    assert answers(trained(tmp_path, rows), *asked) == ["keep", "off", None, None]


def test_the_attention_layer_learns_what_word_order_changes(tmp_path):
    rows = grouped(
        outside="from the kitchen to the garden|go from the kitchen to the garden|leave the kitchen for the garden",
        inside="from the garden to the kitchen|walk from the garden to the kitchen|leave the garden for the kitchen",
    )
    asked = ("run from the kitchen to the garden", "run from the garden to the kitchen")
    assert answers(trained(tmp_path, rows), *asked) == ["outside", "inside"]


@pytest.mark.parametrize(
    ("code", "rows", "asked"),
    [
        (
            "es",
            grouped(a="¿Cuánto cuesta la entrada?", b="¿Dónde está el baño?", c="¿Puedo traer a mi perro?"),
            ["¿cuál es el precio?", "quiero ir al lavabo", "vengo con un cachorro"],
        ),
        (
            "fr",
            grouped(
                a="Combien coûte le billet ?", b="Où sont les toilettes ?", c="Est-ce que je peux amener mon chien ?"
            ),
            ["quel est le prix", "je cherche la salle de bain", "et mon chiot ?"],
        ),
        (
            "de",
            grouped(a="Was kostet die Karte?", b="Wo ist die Toilette?", c="Darf ich meinen Hund mitbringen?"),
            ["wie hoch ist der Preis", "ich suche das Badezimmer", "sind Hunde erlaubt"],
        ),
        (
            "",
            grouped(a="włącz światło|zapal lampę", b="otwórz drzwi|drzwi proszę", c="która godzina|podaj czas"),
            ["Zapal światła", "otwórzcie te drzwi", "jaka jest godzina?"],
        ),
        (
            "",
            grouped(a="请开灯|把灯打开", b="请关门|把门关上", c="现在几点|告诉我时间"),
            ["开一下灯", "关上那个门", "几点了"],
        ),
    ],
    ids=["Spanish", "French", "German", "Polish", "Chinese"],
)
def test_other_languages(tmp_path, code, rows, asked):
    language, _ = language_of([line for line, _ in rows])
    model = trained(tmp_path, rows)
    scores = label_scores(Model.from_weights(model), [(line, "") for line in asked], model)
    assert language.code == code and scores[:, :-1].argmax(1).tolist() == [0, 1, 2]
    assert answers(model, *(line for line, _ in rows)) == [label for _, label in rows]
    assert bool(model.otherwise) == (language in LANGUAGES)


def test_a_stopped_run_resumes_to_the_very_same_weights(tmp_path, monkeypatch):
    (tmp_path / "table.csv").write_text("line,label\n" + "".join(f"{line},{label}\n" for line, label in ROWS))
    command = ("train", tmp_path / "table.csv", "--steps", 5, "--vocabulary", 600, "-o")
    bitflow(*command, tmp_path / "whole")
    stop_with_ctrl_c(monkeypatch, *command, tmp_path / "stopped", after_steps=2)
    bitflow("train", "--resume", "-o", tmp_path / "stopped")
    whole, resumed = latest(tmp_path / "whole"), latest(tmp_path / "stopped")
    assert all(tensor.equal(resumed[name]) for name, tensor in whole.items())


def test_train_export_and_eval(tmp_path):
    table, run, model = tmp_path / "table.csv", tmp_path / "run", tmp_path / "model.bin"
    table.write_text("line,label\n" + "".join(f"{line},{label}\n" for line, label in ROWS))
    assert "24 of 24 lines are guessed rightly" in bitflow("train", table, "-o", run, "--width", 32).output

    assert bitflow("export", run, "-o", model).exit_code == 0
    assert load_model(str(model)).labels == ("on", "off")
    table.write_text("line,label\nTURN THE FAN ON!,on\nturn the pump off.,Off\nwho painted the ceiling,other\n")
    result = bitflow("eval", table, "--model", model, "--json")
    report = json.loads(result.stdout)
    assert report["accuracy"] == pytest.approx(2 / 3) and report["rejected"] == pytest.approx(1 / 3)
    assert "such as 'other'" in result.stderr

    bitflow("export", run, "-o", model, "--threshold", 1)
    result = bitflow("eval", table, "--model", model)
    assert result.stdout == "accuracy 0.6667\nrejected 1.0000\n"
    assert "'turn the pump off.' gets None" in result.stderr and "ceiling' gets" not in result.stderr


def test_a_version_2_run_of_labels_exports_as_it_did_and_resumes(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/labels-run-v2", tmp_path / "stored")
    then, now = load_model(folder / "model.bin"), export_run(folder / "run").weights
    assert (now.checksum, now.threshold) == (then.checksum, then.threshold) and 0.2 < then.threshold < 0.25
    assert bitflow("train", "--resume", "-o", folder / "run").exit_code == 0
    for model in (then, export_run(folder / "run").weights):
        assert answers(model, "turn the fan on", "turn the pump off") == ["on", "off"]


def test_the_opposite_of_a_request_gets_no_label_if_the_table_has_none_for_it(tmp_path):
    rows = grouped(off="turn it off|switch the fan off|stop the fan", left="turn left|go left|swing to the left")
    asked = ("turn the fan on", "start the fan", "stop turning left", "switch this one off", "now turn left")
    assert answers(trained(tmp_path, rows), *asked) == [None, None, None, "off", "left"]
