"""Checking a user's program before it goes on the board."""

import ast
from pathlib import Path

from bitflow_host.build.assembler import compile_micropython
from bitflow_host.errors import BitFlowError
from bitflow_host.hardware import FILE_SYSTEM_BYTES


def read_program(path: Path) -> bytes:
    """The program as the board needs it: UTF-8 with no byte-order mark, and free of syntax errors."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(FILE_SYSTEM_BYTES + 1)
    except OSError as error:
        raise BitFlowError(f"Cannot read the program {path}: {error.strerror}. Check its name.") from error
    except UnicodeDecodeError as error:
        raise BitFlowError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    source = text.encode()
    if len(source) > FILE_SYSTEM_BYTES:
        raise BitFlowError(f"{path} is too large: the board stores {FILE_SYSTEM_BYTES:,} bytes in all. Shorten it.")
    try:
        # mpy-cross is newer than the board's MicroPython, which has no f-strings.
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.JoinedStr):
                raise SyntaxError("the board has no f-strings, so use % or format", (None, node.lineno, None, None))
        compile_micropython(source)
    except (SyntaxError, ValueError) as error:
        line, cause = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
        raise BitFlowError(f"{path} has a syntax error on line {line}: {cause}. Fix it and try again.") from error
    return source
