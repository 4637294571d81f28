"""Which base a text starts from, and what keeps a page from wearing it away. The texts are model-written."""

from itertools import islice

import pytest
import torch

from bitflow_exporter.reading import Corpus
from bitflow_exporter.train import train
from bitflow_exporter.training.plan import Options
from bitflow_exporter.writer import paces
from bitflow_exporter.writer.fine_tuning import load_trained
from bitflow_exporter.writer.task import WriterTask
from test_training import bitflow, latest, stop_with_ctrl_c

ENGLISH = "The dog ran to the river. He had a red ball, and he did not want to lose it. It was a very good day. " * 4
SPANISH = "El perro corrió hasta el río. Tenía una pelota roja y no quería perderla. Fue un día muy bueno para él. " * 4
GREEK = "Ο σκύλος έτρεξε στο ποτάμι. Είχε μια κόκκινη μπάλα και δεν ήθελε να τη χάσει. " * 4
JOKES = [f"¿Qué le dice una {thing} a otra? Que está muy lejos." for thing in ("pared", "vaca", "nube", "ola")] * 2
SAYINGS = [
    f"{who} dice que una cosa está bien."
    for who in ["Ana", "Luis", "Eva", "Juan", "Sara", "Pablo", "Inés", "Raúl", "Marta", "Hugo"]
]
NAMES = [start + end for start in ("Gor", "Zel", "Thra", "Vyr", "Ulm", "Kro") for end in ("ax", "wyth", "onnor", "ixa")]


def planned(texts, **options):
    corpus = Corpus([(text,) for text in texts], "")
    return WriterTask().prepare(Options(**options), corpus)[0], corpus


@pytest.mark.parametrize(
    ("texts", "start", "pace"),
    [
        ([ENGLISH], "base", paces.PROSE),
        ([SPANISH], "base-multilingual", paces.HALF_KNOWN_PROSE),
        (SAYINGS, "base-multilingual", paces.HALF_KNOWN_PROSE),
        (JOKES, "base-multilingual", paces.HALF_KNOWN_ITEMS),
        ([GREEK], "base-multilingual", paces.UNFAMILIAR),
        (NAMES * 2, "base-multilingual", paces.LIST),
        (["🐉🌟🍕", "🍕🍕🐉"] * 20, "base-multilingual", paces.UNFAMILIAR),
    ],
    ids=["English", "Spanish", "sayings", "jokes", "Greek", "names", "emoji"],
)
def test_the_kind_of_text_chooses_the_base_and_the_pace(texts, start, pace):
    plan, _ = planned(texts)
    assert (plan.options.start_from, plan.rate, plan.dropout, plan.pull) == (start, pace.rate, pace.dropout, pace.pull)
    assert all(plan.vocabulary.decode(plan.vocabulary.encode(text)).decode() == text for text in texts)


def test_a_base_that_is_asked_for_is_used():
    assert planned([SPANISH], start_from="base")[0].options.start_from == "base"


def test_a_spanish_model_keeps_spanish_words_and_drops_russian_letters():
    known, kept = load_trained("base-multilingual").vocabulary.pieces, planned([SPANISH])[0].vocabulary.pieces
    assert {b" que", "и".encode()} <= set(known) and b" que" in kept and "и".encode() not in kept


def test_a_page_practises_how_its_sentences_open_but_not_stopping_there():
    plan, corpus = planned([ENGLISH])
    vocabulary, openings = plan.vocabulary, set()
    for batch in islice(WriterTask().batches(plan, corpus), 3):
        openings |= {vocabulary.pieces[token] for token in batch.targets[batch.positions == 0]}
        assert batch.positions[batch.targets == vocabulary.end].min() == len(vocabulary.encode(ENGLISH))
    assert {b" The", b" He", b" It"} <= openings


def text_in(folder):
    (folder / "text.txt").write_text(SPANISH, encoding="utf-8")
    return str(folder / "text.txt")


def test_the_pull_keeps_the_layers_nearer_to_the_base(tmp_path, monkeypatch):
    start, distances = torch.from_numpy(load_trained("base-multilingual").tensors["block0_up"]), []
    for pull in (0, 0.9):
        monkeypatch.setattr(paces, "HALF_KNOWN_PROSE", paces.HALF_KNOWN_PROSE._replace(pull=pull))
        train(tmp_path / str(pull), Options([text_in(tmp_path)], steps=6))
        distances.append((latest(tmp_path / str(pull))["block0_up"] - start).norm())
    assert 0 < distances[1] < 0.7 * distances[0]


def test_fine_tuning_names_its_base_and_resumes_to_the_very_same_weights(tmp_path, monkeypatch):
    command = ("train", text_in(tmp_path), "--steps", 6, "-o")
    assert "Starting from the base-multilingual model" in bitflow(*command, tmp_path / "whole").stderr
    stop_with_ctrl_c(monkeypatch, *command, tmp_path / "stopped", after_steps=2)
    bitflow("train", "--resume", "-o", tmp_path / "stopped")
    torch.testing.assert_close(latest(tmp_path / "stopped"), latest(tmp_path / "whole"), atol=0, rtol=0)


def test_held_out_text_gives_no_openings():
    plan, corpus = planned([f"It was number {number} on the list. " * 110 for number in range(100, 122)])
    ((held_out,),) = plan.held_out
    batches = islice(WriterTask().batches(plan, corpus), 40)
    trained_on = b"".join(plan.vocabulary.decode(row) for batch in batches for row in batch.targets.tolist())
    assert plan.practises_openings and held_out.split()[3].encode() not in trained_on
