"""What docs/lessons.md says that pupils find, step by step."""

import re
from pathlib import Path

from playwright.sync_api import expect

from bitflow_host.emulator import EmulatedSerial, Microbit
from page_steps import SLOW, answer, bars, end_of_training, make, paste, train, type_in_try
from web_browser import check_accessibility, go_to, put_in_box, saved

pytest_plugins = ["web_fixtures", "page_fixtures"]
LESSONS = (Path(__file__).parent.parent / "docs" / "lessons.md").read_text(encoding="utf-8")
BUTTON_PROGRAM, ANSWERING_PROGRAM = re.findall(r"```python\n(.*?)```", LESSONS, re.DOTALL)


def quoted(words):
    """So that a test cannot go on passing with words that the lesson no longer uses."""
    assert f'"{words}"' in LESSONS
    return words


def write(page):
    page.click("#try-write")
    expect(page.locator("#try-view")).to_have_attribute("aria-busy", "false", timeout=SLOW)
    return page.text_content("#try-chosen .written")


def board_with(page, program):
    go_to(page, "code")
    put_in_box(page, program)
    go_to(page, "carry")
    page.check("#with-program")
    return EmulatedSerial(Microbit(saved(page, page.locator("#download-hex")).decode()), 30)


def test_lesson_1(workshop):
    page = workshop
    make(page, "prose")
    page.fill("#boxes textarea", "Oluwaseun and the hippopotamus")
    page.click("#read")
    expect(page.locator("#reading-status")).to_contain_text("too little to learn from", timeout=SLOW)
    tokens = page.locator("#documents .token").all_text_contents()
    assert 1 < tokens.index(" and") == tokens.index(" the") - 1 < len(tokens) - 3
    check_accessibility(page)
    page.click("#read")

    go_to(page, "try")
    page.select_option("#try-model", "base")
    assert bars(page, quoted("Once upon a"))[0][1] > 0.9
    unsure = bars(page, quoted("She opened the box and saw a"))
    assert unsure[0][1] < 0.35 and any(piece != word for piece, _, word in unsure)
    after = [word for _, _, word in bars(page, quoted("The capital of France is"))]
    assert " a" in after and " the" in after and " Paris" not in after

    first = bars(page, quoted("The dog"))
    page.locator("#try-chosen button[data-piece]").first.click()
    expect(page.locator("#try-prompt")).to_have_value("The dog" + first[0][2])
    page.fill("#try-temperature", "2")
    assert bars(page, "The dog")[0][1] < 0.05
    page.fill("#try-temperature", "0")
    assert bars(page, "The dog")[0][1] == 1
    assert len(text := write(page)) > 20 and write(page) == text


def test_lesson_2(workshop):
    page = workshop
    go_to(page, "choose")
    page.click("#example-list")
    expect(page.locator("#samples-title")).to_have_text("As it learns", timeout=SLOW)
    first = page.locator("#samples p").first.inner_text()
    end_of_training(page)
    last = page.locator("#samples p").all_inner_texts()
    assert "?" not in first and sum(text.startswith("Wh") and "?" in text for text in last) >= 0.7 * len(last)
    start, end = map(float, re.findall(r"\d+(?:\.\d)?", page.get_attribute("#curve", "aria-label")))
    assert end < start / 2

    go_to(page, "try")
    (piece, share, _), *_ = bars(page, quoted("What do you"))
    assert piece == " call" and share > 0.9
    assert all(word != " call" or share < 0.1 for _, share, word in bars(page, "What do you", "#try-base"))
    page.click("#try-write")
    expect(page.locator("#try-chosen .badge")).to_have_text(re.compile("new|copied"), timeout=SLOW)
    check_accessibility(page)
    assert " snail" not in [word for _, _, word in bars(page, quoted("The best pet is a"))]

    go_to(page, "text")
    page.click("#add-row")
    paste(page.locator("#boxes textarea").last, (quoted("The best pet is a snail.") + "\n") * 10)
    expect(page.locator("#text-plan")).to_contain_text("60 things", timeout=SLOW)
    train(page)
    copies = page.locator("#samples .copied").count()
    go_to(page, "try")
    for start_of_line in ("The best pet is a", quoted("The worst pet is a")):
        (_, share, word), *_ = bars(page, start_of_line)
        assert word == " snail" and share > 0.5

    page.fill("#closeness", "1")
    page.click("#retrain")
    end_of_training(page)
    assert page.locator("#samples .copied").count() > copies

    port = board_with(page, BUTTON_PROGRAM)
    port.board.run(2)
    port.board.click("a")
    assert port.read_until(b"\n").startswith((b"Wh", b"The best"))


def test_lesson_3(workshop):
    page, lunch, teacher = workshop, "Lunch is at half past twelve.", "Our teacher is Ms Maple."
    go_to(page, "choose")
    page.click("#example-pairs")
    end_of_training(page)
    go_to(page, "try")
    assert answer(page, quoted("what time is lunch")) == lunch
    counted = page.eval_on_selector_all("#try-words data", "all => all.map(it => [Number(it.value), it.textContent])")
    assert max(counted)[1] == "lunch"
    expect(page.locator("#try-nearest li").first).to_contain_text(lunch)
    check_accessibility(page)
    assert answer(page, quoted("why is the sky blue")) == "I don't know. Ask the teacher!"

    sunday, negative = quoted("When is lunch on Sunday?"), quoted("Who is not our teacher?")
    assert [answer(page, line) for line in (negative, sunday)] == [teacher, lunch]
    page.fill("#teach-new", no_school := quoted("There is no school on Sunday."))
    page.click("#teach")
    expect(page.locator("#try-answer")).to_have_text(no_school, timeout=SLOW)
    assert [answer(page, line) for line in ("When is lunch?", negative)] == [lunch, teacher]

    type_in_try(page, "where do we keep the animal food")
    wrong = page.locator("#try-picked li").filter(has=page.get_by_role("button")).filter(has=page.locator("span")).first
    taught = wrong.get_attribute("data-label")
    wrong.get_by_role("button").click()
    expect(page.locator("#try-answer")).to_have_text(taught, timeout=SLOW)

    port = board_with(page, ANSWERING_PROGRAM)
    port.read_until(b"Ask me: ")
    port.write(sunday.encode() + b"\r")
    assert no_school in port.read_until(b"Ask me: ").decode()
