"""Remakes docs/web.png: python tests/web_screenshot.py"""

from pathlib import Path

from bitflow_host.files import write_whole
from web_browser import CHROMEBOOK, bitflow_web, chromium

if __name__ == "__main__":
    with bitflow_web("--emulator") as (_, address), chromium() as browser:
        page = browser.new_page(viewport=CHROMEBOOK)
        page.goto(address, wait_until="networkidle")
        page.fill("#desk-name", "Red table")
        page.evaluate("document.activeElement.blur()")
        write_whole(Path(__file__).parent.parent / "docs" / "web.png", page.screenshot())
