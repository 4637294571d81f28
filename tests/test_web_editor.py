"""The program box, with no board."""

import pytest
from playwright.sync_api import expect

from bitflow_host.files import FIRMWARE_FOLDER
from web_browser import box_text, check_accessibility, kept_programs, put_in_box, run

pytest_plugins = ["web_fixtures"]


@pytest.fixture
def page(page, exported):
    page.add_init_script("delete Navigator.prototype.serial; delete Navigator.prototype.usb")
    page.goto(exported + "#code")
    return page


def test_it_indents_colours_completes_and_lets_the_keyboard_out(page):
    put_in_box(page, "import bitflow")
    page.keyboard.type("\nif True:\nbitflow.gen")
    expect(page.get_by_role("option", name="generate")).to_contain_text("(prompt, tokens")
    page.wait_for_timeout(100)  # a list that has only just opened takes no keys
    page.keyboard.type("\n()\n")
    for key in ("Tab", " ", "x"):
        page.keyboard.press(key)
    expect(page.locator("#program-status")).to_be_empty()
    expect(page.locator(".cm-lineNumbers")).to_contain_text("1234")
    assert len(set(page.eval_on_selector_all(".cm-line span", "all => all.map(s => getComputedStyle(s).color)"))) > 2
    check_accessibility(page)
    page.keyboard.press("Escape")
    page.keyboard.press("Tab")
    expect(page.locator("#run")).to_be_focused()
    assert box_text(page) == "import bitflow\nif True:\n    bitflow.generate()\n         x"


def test_nothing_that_was_in_the_box_is_lost(page, tmp_path):
    run(page, "found_no_board = 1")
    programs = ["import radio\nprint(1)", "import radio\nprint(1)\nprint(2)", "a = 1", "a = 2", "never_run = 1"]
    for name, program in zip(["", "", "Dice/1", "Dice/1", "Dice/1"], programs, strict=True):
        page.fill("#program-name", name)
        put_in_box(page, program)
        page.select_option("#examples", "Name inventor")
    page.get_by_label("Your program", exact=True).press("Control+z")
    expect(page.locator("#program-name")).to_have_value("Dice/1")
    page.keyboard.press("Control+Shift+Z")
    expect(page.locator("#program-name")).to_have_value("Name inventor")
    assert box_text(page) == (FIRMWARE_FOLDER.parent / "examples" / "name_inventor.py").read_text(encoding="utf-8")

    (tmp_path / "mine.py").write_bytes("\ufeffé = 1\r\nb = 2\r\n".encode())
    page.set_input_files("#program-file", tmp_path / "mine.py")
    expect(page.locator("#program-name")).to_have_value("mine")
    (tmp_path / "old.py").write_bytes("é = 1".encode("cp1252"))
    page.set_input_files("#program-file", tmp_path / "old.py")
    expect(page.locator("#program-status")).to_contain_text("old.py is not UTF-8")

    page.click("#open-shelf")
    check_accessibility(page)
    page.get_by_role("button", name="Bring back: print(2)").click()
    assert box_text(page) == "import radio\nprint(1)\nprint(2)"
    page.reload()
    assert kept_programs(page) == {
        "mine": "é = 1\nb = 2\n".encode(),
        "Dice/1 (3)": b"never_run = 1",
        "Dice/1 (2)": b"a = 2",
        "Dice/1": b"a = 1",
        "print(1)": b"import radio\nprint(1)",
        "print(2)": b"import radio\nprint(1)\nprint(2)",
    }


def test_what_a_worksheet_did_is_named_and_fixed(page):
    pasted = '# it’s fine – here\nif 3 – 1:\n\xa0\xa0print(“It’s 5–6”, ‘don’t’, "a “b” c")\u200b\nx = "hi”\n'
    message = run(page, pasted)
    assert all(words in message for words in ("line 2", "a dash", "no-break space", "curly quote", "invisible"))
    expect(page.locator(".wrong-line")).to_have_text("if 3 – 1:")
    page.click("#fix")
    expect(page.locator(".problem:visible")).to_have_count(1)  # the browser still cannot reach a board
    assert box_text(page) == '# it’s fine – here\nif 3 - 1:\n  print("It’s 5–6", \'don’t\', "a “b” c")\nx = "hi"\n'


def test_a_mistake_is_put_on_its_own_line(page):
    # Each program, the line that MicroPython 1.18 gives, and the start of the message.
    cases = [
        ("x = 1\nif x\n  print(1)", 3, "Line 2 needs a colon"),
        ("for i in x[1:]  # each: one\n\n  # note\n  print(1)", 4, "Line 1 needs a colon"),
        ("if (a and\n    b)\n  pass", 3, "Line 2 needs a colon"),
        ("x = 1\nwhile True", 3, "Line 2 needs a colon"),
        ("print('(', 1\nx = 2", 2, "Line 1 has a `(` that is never closed"),
        ("x = 'a\ny = 2", 1, "Line 1 has a quote"),
        ("x =\ny = 2", 2, "Line 1 is not finished"),
        ("if x:\nprint(1)", 2, "Line 1 ends with a colon"),
        ("from microbit import *\nif x = 1:\n  pass", 2, "Line 2 has a mistake"),
        ("x = [1 if a\n  else b,\n  2 3]", 3, "Line 3 has a mistake"),
        ("print(f'{1}')", 1, "Line 1 has an f-string"),
    ]
    explain = """async ([program, line]) => (await import("./code/mistakes.js")).explainSyntax(program,
        `Traceback (most recent call last):\\n  File "<stdin>", line ${line}\\nSyntaxError: invalid syntax\\n`)"""
    for program, line, start in cases:
        mistake = page.evaluate(explain, [program, line])
        assert mistake["message"].replace("\u2063", "`").startswith(start), program
        if "needs a colon" in start:
            compile(mistake["fix"]["text"] + " pass" * program.endswith("True"), "fixed", "exec")


def test_a_site_made_without_npm_has_a_plain_box(page, exported):
    page.goto(exported + "../plain/#code")
    put_in_box(page, "if “a”:\n")
    page.keyboard.press("Tab")
    page.keyboard.type("pass")
    page.click("#run")
    page.click("#fix")
    page.reload()
    assert box_text(page) == 'if "a":\n    pass'
