"""Books as Project Gutenberg gives them: inside a header and a licence, with each line broken at about 70 columns."""

import re
from itertools import pairwise

from bitflow_exporter.reading.lists import BULLET
from bitflow_exporter.reading.splitting import END_MARKER, SAMPLE_CHARACTERS

_START = re.compile(r"\*\*\* ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{,300}\*\*\*|\*END\*? ?THE SMALL PRINT.*", re.I)
_END = re.compile(r"^ *(?:\*\*\* ?)?END OF (?:TH(?:E|IS) )?PROJECT GUTENBERG", re.I | re.MULTILINE)
_CREDIT = re.compile(r"\s*(?:Produced|E-?text prepared|This e-?(?:book|text) was produced) by.*(?:\n.+)*", re.I)
_ILLUSTRATION = re.compile(r"\[Illustration[^\]]{,500}\]")
_WIDTHS = range(50, 101)
_SLACK = 12  # typists broke lines a little early


def without_gutenberg_wrapper(text: str) -> str | None:
    """The book, or each of several that were joined into one file. None if the text has no such wrapper."""
    if not (_START.search(text, 0, 50_000) or _END.search(text, max(len(text) - 50_000, 0))):
        return None
    first, *books = _START.split(text)
    books = books or [first]
    books = [book[credit.end() :] if (credit := _CREDIT.match(book)) else book for book in books]
    return _ILLUSTRATION.sub("", "\n\n".join(_END.split(book, maxsplit=1)[0] for book in books))


def unwrapped(text: str, is_book: bool) -> str | None:
    """With each paragraph on one line, or None if it is not wrapped prose. Verse keeps its lines: they end early."""
    lines = [line.rstrip() for line in text[:SAMPLE_CHARACTERS].split("\n")]
    lengths = sorted(len(line) for line in lines if line)
    if not lengths or (width := lengths[int(0.95 * len(lengths))]) not in _WIDTHS:
        return None
    breaks = [(line, following) for line, following in pairwise(lines) if line and following]
    forced = [(line, following) for line, following in breaks if _is_forced(line, following, width)]
    in_mid_sentence = sum(line[-1] not in ".!?\"'”’" and not after.lstrip()[0].isupper() for line, after in forced)
    if in_mid_sentence < max(0.4 * len(forced), 1):
        return None
    # A list of items in lower case has lines of much the same length too, but no sentence ends inside them.
    has_sentences = sum(bool(re.search(r"[.!?][\"'”’]? ", line)) for line in lines) >= 0.1 * len(breaks)
    if not is_book and not (len(forced) >= max(3, 0.7 * len(breaks)) and has_sentences):
        return None

    lines = [line.rstrip() for line in text.split("\n")]
    parts = [lines[0]]
    for line, following in pairwise(lines):
        is_joined = line and following and _is_forced(line, following, width)
        parts += ["" if line.endswith(("--", "—")) else " ", following.lstrip()] if is_joined else ["\n", following]
    return re.sub(r"\n{3,}", "\n\n", "".join(parts))


def _is_forced(line: str, following: str, width: int) -> bool:
    """Whether the next word would hardly have fitted. A bullet, or a line set further in, begins something new."""
    word = following.split(None, 1)[0]
    is_further_in = len(following) - len(following.lstrip()) > len(line) - len(line.lstrip())
    is_new = is_further_in or END_MARKER.match(word) or BULLET.match(following)
    return len(line) + 1 + len(word) > width - _SLACK and not is_new
