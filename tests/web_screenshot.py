"""Remakes docs/web.png from the shipped stories model: python tests/web_screenshot.py"""

from pathlib import Path

from bitflow_host.files import write_whole
from web_browser import bitflow_web, chromium, say, set_sampling

if __name__ == "__main__":
    with bitflow_web("--emulator") as (_, address), chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.goto(address)
        set_sampling(page, seed=1, tokens=100)
        page.click("#settings summary")
        say(page, "Once upon a time")
        page.locator("#prompt").blur()
        write_whole(Path(__file__).parent.parent / "docs" / "web.png", page.screenshot(full_page=True))
