"""Finding the page's sentences in its source, and keeping each language's gettext catalogue in step with them.

`python -m bitflow_host.web.catalogue [LANGUAGE...]` updates every catalogue, and starts one for each language named.
"""

import ast
import re
import sys
from collections.abc import Iterator
from html.parser import HTMLParser

import tree_sitter_javascript
from babel.messages import Catalog, pofile
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from bitflow_host.web.board_facts import board_functions
from bitflow_host.web.folders import PAGE_FOLDER
from bitflow_host.web.languages import LANGUAGES_FOLDER, WORDED_ATTRIBUTES, read_catalogues

_JAVASCRIPT = Language(tree_sitter_javascript.language())  # Babel's own reader misses a call inside another
_CALLS = Query(_JAVASCRIPT, '(call_expression function: (identifier) @name (#any-of? @name "t" "rich" "plural")) @call')
_EMPTY_ELEMENTS = {"br", "hr", "img", "input", "link", "meta"}


def sentences() -> Catalog:
    catalogue = Catalog()
    markup = _MarkupSentences()
    markup.feed((PAGE_FOLDER / "index.html").read_text(encoding="utf-8"))
    for sentence in markup.found:
        catalogue.add(sentence, locations=[("index.html", 0)])
    for path in sorted(PAGE_FOLDER.rglob("*.js")):
        name = path.relative_to(PAGE_FOLDER).as_posix()
        for message in _sentences_in(name, path.read_bytes()) if name != "words.js" else []:
            catalogue.add(message, locations=[(name, 0)])
    for function in board_functions():
        catalogue.add(function["info"], locations=[("firmware/bitflow.py", 0)])
    return catalogue


def _sentences_in(name: str, source: bytes) -> Iterator[str | tuple[str, str]]:
    def literal(node: Node) -> str:
        text = source[node.start_byte : node.end_byte].decode()
        if node.type == "binary_expression" and node.children[1].type == "+":
            return literal(node.children[0]) + literal(node.children[2])
        if node.type != "string":
            raise ValueError(f"{name}, line {node.start_point.row + 1}: give the sentence in quotes, not {text}")
        return str(ast.literal_eval(text))  # the two languages quote alike

    for _, found in QueryCursor(_CALLS).matches(Parser(_JAVASCRIPT).parse(source).root_node):
        given = found["call"][0].children[-1].named_children
        yield (literal(given[0]), literal(given[1])) if found["name"][0].text == b"plural" else literal(given[0])


class _MarkupSentences(HTMLParser):
    """It cuts markup into sentences as `translateMarkup` in page/words.js does."""

    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []
        self._open: list[tuple[bool, list[str]]] = [(False, [])]  # whether to translate each element, and its text

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        is_inside_wanted, parent_text = self._open[-1]
        is_wanted = (is_inside_wanted or tag == "html") and ("translate", "no") not in attrs
        parent_text.append("\0")
        self.found += [value for name, value in attrs if is_wanted and value and name in WORDED_ATTRIBUTES]
        if tag not in _EMPTY_ELEMENTS:
            self._open.append((is_wanted, []))

    def handle_data(self, data: str) -> None:
        self._open[-1][1].append(data)

    def handle_endtag(self, tag: str) -> None:
        if tag not in _EMPTY_ELEMENTS:
            is_wanted, parts = self._open.pop()
            text = re.sub(r"[ \t\r\n]+", " ", "".join(parts)).strip(" \0")
            if is_wanted and re.search(r"[A-Za-z]{2}", text):
                self.found.append("".join(_numbered(text.split("\0"))))


def _numbered(parts: list[str]) -> Iterator[str]:
    for number, part in enumerate(parts):
        yield f"{{{number}}}{part}" if number else part


def update_catalogues(new_languages: list[str]) -> None:
    template = sentences()
    new = {code: Catalog(code.replace("-", "_"), project="BitFlow", header_comment="") for code in new_languages}
    for code, catalogue in (new | read_catalogues()).items():
        catalogue.update(template, update_creation_date=False)
        with (LANGUAGES_FOLDER / f"{code}.po").open("wb") as file:
            pofile.write_po(file, catalogue, width=120, include_lineno=False, ignore_obsolete=True)


if __name__ == "__main__":
    update_catalogues(sys.argv[1:])
