"""Set up and Talk in headless Chromium, with a mock board."""

import re

import pytest
from playwright.sync_api import expect

from bitflow_host.client.protocol import LONGEST_REQUEST
from faulty_port import STORY_MODEL, hex_of
from web_browser import (
    CHROMEBOOK,
    PHONE,
    WebSerialStandIn,
    check_accessibility,
    expect_on_screen,
    finish,
    go_to,
    replies,
    saved,
    say,
    set_sampling,
)
from web_mock_board import MockBoard

pytest_plugins = ["web_fixtures"]
ANSWER = " Please tell a grown-up."


def connect(page, address, board):
    stand_in = WebSerialStandIn(page, board)
    page.goto(address + "#talk")
    page.dblclick("#connect", delay=150)
    expect(page.locator("#board-status")).to_contain_text("with the mock model")
    return stand_in


def test_lines_typed_during_an_answer_wait_their_turn(page, exported):
    board = MockBoard("chat")
    connect(page, exported, board)
    expect(page.locator("#connect")).to_have_text("Disconnect")
    board.hold_at = b"T:2"
    page.focus("#prompt")
    page.keyboard.type("I am sad\n\n")
    expect(page.locator(".answer")).to_have_text(" Please tell")
    page.keyboard.type("\nvery\nsad")
    board.hold_at = None
    assert finish(page, "talk").startswith("Finished")
    assert [request["text"] for request in board.asked] == ["I am sad", "very"]
    assert replies(page) == [ANSWER, ANSWER]
    expect(page.locator("#prompt")).to_have_value("sad")
    assert say(page, " ") == "Type something first."
    assert len(board.asked) == 2
    check_accessibility(page)


def test_lines_that_were_not_heard_go_back_in_the_box(page, exported):
    board = MockBoard("chat")
    connect(page, exported, board)
    board.hold_at = b"INFO"
    page.focus("#prompt")
    page.keyboard.type("one\ntwo\n")
    board.is_plugged_in = False
    assert "unplugged" in finish(page, "talk")
    expect(page.locator("#prompt")).to_have_value("one two")
    expect(page.locator(".turn")).to_have_count(0)

    board.is_plugged_in, board.hold_at = True, None
    page.click("#connect")
    expect(page.locator("#board-status")).to_contain_text("mock model")
    expect(page.locator(".problem:visible")).to_have_count(0)


def test_a_conversation_takes_a_new_seed_and_outlives_a_reload(page, exported):
    board = MockBoard("chat")
    connect(page, exported, board)
    set_sampling(page, seed=7)
    say(page, "a")
    assert "Seed 7 gives these answers again" in say(page, "b")
    set_sampling(page, seed=50)
    assert "Seed" not in say(page, "c")
    assert [request["seed"] for request in board.asked] == ["7", "8", "52"]

    page.reload()
    expect(page.locator("#chat-warning")).to_be_visible()
    assert replies(page) == [ANSWER] * 3
    say(page, "d")
    heard = [(request["text"], request["seed"], "keep" in request) for request in board.asked[3:]]
    assert heard == [("a", "7", False), ("b", "8", True), ("c", "52", True), ("d", "53", True)]

    page.click("#connect")
    page.click("#start-again")  # with no board
    page.reload()
    expect(page.locator("#prompt")).to_be_visible()
    assert replies(page) == []
    page.click("#earlier-conversations")
    assert saved(page, page.get_by_role("button", name="Save: mock: a")).decode().count(ANSWER) == 4


def test_a_conversation_waits_for_its_model_and_a_line_with_no_answer_outlives_a_reload(page, exported):
    board = MockBoard("chat")
    connect(page, exported, board)
    say(page, "hello")
    board.kind = "labels"
    say(page, "light")
    expect(page.locator("p.said")).to_have_text(["light"])
    page.reload()
    board.kind = "chat"
    say(page, "again")
    expect(page.locator("p.said")).to_have_text(["hello", "again"])

    board.hold_at = b"T:2"
    page.focus("#prompt")
    page.keyboard.type("one\ntwo\nthr")
    page.reload()
    expect(page.locator("#prompt")).to_have_value("one two thr")


