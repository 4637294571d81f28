"""The choices that make a trained model good, each of which could be lost without any command failing."""

import random
from dataclasses import replace
from itertools import islice

import pytest
import torch

from bitflow_exporter.export.integers import quantise_model
from bitflow_exporter.network.model import Model
from bitflow_exporter.network.quantise import to_4_bits, to_4_bits_compensated, with_4_bit_rounding
from bitflow_exporter.reading import Corpus
from bitflow_exporter.train import train
from bitflow_exporter.training.devices import Worker
from bitflow_exporter.training.display import Display
from bitflow_exporter.training.plan import Options
from bitflow_exporter.training.run import Checkpoint, Progress, load_run
from bitflow_exporter.training.trainer import Trainer
from bitflow_exporter.writer.scoring import evaluate
from bitflow_exporter.writer.task import WriterTask
from bitflow_host.errors import BitFlowError
from bitflow_host.model.shipped import load_model
from test_training import bitflow

SMALL = {"width": 16, "layers": 1}
WORDS = ["red", "fox", "ran", "home", "blue", "bird", "sang", "all", "day", "mum", "baked", "a", "cake", "moon"]


def sentences(count, seed=0):
    """All different, and over the size from which some are held out if there are 1,500."""
    chance = random.Random(seed)
    return [" ".join(chance.choices(WORDS, k=10)) + "." for _ in range(count)]


def written(folder, documents):
    (folder / "text.txt").write_text("\n<|endoftext|>\n".join(documents), encoding="utf-8")
    return str(folder / "text.txt")


def scripted(monkeypatch, held_out_scores):
    """Have the checks give these scores. Returns the list that gets the embedding at each check."""
    seen, scores = [], iter(held_out_scores)

    def check(trainer):
        seen.append(trainer.model.tensors["embedding"].detach().clone())
        return {"training": 9 - len(seen) / 2, "held_out": next(scores), "expert_shares": [[0.5, 0.25, 0.25]]}

    monkeypatch.setattr(Trainer, "scores", check)
    return seen


def test_every_document_is_trained_on_except_those_held_out(tmp_path, monkeypatch):
    documents, rows = sentences(1500), []

    def step(trainer, batch):
        rows.extend(batch.tokens.tolist())
        trainer.progress.steps += 1
        return 1.0

    monkeypatch.setattr(Trainer, "step", step)
    scripted(monkeypatch, [1.0] * 16)
    train(tmp_path / "run", Options([written(tmp_path, documents)], steps=50, **SMALL))
    plan, _ = load_run(tmp_path / "run")
    trained_on = "".join(plan.vocabulary.decode(row).decode() for row in rows)
    held_out = {text for (text,) in plan.held_out}
    assert len(held_out) == 75 and plan.holds_out
    assert {text for text in documents if text not in trained_on} == held_out


def test_the_stories_preset_leaves_grim_documents_out(tmp_path):
    text = written(tmp_path, [*sentences(20), "The wolf killed the fox.", "Then the old king died."])
    said = bitflow("train", text, "--preset", "stories", "--width", 16, "--steps", 1, "-o", tmp_path / "run").stderr
    plan, _ = load_run(tmp_path / "run")
    assert "Left out 2 as grim" in said
    assert sorted(text for (text,) in plan.calibration) == sorted(sentences(20))


@pytest.mark.parametrize(
    ("start", "fraction", "rounds"), [("scratch", 0.1, False), ("scratch", 0.5, True), ("base", 0, True)]
)
def test_a_4_bit_model_is_trained_through_its_rounding(tmp_path, monkeypatch, start, fraction, rounds):
    monkeypatch.setattr(Worker, "has_fast_bfloat16", False)
    corpus = Corpus([(text,) for text in sentences(30)], "")
    plan, *_ = WriterTask().prepare(Options(steps=9, **SMALL), corpus)
    plan = replace(plan, bits=4, options=Options(start_from=start))
    torch.manual_seed(0)
    exact = Model(plan.config)
    tensors = {
        name: 3 * tensor.detach() if tensor.ndim > 1 else tensor.detach() for name, tensor in exact.tensors.items()
    }
    rounded = tensors | {
        name: torch.from_numpy(to_4_bits(tensors[name]).dequantise())
        for name, (role, _) in exact.declared.items()
        if role.is_packable
    }
    batch = next(WriterTask().batches(plan, corpus))

    def first_loss(plan, tensors):
        start = Checkpoint(Progress(fraction=fraction), tensors, tensors, {})
        return Trainer(
            tmp_path, WriterTask(), plan, start, Worker(torch.device("cpu")), Display(quiet=True), None
        ).step(batch)

    unrounded_loss, rounded_loss = (first_loss(replace(plan, bits=8), each) for each in (tensors, rounded))
    assert abs(unrounded_loss - rounded_loss) > 1e-3
    assert first_loss(plan, tensors) == pytest.approx(rounded_loss if rounds else unrounded_loss, abs=1e-5)


