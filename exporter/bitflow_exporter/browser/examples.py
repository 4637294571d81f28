"""The programs of `examples/` for the page, each with the model or the text that its docstring's commands name."""

import re
import shlex
from itertools import pairwise
from pathlib import Path
from typing import Any

from bitflow_exporter.browser.reading import found_in
from bitflow_exporter.reading import Reading

_COMMANDS = re.compile(r"\n(?:    bitflow .*\n)+")


def page_examples(folder: Path) -> list[dict[str, Any]]:
    """As `Example` in page/code/examples.js."""
    return [_example(path) for path in sorted(folder.glob("*.py"))]


def _example(path: Path) -> dict[str, Any]:
    program = path.read_text(encoding="utf-8")
    commands = _COMMANDS.search(program)
    words = shlex.split(commands[0]) if commands else []
    after: dict[str, Any] = dict(pairwise(words))  # the word after each word
    example = {"id": path.stem, "text": _COMMANDS.sub("", program, count=1)}
    if "train" not in after:
        return example | {"model": after.get("--model", "stories")}
    text = path.with_name(Path(after["train"]).name)
    found = found_in(
        [(text.name, text.read_bytes())], Reading(after.get("--split"), labels="--labels" in words or None)
    )
    learns = {"kind": found["kind"], "documents": found["documents"], "otherwise": after.get("--otherwise", "")}
    return example | {"model": text.stem, "learns": learns}