def test_settings_and_lengths_are_read_as_they_were_meant(page, exported):
    board = MockBoard("text")
    connect(page, exported, board)
    set_sampling(page, temperature="0,5")
    say(page, " a cat ")
    assert (board.asked[0]["temp"], board.asked[0]["text"]) == ("0.5", " a cat ")
    assert page.text_content(".reply") == " a cat " + ANSWER

    set_sampling(page, tokens="1,000")
    assert "whole number from 1 to 1024" in say(page, "a cat")
    expect(page.locator("#tokens")).to_be_focused()
    set_sampling(page, tokens=5, seed=1)
    expect(page.locator(".problem:visible")).to_have_count(0)

    long = "é👍🏽|" * LONGEST_REQUEST
    over = int(re.search(r"Take ([\d,]+) letters", say(page, long))[1].replace(",", ""))
    letters = ["é", "👍🏽", "|"] * LONGEST_REQUEST
    assert "Take 1 letter off" in say(page, "".join(letters[: -over + 1]))
    assert say(page, "".join(letters[:-over])).startswith("Finished")
    assert len(board.asked) == 2

    say(page, "")
    assert board.asked[-1]["text"] == "Once upon a time"


def test_text_runs_the_way_of_most_of_its_letters(page, exported):
    board = MockBoard("text")
    connect(page, exported, board)
    say(page, "ليلى")
    expect(page.locator(".reply")).to_have_css("direction", "ltr")
    board.words = [" ذهبت", " إلى", " الحديقة"]
    say(page, "Ola")
    expect(page.locator(".reply")).to_have_css("direction", "rtl")


def test_a_model_of_labels_chooses(page, exported):
    connect(page, exported, MockBoard("labels"))
    say(page, "light please")
    say(page, "a banana")
    assert [text.strip() for text in page.locator(".answer").all_inner_texts()] == [
        "lights|on 97% sure",
        ANSWER.strip(),
    ]

    go_to(page, "code")  # whose first program is for a model that writes
    page.click("#use-asking-program")
    expect(page.locator("#editor")).to_contain_text("bitflow.reply")
    expect(page.locator("#example-offer")).to_be_hidden()


@pytest.mark.parametrize("size", [CHROMEBOOK, PHONE])
def test_the_newest_answer_and_the_status_are_on_screen(page, exported, size):
    page.set_viewport_size(size)
    connect(page, exported, MockBoard("chat"))
    for number in range(6):
        say(page, f"line {number}")
    expect_on_screen(page, ".answer", "#talk-status", "#board-status", "#prompt", "#write", "#chat-warning")
    set_sampling(page, seed=1)
    expect_on_screen(page, ".answer", "#prompt")
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]


def test_warnings_come_before_a_model_is_handed_out(page, exported):
    page.set_viewport_size(PHONE)
    page.add_init_script("delete Navigator.prototype.serial; delete Navigator.prototype.usb")
    page.goto(exported + "#setup")
    status = page.locator("#board-status")
    expect(status).to_contain_text("cannot connect to a board")
    expect_on_screen(page, "#board-status")
    assert status.bounding_box()["y"] < page.locator("#models button").first.bounding_box()["y"]
    assert "`" not in status.inner_text() and status.locator("code").inner_text() == "DefaultSerialGuardSetting"

    own, chat = page.locator("#models li").all()
    expect(own).to_contain_text("can repeat its text")
    expect(chat).to_contain_text("not a source of help or facts. Use it with an adult nearby")
    assert saved(page, own.locator("button")).decode() == hex_of(STORY_MODEL)
    check_accessibility(page)
    chat.locator("button").click()
    go_to(page, "talk")
    expect(page.locator("#prompt-label")).to_have_text("Say something")

    page.goto(exported + "../plain/#talk")  # whose first model is for chat
    expect(page.locator("#chat-warning")).to_contain_text("adult nearby")
