"""Lists whose items are marked: by bullets or numbers, by rules between them, or by commas."""

import re
from itertools import pairwise
from statistics import median

from bitflow_exporter.reading.options import Found, Split, quoted
from bitflow_exporter.reading.splitting import END_MARKER, SAMPLE_CHARACTERS

BULLET = re.compile(r"^\s*(?:[-*+–]\s+|[•◦▪●·‣]\s*|[(#]?(\d{1,6})(?:[.):]\s+|\s+[-–]\s+|\t|、|[.)](?=[^\W\d])))(?=\S)")
_RULE = re.compile(r"^ *(?:%|([-*=_~#])(?: ?\1){2,}) *$", re.MULTILINE)
_FEWEST_ITEMS, _LONGEST_ITEM, _LONGEST_TITLE = 3, 4000, 80


def list_items(text: str, split: Split | None) -> Found | None:
    if END_MARKER.search(text):
        return None
    sample = text[:SAMPLE_CHARACTERS]
    if _is_bulleted(sample):
        return _bulleted(text, split)
    if split is None and _is_ruled(sample):
        parts = _RULE.split(text)[::2]
        return Found([(item,) for part in parts if (item := part.strip())], "split at lines such as ---")
    if split is None and _is_run_on(sample):
        return Found([(item,) for part in re.split("[,\n]", text) if (item := part.strip())], "split at commas")
    return None


def _is_bulleted(text: str) -> bool:
    lines = [line for line in text.split("\n", 2000)[:2000] if line.strip()]
    bullets = [bullet for line in lines if (bullet := BULLET.match(line))]
    numbers = [int(bullet[1]) for bullet in bullets if bullet[1]]
    if len(bullets) < _FEWEST_ITEMS or not any(map(BULLET.match, lines[:4])):
        return False
    if len(numbers) < len(bullets) / 2:
        paragraphs = re.split(r"\n\s*\n", "\n".join(text.split("\n", 2000)[:2000]).strip())
        opened = sum(bool(BULLET.match(paragraph)) for paragraph in paragraphs)
        return len(bullets) >= 0.7 * len(lines) or opened >= max(_FEWEST_ITEMS, 0.8 * len(paragraphs))
    # Years and scores at the start of a line are part of it. A list counts up, or has 1 throughout as Markdown allows.
    counts_up = sum(b in (a + 1, a - 1, 1) for a, b in pairwise(numbers)) >= 0.7 * (len(numbers) - 1)
    return counts_up and min(numbers) < 1000 and len(bullets) >= len(lines) / 6


def _bulleted(text: str, split: Split | None) -> Found:
    items: list[list[str]] = []
    headings, is_after_gap = [], False
    for line, following in pairwise([*text.split("\n"), ""]):
        stripped = line.strip()
        if bullet := BULLET.match(line):
            items.append([line[bullet.end() :].rstrip()])
        elif stripped:
            is_title = not items or (
                is_after_gap and (stripped[0] == "#" or stripped[-1] == ":" or BULLET.match(following))
            )
            if is_title and len(stripped) <= _LONGEST_TITLE:
                headings.append(quoted(stripped))
            elif not items or split == "lines":
                items.append([stripped])
            else:
                items[-1].append(stripped)
        is_after_gap = not stripped
    notes = [f"Left out the heading(s) {', '.join(headings)} (--verbatim keeps them)."] if headings else []
    return Found([("\n".join(item),) for item in items], "a list's items, without their bullets or numbers", notes)


def _is_ruled(text: str) -> bool:
    parts = [part.strip() for part in _RULE.split(text)[::2] if part.strip()]
    # In Markdown, such a line may underline a heading instead.
    underlined = sum(bool(re.search(r"\n\n[^\n]{,60}\w\Z", part[-70:])) for part in parts)
    return (
        len(parts) >= _FEWEST_ITEMS and median(map(len, parts)) <= _LONGEST_ITEM and underlined < (len(parts) - 1) / 2
    )


def _is_run_on(text: str) -> bool:
    items = [part for part in re.split("[,\n]", text) if part.strip()]
    is_long = len(items) >= 10 and len(items) >= 5 * len(text.strip().split("\n"))
    return (
        is_long
        and not re.search(r"[.!?。，]\s*\S", text)
        and all(len(item.split()) <= 3 and len(item) <= 40 for item in items)
    )
