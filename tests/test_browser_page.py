"""Making a model in Chromium, from an exported site on a host that knows nothing about it."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePath

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from bitflow_exporter.notebook import LanguageModel
from bitflow_host.cli import app
from bitflow_host.client import Board
from bitflow_host.emulator import EmulatedSerial, Microbit
from bitflow_host.model.shipped import shipped_models
from bitflow_host.web.libraries import library_files
from bitflow_host.web.site import offered_models, site_files
from web_browser import CHROMEBOOK, check_accessibility, chromium, go_to

FOLDER = "/a-fork/"
SLOW = 600_000  # milliseconds. Only a failing test waits this long
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class Host(ThreadingHTTPServer):
    """Compresses nothing, and sends no header but the type of the page's own files."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.asked, self.is_up = files, [], True
        self.address = f"http://127.0.0.1:{self.server_port}{FOLDER}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix(FOLDER) or "index.html"
        self.server.asked.append(name)
        if self.server.is_up:
            self.send_response(200 if name in self.server.files else 404)
            self.send_header("Content-Type", TYPES.get(PurePath(name).suffix, "application/octet-stream"))
            self.end_headers()
            self.wfile.write(self.server.files.get(name, b""))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def files():
    return site_files(offered_models([]), library_files())


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def host(files):
    with Host(dict(files)) as host:
        threading.Thread(target=host.serve_forever, args=[0.01], daemon=True).start()
        yield host
        host.shutdown()


@pytest.fixture
def page(browser, host):
    with browser.new_context(viewport=CHROMEBOOK) as context:
        page, errors, requests = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        context.on("request", lambda request: requests.append(request))
        page.goto(host.address)
        yield page
        assert not errors
        # Nothing is sent, and nothing comes from elsewhere.
        fetched = {request.url for request in requests if not request.url.startswith("blob:")}
        assert {url.removeprefix(host.address) or "index.html" for url in fetched} <= set(host.files)
        assert {request.method for request in requests} == {"GET"}


def download(page, button):
    with page.expect_download(timeout=SLOW) as started:
        page.click(button)
    return started.value.path().read_bytes()


