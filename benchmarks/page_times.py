"""Wall time of what a pupil does on the page, on small and large inputs, in headless Chromium with the emulated board.

    python benchmarks/page_times.py TEXT TABLE

TEXT is English prose of over 60 KB, and TABLE a .csv of up to 128 labels and 60 KB.
"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from bitflow_host.bench.guesses import LINE

LAMP = Path(__file__).parent.parent / "examples" / "lamp.csv"
READING = "document.getElementById('reading-status').innerText"


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    print(f"| {name} | {time.monotonic() - started:.2f} |", flush=True)


def go_to(page: Page, view: str) -> None:
    page.click(f"nav a[href='#{view}']")


def put_text(page: Page, text: str) -> None:
    put = "text => { const box = document.querySelector('#boxes textarea'); box.value = text; box.oninput(); }"
    page.evaluate(put, text)


def settle(page: Page, condition: str) -> None:
    """Playwright's own waits look less and less often."""
    page.evaluate(f"async () => {{ while (!({condition})) await new Promise((wake) => setTimeout(wake, 5)); }}")


def type_in_try(page: Page, prompt: str) -> None:
    page.fill("#try-prompt", prompt)
    settle(page, "document.getElementById('try-view').ariaBusy === 'false'")


def try_a_model(page: Page, text: str) -> None:
    with timed("Try: starting the trainer, to the first guesses"):
        go_to(page, "try")
        settle(page, "document.querySelector('#try-base [data-piece]')")
    for size in (20, 999):
        with timed(f"Try: pasting {size} characters"):
            type_in_try(page, text[size : 2 * size])
        with timed("Try: one more character"):
            type_in_try(page, text[size : 2 * size + 1])
    type_in_try(page, "Once upon a time")
    with timed("Try: Write, with both models"):
        page.click("#try-write")
        settle(page, "document.getElementById('try-view').ariaBusy === 'false'")


def show_tokens(page: Page, text: str) -> None:
    go_to(page, "choose")
    page.click("#make-prose")
    page.click("#read")
    for size in (2_000, 55_000):
        earlier = json.dumps(page.inner_text("#reading-status"))
        with timed(f"Text: the tokens of {size:,} characters"):
            put_text(page, text[:size])
            settle(page, f"/makes/.test({READING}) && {READING} !== {earlier}")
        with timed("Text: one more character"):
            put_text(page, text[: size + 1])
    page.click("#read")


def learn_labels(page: Page, table: Path) -> None:
    go_to(page, "choose")
    page.click("#make-labels")
    rows = len(table.read_bytes().splitlines())
    with timed(f"Text: a file of {rows:,} rows, into the boxes"):
        page.set_input_files("#text-file", table)
        settle(page, "document.getElementById('text-status').innerText.startsWith('Check')")
    go_to(page, "train")
    with timed(f"Train: labels from {rows:,} rows"):
        page.click("#train")
        settle(page, "document.getElementById('train-stop').disabled")
    go_to(page, "try")
    type_in_try(page, "hello")
    with timed("Try: a line's label"):
        type_in_try(page, LINE)
    go_to(page, "carry")
    with timed("Carry it away: the hex"), page.expect_download():
        page.click("#download-hex")


def talk(page: Page, text: str) -> None:
    go_to(page, "talk")
    page.click("#show-settings")
    page.fill("#seed", "1")
    for size in (20, 1_500):
        page.fill("#prompt", " ".join(text[:size].split()))
        with timed(f"Talk: a story after {size:,} characters"):
            page.press("#prompt", "Enter")
            settle(page, "document.getElementById('talk-stop').disabled")


def main(text: str, table: Path) -> None:
    command = [sys.executable, "-m", "bitflow_host", "web", "--emulator", "--http-port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        assert server.stdout
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            page = browser.new_page()
            page.set_default_timeout(600_000)
            page.goto(server.stdout.readline().strip())
            print("| | seconds |\n|---|---|")
            talk(page, text)
            try_a_model(page, text)
            show_tokens(page, text)
            for each in (LAMP, table):
                learn_labels(page, each)
        finally:
            server.terminate()


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_text(encoding="utf-8-sig"), Path(sys.argv[2]))
