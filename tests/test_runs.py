"""A run's folder: what is refused as damaged, who may write to it, and which files `export` leaves alone."""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch
from torch import distributed
from typer.testing import CliRunner

from bitflow_exporter import train as training
from bitflow_exporter.export.exporting import export_run
from bitflow_exporter.training.claiming import locked
from bitflow_exporter.training.devices import join_workers
from bitflow_exporter.training.run import VERSION, load_run
from bitflow_exporter.training.trainer import Trainer
from bitflow_host.cli import app
from bitflow_host.errors import BitFlowError

FIXTURES = Path(__file__).parent / "fixtures"
TINY = ("--width", 8, "--layers", 1, "--steps", 1)
WALKS = list(
    zip(
        ["Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ivy", "Jo", "Kit", "Lee"],
        ["sea", "zoo", "park", "moon", "shop", "farm", "fair", "town", "pond", "hill", "wood", "city"],
        ["cat", "dog", "hen", "fox", "owl", "pig", "rat", "bee", "cow", "ant", "elk", "yak"],
        strict=True,
    )
)


def bitflow(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stderr


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    (folder / "text.txt").write_text("The red fox ran home.<|endoftext|>" * 15)
    said = bitflow("train", folder / "text.txt", *TINY, "-o", folder / "run")
    assert "1. 'The red fox ran home.'" in said
    return folder


@pytest.fixture
def here(trained, tmp_path, monkeypatch):
    """A copy of the text and its run, as the current folder."""
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "copy"))
    monkeypatch.setattr(training, "save_picture", lambda *_: None)
    return Path()


def edit_plan(run, **changes):
    (run / "run.json").write_text(json.dumps(json.loads((run / "run.json").read_text()) | changes))


def test_a_checkpoint_with_zeroed_or_changed_bytes_is_refused(here):
    path = here / "run/checkpoint.safetensors"
    whole = path.read_bytes()
    for damaged in (whole[:-16384] + bytes(16384), whole[:-2] + bytes([whole[-2] ^ 1]) + whole[-1:], whole[:-9]):
        path.write_bytes(damaged)
        with pytest.raises(BitFlowError, match="is damaged"):
            load_run(here / "run")


def test_a_checkpoint_belongs_to_its_own_plan_however_that_is_spaced(here):
    edit_plan(here / "run")
    load_run(here / "run")
    bitflow("train", "text.txt", *TINY, "--seed", 1, "-o", "other")
    shutil.copy("other/checkpoint.safetensors", "run")
    with pytest.raises(BitFlowError, match="belongs to another run"):
        load_run(here / "run")


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"version": VERSION + 1}, "needs a newer BitFlow"),
        ({"version": 0}, "is damaged"),
        ({"version": 2}, "checksum"),
        ({"held_out": []}, "no text under held_out"),
        ({"calibration": [[]]}, "no text under calibration"),
        ({"vocabulary": []}, "is damaged"),
        ({"template": {"start": [], "after_prompt": []}}, "is damaged"),
    ],
)
def test_a_plan_that_cannot_be_used_says_why(tmp_path, changes, cause):
    edit_plan(shutil.copytree(FIXTURES / "run-v1", tmp_path / "run"), **changes)
    with pytest.raises(BitFlowError, match=cause):
        load_run(tmp_path / "run")


def test_a_version_1_run_exports_a_model_that_may_write_any_word():
    assert [export_run(FIXTURES / f"run-v{version}").weights.allowed_words for version in (1, 2)] == [None, ("damn",)]


def test_a_version_3_run_exports_and_resumes_in_its_second_round(tmp_path):
    run = shutil.copytree(FIXTURES / "run-v3", tmp_path / "run")
    weights, plan, checkpoint = export_run(run)
    assert (weights.checksum, checkpoint.progress.steps, checkpoint.progress.round_start) == ("edd87977", 151, 109)
    (tmp_path / "text.txt").write_text(
        "\n".join(f"{name} went to the {place} with a {pet}." for name, place, pet in WALKS)
    )
    bitflow("train", "--resume", "-o", run)
    finished = load_run(run)[1].progress
    assert plan.splices and 163 in [check["steps"] for check in finished.history]
    assert finished.best_bits_per_byte < checkpoint.progress.best_bits_per_byte


def test_loaded_tensors_do_not_map_the_file(here):
    _, checkpoint = load_run(here / "run")
    before = {name: tensor.clone() for name, tensor in checkpoint.best.items()}
    path = here / "run/checkpoint.safetensors"
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    torch.testing.assert_close(checkpoint.best, before, atol=0, rtol=0)


