"""Choose and Text, as far as they go without the trainer."""

import json

import pytest
from playwright.sync_api import expect

from page_steps import STARTERS, boxes, make, open_file, train
from web_browser import CHROMEBOOK, PHONE, check_accessibility, expect_on_screen, go_to, saved

pytest_plugins = ["web_fixtures"]
TABLET = {"width": 768, "height": 1024}
KINDS = ["list", "prose", "pairs", "labels", "conversations"]


@pytest.fixture
def page(page, exported):
    page.context.route("**/downloads/*", lambda route: pytest.fail("The trainer was fetched."))
    page.goto(exported)
    return page


def type_in(page, kind, keys):
    make(page, kind)
    page.locator("#boxes textarea").first.focus()
    for at, part in enumerate(keys.split("\t")):
        if at:
            page.keyboard.press("Tab")
        page.keyboard.type(part)


def project(page):
    return json.loads(saved(page, page.locator("#save-text")))


@pytest.mark.parametrize("size", [CHROMEBOOK, TABLET, PHONE])
def test_every_kind_and_its_example_fit_the_screen(page, size):
    page.set_viewport_size(size)
    expect(page.locator("#makes h3")).to_have_count(len(KINDS) + 1)
    if size is not PHONE:
        expect_on_screen(page, *(f"#example-{kind}" for kind in KINDS), "#next-pupil", "#clear")
    else:
        page.click("#more")
        expect_on_screen(page, "#desk-name", "#next-pupil", "#clear", "nav a[href='#carry']")
    check_accessibility(page)
    make(page, "list")
    for name, starter in STARTERS.items():
        page.select_option("#starter", name)
        expect(page.locator("#kind")).to_have_value(starter["source"]["kind"])
        assert page.evaluate(
            "[...document.querySelectorAll('html, .view')].every(it => it.scrollWidth <= it.clientWidth)"
        )
        if size is CHROMEBOOK:
            expect_on_screen(page, "#to-train")
            check_accessibility(page)


def test_each_kind_is_typed_with_the_keyboard_alone_and_kept_while_another_is_open(page):
    typed = {
        "list": ("one\ntwo\n\nthree", [["one"], ["two"], [""], ["three"], [""]], "the 3 things"),
        "prose": ("It rained.\n\nA lot.", [["It rained.\n\nA lot."]], "your 4 words"),
        "pairs": ("Who?\nWhom?\tMe.\nWhy?\tSo.", [["Who?\nWhom?", "Me."], ["Why?", "So."], ["", ""]], "2 answers"),
        "labels": ("on\nlight\nlamp\toff\ndark", [["light\nlamp", "on"], ["dark", "off"]], "3 lines"),
        "conversations": ("Hi\nYo\nBye\nCiao\n", [["Hi", "Yo", "Bye", "Ciao", "", ""]], "1 conversation."),
    }
    for kind, (keys, _, plan) in typed.items():
        type_in(page, kind, keys)
        expect(page.locator("#text-plan")).to_contain_text(plan)
    page.reload()
    for kind, (_, rows, _) in typed.items():
        make(page, kind)
        assert project(page)["source"] == {"kind": kind, "rows": rows}


def test_whatever_replaces_a_text_can_be_undone(page):
    type_in(page, "pairs", "Who?\tMe.\nWhy?\tSo.")
    mine = boxes(page)
    for replace in (
        lambda: page.select_option("#starter", "jokes"),
        lambda: page.click("#start-empty"),
        lambda: page.select_option("#kind", "list"),
        lambda: page.get_by_role("button", name="Remove number 1").click(),
    ):
        replace()
        assert boxes(page) != mine
        page.get_by_role("button", name="Undo").click()
        assert boxes(page) == mine

    page.get_by_role("button", name="Remove number 1").click()
    page.get_by_label("Answer 1").fill("So there.")
    page.get_by_role("button", name="Undo").click()
    assert boxes(page) == [*mine[:3], "So there."]
    page.get_by_label("Answer 2").fill("So.")

    for kind in ("prose", "list", "conversations"):
        page.select_option("#kind", kind)
    assert boxes(page) == mine
    page.select_option("#starter", "jokes")
    page.select_option("#starter", "parrot")  # an example that was not changed is not worth keeping
    page.reload()
    page.get_by_role("button", name="Earlier work").click()
    check_accessibility(page)
    expect(page.locator("#kept pre")).to_have_text(
        ["User: Who? Assistant: Me. User: Why? Assistant: So.", "Who? → Me. Why? → So."]
    )
    page.get_by_role("button", name="Bring back").last.click()
    assert boxes(page) == mine
    page.get_by_role("button", name="Earlier work").click()
    page.get_by_role("button", name="Bring back").click()
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Earlier work").click()
    expect(page.locator("#kept pre")).to_contain_text("User: Who?")


def test_a_project_comes_back_whole_and_a_damaged_one_changes_nothing(page):
    type_in(page, "pairs", "Who?\tMe.")
    page.fill("#otherwise", "Pass.")
    go_to(page, "carry")
    page.check("#with-program")
    go_to(page, "text")
    record = project(page)
    assert record["name"] == "Desk-1-Answers-to-questions"
    type_in(page, "prose", "Mine.")
    odd_rows = record | {"source": {"kind": "pairs", "rows": [["Who?"]]}}
    for content, complaint in (
        ('{"bitflowProject": 1, "na', "damaged"),
        ('{"bitflowProject": 3}', "newer"),
        (json.dumps(odd_rows), "damaged"),
    ):
        open_file(page, "a.bitflow", content.encode())
        expect(page.locator("#text-status")).to_contain_text(complaint)
        assert boxes(page) == ["Mine."]
    open_file(page, "a.bitflow (1)", json.dumps(record).encode())
    expect(page.locator("#otherwise")).to_have_value("Pass.")
    assert project(page) == record
    go_to(page, "carry")
    expect(page.locator("#with-program")).to_be_checked()


def test_a_text_that_cannot_be_learnt_says_why(page):
    assert "First choose" in train(page)
    type_in(page, "pairs", "Who?\tMe.\nWhy?")
    page.click("#to-train")
    expect(page.get_by_label("Answer 2")).to_be_focused()
    assert "Each question needs an answer" in train(page)
    make(page, "prose")
    page.fill("#boxes textarea", "é" * 30_000)
    expect(page.locator("#text-plan")).to_contain_text("too much text")
    assert "too much text" in train(page)


def test_a_long_list_is_shown_a_page_at_a_time(page):
    make(page, "list")
    page.select_option("#starter", "dragon-names")
    names = [name for (name,) in STARTERS["dragon-names"]["source"]["rows"]]
    first = boxes(page)
    page.click("#add-row")
    page.keyboard.type("Last")
    assert first + boxes(page) == [*names, "Last"] and len(first) == 100
