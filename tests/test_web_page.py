"""The page in headless Chromium, against the real firmware on the emulator."""

import re
import signal
from dataclasses import replace

from playwright.sync_api import expect

from bitflow_host.build.shrink import firmware_files
from bitflow_host.client import Board, Sampling
from bitflow_host.client.conversation import Conversation
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import pack
from faulty_port import CHAT_MODEL, STORY_MODEL, FaultyPort
from random_models import random_model
from web_browser import (
    PHONE,
    WebSerialStandIn,
    bitflow_web,
    box_text,
    check_accessibility,
    expect_on_screen,
    finish,
    go_to,
    kept_programs,
    replies,
    run,
    say,
    set_sampling,
    start,
)

pytest_plugins = ["web_fixtures"]

MARKUP = b"<img src=x>"
PIECES = [MARKUP, b"\xc3", b"\xa9", b"%", b"|", b"\n", b" a", b"free=1"]
MARKUP_MODEL = replace(
    random_model(replace(STORY_MODEL.config, vocabulary_size=len(PIECES) + 3), vocabulary=Vocabulary.of(PIECES)),
    name="<b>bold</b>",
)
STUBBORN = """from microbit import *
import os
runs = os.size('runs') + 1 if 'runs' in os.listdir() else 1
with open('runs', 'w') as file:
    file.write('.' * runs)
print(runs)
display.show(Image.HAPPY)
was_shaken = False
while True:
    try:
        if button_a.was_pressed(): print('A')
        if button_b.was_pressed(): print('B')
        if not was_shaken and accelerometer.was_gesture('shake'): was_shaken = print('shake') or True
        sleep(20)
    except:
        pass
"""


def plug_in(page, address, port):
    stand_in = WebSerialStandIn(page, port)
    page.goto(address)
    return stand_in


def shown(text):
    return re.sub("[\x07\x1b]", "", text)


def at_the_prompt(*commands):
    port = FaultyPort()
    Board(port).info()
    port.timeout = 5
    for command in (b"\x03", *(command.encode() + b"\r" for command in commands)):
        port.write(command)
        port.read_until(b">>> ")
    return port


def ask_the_prompt(port, expression):
    port.timeout = 5
    port.write(b"\x03\x02")
    port.read_until(b">>> ")
    port.board.run(0.1)
    port.reset_input_buffer()
    port.write(expression.encode() + b"\r")
    return port.read_until(b"\r\n>>> ").split(b"\r\n")[-2].decode()


def test_the_emulated_board_has_a_face_and_cannot_be_locked(page, tmp_path):
    with Board(FaultyPort(MARKUP_MODEL)) as board:
        candidates = (board.ask("a|%", 40, Sampling(5, seed=seed)).read() for seed in range(100))
        varied = (reply for reply in candidates if len({token.expert for token in reply.tokens if token.text}) > 1)
        expected = next(reply for reply in varied if "é" in reply.text and MARKUP.decode() in reply.text)
    (tmp_path / "model.bin").write_bytes(pack(MARKUP_MODEL))

    with bitflow_web("--emulator", "--model", tmp_path / "model.bin") as (server, address):
        page.goto(address + "#talk")
        set_sampling(page, temperature=5, seed=expected.seed, tokens=40)
        assert "does not know 1 character" in say(page, "a|%")
        expect(page.locator("#board-status")).to_contain_text("emulated micro:bit with the <b>bold</b> model")
        tokens = page.eval_on_selector_all(
            "#transcript .token", "all => all.map(t => [t.textContent, t.title, getComputedStyle(t).backgroundColor])"
        )
        assert [token[:2] for token in tokens] == [[t.text, f"Expert {t.expert}"] for t in expected.tokens if t.text]
        colours = {(expert, colour) for _, expert, colour in tokens}
        assert 1 < len(colours) == len(dict(colours)) == len(set(dict(colours).values()))
        assert page.locator("#transcript img").count() == 0
        assert re.search(r"of board time\. It took [\d.]+ s here, as", page.inner_text("#clock"))
        go_to(page, "setup")
        assert not re.search("cable|drive|USB|Bluetooth", page.inner_text("main:visible"))

        go_to(page, "code")
        start(page, STUBBORN)
        expect(page.locator("#leds")).to_have_accessible_name("7 of 25 lights are on")
        page.click("#button-a")
        expect(page.locator("#output")).to_have_text("1 A")
        page.press("#button-b", "Enter")
        expect(page.locator("#output")).to_have_text("1 A B")
        page.click("#shake")
        expect(page.locator("#output")).to_have_text("1 A B shake")
        check_accessibility(page)
        page.click("#reset")
        expect(page.locator("#output")).to_have_text("2")
        page.click("#program-stop")
        assert finish(page, "program") == "Stopped."
        assert run(page, "import os\nprint('<i>', os.size('runs'), os.size('main.py') > 0)").startswith("Finished")
        expect(page.locator("#output")).to_have_text("<i> 2 True")

        start(page, "print(input('Name? '))\n1 / 0")
        expect(page.locator("#answer")).to_be_focused()
        page.click("#reset")  # now the board runs main.py by itself, with its own input()
        expect(page.locator("#answer")).to_be_focused()
        expect(page.locator("#output")).to_have_text("Name?")
        page.keyboard.type("Zoë\n")
        expect(page.locator("#program-status")).to_contain_text("would drop “ë”")
        page.keyboard.press("Backspace")
        page.keyboard.type("e\n")
        assert finish(page, "program").startswith("Line 2 went wrong: ZeroDivisionError")

        other = page.context.new_page()
        other.goto(address + "#code")
        other.click("#afresh")
        other.click("#connect")
        expect(other.locator("#board-status")).to_contain_text("Another page is using the board")
        page.click("#connect")
        assert run(other, "print('next pupil')").startswith("Finished")
        assert list(kept_programs(other).values()) == [b"print('next pupil')"]
        other.close()
        with page.expect_navigation():
            page.click("#clear")
            page.click("#question-yes")
        assert run(page, "import os\nprint('runs' in os.listdir())").startswith("Finished")
        expect(page.locator("#output")).to_have_text("False")
        assert len(kept_programs(page)) == 1

        go_to(page, "setup")
        page.get_by_role("button", name="Use chat").click()
        expect(page.locator("#board-status")).to_contain_text("with the chat model")
        expect(page.locator("#chat-warning")).to_be_visible()
        server.send_signal(signal.SIGINT)
        expect(page.locator("#board-status")).to_contain_text("lost bitflow web")
        assert server.wait(60) == 0


