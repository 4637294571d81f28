"""What a pupil does in Choose, Text, Train and Try."""

import json

from playwright.sync_api import expect

from bitflow_host.web.folders import PAGE_FOLDER
from web_browser import go_to

SLOW = 600_000  # milliseconds. Only a failing test waits this long
STARTERS = {each["name"]: each for each in json.loads((PAGE_FOLDER / "trainer/starters/en.json").read_bytes())}


def make(page, kind):
    go_to(page, "choose")
    page.click(f"#make-{kind}")


def boxes(page):
    """What is in the boxes of Text that are not empty."""
    return page.eval_on_selector_all("#boxes textarea", "all => all.map(box => box.value).filter(Boolean)")


def open_file(page, name, content):
    page.set_input_files("#text-file", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def paste(box, text):
    box.evaluate(
        """(box, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
        }""",
        text,
    )


def end_of_training(page):
    expect(page.locator("#train-stop")).to_be_disabled(timeout=SLOW)
    return page.text_content("#train-status")


def train(page):
    go_to(page, "train")
    page.click("#train")
    return end_of_training(page)


def type_in_try(page, prompt):
    page.fill("#try-prompt", prompt)
    expect(page.locator("#try-view")).to_have_attribute("aria-busy", "false", timeout=SLOW)


def bars(page, prompt, column="#try-chosen"):
    """Each bar's token, its share, and its whole word."""
    type_in_try(page, prompt)
    each = """bars => bars.map(bar =>
        [bar.dataset.piece, Number(bar.lastChild.value), bar.firstChild.textContent.replaceAll('·', ' ')])"""
    return page.eval_on_selector_all(f"{column} [data-piece]", each)


def answer(page, line):
    type_in_try(page, line)
    return page.inner_text("#try-answer")
