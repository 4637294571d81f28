"""The Python that the page's worker runs, here on the laptop's onnxruntime, against `bitflow train` and torch."""

import asyncio
import json
from base64 import b64decode, b64encode
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

from bitflow_exporter.browser.examples import page_examples
from bitflow_exporter.browser.graphs import Graphs
from bitflow_exporter.browser.reading import LARGEST_TEXT
from bitflow_exporter.browser.requests import Requests
from bitflow_exporter.export.integers import quantise_model
from bitflow_exporter.labeller.scoring import label_scores
from bitflow_exporter.network.model import Model
from bitflow_exporter.notebook import LanguageModel
from bitflow_exporter.reading import read_corpus
from bitflow_exporter.train import train
from bitflow_exporter.training.plan import Options
from bitflow_exporter.training.run import load_run
from bitflow_exporter.writer.scoring import evaluate
from bitflow_host.errors import BitFlowError
from bitflow_host.files import FIRMWARE_FOLDER
from bitflow_host.model.shipped import load_model
from bitflow_host.model.weights import pack, unpack
from page_steps import STARTERS

DIARY = STARTERS["robot-diary"]["source"]["rows"][0][0]
TYPES = {"tensor(float)": np.float32, "tensor(int64)": np.int64, "tensor(bool)": np.bool_}
FRUIT, PETS, CARS = "apple pear plum fig lime", "cat dog fish mouse bird", "van bus jeep taxi truck"


class LaptopGraph:
    def __init__(self, graph):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph, options)

    @classmethod
    async def open(cls, graph):
        return cls(graph)

    def zeros(self):
        return {each.name: np.zeros(each.shape, TYPES[each.type]) for each in self._session.get_inputs()}

    async def run(self, inputs):
        await asyncio.sleep(0)
        names = [each.name for each in self._session.get_outputs()]
        return dict(zip(names, self._session.run(names, inputs), strict=True))


GRAPHS = Graphs(LaptopGraph.open)


def ask(request, stop_after=None, **given):
    """Returns the result and the news, which have been through JSON as the page's are."""
    sent = []
    requests = Requests(GRAPHS, lambda message: sent.append(json.loads(json.dumps(message, allow_nan=False))))

    async def converse():
        answering = asyncio.create_task(requests.receive(json.dumps({"id": 1, "request": request, "given": given})))
        while stop_after and len(sent) < stop_after and not answering.done():
            await asyncio.sleep(0)
        if stop_after:
            await requests.receive('{"stop": 1}')
        await answering

    asyncio.run(converse())
    if "problem" in sent[-1]:
        raise BitFlowError(sent[-1]["problem"]["code"])
    return sent[-1]["result"], [message["news"] for message in sent[:-1]]


def source(kind, *documents, **more):
    documents = [[each] if isinstance(each, str) else each for each in documents]
    return {"kind": kind, "documents": documents, "otherwise": "", "closeness": None, **more}


def read(text, **options):
    return ask("read", files=[{"name": "pasted.txt", "text": text}], options=options)[0]


def codes(result):
    return [remark["code"] for remark in result["remarks"]]


def as_model(weights):
    return {"weights": b64encode(pack(weights)).decode()}


def bits_per_byte(weights, documents):
    return evaluate(Model.from_weights(weights), documents, weights.vocabulary, weights.template).bits_per_byte


def guesses(model, prompt, reply="", temperature=1):
    result, _ = ask("predict", model=model, prompt=prompt, reply=reply, temperature=temperature)
    return [(guess["piece"], guess["probability"]) for guess in result["guesses"]]


def words(model, prompt):
    result, _ = ask("predict", model=model, prompt=prompt, reply="", temperature=1)
    return [guess["piece"] + "".join(guess["rest"]) for guess in result["guesses"]]


