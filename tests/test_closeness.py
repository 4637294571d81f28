"""Short texts: splicing their items, judging what a model writes, and training in rounds. They are model-written."""

import re
from itertools import islice
from pathlib import Path
from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bitflow_exporter.export.exporting import export_run
from bitflow_exporter.notebook import LanguageModel
from bitflow_exporter.reading import Corpus, read_corpus
from bitflow_exporter.training.plan import Options
from bitflow_exporter.training.run import load_run
from bitflow_exporter.training.task import Report, Sample
from bitflow_exporter.writer import paces
from bitflow_exporter.writer.closeness import Likeness
from bitflow_exporter.writer.profile import Profile
from bitflow_exporter.writer.splicing import ProseSplicer, Splicer
from bitflow_exporter.writer.task import WriterTask
from bitflow_host.errors import BitFlowError
from test_training import bitflow, latest, stop_with_ctrl_c
from test_training_choices import sentences, written

TEXTS = Path(__file__).parent.parent / "benchmarks" / "texts"


def corpus_of(name):
    return read_corpus([TEXTS / f"{name}.txt"])


def splices_of(name):
    items, chance = corpus_of(name).texts(), Random(0)
    splicer = Splicer(items)
    return items, [splicer.document(item, chance) for item in items * 8]


def test_spliced_verses_are_new_and_keep_their_lines_and_rhymes():
    items, splices = splices_of("quatrains")
    rhymes = {tuple(re.findall(r"(\w+)\W*$", item, re.MULTILINE)[at : at + 2]) for item in items for at in (1, 3)}
    kept = [tuple(re.findall(r"(\w+)\W*$", new, re.MULTILINE)[1:3]) in rhymes for new in splices]
    assert all(new.count("\n") == 4 and new not in items for new in splices)
    assert all(kept)


def test_a_spliced_chant_cheers_for_one_team():
    assert all(re.fullmatch(r".*the (\w+)!\n.*\n.*\nGo, \1, go!", new) for new in splices_of("chants")[1])


@given(st.lists(st.text("aB ,.\n", max_size=30).map("a{}".format), min_size=1, max_size=8))
def test_any_texts_splice_to_one_of_their_own_lines_and_characters(texts):
    item, passage = (kind(texts).document(texts[0], Random(0)) for kind in (Splicer, ProseSplicer))
    assert item.count("\n") in {text.count("\n") for text in texts}
    assert passage and set(item + passage) <= set("".join(texts) + "\n")


@pytest.mark.parametrize(
    ("written", "has_ended", "is_sound"),
    [
        ("Never press the robots after midnight.", True, True),
        ("Never press the robots after midnight.", False, False),
        ("Never press the robts after midnight.", True, False),
        ("Never press the robots\nafter midnight.", True, False),
        ("Never press.", True, False),
        ("Never press the big big big red button.", True, False),
    ],
)
def test_a_sound_sample_has_the_texts_words_and_form_and_no_loop(written, has_ended, is_sound):
    assert Likeness(Profile(corpus_of("rules"))).is_sound(Sample("", written, has_ended, False)) == is_sound


def test_a_verse_that_loses_its_rhyme_is_not_sound():
    likeness, (_, (verse, *_)) = Likeness(Profile(corpus_of("quatrains"))), splices_of("quatrains")
    unrhymed = verse.rpartition(" ")[0] + " pancakes."
    assert [likeness.is_sound(Sample("", each, True, False)) for each in (verse, unrhymed)] == [True, False]


def test_a_scripts_sound_reply_is_the_one_to_that_prompt():
    likeness = Likeness(Profile(Corpus([("How do I pay?", "Pay online."), ("Can I take photos?", "Yes.")], "")))
    replies = [likeness.is_sound(Sample("How do I pay?", reply, True, True)) for reply in ("Pay online.", "Yes.")]
    assert replies == [True, False]


def test_closeness_runs_from_other_words_through_splices_to_copies():
    (items, splices), likeness = splices_of("fortunes"), Likeness(Profile(corpus_of("fortunes")))
    assert likeness.closeness(corpus_of("rules").texts()) == 0 < likeness.closeness(splices) < 0.8
    assert likeness.closeness(items) == 1


def test_the_dial_first_trains_harder_and_then_splices_less():
    corpus, steps, copies = corpus_of("fortunes"), [], []
    for closeness in (0, 0.4, 0.85, 1):
        plan = WriterTask().prepare(Options(closeness=closeness), corpus).plan
        read = b"".join(plan.vocabulary.decode(row) for row in next(WriterTask().batches(plan, corpus)).targets)
        steps.append(plan.most_steps)
        copies.append(sum(read.count(item.encode()) for item in corpus.texts()))
    assert steps[0] < steps[1] < steps[2] == steps[3]
    assert copies[1] < copies[2] < copies[3]


def test_a_list_gives_new_items_by_default(tmp_path):
    said = bitflow("train", TEXTS / "rules.txt", "--minutes", 60, "-o", tmp_path / "run").stderr
    model, items = LanguageModel(export_run(tmp_path / "run").weights), corpus_of("rules").texts()
    samples, words = [model.start().write(40, seed=seed) for seed in range(100, 120)], set(" ".join(items).split())
    assert sum(sample not in items and words.issuperset(sample.split()) for sample in samples) >= 14
    assert "--closeness is 0." in said


def test_rounds_follow_while_the_samples_want_them_and_resume_exactly(tmp_path, monkeypatch):
    async def never_enough(*_):
        return Report(wants_more=True)

    monkeypatch.setattr(WriterTask, "report", never_enough)
    monkeypatch.setattr(paces, "BY_HEART", paces.BY_HEART._replace(readings=0, fewest_steps=4))
    command = ("train", TEXTS / "rules.txt", "--width", 8, "--layers", 1, "--minutes", 60, "-o")
    assert re.findall(r"(\d+) more steps", bitflow(*command, tmp_path / "whole").stderr) == ["2", "3", "4"]
    stop_with_ctrl_c(monkeypatch, *command, tmp_path / "stopped", after_steps=7)
    bitflow("train", "--resume", "-o", tmp_path / "stopped")
    torch.testing.assert_close(latest(tmp_path / "stopped"), latest(tmp_path / "whole"), atol=0, rtol=0)
    bitflow(*command, tmp_path / "exact", "--steps", 4)
    assert load_run(tmp_path / "exact")[1].progress.steps == 4


def test_a_script_also_learns_its_questions_as_people_type_them():
    corpus = Corpus([("How do I pay?", "Pay online."), ("Can I take photos?", "Yes.")], "")
    plan = WriterTask().prepare(Options(), corpus).plan
    (batch,) = islice(WriterTask().batches(plan, corpus), 1)
    read = b"".join(map(plan.vocabulary.decode, batch.tokens))
    assert b"How do I pay?Pay online." in read and b"how do i payPay online." in read


@pytest.mark.parametrize(
    ("count", "option", "cause"),
    [(1500, "--closeness=0.5", "under 60 KB"), (20, "--closeness=2", "from 0"), (20, "--otherwise=Eh?", "--labels")],
)
def test_an_option_that_cannot_apply_is_refused(tmp_path, count, option, cause):
    with pytest.raises(BitFlowError, match=cause):
        bitflow("train", written(tmp_path, sentences(count)), option, "-o", tmp_path / "run")