def test_the_best_model_is_kept_named_and_exported(tmp_path, monkeypatch):
    seen = scripted(monkeypatch, [3.0, 2.0, 1.0, 1.5, 2.5])
    text = written(tmp_path, sentences(30))
    said = bitflow("train", text, "--width", 16, "--steps", 5, "--closeness", 1, "-o", tmp_path / "run").stderr
    bitflow("export", tmp_path / "run", "-o", tmp_path / "weights.bin")
    exported = torch.from_numpy(load_model(tmp_path / "weights.bin").tensors["embedding"].dequantise())
    assert "Kept step 3 of 5" in said
    assert min(range(5), key=lambda check: (seen[check] - exported).norm()) == 2


def test_a_run_stops_once_it_does_worse_on_held_out_text(tmp_path, monkeypatch):
    scripted(monkeypatch, [3.0, 2.0, 2.2, 2.3, 2.4, 2.5])
    monkeypatch.setattr("bitflow_exporter.training.trainer._CHECKING_SHARE", 1e9)
    said = bitflow(
        "train", written(tmp_path, sentences(1500)), "--width", 8, "--layers", 1, "-o", tmp_path / "run"
    ).stderr
    plan, checkpoint = load_run(tmp_path / "run")
    assert "Stopped early" in said and "undertrained" not in said
    assert checkpoint.progress.steps < plan.most_steps / 3 and checkpoint.progress.fraction == 1


def test_a_run_that_time_cuts_short_says_that_it_is_undertrained(tmp_path):
    said = bitflow("train", written(tmp_path, sentences(30)), "--width", 8, "--minutes", 0.001, "-o", tmp_path / "run")
    assert "undertrained" in said.stderr and "--minutes" in said.stderr


def test_settling_brings_the_weights_to_their_4_bit_values_at_the_end_of_a_run(tmp_path, monkeypatch):
    monkeypatch.setattr("bitflow_exporter.training.plan._FULL_SETTLING", 1.0)
    corpus = Corpus([(text,) for text in sentences(30)], "")
    plan = replace(WriterTask().prepare(Options(steps=9, **SMALL), corpus).plan, bits=4)
    torch.manual_seed(0)
    tensors = {name: tensor.detach() for name, tensor in Model(plan.config).tensors.items()}

    def rounding_error(settles, fraction):
        start = Checkpoint(Progress(fraction=fraction), tensors, tensors, {})
        worker, display = Worker(torch.device("cpu")), Display(quiet=True)
        trainer = Trainer(tmp_path, WriterTask(), replace(plan, settles=settles), start, worker, display, None)
        trainer.step(next(WriterTask().batches(plan, corpus)))
        matrix = trainer.model.tensors["embedding"].detach()
        return float((with_4_bit_rounding(matrix) - matrix).abs().median())

    assert rounding_error(True, 0.5) == rounding_error(False, 0.5)
    assert rounding_error(True, 0.99) < rounding_error(False, 0.99) / 2


def test_exporting_an_8_bit_run_at_4_bits_compensates_for_the_rounding(tmp_path):
    train(tmp_path / "run", Options([written(tmp_path, sentences(30))], steps=10, **SMALL))
    plan, checkpoint = load_run(tmp_path / "run")
    model, inputs = Model(plan.config, checkpoint.best), []
    model.observe = lambda matrix, rows: inputs.append(rows) if matrix is model.tensors["block0_up"] else None
    evaluate(model, plan.calibration, plan.vocabulary, plan.template)
    exact = checkpoint.best["block0_up"]
    exported, plain = (
        (torch.cat(inputs) @ (torch.from_numpy(rounded.dequantise()) - exact).T).norm()
        for rounded in (
            quantise_model(plan, checkpoint.best, 4).tensors["block0_up"],
            to_4_bits_compensated(exact, None),
        )
    )
    assert exported < 0.9 * plain


def test_too_little_text_is_refused_with_how_much_is_needed(tmp_path):
    with pytest.raises(BitFlowError, match=r"too little.*at least 300"):
        bitflow("train", written(tmp_path, ["Hello there."]), "-o", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_learning_rate_scales_each_update(tmp_path):
    text, ends = written(tmp_path, sentences(30)), []
    for rate in (1, 2, 3):
        bitflow("train", text, "--width", 8, "--steps", 1, "--learning-rate", rate, "-o", tmp_path / str(rate))
        ends.append(load_run(tmp_path / str(rate))[1].latest["embedding"])
    assert (ends[1] - ends[0]).norm() > 0.01
    torch.testing.assert_close(ends[2] - ends[1], ends[1] - ends[0])


def test_only_replies_are_scored_and_a_rude_word_is_allowed_only_if_the_text_has_it():
    corpus = Corpus([("say it", "damn it"), ("again", "no")], "")
    plan, *_ = WriterTask().prepare(Options(**SMALL), corpus)
    assert plan.allowed_words == ("damn",)
    for batch in islice(WriterTask().batches(plan, corpus), 2):
        learnt = plan.vocabulary.decode(batch.targets[batch.scored].tolist()).decode()
        assert "damn it" in learnt and "say" not in learnt and "again" not in learnt
