"""Which model a text starts from, and what keeps training from wearing it away. The texts are model-written."""

import re
from dataclasses import replace
from itertools import islice

import pytest
import torch

from bitflow_exporter.export.exporting import export_run
from bitflow_exporter.notebook import LanguageModel
from bitflow_exporter.reading import Corpus
from bitflow_exporter.text.learn_vocabulary import is_filler
from bitflow_exporter.train import train
from bitflow_exporter.training.devices import Worker
from bitflow_exporter.training.display import Display
from bitflow_exporter.training.plan import Options
from bitflow_exporter.training.run import Checkpoint, Progress, load_run
from bitflow_exporter.training.trainer import Trainer
from bitflow_exporter.writer.fine_tuning import load_trained
from bitflow_exporter.writer.profile import Profile
from bitflow_exporter.writer.task import WriterTask
from test_training import bitflow, latest, stop_with_ctrl_c
from test_training_choices import scripted, sentences, written

ENGLISH = "The dog ran to the river. He had a red ball, and he did not want to lose it. It was a very good day. " * 4
SPANISH = "El perro corrió hasta el río. Tenía una pelota roja y no quería perderla. Fue un día muy bueno para él. " * 4
GREEK = "Ο σκύλος έτρεξε στο ποτάμι. Είχε μια κόκκινη μπάλα και δεν ήθελε να τη χάσει. " * 4
NAMES = [start + end for start in ("Gor", "Zel", "Thra", "Vyr", "Ulm", "Kro") for end in ("ax", "wyth", "onnor", "ixa")]


def planned(texts, **options):
    corpus = Corpus([(text,) for text in texts], "")
    return WriterTask().prepare(Options(**options), corpus)[0], corpus


def learner(plan, tensors, folder):
    tensors = {name: torch.from_numpy(array) for name, array in tensors.items()}
    start = Checkpoint(Progress(), tensors, tensors, {})
    return Trainer(folder, WriterTask(), plan, start, Worker(torch.device("cpu")), Display(quiet=True), None)


@pytest.mark.parametrize(
    ("texts", "start"),
    [
        ([ENGLISH], "base"),
        ([SPANISH], "base-multilingual"),
        ([GREEK], "base-multilingual"),
        (NAMES * 2, "base-multilingual"),
        (["🐉🌟🍕", "🍕🍕🐉"] * 20, "base-multilingual"),
    ],
    ids=["English", "Spanish", "Greek", "names", "emoji"],
)
def test_each_kind_of_text_has_a_base_that_spells_it_and_soon_learns_it(tmp_path, texts, start):
    corpus = Corpus([(text,) for text in texts], "")
    plan, tensors, _, _ = WriterTask().prepare(Options(closeness=0, steps=8), corpus)
    assert plan.options.start_from == start
    assert all(plan.vocabulary.decode(plan.vocabulary.encode(text)).decode() == text for text in texts)
    trainer = learner(plan, tensors, tmp_path)
    before = trainer.scores()["held_out"]
    for batch in islice(WriterTask().batches(plan, corpus), 8):
        trainer.step(batch)
    assert trainer.scores()["held_out"] < 0.9 * before


def test_a_base_that_is_asked_for_is_used():
    assert planned([SPANISH], start_from="base")[0].options.start_from == "base"


def test_a_spanish_model_keeps_spanish_words_and_drops_russian_letters():
    known, kept = load_trained("base-multilingual").vocabulary.pieces, planned([SPANISH])[0].vocabulary.pieces
    assert {b" que", "и".encode()} <= set(known) and b" que" in kept and "и".encode() not in kept


def test_a_page_practises_how_its_sentences_open_but_not_stopping_there():
    plan, corpus = planned([ENGLISH], closeness=0)
    vocabulary, openings = plan.vocabulary, set()
    for batch in islice(WriterTask().batches(plan, corpus), 3):
        openings |= {vocabulary.pieces[token] for token in batch.targets[batch.positions == 0]}
        assert batch.positions[batch.targets == vocabulary.end].min() == len(vocabulary.encode(ENGLISH))
    assert {b" The", b" He", b" It"} <= openings


def text_in(folder):
    (folder / "text.txt").write_text(SPANISH, encoding="utf-8")
    return str(folder / "text.txt")


