"""Remakes docs/web.png from the shipped stories model: python tests/web_screenshot.py"""

from pathlib import Path

from bitflow_host.files import write_whole
from web_browser import CHROMEBOOK, bitflow_web, chromium, run

PROGRAM = """from microbit import *
import bitflow

display.show(Image.HAPPY)

# Change how the story starts.
start = "Once upon a time"
print(start, end="")
for piece in bitflow.generate(start, tokens=40, seed=1):
    print(piece, end="")
"""

if __name__ == "__main__":
    with bitflow_web("--emulator") as (_, address), chromium() as browser:
        page = browser.new_page(viewport=CHROMEBOOK)
        page.goto(address + "#code")
        page.fill("#program-name", "Happy story")
        run(page, PROGRAM)
        page.evaluate("document.activeElement.blur()")
        write_whole(Path(__file__).parent.parent / "docs" / "web.png", page.screenshot())
