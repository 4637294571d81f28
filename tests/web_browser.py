"""What the page's tests share: headless Chromium, `bitflow web` as a user starts it, and stand-ins for a board."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from bitflow_host.emulator import Microbit
from faulty_port import FaultyPort

CHROMEBOOK, PHONE = {"width": 1024, "height": 600}, {"width": 360, "height": 640}
expect.set_options(timeout=60_000)  # only a failing test waits this long


def chromium_program():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "The page's tests need `chromium` on PATH. On Debian: apt-get install chromium"
    return program


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_program(), args=["--disable-gpu", "--disable-quic"])


@contextmanager
def bitflow_web(*arguments):
    """Yields the server's process and the page's address."""
    command = [sys.executable, "-m", "bitflow_host", "web", "--http-port=0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.terminate()


def check_accessibility(page):
    """Run axe on what is showing."""
    if not page.evaluate("'axe' in window"):
        page.evaluate((Path(__file__).parent.parent / "node_modules" / "axe-core" / "axe.min.js").read_text("utf-8"))
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then((results) => results.violations)")
    assert not [(violation["id"], [node["html"] for node in violation["nodes"]]) for violation in violations]


def go_to(page, view):
    page.click(f"nav a[href='#{view}']")
    expect(page.locator(f"#{view}-view")).to_be_visible()


def finish(page, area):
    """Wait for the job that was just started in "talk" or "program" to end, and return what it says."""
    expect(page.locator(f"#{area}-stop")).to_be_disabled()
    return page.inner_text(f"#{area}-status")


def say(page, text):
    page.fill("#prompt", text)
    page.press("#prompt", "Enter")
    return finish(page, "talk")


def replies(page):
    return page.evaluate(
        "[...document.querySelectorAll('.reply')].map(p => [...p.querySelectorAll('.token')]"
        ".map(token => token.textContent).join(''))"
    )


def set_sampling(page, **values):
    if page.is_hidden("#settings"):
        page.click("#show-settings")
    for field, value in values.items():
        page.fill(f"#{field}", str(value))


def put_in_box(page, program):
    expect(page.locator("#editor")).to_be_visible()  # a hidden box takes no focus
    page.get_by_label("Your program", exact=True).focus()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(program)


def box_text(page):
    """Read through Save, since the editor draws only the lines that are in view."""
    return saved(page, page.locator("#save")).decode()


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_bytes()


def start(page, program):
    put_in_box(page, program)
    page.keyboard.press("Control+Enter")


def run(page, program):
    start(page, program)
    return finish(page, "program")


def kept_programs(page):
    """My programs, the newest first: each one's bytes by its name."""
    page.click("#open-shelf")
    entries = page.locator("#kept li").all()
    kept = {
        entry.locator("bdi").inner_text(): saved(page, entry.get_by_role("button", name="Save:")) for entry in entries
    }
    page.click("#close-shelf")
    return kept


def expect_on_screen(page, *selectors):
    for selector in selectors:
        expect(page.locator(selector).last).to_be_in_viewport(ratio=0.99)


class WebSerialStandIn:
    """Gives a page a `navigator.serial` with `port` behind it: a FaultyPort, or a MockBoard."""

    def __init__(self, page, port):
        self.port = port
        self.writes, self.resets = [], 0
        self.write_faults = []  # (part, edit): edits the next write that has that part
        port.timeout = 0.02
        page.expose_function("exchangeWithBoard", self._exchange)
        page.expose_function("resetBoard", self._reset)
        page.add_init_script(path=Path(__file__).with_name("web_serial_stand_in.js"))

    def _reset(self):
        self.resets += 1
        self.port.board.reset()

    def _exchange(self, writes):
        if not self.port.is_plugged_in:
            return None
        for data in map(bytes, writes):
            self.writes.append(data)
            if self.write_faults and self.write_faults[0][0] in data:
                data = self.write_faults.pop(0)[1](data)
            self.port.write(data)
        started = self.port.board.seconds
        arrived = line = self.port.read_until(b"\n")
        while line.endswith(b"\n") and self.port.board.seconds - started < self.port.timeout:
            arrived += (line := self.port.read_until(b"\n"))
        return {"bytes": list(arrived), "milliseconds": 1000 * (self.port.board.seconds - started)}


class WebUsbStandIn(WebSerialStandIn):
    """Gives it a `navigator.usb` as well. `spoil` changes what the board gets when it is flashed."""

    def __init__(self, page, port):
        super().__init__(page, port)
        self.flashed, self.spoil = [], None
        page.expose_function("flashBoard", self._flash)
        page.add_init_script(path=Path(__file__).with_name("web_usb_stand_in.js"))

    def _flash(self, hex_text):
        self.flashed.append(hex_text)
        self.port = FaultyPort(board=Microbit(self.spoil(hex_text) if self.spoil else hex_text, seed=1))
        self.port.timeout = 0.02
