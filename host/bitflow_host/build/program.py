"""Reading a user's program, and the checks on it that need no board. The browser runs this too.

The board's own interpreter has the last word: see `flashing.trial`.
"""

import ast
import io
import re
import unicodedata
import warnings
from pathlib import Path

from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import FILE_SYSTEM_BYTES

_LARGEST_FILE = 2 * FILE_SYSTEM_BYTES + 3  # with a byte-order mark, and every line's end doubled
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0e-\x1f]")
# What word processors, slides and chat apps put in place of what was typed.
# Each is (characters, their name, what was meant, its name). The page's editor mends them by this table.
LOOK_ALIKES = [
    ("‘’‚‛′´", "a curly quote", "'", "a straight quote"),
    ("“”„‟″«»", "a curly quote", '"', "a straight quote"),
    ("\xa0\u2007\u202f", "a no-break space", " ", "an ordinary space"),
    ("‐‑‒–—―−", "a dash", "-", "a minus sign (-)"),
]
_NOT_ON_THE_BOARD: dict[type[ast.AST], str] = {
    ast.JoinedStr: "the board has no f-strings, so use % or format",
    ast.Match: "the board has no match statement, so use if and elif",
}


def read_program(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise BitFlowError(f"Cannot read the program {path}: {error.strerror}. Check its name.") from error
    return clean_program(str(path), content)


def clean_program(name: str, content: bytes) -> bytes:
    """The program as the board needs it: valid Python in UTF-8, with no byte-order mark and plain line feeds."""
    too_large = f"{name} is too large: the board stores {FILE_SYSTEM_BYTES:,} bytes in all. Shorten it."
    not_text = f"{name} is not UTF-8 text. Save it again as plain text, with the encoding UTF-8."
    if len(content) > _LARGEST_FILE:
        raise BitFlowError(too_large, "program_too_large")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise BitFlowError(not_text, "program_mistake", line=0) from error
    if "\0" in text:
        raise BitFlowError(not_text, "program_mistake", line=0)
    source = text.encode()
    if len(source) > FILE_SYSTEM_BYTES:
        raise BitFlowError(too_large, "program_too_large")
    if control := _CONTROL_CHARACTER.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise syntax_error(name, line, f"it has the control character U+{ord(control[0]):04X}, so delete that")
    for node in ast.walk(parse_program(name, source)):
        if isinstance(node, ast.expr | ast.stmt) and type(node) in _NOT_ON_THE_BOARD:
            raise syntax_error(name, node.lineno, _NOT_ON_THE_BOARD[type(node)])
    return source


def parse_program(name: str, source: bytes) -> ast.Module:
    """The board would put a missing colon on the next line, and take a curly quote for a letter of a name."""
    text = source.decode(errors="replace")
    try:
        with warnings.catch_warnings(action="ignore"):  # of such things as "\d", which the board takes
            return ast.parse(text)
    except SyntaxError as error:
        lines = text.split("\n")
        line = min(error.lineno or 1, len(lines))
        raise syntax_error(name, line, _name_cause(error.msg, lines[line - 1])) from error
    except (RecursionError, MemoryError) as error:
        raise BitFlowError(
            f"{name} has an expression that is nested too deeply. Split it up.", "program_mistake", line=0
        ) from error


def syntax_error(name: str, line: int, cause: str) -> BitFlowError:
    return BitFlowError(
        f"{name} has a syntax error on line {line}: {cause.rstrip('.')}. Fix it and try again.",
        "program_mistake",
        line=line,
    )


def _name_cause(complaint: str, line: str) -> str:
    suspects = [chr(int(code, 16)) for code in re.findall(r"U\+([0-9A-F]+)", complaint)]
    if complaint.startswith("unterminated"):  # a straight quote opened the string, and a curly one was to close it
        quotes = "".join(characters for characters, _, meant, _ in LOOK_ALIKES if meant in "'\"")
        suspects = [character for character in reversed(line) if character in quotes]
    for character in suspects:
        for characters, kind, _, wanted in LOOK_ALIKES:
            if character in characters:
                shown = "" if character.isspace() else f" ({character})"
                return f"it has {kind}{shown}, as pasted text often does, where Python needs {wanted}"
        described = unicodedata.name(character, f"U+{ord(character):04X}").lower()
        return f"it has the character '{described}', which Python takes only in a string or a comment"
    return complaint
