"""Cutting plain text into documents."""

import re
from itertools import pairwise
from statistics import fmean, median, mode, quantiles

from bitflow_exporter.reading.options import Split

PASSAGE_BYTES = 800
SAMPLE_CHARACTERS = 1_000_000  # what is looked at to tell the shape of a text
END_MARKER = re.compile(r"<\|endoftext\|>", re.IGNORECASE)
_OTHER_MARKERS = re.compile(r"<\|(?:(?:start|begin)_?of_?text|end_of_text|[bes]os|start)\|>", re.IGNORECASE)
# These have other uses, so they count only in a text that begins or ends with one.
_SHORT_MARKERS = re.compile(r"</?s>|<(?:[bes]os|start|end)>|\[(?:[BES]OS|START|END)\]", re.IGNORECASE)
_BLANK_LINES = re.compile(r"\n\s*\n")
_SENTENCE_ENDINGS = tuple(".!?:;,\"'”’)。！？，；」।؟")
_BREAKS = (b"\n\n", b"\n", b". ", "。".encode(), b" ")
# How a line begins if it goes on from the one before, in a few languages.
_GOES_ON = re.compile(
    r"(?:He|She|They|It|We|His|Her|Their|Then|But|And|So|Suddenly|Soon|Next|After|Finally|Now|Later|One day|Once"
    r"|Er|Sie|Dann|Aber|Und|Il|Elle|Ils|Puis|Mais|Et|Alors|Él|Ella|Entonces|Pero|Y|Luego|Он|Она|Они|Потом|Но|И)\b"
    r"|[他她]|于是|然后|そして"
)
_HE_OR_SHE = re.compile(r"\b(?:he|she|him|his|her)\b|\b(?:said|asked)\b", re.IGNORECASE)
_LONGEST_ITEM = 220  # characters, for nine in ten items of a list of sentences
_EXPLANATIONS = {
    "lines": "one item a line",
    "paragraphs": "split at blank lines",
    "passages": f"running text, cut into passages of up to {PASSAGE_BYTES} bytes",
}


def with_one_marker(text: str) -> str:
    """With <|endoftext|> in place of every other mark for the start or the end of a document."""
    text = _OTHER_MARKERS.sub("<|endoftext|>", text)
    last = text[-200:].rstrip()
    if _SHORT_MARKERS.match(text[:200].lstrip()) or last.endswith(tuple(_SHORT_MARKERS.findall(last))):
        return _SHORT_MARKERS.sub("<|endoftext|>", text)
    return text


def without_markers(text: str) -> str:
    return END_MARKER.sub("", with_one_marker(text)).strip() if "<" in text else text


def split_text(text: str, split: Split | None, simply: bool = False) -> tuple[list[str], str]:
    """Returns the documents, and in words how they were found.

    `simply` takes only very short lines for a list. Runs of format 1 were read so, and need that to resume.
    """
    if split is None and END_MARKER.search(text):
        parts, explanation = END_MARKER.split(text), "split at <|endoftext|>"
    else:
        text = END_MARKER.sub("\n\n", text)
        split = split or (_guess_simply if simply else _guess)(text[:SAMPLE_CHARACTERS])
        parts = _passages(text) if split == "passages" else re.split("\n" if split == "lines" else _BLANK_LINES, text)
        explanation = _EXPLANATIONS[split]
    return [document for part in parts if (document := part.strip())], explanation


def _guess_simply(text: str) -> Split:
    lines, paragraphs = _lines_and_paragraphs(text)
    if len(lines) < 2:
        return "passages"
    are_sentences = sum(line.endswith(_SENTENCE_ENDINGS) for line in lines) > len(lines) / 4
    if not are_sentences and median(len(line.split()) for line in lines) <= 3 and median(map(len, lines)) <= 40:
        return "lines"
    in_verses = len(paragraphs) >= 8 and 2 <= median(map(_height, paragraphs)) <= 24
    return "paragraphs" if in_verses and _are_even(paragraphs) else "passages"