def test_a_story_gets_through_a_bad_cable(page, exported):
    port = at_the_prompt("typed = 42")
    expected = shown(Board(port).ask(" a cat ", 12, Sampling(0, seed=3)).read().text)
    port.write(b"\x03")
    port.stale_lines = [b"T:1 2m", b"INFO:firmware=0 model=stale checksum=00000000 vocabulary=9 free=1 kind=chat\r\n"]
    stand_in = plug_in(page, exported + "#talk", port)
    page.click("#connect")
    expect(page.locator("#board-status")).to_contain_text("a micro:bit with the random model")

    set_sampling(page, temperature=0, seed=3, tokens=12)
    page.evaluate("standInPort.overrun()")
    stand_in.write_faults = [(b"ASK:", lambda request: request.replace(b"seed=3", b"seed="))]
    port.spoil_token(3, lambda line: line.replace(b"ms", b"0ms"))
    assert say(page, " a cat ").startswith("Stopped at the limit of 12 tokens")
    assert replies(page) == [expected] and not stand_in.write_faults and not port.line_faults
    assert ask_the_prompt(port, "typed") == "42"  # so MicroPython was never restarted
    port.timeout = 0.02

    for _ in range(3):
        port.spoil_token(11, lambda line: b"")
    stand_in.writes.clear()
    assert "lost on the way" in say(page, " a cat " * 20)
    assert [len(data) > 64 for data in stand_in.writes if b"ASK:" in data] == [True, False, False]
    port.spoil_token(3, lambda line: port.board.reset() or line[:4])
    say(page, " a cat ")
    assert replies(page) == [expected]

    set_sampling(page, tokens=1024)
    port.spoil_token(12, lambda line: page.keyboard.press("Escape") or line)
    assert say(page, " a cat ").startswith("Stopped. Seed 3")
    assert replies(page)[0].startswith(expected)


def test_a_conversation_stays_on_the_board_and_outlives_a_restart(page, exported):
    port = FaultyPort(CHAT_MODEL)
    conversation = Conversation(Board(port), Sampling(seed=7), tokens=8)
    lines = ["hello", "a cat", "bye"]
    expected = [shown("".join(token.text for token in conversation.say(line))) for line in lines]
    stand_in = plug_in(page, exported + "#talk", port)
    set_sampling(page, seed=7, tokens=8)

    say(page, lines[0])
    say(page, lines[1])
    assert [b"keep=1" in data for data in stand_in.writes if b"ASK:" in data] == [False, True]
    port.board.reset()
    say(page, lines[2])
    assert replies(page) == expected
    assert page.locator("p.said").all_inner_texts() == lines

    page.click("#start-again")
    say(page, lines[0])
    assert replies(page) == expected[:1]


