"""Every sentence of the page is in every language, and so is everything that Python can tell it."""

import ast
import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import bitflow_exporter
import bitflow_host
from bitflow_host.web.catalogue import sentences
from bitflow_host.web.folders import PAGE_FOLDER
from bitflow_host.web.languages import read_catalogues
from web_browser import CHROMEBOOK, PHONE, check_accessibility, go_to

pytest_plugins = ["web_fixtures"]

CATALOGUES = read_catalogues()
ENGLISH = [message.id for message in sentences() if message.id]
# The whole of each text and label on the page, apart from what pupils and programs wrote.
WORDS_SHOWN = """() => [...document.querySelectorAll("body *:not(textarea, pre, #editor *)")].flatMap((it) =>
    [it.textContent, ...["alt", "aria-label", "placeholder", "title"].map((name) => it.getAttribute(name)),
     ...[...it.childNodes].map((node) => node.data)]).map((text) => text?.trim().replace(/\\s+/g, " "))"""


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def marks(text):
    return set(re.findall(r"\{\w+\}", text)), text.count("`")


@pytest.mark.parametrize("language", CATALOGUES)
def test_no_sentence_is_missing_and_each_keeps_its_values(language):
    translated = {each.id: each.string for each in CATALOGUES[language] if not each.fuzzy}
    missing = [english for english in ENGLISH if not all(forms(translated.get(english) or ""))]
    assert not missing, "Run `make messages`, and translate these."
    for english in ENGLISH:
        allowed = [marks(form) for form in forms(english)]
        assert all(marks(form) in allowed for form in forms(translated[english])), english


@pytest.mark.parametrize("language", CATALOGUES)
def test_each_language_has_its_own_example_texts(language):
    english, own = (
        json.loads((PAGE_FOLDER / f"trainer/starters/{code}.json").read_bytes()) for code in ("en", language)
    )
    for first, second in zip(english, own, strict=True):
        assert (first["name"], first["source"]["kind"]) == (second["name"], second["source"]["kind"])
        assert second["source"]["rows"] and not [
            row for row in second["source"]["rows"] if row in first["source"]["rows"]
        ]


def test_the_page_has_words_for_each_code_that_python_gives():
    codes = set()
    for package in (bitflow_host, bitflow_exporter):
        for path in Path(package.__path__[0]).rglob("*.py"):
            for call in ast.walk(ast.parse(path.read_bytes())):
                match call:
                    case ast.Call(func=ast.Name("BitFlowError" | "remark"), args=[_, ast.Constant(code)]):
                        codes.add(code)
    tables = "".join((PAGE_FOLDER / name).read_text("utf-8") for name in ("trainer/remarks.js", "board/bridge.js"))
    assert {"no_text", "board_taken", "left_out"} <= codes
    assert codes - set(re.findall(r"^  (\w+):", tables, re.MULTILINE)) == set()


def test_the_page_follows_the_browser_and_then_the_menu(browser, exported):
    with browser.new_context(locale="de-AT", viewport=CHROMEBOOK, service_workers="block") as context:
        (page := context.new_page()).goto(exported)
        expect(page.locator("#translated")).to_have_text("Von einer KI übersetzt.")
        for view in ("text", "train", "try", "carry", "setup", "talk", "code"):
            go_to(page, view)
        changed = {each.id for each in CATALOGUES["de"] if each.id and each.id != each.string}
        assert not changed & set(page.evaluate(WORDS_SHOWN))
        check_accessibility(page)

        page.select_option("#language", "fr")
        expect(page.locator("#run")).to_have_text("Lancer")
        page.set_viewport_size(PHONE)
        assert page.evaluate("[document.documentElement.lang, document.documentElement.scrollWidth]") == ["fr", 360]
        worded = page.evaluate(
            """async () => {
                const { plural, t, withCode } = await import("./words.js");
                const lines = [0, 1, 2, 1201].map((count) => plural("{count} line", "{count} lines", { count }));
                return [...lines, withCode(t("Opened {file}.", { file: "<b>`{file}`$&" }))];
            }"""
        )
        assert worded == ["0 ligne", "1 ligne", "2 lignes", "1\u202f201 lignes", ["<b>`{file}`$& est ouvert."]]

        page.goto(exported + "../plain/?language=es#setup")  # the menu's choice was for the other site
        expect(page.locator("#setup-title")).to_have_text("Pon un modelo en el micro:bit")
