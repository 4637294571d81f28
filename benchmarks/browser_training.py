"""Training in Chromium: the download, the start, the time to a hex, memory, and the model against `bitflow train`'s.

    python benchmarks/browser_training.py PROSE QUESTIONS [FOLDER]

PROSE is English, of which 20,000 bytes are used. QUESTIONS is a file of questions and answers that `bitflow train`
reads. FOLDER holds pairs of texts to compare on, NAME-train.txt and NAME-valid.txt. Needs Linux and `chromium`.
On a busy machine, only processor times mean anything.
"""

import json
import re
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from playwright.sync_api import BrowserContext, Page, expect, sync_playwright
from typer.testing import CliRunner

from bitflow_exporter.reading import read_corpus
from bitflow_host.cli import app

PROSE_BYTES = 20_000


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def bitflow(*arguments: str | Path) -> str:
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    if result.exit_code:
        raise RuntimeError(result.output)
    return result.stdout


def renderers() -> list[psutil.Process]:
    """The processes that hold the page and its workers."""
    return [each for each in psutil.Process().children(True) if "--type=renderer" in " ".join(each.cmdline())]


@contextmanager
def timed(name: str) -> Iterator[None]:
    def processor_times() -> dict[int, float]:
        return {each.pid: sum(each.cpu_times()[:2]) for each in renderers()}

    before, started = processor_times(), time.monotonic()
    yield
    wall = time.monotonic() - started
    processor = sum(seconds - before.get(pid, 0) for pid, seconds in processor_times().items())
    statuses = [Path(f"/proc/{each.pid}/status").read_text() for each in renderers()]
    peak, shared = max(
        [int(size) * 1024e-6 for size in re.findall(r"(?:VmHWM|RssFile):\s*(\d+)", it)] for it in statuses
    )
    print(f"{name}: {wall:.1f} s, with {processor:.1f} s of the page's processor time")
    print(f"  Peak memory so far: {peak:.0f} MB, of which up to {shared:.0f} are Chromium's own shared code")


def settle(page: Page, selector: str) -> None:
    """Playwright's own waits look less and less often."""
    page.evaluate(
        "async (it) => { while (!document.querySelector(it)) await new Promise((wake) => setTimeout(wake, 20)); }",
        selector,
    )


def first_guess(context: BrowserContext, address: str, name: str) -> Page:
    page = context.new_page()
    with timed(name):
        page.goto(f"{address}#try")
        settle(page, "#app:not([hidden])")
        page.evaluate("document.getElementById('try-start').click()")
        settle(page, "#try-chosen [data-piece]")
    return page


def train(page: Page, kind: str, text: Path, button: str, name: str) -> Path:
    page.click("nav a[href='#choose']")
    page.click(f"#make-{kind}")
    page.set_input_files("#text-view input[type=file]", text)
    expect(page.locator("#boxes textarea").first).not_to_have_value("", timeout=600_000)
    page.click("nav a[href='#train']")
    with timed(name):
        page.click("#train")
        settle(page, "#train-stop:disabled")
        if "Trained" not in (status := page.inner_text("#train-status")):
            raise RuntimeError(status)
        page.click("nav a[href='#carry']")
        with page.expect_download() as started:
            page.click(button)
    return started.value.path()


def compare_quality(page: Page, path: Path, work: Path) -> None:
    name = path.name.removesuffix("-train.txt")
    page.click("#next-pupil")
    page.click("#afresh")
    kind = read_corpus([path]).kind
    from_page = train(page, kind, path, "#download-weights", f"{name}, from Train to a weights.bin")
    bitflow("train", path, "-o", work / name, "--minutes", "60")  # so that a busy machine does not cut it short
    in_page, on_laptop = (
        json.loads(bitflow("eval", path.with_name(f"{name}-valid.txt"), "--model", model, "--json"))["bits_per_byte"]
        for model in (from_page, work / name)
    )
    print(f"{name}: {in_page:.3f} bits per byte, against {on_laptop:.3f} ({in_page / on_laptop - 1:+.1%})")


def main(work: Path, prose: Path, questions: Path, folder: Path | None = None) -> None:
    bitflow("web", "--export", site := work / "site")
    parts = json.loads((site / "bitflow.json").read_bytes())["trainer"]
    for name, sizes in {
        "the page": [path.stat().st_size for path in site.rglob("*.*") if path.suffix not in (".pack", ".hex")],
        "the trainer": [each["bytes"] for each in parts["downloads"].values()],
        "the English dictionary": [each["bytes"] for each in parts["keptOffline"].values()],
        "the hex files": [path.stat().st_size for path in site.glob("*.hex")],
    }.items():
        print(f"Download of {name}: {sum(sizes) / 1e6:.1f} MB")
    (work / "prose.txt").write_text(prose.read_bytes()[:PROSE_BYTES].decode(errors="ignore"), encoding="utf-8")

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=str(site)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/"
    with sync_playwright() as playwright:
        launch = partial(playwright.chromium.launch_persistent_context, work / "profile", args=["--disable-gpu"])
        with launch(executable_path=shutil.which("chromium")) as context:
            page = first_guess(context, address, "First visit, to a first guess")
            settle(page, "body[data-works-offline]")
        with launch(executable_path=shutil.which("chromium")) as context:
            context.set_default_timeout(1_800_000)
            page = first_guess(context, address, "With the trainer cached, to a first guess")
            train(page, "pairs", questions, "#download-hex", f"{questions.name}, from Train to a hex")
            train(page, "prose", work / "prose.txt", "#download-hex", "20 KB of English, from Train to a hex")
            for path in sorted(folder.glob("*-train.txt")) if folder else []:
                compare_quality(page, path, work)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), *map(Path, sys.argv[1:]))