def test_training_gives_the_model_that_bitflow_train_gives(tmp_path):
    learnt = DIARY.replace("\n\n", " ")[:2500]
    (tmp_path / "learnt.txt").write_text(learnt, encoding="utf-8")
    train(tmp_path / "run", Options(texts=[str(tmp_path / "learnt.txt")], minutes=60, closeness=0), device="cpu")
    plan, checkpoint = load_run(tmp_path / "run")
    result, news = ask("train", source=source("prose", learnt) | {"closeness": 0})  # the fewest steps

    here, there = unpack(b64decode(result["weights"])), quantise_model(plan, checkpoint.best, plan.bits)
    assert here.description == there.description
    assert [each["step"] for each in news if "loss" in each] == list(range(1, plan.most_steps + 1))
    documents = read_corpus([tmp_path / "learnt.txt"]).documents
    page, laptop, base = (bits_per_byte(weights, documents) for weights in (here, there, load_model("base")))
    assert page == pytest.approx(laptop, rel=0.015)
    assert page < 0.95 * base


def test_stop_keeps_what_was_learnt():
    scores = []
    for messages in (2, 9):
        result, news = ask("train", stop_after=messages, source=source("prose", DIARY))
        assert news[-1]["step"] < news[-1]["steps"]
        scores.append(bits_per_byte(unpack(b64decode(result["weights"])), [(DIARY[:500],)]))
    assert scores[1] < 0.99 * scores[0]


def test_guesses_are_torchs_as_a_prompt_is_edited_and_past_recalls_window():
    laptop = LanguageModel("base")
    for prompt in ["", "The little", "The little robot ", "The lit", "Zoë \ud83d", DIARY[:1000]]:
        expected = laptop.start(prompt.replace("\ud83d", "")).likeliest(6)
        found = guesses({"shipped": "base"}, prompt)
        assert [chance for _, chance in found] == pytest.approx([chance for _, chance in expected], rel=1e-3)
        assert found[0][0] == expected[0][0].replace("\ufffd", "")


def test_temperature_sharpens_and_flattens_the_guesses():
    cold, plain, hot = (guesses({"shipped": "base"}, "She saw a", temperature=each) for each in (0, 1, 2))
    assert cold[0][1] == 1 > plain[0][1] > hot[0][1]
    assert hot[0][1] / hot[1][1] == pytest.approx((plain[0][1] / plain[1][1]) ** 0.5)


def test_a_rude_word_is_neither_offered_nor_written_unless_the_text_has_it():
    result, _ = ask("train", source=source("list", *["The robot said bollocks to the moon."] * 40))
    own = unpack(b64decode(result["weights"]))
    for weights, is_rude in ((own, True), (replace(own, allowed_words=()), False)):
        _, pieces = ask("write", stop_after=8, model=as_model(weights), prompt="The robot", reply="", temperature=0)
        offered = words(as_model(weights), "The robot said")
        assert ("bollock" in "".join(pieces), " bollocks" in offered) == (is_rude, is_rude)


def test_a_name_that_was_used_often_is_shown_whole_and_a_copy_is_marked():
    lines = [f"Every {day}, Przemysław feeds the {animal}." for day in ("day", "night") for animal in PETS.split()]
    result, _ = ask("train", source=source("list", *lines, closeness=1))
    given = {"model": {"weights": result["weights"]}, "prompt": "Every day,", "reply": "", "temperature": 0}
    assert guesses(given["model"], "Every day,")[0][0] != words(given["model"], "Every day,")[0] == " Przemysław"
    for documents, is_copied in (([[line] for line in lines], True), ([["Every day, it rains."]], False)):
        assert ask("write", **given, documents=documents)[0] == {"isCopied": is_copied}


@pytest.mark.parametrize("text", [DIARY[:900], "Zoë a vu l'été. 小猫在睡觉。 " * 12, "Too short."])
def test_the_tokens_shown_add_up_to_the_text(text):
    result, _ = ask("tokens", source=source("list", text[:390].strip()))
    ((pieces,),) = result["documents"]
    assert "".join(pieces) == text[:390].strip()
    assert 1 < len(pieces) < len(text)
    assert ("too_little_text" in codes(result)) == (text == "Too short.")


