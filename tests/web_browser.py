"""What the page's tests share: headless Chromium, `bitflow web` as a user starts it, and a stand-in for Web Serial."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)  # only a failing test waits this long


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "The page's tests need `chromium` on PATH. On Debian: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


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


def finish(page, area):
    """Wait for the job that was just started in "talk" or "program" to end, and return what it says."""
    expect(page.locator(f"#{area}-stop")).to_be_disabled()
    return page.inner_text(f"#{area}-status")


def say(page, text):
    page.fill("#prompt", text)
    page.press("#prompt", "Enter")
    return finish(page, "talk")


def set_sampling(page, **values):
    page.evaluate("document.getElementById('settings').open = true")
    for field, value in values.items():
        page.fill(f"#{field}", str(value))


class WebSerialStandIn:
    """Gives a page a `navigator.serial` with `port`, a FaultyPort, behind it. The page's timers count board time."""

    def __init__(self, page, port):
        self.port = port
        self.write_faults = []  # (start, edit): edits the next write that starts so
        self.longest_repl_write = 0
        port.timeout = 0.02
        page.expose_function("exchangeWithBoard", self._exchange)
        page.add_init_script(path=Path(__file__).with_name("web_serial_stand_in.js"))

    def _exchange(self, writes):
        if not self.port.is_plugged_in:
            return None
        for data in map(bytes, writes):
            if self.write_faults and data.startswith(self.write_faults[0][0]):
                data = self.write_faults.pop(0)[1](data)
            if not data.startswith(b"ASK:"):
                self.longest_repl_write = max(self.longest_repl_write, len(data))
            self.port.write(data)
        started = self.port.board.seconds
        arrived = self.port.read_until(b"\n")
        while self.port.board.seconds - started < self.port.timeout and not arrived.endswith(b"\x04>"):
            arrived += self.port.read_until(b"\n")
        return {"bytes": list(arrived), "milliseconds": 1000 * (self.port.board.seconds - started)}
