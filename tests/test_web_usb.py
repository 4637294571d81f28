"""One click to the board: the Foundation's own library, a stand-in for the USB chip, and the emulator behind that."""

import json
import re

from playwright.sync_api import expect

from faulty_port import CHAT_MODEL, STORY_MODEL, FaultyPort, hex_of
from record_replies import PATH
from web_browser import (
    WebUsbStandIn,
    check_accessibility,
    finish,
    go_to,
    kept_programs,
    replies,
    run,
    saved,
    say,
    set_sampling,
    start,
)
from web_mock_board import MockBoard

pytest_plugins = ["web_fixtures"]

REFUSE = "navigator.{}.{} = async () => {{ {}; throw new DOMException('None selected.', 'NotFoundError') }}; 0"
BLOCK_SERIAL, BLOCK_USB = REFUSE.format("serial", "requestPort", ""), REFUSE.format("usb", "requestDevice", "")
CANCEL_SERIAL = REFUSE.format("serial", "requestPort", "await new Promise((wake) => setTimeout(wake, 400))")
LOGGER = "import log\nlog.add(a=1)\nwith open('scores.txt', 'w') as file: file.write('Zoë')\n".encode()
STUBBORN = "from microbit import *\nprint('on')\nwhile True:\n    try:\n        sleep(20)\n    except:\n        pass\n"
# Only a reset can stop this, and only because the second run does not turn Ctrl-C off.
DEAF = """import micropython, os
if 'ran' not in os.listdir():
    with open('ran', 'w') as file: file.write('.')
    micropython.kbd_intr(-1)
"""


def use(page, model):
    page.get_by_role("button", name=f"Use {model}").first.click()


def test_one_click_saves_what_it_can_asks_about_the_rest_and_checks_the_model(page, exported):
    chip = WebUsbStandIn(page, first := FaultyPort(CHAT_MODEL, LOGGER))
    first.board.run(1.5)
    page.goto(exported + "#setup")
    status = page.locator("#setup-status")

    use(page, "random")
    expect(page.locator("#question")).to_contain_text(re.compile(r"has a data log\..*cannot save: scores\.txt"))
    page.click("#question-no")
    expect(status).to_have_text("Nothing on the board was changed.")
    assert not chip.flashed

    chip.spoil = lambda _: hex_of(CHAT_MODEL)
    use(page, "random")
    page.click("#question-yes")
    expect(status).to_contain_text("is not running its model")

    chip.spoil = None
    use(page, "random")  # there is nothing to lose now, so it does not ask
    expect(status).to_have_text("bitflow-random is on the board.")
    assert chip.flashed[-1] == hex_of(STORY_MODEL)
    check_accessibility(page)

    # The library by itself would spoil each half.
    (entry,) = [each for each in json.loads(PATH.read_text()) if each["name"] == "a character in two tokens"]
    go_to(page, "talk")
    set_sampling(page, seed=entry["arguments"]["seed"], tokens=entry["arguments"]["tokens"])
    say(page, entry["arguments"]["text"])
    assert replies(page) == [re.sub("[\x07\x1b]", "", entry["result"])]
    go_to(page, "code")
    assert list(kept_programs(page).values()) == [LOGGER]


def test_usb_stands_in_for_blocked_serial_and_stops_any_program(page, exported):
    chip = WebUsbStandIn(page, FaultyPort())
    page.goto(exported + "#code")
    page.evaluate(BLOCK_SERIAL)
    assert run(page, f"print('{'é' * 99}')").startswith("Finished")
    expect(page.locator("#output")).to_have_text("é" * 99)
    for program, resets in ((STUBBORN, 0), (DEAF + STUBBORN, 1)):
        start(page, program)
        expect(page.locator("#output")).to_have_text("on")
        page.click("#program-stop")
        assert (finish(page, "program"), chip.resets) == ("Stopped.", resets)


def test_a_hex_with_its_own_program_is_checked_and_left_running(page, exported):
    chip = WebUsbStandIn(page, FaultyPort())
    page.goto(exported + "#talk")
    put_on = """async (hex) => {
        const { Connection } = await import("./board/connection.js");
        const { putOnBoard } = await import("./board/flash.js");
        window.connection ??= new Connection(); // two would share the board's bytes
        const dialog = document.getElementById("question").closest("dialog");
        const asks = new Promise((_, fail) => new MutationObserver(fail).observe(dialog, { attributes: true }));
        return Promise.race([asks, putOnBoard(connection, { hex: async () => hex, name: "mine", hasProgram: true })]);
    }"""
    hex_text = hex_of(CHAT_MODEL, b"from microbit import *\ndisplay.show(Image.HAPPY)\n")
    assert page.evaluate(put_on, hex_text)
    chip.port.board.run(0.3)
    assert sum(map(bool, (level for row in chip.port.board.leds() for level in row))) == 7
    chip.spoil = lambda _: hex_of(STORY_MODEL)
    assert not page.evaluate(put_on, hex_text)
    expect(page.locator("#board-status")).to_contain_text("is not running its model")


def test_one_click_says_where_the_program_that_it_saved_has_gone(page, exported):
    WebUsbStandIn(page, FaultyPort(CHAT_MODEL, b"print('mine')\n"))
    page.goto(exported + "#setup")
    use(page, "random")
    expect(page.locator("#setup-status")).to_contain_text("under My programs")


def test_each_failure_names_its_own_cause(page, exported):
    chip = WebUsbStandIn(page, MockBoard("text"))
    page.goto(exported + "#setup")
    status = page.locator("#setup-status")

    page.evaluate(CANCEL_SERIAL)
    page.click("#connect")
    expect(page.locator("#board-status")).to_contain_text("No board was chosen")
    page.evaluate("standInChip.isClaimedElsewhere = true")
    use(page, "random")
    expect(status).to_contain_text("The board is busy")
    page.evaluate("standInChip.isClaimedElsewhere = false; standInChip.serialNumber = '9901'.padEnd(48, '0')")
    use(page, "random")
    expect(status).to_contain_text("micro:bit V1")

    page.evaluate("standInChip.serialNumber = '9906'.padEnd(48, '0')")
    use(page, "random")
    expect(page.locator("#question")).to_contain_text("such as one from MakeCode")  # it gives no prompt
    page.evaluate("standInChip.packetsBeforeUnplugging = 5000")
    page.click("#question-yes")
    expect(status).to_contain_text("did not all reach the board")
    assert not chip.flashed

    page.reload()
    page.evaluate(BLOCK_SERIAL + ";" + BLOCK_USB)
    page.click("#connect")
    expect(page.locator("#board-status")).to_contain_text("to SerialAskForUrls and WebUsbAskForUrls.")
    assert saved(page, page.get_by_role("button", name="Use random").first).decode() == hex_of(STORY_MODEL)
    expect(status).to_contain_text(re.compile("Drag it onto.*WebUsbAskForUrls"))


def test_an_ipad_is_told_about_the_cable_before_the_download(browser, exported):
    with browser.new_context(user_agent="Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) Safari/605.1.15") as context:
        context.add_init_script(
            "delete Navigator.prototype.usb; delete Navigator.prototype.serial;"
            "Object.defineProperty(navigator, 'maxTouchPoints', { value: 5 })"
        )
        (page := context.new_page()).goto(exported + "#setup")
        page.get_by_role("button", name="Download random").first.click()
        expect(page.locator("#question")).to_contain_text("with a USB cable")
        assert saved(page, page.locator("#question-yes")).decode() == hex_of(STORY_MODEL)