def test_pasted_text_is_read_as_the_chosen_kind_and_pairs_are_pointed_out():
    pairs = [[f"Where is the {animal}?", f"The {animal} is asleep in its bed."] for animal in PETS.split()]
    text = "".join(f"Q: {question}\nA: {answer}\n" for question, answer in pairs)
    assert [read(text)[part] for part in ("kind", "documents")] == ["pairs", pairs]
    as_list = read(text, kind="list")
    assert (as_list["kind"], as_list["rival"], len(as_list["documents"][0])) == ("list", "pairs", 1)
    assert (
        read("".join(f"I like {fruit}\tfruit\nI have a {fruit}\tmine\n" for fruit in FRUIT.split()))["kind"] == "labels"
    )


@pytest.mark.parametrize("text", [DIARY * 20, "é" * LARGEST_TEXT])
def test_the_first_part_of_a_long_text_is_taken(text):
    found = read(text, kind="prose")
    in_box = "\n\n".join(passage for (passage,) in found["documents"])
    assert "first_part" in codes(found) and 0.9 * LARGEST_TEXT < len(in_box.encode()) <= LARGEST_TEXT
    assert text.startswith(in_box[:100])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "".join(f"apple number {row},pear number {row},plum number {row}\n" for row in range(30))),
        ("page.html", "<!DOCTYPE html><html><p>Hi</p></html>"),
    ],
)
def test_a_text_that_reads_two_ways_asks_and_takes_the_answer(name, text):
    files = [{"name": name, "data": b64encode(text.encode()).decode()}]
    question, _ = ask("read", files=files, options={})
    assert question["refusal"]["code"] and question["refusal"]["facts"]["file"] == name
    answer, _ = ask("read", files=files, options={question["option"]: question["choices"][0][1]})
    assert answer["documents"]


@pytest.mark.parametrize(
    ("request_", "given", "code"),
    [
        ("train", {"source": source("prose", "Too short.")}, "too_little_text"),
        ("train", {"source": source("prose", "a" * (LARGEST_TEXT + 1))}, "too_much_text"),
        ("weights", {"model": {"weights": "AAAA"}, "name": "a"}, "damaged_model"),
        ("hex", {"model": {"shipped": "base"}, "name": "a", "program": {"text": "\nif x\n  y"}}, "program_mistake"),
    ],
)
def test_bad_input_has_a_code(request_, given, code):
    with pytest.raises(BitFlowError, match=code):
        ask(request_, **given)


def test_labels_have_torchs_confidences_and_no_answer_below_the_threshold():
    rows = [
        [f"{start} {thing}", label]
        for label, things in {"fruit": FRUIT, "pet": PETS, "car": CARS}.items()
        for thing in things.split()
        for start in ("I like my", "where is the")
    ]
    result, news = ask("train", source=source("labels", *rows))
    weights = unpack(b64decode(result["weights"]))
    losses = [each["loss"] for each in news if "loss" in each]
    assert max(losses) < 2  # under a guess among four choices, so the spare labels take no share
    assert weights.labels == ("fruit", "pet", "car") and 0 < weights.threshold < 1

    def choose(weights, line):
        return ask("predict", model=as_model(weights), prompt=line, reply="", temperature=None, documents=rows)[0]

    for line in ("Goodbye", "where is the apple"):
        expected = label_scores(Model.from_weights(weights), [(line, "")], weights)[0].softmax(0).tolist()
        found = {guess["label"]: guess["probability"] for guess in choose(weights, line)["guesses"]}
        assert [found[label] for label in (*weights.labels, None)] == pytest.approx(expected, abs=1e-4)
    thresholds = (found["fruit"] - 1e-5, (found["fruit"] + 1) / 2)
    assert [choose(replace(weights, threshold=each), line)["answer"] for each in thresholds] == ["fruit", None]


def test_each_example_names_its_model_and_no_command():
    examples = {example["id"]: example for example in page_examples(FIRMWARE_FOLDER.parent / "examples")}
    kinds = {name: examples[name]["learns"]["kind"] for name in ("lamp", "pet", "tune_writer")}
    assert kinds == {"lamp": "labels", "pet": "conversations", "tune_writer": "list"}
    assert examples["name_inventor"]["model"] == "stories"
    for example in examples.values():
        assert "    bitflow " not in example["text"]
        compile(example["text"], example["id"], "exec")