def test_a_pupils_program_is_checked_run_and_never_lost(page, exported):
    earlier = "# Zoë's \\ \"own\"\t\r\nfrom microbit import *\nwhile True:\n    print('.', end='')\n    sleep(99)\n"
    port = at_the_prompt(
        f"f=open('main.py','wb');f.write({earlier[:40].encode()})", f"f.write({earlier[40:]!r});f.close()"
    )
    port.write(b"\x04")
    page.set_viewport_size(PHONE)
    stand_in = plug_in(page, exported + "#code", port)
    page.click("#connect")
    expect(page.locator("#board-status")).to_contain_text("running another program")

    padding = "x = 1\n" * 60
    assert run(page, f"{padding}if x\n\n    print(x)\n{padding}").startswith("Line 61 needs a colon")
    expect(page.locator(".wrong-line")).to_have_text("if x")
    expect_on_screen(page, "#program-status")
    expect(page.locator(".wrong-line")).to_be_in_viewport()
    page.keyboard.type(":")
    expect(page.locator(".problem:visible, .wrong-line")).to_have_count(0)
    assert box_text(page) == f"{padding}if x:\n\n    print(x)\n{padding}"
    assert "has room for" in run(page, "#" * 20_000)

    awkward = "'); 1/0 # \\x04 <b>é😀</b> " * 3
    stand_in.write_faults = [(b"import bitflow\\n", lambda window: window.replace(b"import", b"imort"))]
    program = f'import bitflow\nprint(r"""{awkward}""")\nprint(list(bitflow.generate("a", 3, 1)) != [], __name__)\n'
    start(page, program + "print(input('Name? ') * 2)\nraise ValueError('one\\ntwo')\n")
    expect(page.get_by_label("Name?")).to_be_focused()
    expect_on_screen(page, "#answer")
    page.keyboard.type("Zoë\n")
    assert finish(page, "program") == "Line 5 went wrong: ValueError: one\ntwo"
    assert page.text_content("#output").startswith(f"{awkward}\nTrue __main__\nName? Zoë\nZoëZoë\nTraceback")
    assert not stand_in.write_faults
    assert max(map(len, stand_in.writes)) <= 128

    start(page, "print('looping')\nwhile True: pass\n")
    expect(page.locator("#output")).to_have_text("looping")
    page.click("#program-stop")
    assert finish(page, "program") == "Stopped."
    go_to(page, "talk")
    set_sampling(page, tokens=2)
    assert "Seed" in say(page, "a cat")

    go_to(page, "code")
    page.click("#restore")
    assert "default program is back" in finish(page, "program")
    assert kept_programs(page)["From the board"] == earlier.encode()
    assert ask_the_prompt(port, "open('main.py','rb').read()") == repr(firmware_files()["main.py"])


def test_a_data_log_is_cleared_only_if_the_pupil_agrees(page, exported):
    plug_in(page, exported + "#code", FaultyPort())
    assert run(page, "print('the log as a boat')\nraise SystemExit").startswith("Finished")
    assert run(page, "getattr(__import__('l' + 'og'), 'add')(a=1)").startswith("Finished")

    for answer, outcome in [("#question-no", "Nothing was changed"), ("#question-yes", "Finished")]:
        start(page, "print('next')")
        expect(page.locator("#question")).to_contain_text("has a data log")
        page.click(answer)
        assert finish(page, "program").startswith(outcome)


def test_an_endless_loop_is_drawn_in_a_bounded_space_a_few_times_a_second(page, exported):
    plug_in(page, exported + "#code", FaultyPort())
    start(page, "print('ready')\nfrom microbit import *\nwhile True: sleep(1000)")
    expect(page.locator("#output")).to_have_text("ready")
    drawings = page.evaluate(
        """async () => {
            let drawings = 0;
            new MutationObserver(() => drawings++).observe(document.getElementById("output"), { childList: true });
            for (let line = 0; line < 50_000; line += 10) {  // half a minute of the wire
                standInPort.receive(Array.from({ length: 10 }, (_, at) => `${line + at}\\r\\n`).join(""));
                if (line % 100 === 0) await new Promise((resolve) => scheduler.postTask(resolve));
            }
            return drawings;
        }"""
    )
    expect(page.locator("#output")).to_contain_text("49999")
    assert drawings < 250
    assert page.text_content("#output").split() == [str(line) for line in range(49_501, 50_000)]