def open_file(page, name, content):
    page.set_input_files("#text-file", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def start_from(page, starter):
    page.select_option("#starter", starter)
    expect(page.locator("#text-status")).to_contain_text("model-written")


def train(page):
    go_to(page, "train")
    page.click("#train")
    expect(page.locator("#train-stop")).to_be_disabled(timeout=SLOW)
    return page.inner_text("#train-status")


def bars(page, prompt):
    page.fill("#try-prompt", prompt)
    expect(page.locator("#try-view")).not_to_have_attribute("aria-busy", "true")
    each = "bars => bars.map(bar => [bar.dataset.piece, Number(bar.querySelector('data').value)])"
    return page.eval_on_selector_all("#try-chosen [data-piece]", each)


def test_a_text_becomes_a_model_that_a_board_runs_and_then_needs_no_network(page, host, tmp_path):
    start_from(page, "jokes.txt")
    assert not [name for name in host.asked if name.startswith("downloads/")]
    page.click("#read")
    expect(page.locator("#documents li").first).to_have_text(
        "Why did the cow go to space? To see the moooon.", timeout=SLOW
    )
    check_accessibility(page)
    assert train(page).startswith("Trained for")
    check_accessibility(page)

    go_to(page, "try")
    own_temperature = bars(page, "What do you")
    page.fill("#try-temperature", "1")
    assert own_temperature[0][0] == " call"
    assert own_temperature[0][1] > bars(page, "What do you")[0][1]
    page.click("#try-chosen [data-piece=' call']")
    expect(page.locator("#try-prompt")).to_have_value("What do you call")
    shown = bars(page, "Why did the")
    page.click("#try-write")
    expect(page.locator("#try-base .written .token").first).to_be_attached()
    check_accessibility(page)

    go_to(page, "carry")
    page.fill("#model-name", "Zoë's jokes")
    hex_file = download(page, "#download-hex")
    (tmp_path / "weights.bin").write_bytes(download(page, "#download-weights"))
    page.check("#with-program")
    with_program, project = download(page, "#download-hex"), download(page, "#save-project")
    check_accessibility(page)
    (tmp_path / "main.py").write_text(json.loads(project)["program"]["text"], encoding="utf-8")
    for from_page, options in ((hex_file, []), (with_program, ["--main", str(tmp_path / "main.py")])):
        command = ["hex", "--model", str(tmp_path / "weights.bin"), "-o", str(tmp_path / "made.hex"), *options]
        assert CliRunner().invoke(app, command).exit_code == 0
        assert (tmp_path / "made.hex").read_bytes() == from_page
    with Board(EmulatedSerial(Microbit(hex_file.decode()))) as board:
        assert board.info().model == "Zoë-s-jokes"
        on_board = dict(board.predict("Why did the", 12))
    assert [on_board[piece] for piece, _ in shown] == pytest.approx([chance for _, chance in shown], rel=0.05)

    # The next lesson: a fresh desk, no network, and the saved project.
    expect(page.locator("body[data-works-offline]")).to_be_attached()
    host.is_up = False
    context = page.context
    page.close()
    page = context.new_page()
    page.goto(host.address)
    page.click("#afresh")
    expect(page.locator("#text")).to_have_value("")
    open_file(page, "jokes.bitflow", project)
    expect(page.locator("#text")).to_have_value(re.compile("^Why did the cow"))
    go_to(page, "carry")
    assert download(page, "#download-hex") == hex_file

    go_to(page, "train")
    page.click("#train")
    expect(page.locator("#samples")).to_contain_text("step 0", timeout=SLOW)
    expect(page.locator("#curve polyline")).to_have_attribute("points", re.compile(" "))
    page.click("#train-stop")
    expect(page.locator("#train-status")).to_contain_text("Stopped at step")
    go_to(page, "carry")
    assert download(page, "#download-hex") != hex_file


def test_too_much_text_is_refused_before_anything_is_fetched(page, host):
    page.fill("#text", "é" * 30_000)
    expect(page.locator("#text-status")).to_contain_text("bitflow train")
    assert "bitflow train" in train(page)
    go_to(page, "text")
    page.fill("#text", "Mine.")
    open_file(page, "long.txt", b"a" * 60_000)
    expect(page.locator("#text-status")).to_contain_text("bitflow train")
    expect(page.locator("#text")).to_have_value("Mine.")
    assert not [name for name in host.asked if name.startswith("downloads/")]


def test_a_file_replaces_typed_text_only_when_that_is_agreed(page):
    page.fill("#text", "Mine.")
    for answer, text in (("no", "Mine."), ("yes", "a,b\nc,d\n")):
        open_file(page, "Saved.CSV", b"\xef\xbb\xbfa,b\r\nc,d\r\n")
        page.click(f"#question-{answer}")
        expect(page.locator("#text")).to_have_value(text)
    expect(page.locator("#split")).to_have_value("table")
    for content, complaint in ((b'{"bitflowProject": 1, "na', "damaged"), (b'{"bitflowProject": 2}', "newer")):
        open_file(page, "a.bitflow", content)
        expect(page.locator("#text-status")).to_contain_text(complaint)
        expect(page.locator("#text")).to_have_value(text)


def test_a_failed_download_and_a_lack_of_memory_are_explained_and_lose_no_text(page, host):
    start_from(page, "jokes.txt")
    text = page.input_value("#text")
    name = next(name for name in host.files if name.startswith("downloads/bitflow.zip"))
    whole, host.files[name] = host.files[name], b"<h1>Blocked by your school</h1>"
    assert "did not download" in train(page)

    host.files[name] = whole
    no_memory = b"WebAssembly.instantiateStreaming = async () => { throw new RangeError('Out of memory') };"
    host.files["trainer/runtimes.js"] += no_memory
    assert "ran out of memory" in train(page)
    page.reload()
    expect(page.locator("#text")).to_have_value(text)


def test_every_shipped_model_can_be_tried(page):
    go_to(page, "try")
    page.click("#try-start")
    for name in shipped_models():
        page.select_option("#try-model", name, timeout=SLOW)
        expect(page.locator("#try-chosen [data-piece]").first).to_be_attached(timeout=SLOW)
        piece, _ = LanguageModel(name).start("Hello, my name").likeliest(1)[0]
        assert bars(page, "Hello, my name")[0][0] == piece


def test_a_model_in_another_language_is_shown_beside_the_base_that_it_started_from(page):
    page.fill("#text", "El perro corrió hasta el río. Tenía una pelota roja y no quería perderla. " * 6)
    assert train(page).startswith("Trained for")
    go_to(page, "try")
    assert bars(page, "Tenía una pelota")
    expect(page.locator("#try-base")).to_contain_text("base-multilingual, before it read your text")
    piece, _ = LanguageModel("base-multilingual").start("Tenía una pelota").likeliest(1)[0]
    expect(page.locator("#try-base [data-piece]").first).to_have_attribute("data-piece", piece)