def _guess(text: str) -> Split:
    lines, paragraphs = _lines_and_paragraphs(text)
    simple = _guess_simply(text)
    if len(paragraphs) >= 2 and median(len(line.split()) for line in lines) > 1:
        heights = list(map(_height, paragraphs))
        is_regular = 2 <= mode(heights) <= 24 and heights.count(mode(heights)) >= 0.7 * len(heights)
        are_short = len(heights) >= 5 and max(heights) <= 8 and fmean(height > 1 for height in heights) >= 0.3
        if is_regular or (are_short and _are_even(paragraphs) and simple != "lines"):
            return "paragraphs"  # jokes of two lines, or a few verses
    return "lines" if simple == "passages" and _stand_alone(lines) else simple


def _stand_alone(lines: list[str]) -> bool:
    """Whether the lines are items such as headlines or jokes, and not a story's paragraphs or a poem's lines."""
    if len(lines) < 3 or fmean(line.endswith((",", ";", ":", "，", "、")) for line in lines) > 0.1:
        return False
    lower_case = fmean(line[0].islower() for line in lines)
    ended = fmean(line.endswith(_SENTENCE_ENDINGS) for line in lines)
    longest = quantiles(map(len, lines), n=10, method="inclusive")[-1]
    if ended <= 0.25:  # so are the lines of wrapped prose, but sentences end inside those
        return longest <= _LONGEST_ITEM and fmean(bool(re.search(r"\w\w\w\. |。", line)) for line in lines) <= 0.15
    if fmean(bool(re.search(r"[?？].*\w", line[:500])) for line in lines) >= 0.6 and longest <= 2 * _LONGEST_ITEM:
        return True  # a question and its punch line
    if len({line.partition(" ")[0] for line in lines}) == 1:  # such as "Once upon a time..." on every line
        return len(lines) >= 6 and longest <= 2 * _LONGEST_ITEM
    if fmean(bool(_HE_OR_SHE.search(line)) for line in lines) >= 0.35:  # someone whom an earlier line named
        return False
    speech = fmean(line[0] in "\"'“‘«„—–「" for line in lines)
    goes_on = fmean(bool(_GOES_ON.match(line)) for line in lines) + (speech if speech < 0.8 else 0)
    runs_over = fmean(not line.endswith(_SENTENCE_ENDINGS) and after[0].islower() for line, after in pairwise(lines))
    is_whole = runs_over <= 0.1 or lower_case >= 0.9
    return len(lines) >= 6 and longest <= _LONGEST_ITEM and goes_on < 0.15 and is_whole


def _lines_and_paragraphs(text: str) -> tuple[list[str], list[str]]:
    lines = [stripped for line in text.splitlines() if (stripped := line.strip())]
    return lines, [part for part in _BLANK_LINES.split(text) if part.strip()]


def _height(paragraph: str) -> int:
    return paragraph.strip().count("\n") + 1


def _are_even(paragraphs: list[str]) -> bool:
    """Poems are much of a length. The speeches of a play and the paragraphs of a novel are not."""
    lengths = list(map(len, paragraphs))
    return quantiles(lengths, n=10)[-1] <= 2.5 * median(lengths)


def _passages(text: str) -> list[str]:
    data, start, passages = text.strip().encode(), 0, []
    while len(data) - start > PASSAGE_BYTES:
        limit = start + PASSAGE_BYTES
        ends = (data.rfind(mark, limit - PASSAGE_BYTES // 2, limit) for mark in _BREAKS)
        end = next((at + len(mark) for at, mark in zip(ends, _BREAKS, strict=True) if at >= 0), limit)
        while data[end] >> 6 == 0b10:  # never inside a character
            end -= 1
        passages.append(data[start:end].decode())
        start = end
    return [*passages, data[start:].decode()]
