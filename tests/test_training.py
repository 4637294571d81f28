"""`train`, `export` and `eval`, from text to the emulated board."""

import json
import random
import shlex
import signal
import subprocess
import sys

import pytest
import torch
from torch._inductor import config as inductor
from typer.testing import CliRunner

from bitflow_exporter.reading import Corpus
from bitflow_exporter.training import trainer
from bitflow_exporter.training.plan import Options
from bitflow_exporter.training.presets import LARGEST
from bitflow_exporter.training.run import load_run
from bitflow_exporter.training.trainer import Trainer
from bitflow_exporter.writer.task import WriterTask
from bitflow_host.cli import app
from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import ORIGINAL
from bitflow_host.model.shipped import load_model
from raw_board import RawBoard, ids_in

SENTENCES = "The red fox ran home. A blue bird sang all day. Mum baked a cake for Zoë. We saw the moon at night."
SMALL = ("--width", 16, "--layers", 1)


def bitflow(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def latest(run):
    return load_run(run)[1].latest


def stop_with_ctrl_c(monkeypatch, *command, after_steps):
    step = Trainer.step

    def interrupted(trainer, batch):
        if trainer.progress.steps == after_steps:
            signal.raise_signal(signal.SIGINT)
        return step(trainer, batch)

    with monkeypatch.context() as patch, pytest.raises(BitFlowError, match="--resume"):
        patch.setattr(Trainer, "step", interrupted)
        bitflow(*command)


def bits_per_byte(text, model):
    return json.loads(bitflow("eval", text, "--model", model, "--json").stdout)["bits_per_byte"]


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "sentences.txt"
    path.write_text(f"{SENTENCES}\n<|endoftext|>\n" * 150, encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def run(text):
    bitflow("train", text, "--from", "scratch", "--steps", 80, "-o", text.with_name("my run"))
    return text.with_name("my run")


@pytest.mark.parametrize("bits", [8, 4])
def test_a_short_text_is_learnt_by_heart_and_recited_by_the_board(text, run, tmp_path, bits):
    model = tmp_path / "my weights.bin"
    said = bitflow("export", run, "--bits", bits, "-o", model).stderr
    assert "before quantising" in said and "bitflow hex --model" in said
    suggested = shlex.split(said.rpartition(" or bitflow ")[2])
    weights = load_model(model)
    assert (weights.name, weights.tensors["embedding"].bits) == ("my-run", bits)
    assert bits_per_byte(text, model) < 0.1
    recited = bitflow(*suggested, "The red", "--temperature", 0)
    assert recited.stdout == SENTENCES + "\n"
    assert (run / "training.png").read_bytes().startswith(b"\x89PNG")


def test_the_original_preset_keeps_the_originals_layout_and_marker(text, tmp_path):
    bitflow("train", text, "--preset", "original", "--steps", 70, "-o", tmp_path / "run")
    bitflow("export", tmp_path / "run", "-o", tmp_path / "ours.bin")
    ours = load_model(tmp_path / "ours.bin")
    (tmp_path / "cut.bin").write_bytes((tmp_path / "ours.bin").read_bytes()[:59_403])
    cut = load_model(tmp_path / "cut.bin")
    assert cut.config == ours.config == ORIGINAL and cut.template == ours.template
    request = f"GEN:{','.join(map(str, ours.vocabulary.encode('The red')))}|3|temp=0"
    assert ours.vocabulary.decode(ids_in(RawBoard(cut).request(request)[-1])) == b" fox ran home"


def test_conversations_become_a_model_that_answers(tmp_path):
    others = "".join(f"question {number},answer {number}\n" for number in range(20))
    (tmp_path / "chat.csv").write_text("question,answer\n" + "hello,Hi there!\nwho are you,A tiny bot.\n" + others)
    trained = bitflow(
        "train", tmp_path, "--no-labels", "--width", 32, "--layers", 1, "--steps", 120, "-o", tmp_path / "run"
    )
    exported = bitflow("export", tmp_path / "run", "-o", tmp_path / "weights.bin")
    assert all("byte on training text" in result.stderr for result in (trained, exported))  # none was held out
    with pytest.raises(BitFlowError, match="overwritten"):
        bitflow("export", tmp_path / "run", "-o", tmp_path / "chat.csv")
    arguments = ["chat", "--emulator", "--temperature", "0", "--model", str(tmp_path / "weights.bin")]
    answers = CliRunner().invoke(app, arguments, input="who are you\nhello\n").stdout
    assert answers == "A tiny bot.\nHi there!\n"


def test_a_run_stopped_by_ctrl_c_resumes_to_the_very_same_weights(text, tmp_path, monkeypatch):
    command = ("train", text, *SMALL, "--steps", 12, "--seed", 3, "-o")
    bitflow(*command, tmp_path / "whole")
    stop_with_ctrl_c(monkeypatch, *command, tmp_path / "stopped", after_steps=4)
    assert load_run(tmp_path / "stopped")[1].progress.steps == 5
    with pytest.raises(BitFlowError, match="seed differs"):
        bitflow("train", "--resume", "--seed", 4, "-o", tmp_path / "stopped")
    bitflow("train", "--resume", "-o", tmp_path / "stopped")
    torch.testing.assert_close(latest(tmp_path / "stopped"), latest(tmp_path / "whole"), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("shape", "rounding"), [(SMALL, 1e-4), (("--preset", "original"), 1e-3)], ids=["ours", "original"]
)
def test_two_processes_train_as_one_does(text, tmp_path, shape, rounding):
    # bfloat16 would round each half of a batch differently.
    script = tmp_path / "in_float32.py"
    script.write_text(
        "from bitflow_exporter.training.devices import Worker\nfrom bitflow_host.cli import main\n"
        "Worker.has_fast_bfloat16 = False\nmain()\n"
    )
    command = [script, "train", text, *map(str, shape), "--steps", "6", "--device", "cpu", "-o"]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
    subprocess.run([sys.executable, *command, tmp_path / "one"], check=True, timeout=200)
    subprocess.run([sys.executable, *torchrun, *command, tmp_path / "two"], check=True, timeout=200)
    torch.testing.assert_close(latest(tmp_path / "two"), latest(tmp_path / "one"), atol=rounding, rtol=0)


def test_a_long_run_goes_on_uncompiled_if_the_compiler_cannot_build(text, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_TOKENS_WORTH_COMPILING", 0)
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "cache"))
    with inductor.patch({"cpp.cxx": (None, "no-such-compiler")}):
        said = bitflow("train", text, *SMALL, "--steps", 2, "--device", "cpu", "-o", tmp_path / "run").stderr
    assert "Compiling" not in said and load_run(tmp_path / "run")[1].progress.steps == 2


def test_fine_tuning_keeps_what_was_learnt_and_adds_new_characters(text, run, tmp_path):
    new = tmp_path / "new.txt"
    new.write_text(f"{SENTENCES} süß.\n<|endoftext|>\n" * 30, encoding="utf-8")
    bitflow("export", run, "-o", tmp_path / "old.bin")
    for name, start in (
        ("from-run", ["--from", run]),
        ("from-file", ["--from", tmp_path / "old.bin"]),
        ("fresh", ["--from", "scratch"]),
    ):
        bitflow("train", new, *start, "--steps", 2, "-o", tmp_path / name)
        bitflow("export", tmp_path / name, "-o", tmp_path / f"{name}.bin")
        vocabulary = load_model(tmp_path / f"{name}.bin").vocabulary
        assert vocabulary.decode(vocabulary.encode("süß.")).decode() == "süß."
    fresh = bits_per_byte(text, tmp_path / "fresh.bin")
    assert max(bits_per_byte(text, tmp_path / f"{name}.bin") for name in ("from-run", "from-file")) < 0.8 * fresh


def test_a_model_too_large_is_refused_with_one_that_fits(text, tmp_path):
    with pytest.raises(BitFlowError, match=r"will not fit.*--width (\d+) --layers 4") as refusal:
        bitflow("train", text, "--width", 200, "--layers", 4, "-o", tmp_path / "run")
    assert not (tmp_path / "run").exists()
    suggestion = str(refusal.value).rstrip(".").split()[-4:]
    bitflow("train", text, *suggestion, "--steps", 1, "-o", tmp_path / "run")
    assert load_run(tmp_path / "run")[0].bits == 4


def test_a_script_with_long_pieces_still_fits_with_no_options():
    chance = random.Random(0)
    words = ["".join(chance.choices("абвгдежзиклмнопрстуф", k=7)) for _ in range(700)]
    corpus = Corpus([(" ".join(chance.choices(words, k=60)),) for _ in range(800)], "")
    plan, _, fit, _ = WriterTask().prepare(Options(steps=1, start_from="scratch"), corpus)
    assert fit.problem is None and plan.config.dense_width < LARGEST.dense_width


def test_nothing_is_overwritten_and_wrong_options_are_named(text, run, tmp_path):
    before = {path: path.read_bytes() for path in [text, *run.iterdir()]}
    for arguments, cause in [
        (("train", text, "-o", run), "already exists"),
        (("export", run, "-o", run / "checkpoint.safetensors"), "overwritten"),
        (("export", run, "-o", text), "overwritten"),
        (("export", tmp_path, "-o", tmp_path / "weights.bin"), "not a training run"),
        (("export", run, "--temperature", "nan", "-o", tmp_path / "weights.bin"), "Temperature"),
        (("train", text, "--device", "cuda:99", "-o", tmp_path / "run"), "cannot use the device"),
        (("train", text, "--preset", "huge", "-o", tmp_path / "run"), "no preset"),
        (("train", text, "--minutes", 0, "-o", tmp_path / "run"), "above 0"),
        (("train", text, "--width", 0, "-o", tmp_path / "run"), "width"),
    ]:
        with pytest.raises(BitFlowError, match=cause):
            bitflow(*arguments)
    assert before == {path: path.read_bytes() for path in before}
    assert not list(tmp_path.iterdir())
