"""What the page keeps in the browser: for whom, in which tab, and from release 0.2.0."""

from playwright.sync_api import expect

from web_browser import WebSerialStandIn, box_text, check_accessibility, go_to, kept_programs, put_in_box, say
from web_mock_board import MockBoard

pytest_plugins = ["web_fixtures"]

STORED = """async () => {
    const { listDesks } = await import("./storage.js");
    return (await listDesks()).length + localStorage.length;
}"""


def arrive(page, address, button):
    tab = page.context.new_page()
    tab.goto(address + "#code")
    tab.click(button)
    return tab


def store_as_before(page, address, entries):
    page.goto(address)
    expect(page.locator("#app")).to_be_visible()
    page.evaluate("(entries) => void Object.assign(localStorage, entries)", entries)
    page.goto("about:blank")


def test_the_next_pupil_sees_nothing_until_they_choose(page, exported):
    WebSerialStandIn(page, MockBoard("chat"))
    page.goto(exported + "#talk")
    say(page, "my secret")
    go_to(page, "code")
    put_in_box(page, "secret = 1")
    page.reload()
    assert box_text(page) == "secret = 1"

    page.goto("about:blank")
    page.goto(exported + "#code")  # the same tab, and no reload
    expect(page.locator("#go-on")).to_be_visible()
    assert "secret" not in page.content()
    check_accessibility(page)
    page.click("#afresh")
    expect(page.locator("#editor")).to_contain_text("import bitflow")
    put_in_box(page, "second = 2")
    page.reload()
    assert box_text(page) == "second = 2" and "secret" not in page.content()

    page.goto("about:blank")
    page.goto(exported + "#code")
    page.get_by_role("button", name="Desk 1").click()
    assert box_text(page) == "secret = 1"
    expect(page.locator("#transcript")).to_contain_text("my secret")


def test_a_desk_has_a_name_and_is_handed_over_from_its_tab(page, exported):
    page.goto(exported + "#code")
    put_in_box(page, "ours = 1")
    page.fill("#desk-name", "Amy & <Ben>")
    for name in ("Amy & <Ben>", ""):
        page.click("#next-pupil")
        page.fill("#arrival-name", name)
        page.click("#afresh")
        go_to(page, "code")
        assert box_text(page) != "ours = 1"
        put_in_box(page, "theirs = 2")
    expect(page.locator("#desk-name")).to_have_value("Desk 1")
    page.click("#next-pupil")
    expect(page.locator("#arrival-list bdi")).to_have_text(["Desk 1", "Amy & <Ben> (2)", "Amy & <Ben>"])
    page.locator("#arrival-list button").last.click()
    go_to(page, "code")
    assert box_text(page) == "ours = 1"


def test_two_tabs_keep_their_own_programs_until_everything_is_cleared(page, exported):
    page.goto(exported + "#code")
    put_in_box(page, "first = 1")
    second = arrive(page, exported, "#go-on")
    assert box_text(second) == "first = 1"
    expect(second.locator("#copy-made")).to_contain_text("this tab has a copy called “Desk 1 (2)”")
    put_in_box(second, "second = 2")
    for tab, program in [(page, "first = 1"), (second, "second = 2")]:
        tab.reload()
        assert box_text(tab) == program

    second.click("#clear")
    check_accessibility(second)
    second.keyboard.press("Enter")  # which is Cancel
    assert second.evaluate(STORED) == 2
    second.click("#clear")
    second.click("#question-yes")
    for tab in (second, page):
        expect(tab.locator("#editor")).to_contain_text("import bitflow")
        assert kept_programs(tab) == {}
    assert page.evaluate(STORED) == 0


def test_what_release_0_2_0_kept_opens_whole(page, exported):
    draft = "print('Zoë 😀')\n"
    kept = [b"# caf\xe9, not UTF-8\r\nx = 1\r\n", "print('é')".encode()]
    stored = {f"bitflow.kept.{1_760_000_000_000 + at}": data.decode("latin-1") for at, data in enumerate(kept)}
    store_as_before(page, exported, stored | {"bitflow.draft": draft, "other": "app"})
    page.goto(exported + "#code")
    page.click("#afresh")  # which must not lose it either

    tab = arrive(page, exported, "#go-on")
    assert box_text(tab) == draft
    assert kept_programs(tab) == {"From the board 2": kept[1], "From the board 1": kept[0]}
    assert tab.evaluate("Object.keys(localStorage)") == ["other"]


def test_a_browser_that_forbids_storage_says_so_and_keeps_the_old_work(page, exported):
    store_as_before(page, exported, {"bitflow.draft": "old = 1"})
    page.add_init_script("IDBFactory.prototype.open = () => { throw new DOMException('No.', 'SecurityError') }")
    page.goto(exported + "#code")
    page.click("#go-on")
    assert box_text(page) == "old = 1"
    put_in_box(page, "new = 2")
    expect(page.locator("#not-stored")).to_be_visible()
    assert page.evaluate("localStorage['bitflow.draft']") == "old = 1"