def test_the_pull_keeps_the_layers_nearer_to_the_base(tmp_path):
    corpus, distances = Corpus([(SPANISH,)], ""), []
    plan, tensors, _, _ = WriterTask().prepare(Options(closeness=0, steps=6), corpus)
    for strength in (0, 30):
        trainer = learner(replace(plan, pull=strength * plan.pull), tensors, tmp_path)
        for batch in islice(WriterTask().batches(plan, corpus), 6):
            trainer.step(batch)
        distances.append((trainer.model.tensors["block0_up"].detach() - torch.from_numpy(tensors["block0_up"])).norm())
    assert 0 < distances[1] < 0.7 * distances[0]


def test_dropout_makes_a_step_harder(tmp_path):
    corpus = Corpus([(ENGLISH,)], "")
    plan, tensors, _, _ = WriterTask().prepare(Options(closeness=0), corpus)
    batch = next(WriterTask().batches(plan, corpus))
    usual, without = (learner(each, tensors, tmp_path).step(batch) for each in (plan, replace(plan, dropout=0)))
    assert usual > 1.05 * without


def test_a_model_of_prose_repeats_itself_less_than_it_would_with_no_penalty(tmp_path):
    train(tmp_path / "run", Options([written(tmp_path, [ENGLISH * 2])], steps=2, closeness=0))
    model = LanguageModel(export_run(tmp_path / "run").weights)
    usual, without = (model.start("The dog ran. The dog ran.").write(60, 0, penalty).split() for penalty in (None, 0))
    assert len(set(usual)) / len(usual) > 1.2 * len(set(without)) / len(without)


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


def test_a_text_that_has_grown_holds_out_hardly_any_document_that_was_learnt_before():
    before, after = (Profile(Corpus([(text,) for text in sentences(count)], "")) for count in (1500, 1700))
    assert len(set(after.held_out) & set(before.training)) < 0.15 * len(after.held_out)


@pytest.mark.parametrize("shape", [("--preset", "original"), ("--width", 16, "--layers", 1)], ids=["original", "ours"])
def test_retraining_keeps_the_ids_and_changes_a_piece_only_to_spell_a_new_character(tmp_path, shape):
    def vocabulary_after(documents, name, *options):
        said = bitflow("train", written(tmp_path, documents), *options, "--steps", 1, "-o", tmp_path / name).stderr
        return export_run(tmp_path / name).weights.vocabulary, said

    old, _ = vocabulary_after(sentences(40), "first", *shape)
    same, said = vocabulary_after(sentences(40, seed=1), "second", "--from", tmp_path / "first")
    assert same == old and "keeps the id" in said and "step 0: " in said
    new, said = vocabulary_after([*sentences(40), "a cake for zoë!"], "third", "--from", tmp_path / "first")
    changed = sum(new.pieces[token] != piece for token, piece in enumerate(old.pieces) if not is_filler(piece))
    assert set(new.pieces) - set(old.pieces) == {b"!", b"z", "ë".encode()} and new.unknown not in new.encode("for zoë")
    assert changed <= 4 and "could not spell: ! z ë" in said
    assert sum(map(int, re.search(r"(\d+) of its longer pieces went and (\d+) moved", said).groups())) == changed


@pytest.mark.parametrize(("count", "scored_on"), [(1500, "held-out"), (30, "training")])
def test_a_run_that_ends_worse_than_it_began_says_so_and_keeps_its_start(tmp_path, monkeypatch, count, scored_on):
    text = written(tmp_path, sentences(count))
    scripted(monkeypatch, [1.0, 2.0, 2.5, 2.3])
    bitflow("train", text, "--width", 8, "--layers", 1, "--steps", 1, "-o", tmp_path / "first")
    said = bitflow("train", text, "--from", tmp_path / "first", "--steps", 2, "-o", tmp_path / "second").stderr
    assert f"did not help: the model began at 2.000 bits per byte on {scored_on} text, and ended at 2.300" in said
    torch.testing.assert_close(load_run(tmp_path / "second")[1].best, latest(tmp_path / "first"), atol=0, rtol=0)


def test_the_tokens_that_are_announced_are_those_exported(tmp_path):
    said = bitflow("train", written(tmp_path, [GREEK]), "--steps", 1, "-o", tmp_path / "run").stderr
    assert f" {len(export_run(tmp_path / 'run').weights.vocabulary):,} tokens." in said
