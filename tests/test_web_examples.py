"""Code on the emulated board: an example with its model, and what one pupil leaves for the next."""

from playwright.sync_api import expect

from page_steps import SLOW, boxes
from web_browser import bitflow_web, check_accessibility, finish, go_to, kept_programs, run, say, start

pytest_plugins = ["web_fixtures"]


def test_an_example_gets_its_model_and_the_next_pupil_gets_neither(page):
    with bitflow_web("--emulator") as (_, address):
        page.goto(address + "#code")
        assert "went wrong" in run(page, "1 / 0")
        assert "needs a colon" in run(page, "if x\n  y")
        start(page, "print('on')\nwhile True: pass")
        expect(page.locator("#output")).to_have_text("on")
        page.keyboard.press("Escape")
        page.keyboard.press("Tab")
        expect(page.locator("#run")).to_be_focused()
        page.wait_for_timeout(500)
        expect(page.locator("#program-status")).to_have_text("Running…")
        page.keyboard.press("Escape")
        assert finish(page, "program") == "Stopped."
        assert list(kept_programs(page).values()) == [b"print('on')\nwhile True: pass"]

        page.select_option("#examples", "Lamp")
        page.click("#run")
        assert "needs another model" in finish(page, "program")
        expect(page.locator("#board-model")).to_contain_text("stories")
        check_accessibility(page)
        page.click("#use-example-model")
        expect(page.locator("#board-model")).to_contain_text("lamp", timeout=SLOW)
        expect(page.locator("#example-offer")).to_be_hidden()
        go_to(page, "talk")
        say(page, "turn the light off")
        expect(page.locator(".answer b")).to_have_text("off")
        go_to(page, "code")
        page.click("#run")
        page.fill("#answer", "switch on the lamp")
        page.press("#answer", "Enter")
        expect(page.locator("#leds")).to_have_accessible_name("25 of 25 lights are on")

        page.select_option("#examples", "Tune writer")
        page.click("#open-example-text")
        assert boxes(page)[0].startswith("c4:2")

        page.click("#next-pupil")
        page.click("#afresh")
        go_to(page, "code")
        page.click("#reset")
        expect(page.locator("#program-status")).to_contain_text("ready to talk")
        page.click("#run")
        finish(page, "program")
        expect(page.locator("#board-model")).to_contain_text("stories")