def test_a_run_holds_no_full_path_and_resumes_where_it_is_moved(trained, here):
    assert trained.name not in (here / "run/run.json").read_text()
    assert load_run(here / "run")[0].options.texts == [str(Path("text.txt").resolve())]
    Path("text.txt").rename("moved.txt")
    with pytest.raises(BitFlowError, match="Name it"):
        bitflow("train", "--resume", "-o", "run")
    bitflow("train", "moved.txt", "--resume", "-o", "run")


def test_a_second_training_is_kept_out_of_the_folder(here, monkeypatch):
    step, refused = Trainer.step, []

    def with_rivals(trainer, batch):
        for rival in (["text.txt"], ["--resume"]):
            with pytest.raises(BitFlowError, match="Another training") as refusal:
                bitflow("train", *rival, "-o", "new")
            refused.append(refusal)
        return step(trainer, batch)

    monkeypatch.setattr(Trainer, "step", with_rivals)
    bitflow("train", "text.txt", *TINY, "-o", "new")
    with locked(here / "new"):
        assert len(refused) == 2


def test_a_run_that_finishes_while_another_is_planned_is_not_replaced(here, monkeypatch):
    task_for = training.task_for
    monkeypatch.setattr(training, "task_for", lambda *given: shutil.copytree("run", "new") and task_for(*given))
    with pytest.raises(BitFlowError, match="already exists"):
        bitflow("train", "text.txt", *TINY, "-o", "new")


@pytest.mark.parametrize("left", [".run.json.77.partial", "run.json", "checkpoint.safetensors"])
def test_after_a_kill_during_the_first_save_train_begins_again(here, left):
    Path("new").mkdir()
    if left == "checkpoint.safetensors":
        safetensors.torch.save_file({}, here / "new" / left, {"progress": '{"steps": 0}'})
    else:
        shutil.copy("run/run.json", here / "new" / left)
    with pytest.raises(BitFlowError, match="without --resume"):
        bitflow("train", "--resume", "-o", "new")
    bitflow("train", "text.txt", *TINY, "-o", "new")
    assert load_run(here / "new")[1].progress.steps == 1


@pytest.mark.parametrize("name", ["run.json", "checkpoint.safetensors"])
def test_another_programs_file_of_the_same_name_is_kept(here, name):
    Path("new").mkdir()
    Path("new", name).write_text("{}")
    with pytest.raises(BitFlowError, match="already exists"):
        bitflow("train", "text.txt", *TINY, "-o", "new")
    assert [path.read_text() for path in Path("new").iterdir()] == ["{}"]


def test_export_replaces_only_a_model_that_the_run_did_not_start_from(here):
    Path("essay.txt").write_text("My holiday")
    with pytest.raises(BitFlowError, match="not a file that this command makes"):
        bitflow("export", "run", "-o", "essay.txt")
    for _ in range(2):
        assert "can repeat its text" in bitflow("export", "run", "-o", "weights.bin")
    said = bitflow("train", "text.txt", "--from", "weights.bin", "--steps", 1, "-o", "tuned")
    assert "bitflow export tuned -o tuned.bin\n" in said
    with pytest.raises(BitFlowError, match="started from"):
        bitflow("export", "tuned", "-o", "weights.bin")
    with pytest.raises(BitFlowError, match="started from"):
        bitflow("export", "tuned", "-o", Path("weights.bin").rename("renamed.bin"))


@pytest.mark.parametrize(
    "best, gpus, has_nccl, device, backend",
    [
        ("cuda", 2, True, "cuda:1", "nccl"),
        ("cuda", 1, True, "cpu", "gloo"),
        ("cuda", 2, False, "cpu", "gloo"),
        ("mps", 0, False, "cpu", "gloo"),
    ],
)
def test_torchrun_uses_gpus_only_if_each_process_has_one_and_nccl(monkeypatch, best, gpus, has_nccl, device, backend):
    for name, value in {"TORCHELASTIC_RUN_ID": "x", "LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "2"}.items():
        monkeypatch.setenv(name, value)
    backends = []
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device(best))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(distributed, "is_nccl_available", lambda: has_nccl)
    monkeypatch.setattr(distributed, "init_process_group", backends.append)
    monkeypatch.setattr(distributed, "get_rank", lambda: 1)
    monkeypatch.setattr(distributed, "get_world_size", lambda: 2)
    assert (str(join_workers(None).device), backends) == (device, [backend])
