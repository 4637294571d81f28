"""The one place that decides how a text or a table was meant.

Each generator here yields the ways that fit, each with its reason. The first that is certain wins. If none is, the one
with the most evidence does, and a close rival is named. A tie between a table's columns is asked about.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import inf
from typing import NamedTuple

from bitflow_exporter.reading import lines, pairs, shapes, tables, turns
from bitflow_exporter.reading.columns import Choice, as_asked, named_pair
from bitflow_exporter.reading.delimited import delimited_table, separator_of_pairs
from bitflow_exporter.reading.options import Ambiguous, Found, Kind, Reading, Split, flag
from bitflow_exporter.reading.records import is_json, json_table
from bitflow_exporter.reading.tables import Table
from bitflow_host.errors import BitFlowError, Remark, remark

# Evidence is in log-odds against running text. A layout, such as bullets, outweighs anything in the wording.
CERTAIN, LAYOUT, CLOSE = inf, 20.0, 1.5
_PAIRED: tuple[Kind, ...] = ("pairs", "labels", "conversations")


class Way(NamedTuple):
    kind: Kind | None  # None if only the documents can tell
    reason: str
    read: Callable[[], Found]
    evidence: float = CERTAIN
    option: str = ""  # that asks for it
    choice: Choice | None = None  # of a table's columns


def read_best_way(content: str | Table, reading: Reading) -> Found:
    remarks: list[Remark] = []
    ways = _of_text(content, reading, remarks) if isinstance(content, str) else _of_table(content, reading)
    best, *others = _ranked(ways)
    if isinstance(content, Table) and others and others[0].evidence == best.evidence:
        raise content.columns.question([way.choice for way in (best, *others) if way.choice])
    found = best.read()
    found = replace(found, remarks=remarks + found.remarks, how=found.how or best.reason, kind=found.kind or best.kind)
    rival = next((way for way in others if way.kind != best.kind and way.option), None)
    if rival and rival.evidence > best.evidence - CLOSE and not reading.wanted:
        message = f"This was a close choice. It could also be read as: {rival.reason} ({rival.option})."
        return replace(found, remarks=[*found.remarks, remark(message, "close_reading")], rival=rival.kind)
    return found


def _ranked(ways: Iterator[Way]) -> list[Way]:
    likely = []
    for way in ways:
        if way.evidence == CERTAIN:
            return [way]
        likely.append(way)
    return sorted(likely, key=lambda way: -way.evidence)


def _of_text(text: str, reading: Reading, remarks: list[Remark]) -> Iterator[Way]:
    split, wanted = reading.split, reading.wanted
    if reading.verbatim:
        if split is None and lines.END_MARKER.search(text):
            yield _at_markers(text)
        text = lines.END_MARKER.sub("\n\n", text)
        yield _cut(text, split or shapes.Shape(text).simple_split())

    text = lines.with_one_marker(text)
    yield from map(_or_verbatim, _of_marked_text(text, reading))
    if split == "pairs":
        yield _cut(text, split)
    if wanted in _PAIRED and not split:
        yield from _of_wanted_pairs(text, reading)

    text, is_book, is_wrapped = lines.tidied(text, split != "lines" and wanted != "labels", remarks)
    if lines.END_MARKER.search(text):
        yield _cut(lines.END_MARKER.sub("\n\n", text), split) if split else _at_markers(text)
    if split == "passages" or (not split and (wanted == "prose" or (is_book and is_wrapped and not wanted))):
        yield _cut(text, "passages")

    sample = text[: lines.SAMPLE_CHARACTERS]
    if shapes.is_bulleted(sample):
        read = partial(lines.bulleted, text, split)
        evidence = CERTAIN if split else LAYOUT
        yield Way("list", "a list's items, without their bullets or numbers", read, evidence, "--split paragraphs")
    if split:
        yield _cut(text, split)
    if wanted == "labels":  # the label may be the file's name
        yield _cut(text, "lines", 0)
    else:
        yield from _of_unmarked_text(text, shapes.Shape(sample), is_wrapped, reading)


def _of_marked_text(text: str, reading: Reading) -> Iterator[Way]:
    """Ways that the text declares, with marks that prose does not have."""

    def as_table(make: Callable[[], Table]) -> Way:
        return Way(None, "", lambda: read_best_way(make(), reading))

    opening, wanted = lines.opening(text), reading.wanted
    if not (reading.columns or reading.separator) and (head := turns.head_of_messages(opening)):
        yield Way(None, "", lambda: turns.chat_messages(turns.exported(text, head), "line", wanted in _PAIRED))
    if reading.split not in (None, "pairs"):
        return
    if is_json(text):
        yield as_table(partial(json_table, text, reading))
    if reading.separator:
        yield as_table(partial(delimited_table, text, reading))
    if not reading.columns and wanted != "prose":
        if pairs.is_fast_text(opening):
            yield Way("labels", "each line has its __label__", partial(pairs.fast_text, text))
        if pairs.RASA_INTENT.search(opening):
            yield Way("labels", "each intent is a label", partial(pairs.under_headings, text))
        if pairs.is_dialogue(opening):
            yield Way(None, "a label opens each turn", partial(pairs.dialogue, text))
    is_free = not (reading.columns or reading.split or lines.END_MARKER.search(opening))
    if is_free and wanted in (None, "list") and (start := shapes.start_of_blocks(opening)):
        yield Way("list", "blocks that each begin alike", partial(lines.blocks, start, text))
    separator = separator_of_pairs(lines.END_MARKER.sub("", opening))
    is_table = separator and not reading.split and (wanted not in ("list", "prose") or separator in "\t,;")
    if is_table or reading.columns:
        yield as_table(lambda: delimited_table(lines.END_MARKER.sub("", text), reading, separator))
    if (reading.split or wanted in ("pairs", "conversations")) and (speakers := pairs.two_speakers(opening)):
        yield _by_speakers(text, speakers)


def _or_verbatim(way: Way) -> Way:
    def read() -> Found:
        try:
            return way.read()
        except Ambiguous:
            raise
        except BitFlowError as error:
            raise Ambiguous(error, "verbatim", [("", True)]) from error

    return way._replace(read=read)


def _of_wanted_pairs(text: str, reading: Reading) -> Iterator[Way]:
    """Ways that would be too wild a guess, had the user not asked for pairs or labels."""
    opening = lines.opening(text)
    marks, wanted = pairs.loose_marks(opening), reading.wanted
    if wanted == "labels":
        if cut := shapes.label_cut(opening, is_asked=True):
            yield _in_two(text, reading, "labels", *cut)
        if len({label for _, label in pairs.under_headings(text).documents}) > 1:
            yield Way("labels", "each heading is a label", partial(pairs.under_headings, text))
    sample = pairs.alternate_lines(opening)
    alternate = _cut(text, "pairs")._replace(read=partial(pairs.alternate_lines, text, wanted == "conversations"))
    if wanted == "conversations" or shapes.are_questions_and_answers(sample):
        yield alternate
    if marks:
        yield _in_two(text, reading, "pairs", marks[0], at_last=wanted == "labels" and marks[0] == ", ")
    if wanted == "pairs" and shapes.may_be_pairs(sample.documents, opening):
        yield alternate


def _of_unmarked_text(text: str, shape: shapes.Shape, is_wrapped: bool, reading: Reading) -> Iterator[Way]:
    opening, wanted, title = lines.opening(text), reading.wanted, shape.title()
    if shape.is_ruled():
        yield Way(None, "split at lines such as ---", partial(lines.cut_at, lines.RULE, text), LAYOUT)
    if shape.is_run_on():
        yield Way("list", "split at commas", partial(lines.cut_at, lines.COMMA, text))
    if has_verses := not is_wrapped and (shape.has_verses() or shape.begins_alike()):
        if shape.has_titled_verses():
            yield Way("list", "each under its title", partial(lines.cut_at, lines.BEFORE_TITLE, text), LAYOUT)
        yield _cut(text, "paragraphs", LAYOUT, title)

    if not wanted and (speakers := pairs.two_speakers(opening)):
        # With few questions it may be a scene for two, as it is if each name has a line to itself.
        asks = shapes.share_of_questions(pairs.named_dialogue(opening, speakers).documents) >= 0.5
        if asks or not shape.is_script():
            yield _by_speakers(text, speakers, LAYOUT + 2 * CLOSE)
            yield _cut(text, "passages", 0 if asks else LAYOUT + 1.5 * CLOSE)
    if not wanted and (cut := shapes.label_cut(opening, is_asked=False)):
        yield _in_two(text, reading, "labels", *cut)
    if shapes.are_questions_and_answers(sample := pairs.alternate_lines(opening)):
        # A joke of two lines is set out just as a question and its answer are.
        is_likelier = shapes.share_of_plain_questions(sample.documents) >= 0.7 and not wanted
        is_tidy = shapes.share_of_short_answers(sample.documents) >= 0.8 or has_verses
        yield _cut(text, "pairs", LAYOUT * is_tidy + (1 if is_likelier else -1))

    as_list = -inf if is_wrapped else shape.evidence_of_a_list()
    if shape.is_signed():
        yield Way("list", "one item a line, each signed", partial(pairs.without_signatures, text))
    if wanted == "list":
        yield _cut(text, "paragraphs" if shape.has_blocks() else "lines", 0, title)
    elif as_list > -inf:
        yield _cut(text, "lines", as_list, title)
        for mark in [mark for mark in pairs.loose_marks(opening) if mark in (" - ", " – ", " = ") and as_list > 1]:
            yield _in_two(text, reading, "pairs", mark)._replace(evidence=as_list - 1, option=flag("separator", mark))
    yield _cut(text, "passages", -inf if wanted == "list" else 0)


def _at_markers(text: str) -> Way:
    return Way(None, "split at <|endoftext|>", partial(lines.cut_at, lines.END_MARKER, text))


def _by_speakers(text: str, speakers: tuple[str, str], evidence: float = CERTAIN) -> Way:
    return Way("pairs", "two speakers take turns", partial(pairs.named_dialogue, text, speakers), evidence)


def _cut(text: str, split: Split, evidence: float = CERTAIN, title: str = "") -> Way:
    passages = f"running text, cut into passages of up to {lines.PASSAGE_BYTES} bytes"
    way = {
        "lines": Way("list", "one item a line", partial(lines.cut_at, lines.LINE_BREAK, text, title)),
        "paragraphs": Way("list", "split at blank lines", partial(lines.cut_at, lines.BLANK_LINES, text, title)),
        "passages": Way("prose", passages, partial(lines.passages, text)),
        "pairs": Way("pairs", "prompts and replies on alternate lines", partial(pairs.alternate_lines, text)),
    }[split]
    return way._replace(evidence=evidence, option=f"--split {split}")


def _in_two(
    text: str, reading: Reading, kind: Kind, mark: str, at_last: bool = False, is_reversed: bool = False
) -> Way:
    def read() -> Found:
        table = tables.table_of(tables.filled_rows(pairs.cut_in_two(text, mark, at_last)), reading, mark)
        return tables.documents(table, Choice([[1], [0]] if is_reversed else [[0], [1]]), reading)

    return Way(kind, f"each line cut in two at {mark!r}", read)


def _of_table(table: Table, reading: Reading) -> Iterator[Way]:
    def way(choice: Choice, evidence: float = CERTAIN) -> Way:
        choice = columns.with_quiz(choice)
        is_labelled = len(choice.turns) == 2 and columns.roles.get(choice.turns[1][0]) == "label"
        read = partial(tables.documents, table, choice, reading)
        return Way("labels" if is_labelled else None, columns.describe(choice), read, evidence, choice=choice)

    columns, wants_labels = table.columns, reading.wanted == "labels"
    if not columns.names:
        yield Way(None, "lists of turns", partial(tables.documents, table, Choice([]), reading))
    if reading.columns is not None:
        yield way(as_asked(columns.names, reading.columns))
    if not table.is_records and (speaker := columns.of_speakers()) is not None:
        yield Way(None, "", partial(tables.one_turn_a_row, table, speaker))
    if len(columns.roles) == 1 and reading.wanted in (None, "pairs"):
        cells = columns.values[next(iter(columns.roles))]
        are_lines = not table.is_records and not any("\n" in cell for cell in cells)
        sample = pairs.alternate_lines("\n".join(cells) if are_lines else "")
        if reading.split == "pairs" or shapes.are_questions_and_answers(sample):
            yield Way("pairs", "prompts and replies in alternate rows", lambda: pairs.alternate_lines(table.as_text()))
    if columns.are_all_jokes():
        yield Way("list", "one item a cell", partial(tables.each_cell, table))
    if chat := columns.of_a_chat():
        yield Way(None, "", partial(tables.one_message_a_row, table, *chat, reading.wanted in _PAIRED))
    if pair := named_pair(columns.public_names(), wants_labels):
        yield way(pair)

    left, had_more = columns.worth_learning()
    line = max(left, key=columns.variety)
    labels = columns.of_few_values(line)
    if wants_labels:
        yield from (way(Choice([[line], [label]]), CERTAIN if len(labels) == 1 else 0) for label in labels)
        if labels:
            return
        if columns.are_one_for_each_label(left):
            yield Way("labels", "a column for each label", partial(tables.column_a_label, table, left))
    if len(left) == 1:
        yield way(Choice([left]))
    text = columns.of_text(left)
    if text is not None and columns.are_only_about(text, left) and not (reading.wanted in _PAIRED and len(left) == 2):
        yield way(Choice([[text]]))
    if len(left) == 2 and (reading.wanted in _PAIRED or text is None or not columns.is_longest(text, left)):
        prompt, reply = columns.in_order(left)
        if columns.make_a_pair(prompt, reply, had_more):
            yield way(Choice([[prompt], [reply]]))
    if len(left) == 2 and labels == left[1:] and not reading.wanted and reading.labels is None:
        alone = Choice([[line]])
        yield way(Choice([[line], labels]), 1)._replace(kind="labels")
        yield Way("list", "its lines alone", way(alone).read, 0, flag("columns", columns.argument(alone)))
        return
    other_pair = [left[0], left[-1]] if len(left) > 2 else left[::-1]
    for chosen in (left[:2], other_pair, [max(left, key=columns.length)]):
        yield way(Choice([[column] for column in chosen]), 0)
