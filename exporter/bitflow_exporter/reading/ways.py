"""The one place that decides how a text or a table was meant.

Each generator here yields the ways that fit, each with its reason. The first that is certain wins. If none is, the one
with the most evidence does, and a close rival is named or, among a table's columns, asked about.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import inf
from typing import NamedTuple

from bitflow_exporter.reading import lines, shapes, tables, turns
from bitflow_exporter.reading.columns import Choice, as_asked, named_pair
from bitflow_exporter.reading.delimited import delimited_table, separator_of_pairs
from bitflow_exporter.reading.options import Ambiguous, Found, Kind, Reading, Split
from bitflow_exporter.reading.records import is_json, json_table
from bitflow_exporter.reading.tables import Table
from bitflow_host.errors import BitFlowError, Remark

CERTAIN = inf


class Way(NamedTuple):
    kind: Kind | None  # None if only the documents can tell
    reason: str
    read: Callable[[], Found]
    evidence: float = CERTAIN  # for it, and against running text
    choice: Choice | None = None  # of a table's columns


def read_best_way(content: str | Table, reading: Reading) -> Found:
    remarks: list[Remark] = []
    ways = _of_text(content, reading, remarks) if isinstance(content, str) else _of_table(content, reading)
    best, *others = _ranked(ways)
    if others and isinstance(content, Table):
        raise content.columns.question([way.choice for way in (best, *others) if way.choice])
    found = best.read()
    return replace(found, remarks=remarks + found.remarks, how=found.how or best.reason, kind=found.kind or best.kind)


def _ranked(ways: Iterator[Way]) -> list[Way]:
    likely = []
    for way in ways:
        if way.evidence == CERTAIN:
            return [way]
        likely.append(way)
    return sorted(likely, key=lambda way: -way.evidence)


def _of_text(text: str, reading: Reading, remarks: list[Remark]) -> Iterator[Way]:
    split = reading.split
    if reading.verbatim:
        if split is None and lines.END_MARKER.search(text):
            yield _at_markers(text)
        text = lines.END_MARKER.sub("\n\n", text)
        yield _cut(text, split or shapes.Shape(text).simple_split())

    text = lines.with_one_marker(text)
    if split is None:
        yield from _of_structured_text(text, reading)

    text, is_book, is_wrapped = lines.tidied(text, split != "lines", remarks)
    if lines.END_MARKER.search(text):
        yield _cut(lines.END_MARKER.sub("\n\n", text), split) if split else _at_markers(text)
    if split == "passages" or (is_book and is_wrapped and not split):
        yield _cut(text, "passages")

    sample = text[: lines.SAMPLE_CHARACTERS]
    if shapes.is_bulleted(sample):
        yield Way("list", "a list's items, without their bullets or numbers", partial(lines.bulleted, text, split))
    if split:
        yield _cut(text, split)
    if shapes.is_ruled(sample):
        yield Way(None, "split at lines such as ---", partial(lines.cut_at, lines.RULE, text))
    if shapes.is_run_on(sample):
        yield Way("list", "split at commas", partial(lines.cut_at, lines.COMMA, text))
    if not is_wrapped:
        shape = shapes.Shape(sample)
        if shape.has_verses():
            yield _cut(text, "paragraphs", 2)
        if shape.has_names() or shape.lines_stand_alone():
            yield _cut(text, "lines", 1)
    yield _cut(text, "passages", 0)


def _of_structured_text(text: str, reading: Reading) -> Iterator[Way]:
    def way(read: Callable[[], Found], reason: str = "") -> Way:
        def guarded() -> Found:
            try:
                return read()
            except Ambiguous:
                raise
            except BitFlowError as error:
                raise Ambiguous(error, "verbatim", [("", True)]) from error

        return Way(None, reason, guarded)

    if is_json(text):
        yield way(lambda: read_best_way(json_table(text, reading), reading))
    if reading.separator:
        yield way(lambda: read_best_way(delimited_table(text, reading), reading))
    if not reading.columns and turns.is_dialogue(text):
        yield way(partial(turns.dialogue, text), "a label opens each turn")
    separator = separator_of_pairs(lines.END_MARKER.sub("", text[: lines.SAMPLE_CHARACTERS]))
    if separator or reading.columns:
        yield way(lambda: read_best_way(delimited_table(lines.END_MARKER.sub("", text), reading, separator), reading))


def _at_markers(text: str) -> Way:
    return Way(None, "split at <|endoftext|>", partial(lines.cut_at, lines.END_MARKER, text))


def _cut(text: str, split: Split, evidence: float = CERTAIN) -> Way:
    if split == "lines":
        return Way("list", "one item a line", partial(lines.cut_at, lines.LINE_BREAK, text), evidence)
    if split == "paragraphs":
        return Way("list", "split at blank lines", partial(lines.cut_at, lines.BLANK_LINES, text), evidence)
    reason = f"running text, cut into passages of up to {lines.PASSAGE_BYTES} bytes"
    return Way("prose", reason, partial(lines.passages, text), evidence)


def _of_table(table: Table, reading: Reading) -> Iterator[Way]:
    def way(choice: Choice, evidence: float = CERTAIN) -> Way:
        choice = columns.with_quiz(choice)
        return Way(None, columns.describe(choice), partial(tables.documents, table, choice, reading), evidence, choice)

    columns = table.columns
    if not columns.names:
        yield Way(None, "lists of turns", partial(tables.documents, table, Choice([]), reading))
    if reading.columns is not None:
        yield way(as_asked(columns.names, reading.columns))
    if not table.is_records and (speaker := columns.of_speakers()) is not None:
        yield Way(None, "", partial(tables.one_turn_a_row, table, speaker))
    if pair := named_pair(columns.names):
        yield way(pair)

    left, had_more = columns.worth_learning()
    if len(left) == 1:
        yield way(Choice([left]))
    text = columns.of_text(left)
    if text is not None and columns.are_only_about(text, left):
        yield way(Choice([[text]]))
    if len(left) == 2 and not (text is not None and columns.is_longest(text, left)):
        prompt, reply = columns.in_order(left)
        if columns.make_a_pair(prompt, reply, had_more):
            yield way(Choice([[prompt], [reply]]))
    other_pair = [left[0], left[-1]] if len(left) > 2 else left[::-1]
    for chosen in (left[:2], other_pair, [max(left, key=columns.length)]):
        yield way(Choice([[column] for column in chosen]), 0)
