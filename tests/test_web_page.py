"""The page in headless Chromium, against the real firmware on the emulator."""

import re
import signal
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from bitflow_host.build.shrink import firmware_files
from bitflow_host.client import Board, Sampling
from bitflow_host.client.conversation import Conversation
from bitflow_host.client.protocol import format_request
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import pack
from bitflow_host.web.site import export_site, site_files
from faulty_port import CHAT_MODEL, STORY_MODEL, FaultyPort
from random_models import random_model
from web_browser import WebSerialStandIn, bitflow_web, chromium, finish, say, set_sampling

MARKUP = b"<img src=x>"
PIECES = [MARKUP, b"\xc3", b"\xa9", b"%", b"|", b"\n", b" a", b"free=1"]
MARKUP_MODEL = replace(
    random_model(replace(STORY_MODEL.config, vocabulary_size=len(PIECES) + 3), vocabulary=Vocabulary.of(PIECES)),
    name="<b>bold</b>",
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        # This catches anything that the page tries to load from elsewhere, too.
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        yield page
    assert not faults


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The address of an export, in a subfolder of a plain file server."""
    root = tmp_path_factory.mktemp("host")
    export_site(root / "class" / "7b", site_files({"bitflow-random.hex": STORY_MODEL}, {}))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/class/7b/"
        server.shutdown()


def plug_in(page, address, port):
    stand_in = WebSerialStandIn(page, port)
    page.goto(address)
    return stand_in


def replies(page):
    return page.evaluate(
        "[...document.querySelectorAll('.reply')].map(p => [...p.querySelectorAll('.token')]"
        ".map(token => token.textContent).join(''))"
    )


def shown(text):
    return re.sub("[\x07\x1b]", "", text)


def run(page, program):
    page.fill("#program", program)
    page.press("#program", "Control+Enter")
    return finish(page, "program")


def test_the_bridge_serves_one_page_by_keyboard_on_a_phone(page, tmp_path):
    with Board(FaultyPort(MARKUP_MODEL)) as board:
        candidates = (board.ask("a|%", 40, Sampling(5, seed=seed)).read() for seed in range(100))
        expected = next(reply for reply in candidates if "é" in reply.text and MARKUP.decode() in reply.text)
    (tmp_path / "model.bin").write_bytes(pack(MARKUP_MODEL))
    page.set_viewport_size({"width": 320, "height": 640})

    with bitflow_web("--emulator", "--model", tmp_path / "model.bin") as (server, address):
        page.goto(address)
        set_sampling(page, temperature=5, seed=expected.seed, tokens=40)
        page.locator(".download").last.focus()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator("#board-status")).to_contain_text("emulated micro:bit with the <b>bold</b> model")
        page.keyboard.press("Tab")
        page.keyboard.type("a|%\n")
        assert "does not know 1 character" in finish(page, "talk")

        tokens = page.eval_on_selector_all(
            "#transcript .token", "all => all.map(t => [t.textContent, t.title, getComputedStyle(t).backgroundColor])"
        )
        assert [token[:2] for token in tokens] == [[t.text, f"Expert {t.expert}"] for t in expected.tokens if t.text]
        colours = {(expert, colour) for _, expert, colour in tokens}
        assert 1 < len(colours) == len(dict(colours)) == len(set(dict(colours).values()))
        assert page.locator("#transcript img").count() == 0
        assert int(page.inner_text("#speed")) > 0
        assert "Emulated" in page.inner_text("#clock")
        assert page.evaluate("document.documentElement.scrollWidth") == 320

        other = page.context.new_page()
        other.goto(address)
        other.click("#connect")
        expect(other.locator("#board-status")).to_contain_text("Another page is using the board")
        page.click("#connect")
        expect(page.locator("#board-status")).to_have_text("Not connected.")
        assert run(other, "print('<i>', 6 * 7, __name__)").startswith("Finished")
        assert other.text_content("#output").strip() == "<i> 42 __main__"

        server.send_signal(signal.SIGINT)
        expect(other.locator("#board-status")).to_contain_text("lost `bitflow web`")
        assert server.wait(60) == 0


def test_a_story_gets_through_a_bad_cable(page, exported):
    port = FaultyPort()
    expected = shown(Board(port).ask("a cat", 12, Sampling(0, seed=3)).read().text)
    port.stale_lines = [b"T:1 2m", b"INFO:firmware=0 model=stale checksum=00000000 vocabulary=9 free=1\r\n"]
    port.write(b"\x03")  # and the board is at the prompt
    plug_in(page, exported, port)
    with page.expect_download() as download:
        page.click(".download")
    assert download.value.path().read_bytes() == site_files({"x.hex": STORY_MODEL}, {})["x.hex"]
    page.click("#connect")
    expect(page.locator("#board-status")).to_contain_text("a micro:bit with the random model")

    set_sampling(page, temperature=0, seed=3, tokens=12)
    page.evaluate("standInPort.overrun()")
    port.request_faults = [lambda request: request.replace(b"cat", b"ct"), lambda request: b""]
    assert say(page, "a cat ").startswith("Stopped at the limit of 12 tokens")
    assert replies(page) == [expected]

    port.spoil_token(3, lambda line: b"")
    assert "lost on the way" in say(page, "a cat")
    port.spoil_token(3, lambda line: port.board.reset() or line[:4])
    assert "restarted" in say(page, "a cat")
    assert "too long" in say(page, "é" * 1100)

    set_sampling(page, tokens=1024)
    page.fill("#prompt", "a cat")
    port.spoil_token(12, lambda line: page.keyboard.press("Escape") or line)
    page.click("#write")
    assert finish(page, "talk").startswith("Stopped. Seed 3")
    assert replies(page)[0].startswith(expected)

    port.spoil_token(3, lambda line: setattr(port, "is_plugged_in", False) or line)
    port.timeout = 0.001  # a line in each turn, so that the cable is not pulled in the middle of one
    assert "unplugged" in say(page, "a cat")
    port.is_plugged_in, port.timeout = True, 0.02
    set_sampling(page, tokens=12)
    say(page, "a cat")
    assert replies(page) == [expected]


def test_a_conversation_stays_on_the_board_and_outlives_a_restart(page, exported):
    port = FaultyPort(CHAT_MODEL)
    conversation = Conversation(Board(port), Sampling(seed=7), tokens=8)
    lines = ["hello", "a cat", "bye"]
    expected = [shown("".join(token.text for token in conversation.say(line))) for line in lines]
    plug_in(page, exported, port)
    set_sampling(page, seed=7, tokens=8)
    port.requests.clear()

    say(page, lines[0])
    say(page, lines[1])
    assert [b"keep=1" in request for request in port.requests] == [False, True]
    port.board.reset()
    say(page, lines[2])
    assert replies(page) == expected
    assert page.locator("p.said").all_inner_texts() == lines

    page.click("#start-again")
    say(page, lines[0])
    assert replies(page) == expected[:1]


def test_a_pupils_program_is_checked_run_and_never_lost(page, exported):
    earlier = "# Zoë's \\ \"own\"\t\r\nfrom microbit import *\nwhile True:\n    print('.', end='')\n    sleep(99)\n"
    port = FaultyPort()
    Board(port).info()
    port.timeout = 5
    port.write(b"\x03")
    port.read_until(b">>> ")
    for command in (f"f=open('main.py','wb');f.write({earlier[:40].encode()})", f"f.write({earlier[40:]!r});f.close()"):
        port.write(command.encode() + b"\r")
        port.read_until(b">>> ")
    port.write(b"\x04")
    stand_in = plug_in(page, exported, port)
    page.click("#connect")
    expect(page.locator("#board-status")).to_contain_text("running another program")

    assert re.match("Line 2 has a mistake.*f-strings", run(page, "print('ran')\nprint(f'{1}')\n"))
    assert "has room for" in run(page, "#" * 12_000)
    expect(page.locator("#shelf")).to_be_hidden()

    awkward = "'); 1/0 # \\x04 \x03\x04\x02 <b>é😀</b> " * 3
    stand_in.write_faults = [(b"b.extend", lambda command: command.replace(b"import", b"imort"))]
    program = f'import bitflow\nprint(r"""{awkward}""")\nprint(list(bitflow.generate("a", 3, 1)) != [])\n'
    page.fill("#program", program + "print(input('Name? ') * 2)\n[][1]\n")
    page.click("#run")
    expect(page.locator("#output")).to_contain_text("Name?")
    page.fill("#answer", "Al")
    page.press("#answer", "Enter")
    expect(page.locator("#program-status")).to_contain_text("Line 5 went wrong: IndexError")
    printed = re.sub("[\x02-\x04]", "", awkward) + "\nTrue\nName? Al\nAlAl\nTraceback"
    assert page.text_content("#output").startswith(printed)
    assert not stand_in.write_faults
    assert stand_in.longest_repl_write < 128

    looping = "print('looping')\nwhile True: pass\n"
    page.fill("#program", looping)
    page.click("#run")
    expect(page.locator("#output")).to_have_text("looping")
    page.click("#program-stop")
    assert finish(page, "program") == "Stopped."
    set_sampling(page, tokens=2)
    assert "Seed" in say(page, "a cat")

    page.fill("#program", "something else")
    page.click("#restore")
    assert "kept below" in finish(page, "program")
    page.reload()
    expect(page.locator("#program")).to_have_value("something else")
    for entry, program in zip(page.locator("#kept details").all(), [looping, earlier], strict=True):
        entry.locator("summary").click()
        with page.expect_download() as download:
            entry.get_by_text("Download").click()
        assert download.value.path().read_bytes() == program.encode()
    port.timeout = 5
    port.write(b"\x03\rprint(open('main.py','rb').read())\r")
    assert repr(firmware_files()["main.py"]).encode() in port.read_until(b"serve()'")


def test_a_data_log_is_cleared_only_if_the_pupil_agrees(page, exported):
    stand_in = plug_in(page, exported, FaultyPort())
    padding = "# a long program\n" * 520
    assert run(page, f"{padding}import log\nlog.add(a=1)\n").startswith("Finished")

    page.click("#restore")  # with no listener, a dialog is dismissed
    assert "MY_DATA.HTM" in finish(page, "program")
    assert run(page, f"{padding}print('next')").startswith("Nothing was changed")
    expect(page.locator("#shelf")).to_be_hidden()

    page.once("dialog", lambda dialog: dialog.accept())
    assert run(page, "print('next')").startswith("Finished")
    assert run(page, "print('last')").startswith("Finished")
    assert stand_in.longest_repl_write < 128


def test_what_the_page_packs_and_parses_agrees_with_python(page, exported):
    page.add_init_script("delete Navigator.prototype.serial")
    page.goto(exported)
    expect(page.locator("#board-status")).to_contain_text("Use Chrome or Edge")

    @given(st.text(max_size=60), st.integers(0, 2**32 - 1), st.booleans(), st.binary(max_size=300))
    def check(text, seed, keep, data):
        request, commands, parsed = page.evaluate(
            """async ([request, keep, bytes, literal]) => {
                const { formatRequest } = await import("./protocol.js");
                const { uploadCommands, fromLiteral } = await import("./programs.js");
                return [formatRequest(request, keep), uploadCommands(bytes), fromLiteral(literal)];
            }""",
            [{"text": text, "tokens": 5, "temperature": 0.5, "seed": seed}, keep, data.decode("latin-1"), repr(data)],
        )
        assert request.encode("latin-1") == format_request(text, 5, Sampling(0.5, seed=seed), keep)
        uploaded = bytearray()
        for command in commands:
            assert len(command) < 128 and command.isascii() and command.isprintable()
            exec(command, {"b": uploaded})
        assert uploaded == data == parsed.encode("latin-1")

    check()
