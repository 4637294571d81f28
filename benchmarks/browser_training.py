"""Training in Chromium: the download, the time to a hex, the memory, and the model against `bitflow train`'s.

    python benchmarks/browser_training.py FOLDER

FOLDER holds pairs of texts, NAME-train.txt and NAME-valid.txt. The first 10,000 bytes of the largest are timed. Needs
Linux and `chromium`. The whole browser is held to one core. On a busy machine, only processor times mean anything.
"""

import json
import os
import re
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from page_times import go_to, put_text
from playwright.sync_api import Page, sync_playwright
from typer.testing import CliRunner

from bitflow_host.cli import app

TIMED_BYTES, SLOWING = 10_000, 4
WATCH_FOR_PAUSES = """
window.longestTask = 0;
new PerformanceObserver((list) => {
  longestTask = Math.max(longestTask, ...list.getEntries().map((entry) => entry.duration));
}).observe({ type: "longtask" });
"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def bitflow(*arguments: str | Path) -> str:
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    if result.exit_code:
        raise RuntimeError(result.output)
    return result.stdout


def renderers() -> list[psutil.Process]:
    """The processes that hold the page and its worker."""
    return [each for each in psutil.Process().children(True) if "--type=renderer" in " ".join(each.cmdline())]


@contextmanager
def timed(name: str) -> Iterator[None]:
    def clocks() -> tuple[float, float]:
        return time.monotonic(), sum(sum(each.cpu_times()[:2]) for each in renderers())

    wall, processor = clocks()
    yield
    print(f"{name}: {clocks()[0] - wall:.1f} s, of which the page's processor time is {clocks()[1] - processor:.1f} s")


@contextmanager
def slowed() -> Iterator[None]:
    """Chromium's own throttling leaves workers alone, so this suspends the page for most of every 40 ms."""
    processes, is_over = renderers(), threading.Event()

    def interrupt() -> None:
        while not is_over.wait(0.01):
            for action, pause in ((psutil.Process.suspend, 0.01 * (SLOWING - 1)), (psutil.Process.resume, 0)):
                for process in processes:
                    with suppress(psutil.NoSuchProcess):
                        action(process)
                time.sleep(pause)

    threading.Thread(target=interrupt).start()
    try:
        yield
    finally:
        is_over.set()


def train_and_download(page: Page, text: str, button: str, target: Path) -> None:
    go_to(page, "text")
    put_text(page, text)
    go_to(page, "train")
    page.click("#train")
    page.wait_for_selector("#train-stop:disabled")
    if "Trained" not in (status := page.inner_text("#train-status")):
        raise RuntimeError(status)
    go_to(page, "carry")
    with page.expect_download() as started:
        page.click(button)
    started.value.save_as(target)


def measure_speed(page: Page, text: str, work: Path) -> None:
    with timed("Fetching from this computer and starting"):
        go_to(page, "try")
        page.click("#try-start")
        page.wait_for_selector("#try-chosen .bars li")
    page.evaluate(WATCH_FOR_PAUSES)
    with timed(f"{TIMED_BYTES:,} bytes, from Train to a hex"):
        train_and_download(page, text, "#download-hex", work / "model.hex")
    print(f"The page's longest pause: {page.evaluate('longestTask') or 'under 50'} ms")
    statuses = "".join(Path(f"/proc/{each.pid}/status").read_text() for each in renderers())
    kibibytes = max(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses)))
    print(f"Peak memory of the page's process: {kibibytes * 1024e-6:.0f} MB")
    with timed(f"The same again, slowed {SLOWING} times"), slowed():
        train_and_download(page, text[:-1], "#download-hex", work / "model.hex")  # or its plan would be reused


def compare_quality(page: Page, path: Path, work: Path) -> None:
    name = path.name.removesuffix("-train.txt")
    with timed(f"{name}, from Train to a weights.bin"):
        train_and_download(page, path.read_text(encoding="utf-8"), "#download-weights", work / "page.bin")
    bitflow("train", path, "-o", work / name, "--minutes", "60")  # so that a busy machine does not cut it short
    bitflow("export", work / name, "-o", work / f"{name}.bin")
    in_page, on_laptop = (
        json.loads(bitflow("eval", path.with_name(f"{name}-valid.txt"), "--model", model, "--json"))["bits_per_byte"]
        for model in (work / "page.bin", work / f"{name}.bin")
    )
    print(f"{name}: {in_page:.3f} bits per byte, against {on_laptop:.3f} ({in_page / on_laptop - 1:+.1%})")


def main(folder: Path, work: Path) -> None:
    texts, site = sorted(folder.glob("*-train.txt")), work / "site"
    bitflow("web", "--export", site)
    trainer = json.loads((site / "bitflow.json").read_text(encoding="utf-8"))["trainer"]
    page_bytes = sum((site / name).stat().st_size for name in trainer["pageFiles"])
    trainer_bytes = sum(each["bytes"] for each in trainer["downloads"].values())
    print(f"Download: {trainer_bytes / 1e6:.1f} MB for the trainer, and {page_bytes / 1e6:.1f} MB for the page")

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=str(site)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    if sys.platform == "linux":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        page.set_default_timeout(1_800_000)
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        largest = max(texts, key=lambda path: path.stat().st_size)
        measure_speed(page, largest.read_bytes()[:TIMED_BYTES].decode(errors="ignore"), work)
        for path in texts:
            compare_quality(page, path, work)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
