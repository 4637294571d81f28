"""Making a model in Chromium. Starting the trainer is dear, so most of these share one page."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from bitflow_exporter.notebook import LanguageModel
from bitflow_host.cli import app
from bitflow_host.client import Board
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.model.shipped import shipped_models
from page_steps import SLOW, answer, bars, boxes, end_of_training, make, open_file, paste, train
from web_browser import CHROMEBOOK, box_text, check_accessibility, go_to, saved
from web_host import hosting

pytest_plugins = ["web_fixtures", "page_fixtures"]
OLD_PROJECT = (Path(__file__).parent / "fixtures" / "project-v1.bitflow").read_bytes()
SPANISH = "El perro corrió hasta el río. Tenía una pelota roja y no quería perderla. " * 6


def start_empty(page, kind):
    make(page, kind)
    page.click("#start-empty")


def project(page):
    go_to(page, "text")
    return json.loads(saved(page, page.locator("#save-text")))


def wait_for_boxes(page, expected):
    expect(page.locator("#text-status")).not_to_have_text(re.compile("^(Putting it.*)?$"), timeout=SLOW)
    assert boxes(page) == expected


def test_pasted_text_and_files_fill_the_boxes_and_never_cost_what_was_typed(workshop):
    page = workshop
    start_empty(page, "pairs")
    page.get_by_label("Question 1").fill("Who?")
    page.get_by_label("Answer 1").fill("Me.")
    paste(page.get_by_label("Question 2"), "Q: Where is the cat?\nA: Out.\nQ: Who is it?\nA: Me.\n")
    mine = ["Who?\nWho is it?", "Me.", "Where is the cat?", "Out."]
    wait_for_boxes(page, mine)

    for name, content in (("a.docx", b"PK\x03\x04\0\0"), ("a.pdf", b"%PDF-1.7\n\xff"), ("a.txt", b"One line.")):
        open_file(page, name, content)
        expect(page.locator("#text-status.problem")).to_contain_text(name)
        assert "--" not in page.inner_text("#text-status") and boxes(page) == mine
    check_accessibility(page)

    open_file(page, "Saved.CSV", b"\xef\xbb\xbfquestion,answer\r\nWhen is tea?,At five.\r\nWhy?,Because.\r\n")
    wait_for_boxes(page, ["When is tea?", "At five.", "Why?", "Because."])
    page.get_by_role("button", name="Keep both").click()
    assert boxes(page) == [*mine, "When is tea?", "At five.", "Why?", "Because."]


def test_a_model_is_never_lost_to_a_stop_or_to_other_work(workshop):
    page = workshop
    start_empty(page, "prose")
    page.fill("#boxes textarea", SPANISH)
    assert train(page).startswith("Trained for")
    finished = project(page)
    go_to(page, "try")
    assert bars(page, "Tenía una pelota")
    expect(page.locator("#try-base")).to_contain_text("Before it read your text (base-multilingual)")
    piece, _ = LanguageModel("base-multilingual").start("Tenía una pelota").likeliest(1)[0]
    expect(page.locator("#try-base [data-piece]").first).to_have_attribute("data-piece", piece)

    def begin_a_run():
        go_to(page, "train")
        page.click("#train")
        expect(page.locator("#train-status")).to_contain_text("Training.", timeout=SLOW)
        expect(page.locator("#curve polyline")).to_have_attribute("points", re.compile(" "))

    begin_a_run()
    page.click("#train-stop")
    assert "still have the model that finished" in end_of_training(page)
    assert project(page) == finished
    go_to(page, "train")
    page.click("#other-model")
    expect(page.locator("#train-status")).to_contain_text("Stopped at step")
    assert project(page)["model"]["weights"] != finished["model"]["weights"]

    other = finished | {"name": "other", "source": {"kind": "prose", "rows": [["Another text."]]}}
    page.fill("#boxes textarea", SPANISH + "Fin.")
    begin_a_run()
    open_file(page, "other.bitflow", json.dumps(other).encode())
    page.evaluate(
        """async () => {  // until the run has given its model to the work that it began on
            const { readEverywhere } = await import("./storage.js");
            const learnt = async () => (await readEverywhere("trainer.earlier"))[0].at(-1).model.source.rows[0][0];
            for (let look = 0; !(await learnt()).endsWith("Fin."); look++) {
                if (look === 3000) throw new Error("The run's model went elsewhere.");
                await new Promise((wake) => setTimeout(wake, 100));
            }
        }"""
    )
    assert project(page) == other


def test_a_model_goes_to_a_board_as_the_command_line_would_send_it(workshop, tmp_path):
    page = workshop
    go_to(page, "choose")
    page.click("#example-prose")
    expect(page.locator("#train-plan")).to_contain_text("in the voice of your")
    assert end_of_training(page).startswith("Trained for")
    check_accessibility(page)
    go_to(page, "try")
    page.fill("#try-temperature", "1")
    shown = bars(page, "Today I")

    go_to(page, "carry")
    page.fill("#model-name", "Zoë's diary")
    hex_file = saved(page, page.locator("#download-hex"))
    (tmp_path / "weights.bin").write_bytes(saved(page, page.locator("#download-weights")))
    page.check("#with-program")
    with_program = saved(page, page.locator("#download-hex"))
    (tmp_path / "main.py").write_text(project(page)["program"]["text"], encoding="utf-8")
    for from_page, options in ((hex_file, []), (with_program, ["--main", str(tmp_path / "main.py")])):
        command = ["hex", "--model", str(tmp_path / "weights.bin"), "-o", str(tmp_path / "made.hex"), *options]
        assert CliRunner().invoke(app, command).exit_code == 0
        assert (tmp_path / "made.hex").read_bytes() == from_page
    with Board(EmulatedSerial(Microbit(hex_file.decode()))) as board:
        assert board.info().model == "Zoë-s-diary"
        on_board = dict(board.predict("Today I", 12))
    assert [on_board[piece] for piece, _, _ in shown] == pytest.approx([share for _, share, _ in shown], rel=0.05)

    expect(page.locator("#out-of-date")).to_be_hidden()
    go_to(page, "text")
    page.locator("#boxes textarea").first.press("x")
    go_to(page, "carry")
    expect(page.locator("#out-of-date")).to_be_visible()


def test_every_shipped_model_can_be_tried(workshop):
    page = workshop
    go_to(page, "try")
    for name in shipped_models():
        page.select_option("#try-model", name)
        piece, _ = LanguageModel(name).start("Hello, my name").likeliest(1)[0]
        assert bars(page, "Hello, my name")[0][0] == piece


def check_old_work(page):
    old = json.loads(OLD_PROJECT)
    expect(page.get_by_label("Name of label 2")).to_have_value("pet", timeout=SLOW)
    now = project(page)
    lines = [f"{line},{label}" for lines, label in now["source"]["rows"] for line in lines.splitlines()]
    assert lines == [row.rpartition(",")[0] for row in old["source"]["text"].splitlines()[1:]]
    assert (now["name"], now["model"]) == (old["name"], old["model"] | {"source": now["source"]})
    page.get_by_role("button", name="Earlier work").click()
    assert page.locator("#kept pre").first.text_content() == old["source"]["text"]  # with its third column
    page.click("#close-shelf")
    go_to(page, "train")
    expect(page.locator("#train-status")).to_have_text(old["model"]["summary"])
    go_to(page, "try")
    assert answer(page, "where is the apple") == "fruit"
    assert float(page.get_attribute("[data-label=fruit] data", "value")) == pytest.approx(0.98751, abs=1e-4)
    go_to(page, "code")
    assert box_text(page) == old["program"]["text"]


def test_a_project_of_version_1_opens_whole(workshop):
    go_to(workshop, "text")
    open_file(workshop, "sorter.bitflow", OLD_PROJECT)
    check_old_work(workshop)


def test_a_desk_of_release_0_4_0_opens_whole_and_outlives_a_trainer_that_fails(browser, files):
    old, files = json.loads(OLD_PROJECT), dict(files)
    things = {f"trainer.{part}": old[part] for part in ("name", "source", "model")} | {"draft": old["program"]}
    pack = next(name for name in files if name.startswith("downloads/bitflow."))
    whole, files[pack] = files[pack], b"<h1>Blocked by your school</h1>"
    with hosting({"/": files}) as host, browser.new_context(viewport=CHROMEBOOK, service_workers="block") as context:
        page = context.new_page()
        page.goto(host.origin)
        expect(page.locator("#app")).to_be_visible()
        store = "async things => (await import('./storage.js')).writeDesk('1-2', Object.entries(things))"
        page.evaluate(store, things)
        page.click("#next-pupil")
        page.click("#go-on")
        go_to(page, "text")
        expect(page.locator("#text-status")).to_contain_text("did not download")
        assert page.text_content("#unread") == old["source"]["text"]

        files[pack], runtimes = whole, files["trainer/runtimes.js"]
        no_memory = b"""const instantiate = WebAssembly.instantiate;  // the tiny modules that import nothing still fit
            WebAssembly.instantiate = async (module, imports) =>
                imports ? Promise.reject(new RangeError("Out of memory")) : instantiate(module);"""
        files["trainer/runtimes.js"] += no_memory
        page.reload()
        expect(page.locator("#text-status")).to_contain_text("ran out of memory")

        files["trainer/runtimes.js"] = runtimes
        page.reload()
        check_old_work(page)
