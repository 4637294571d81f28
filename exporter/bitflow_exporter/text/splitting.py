"""Cutting plain text into documents."""

import re
from statistics import median, quantiles

from bitflow_exporter.text.reading import Split

PASSAGE_BYTES = 800
_END_MARKER = re.compile(r"<\|endoftext\|>", re.IGNORECASE)
_BLANK_LINES = re.compile(r"\n\s*\n")
_SENTENCE_ENDINGS = tuple(".!?:;,\"'”’)。！？，；」।؟")
_BREAKS = (b"\n\n", b"\n", b". ", "。".encode(), b" ")
_SAMPLE_CHARACTERS = 1_000_000
_EXPLANATIONS = {
    "lines": "one item a line",
    "paragraphs": "split at blank lines",
    "passages": f"running text, cut into passages of up to {PASSAGE_BYTES} bytes",
}


def split_text(text: str, split: Split | None) -> tuple[list[str], str]:
    """Returns the documents, and in words how they were found."""
    if split is None and _END_MARKER.search(text):
        parts, explanation = _END_MARKER.split(text), "split at <|endoftext|>"
    else:
        text = _END_MARKER.sub("\n\n", text)
        split = split or _guess(text[:_SAMPLE_CHARACTERS])
        parts = _passages(text) if split == "passages" else re.split("\n" if split == "lines" else _BLANK_LINES, text)
        explanation = _EXPLANATIONS[split]
    return [document for part in parts if (document := part.strip())], explanation


def _guess(text: str) -> Split:
    lines = [stripped for line in text.splitlines() if (stripped := line.strip())]
    if len(lines) < 2:
        return "passages"
    paragraphs = [part for part in _BLANK_LINES.split(text) if part.strip()]
    in_verses = len(paragraphs) >= 8 and 2 <= median(part.strip().count("\n") + 1 for part in paragraphs) <= 24
    are_sentences = sum(line.endswith(_SENTENCE_ENDINGS) for line in lines) > len(lines) / 4
    if not are_sentences and median(len(line.split()) for line in lines) <= 3 and median(map(len, lines)) <= 40:
        return "lines"
    # Poems are much of a length. The speeches of a play and the paragraphs of a novel are not.
    lengths = [len(part) for part in paragraphs]
    return "paragraphs" if in_verses and quantiles(lengths, n=10)[-1] <= 2.5 * median(lengths) else "passages"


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
