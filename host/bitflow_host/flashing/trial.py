"""Letting the board's own interpreter judge a program, without running any of it.

The board compiles the program with the heap that main.py would have, and then makes only its imports.
"""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from bitflow_host.build.program import parse_program, read_program, syntax_error
from bitflow_host.build.shrink import firmware_files
from bitflow_host.errors import BitFlowError
from bitflow_host.files import FIRMWARE_FOLDER, as_argument
from bitflow_host.flashing import snippets
from bitflow_host.flashing.board_files import MAIN, BoardFiles, Listing
from bitflow_host.flashing.repl import PythonError, Repl

LIBRARY = "bitflow"
_FRAME = re.compile(r'^  File "(.*)", line (\d+).*\n', re.MULTILINE)
_PASTED = "<stdin>"


@dataclass(frozen=True)
class Program:
    name: str  # as the user knows it
    source: bytes
    folder: Path | None = None  # on the laptop, where its own modules may be

    @classmethod
    def read(cls, path: Path) -> "Program":
        return cls(str(path), read_program(path), path.parent)

    @property
    def tree(self) -> ast.Module:
        return parse_program(self.name, self.source)

    def module_beside(self, module: str) -> Path | None:
        with suppress(OSError):
            if self.folder and (path := self.folder / f"{module}.py").is_file():
                return path
        return None


class Need(NamedTuple):
    """A statement that has to work if the program is to, and that does nothing of the program's own."""

    line: int
    module: str
    statement: str


class TooBig(BitFlowError):
    """The program does not fit in the board's heap."""


class Trial:
    def __init__(self, board: BoardFiles, listing: Listing) -> None:
        self._board, self._listing = board, listing
        self._built_in = board.built_in_modules()
        self._read = cache(board.read)
        self._arriving: dict[str, Program] = {}
        self.still_to_put: dict[str, Path] = {}  # modules that are beside the program, and not yet on the board

    def judge(self, program: Program) -> None:
        """Raise BitFlowError if it could not start as main.py."""
        self._judge_alone(program)
        self._judge_with_modules(program)

    def judge_module(self, module: str, program: Program) -> None:
        if module in self._built_in:
            raise BitFlowError(
                f"The board has a module called {module} already, which BitFlow or your program may need. "
                f"Rename your file, say to my_{module}.py."
            )
        self._arriving[module] = program
        self._judge_alone(program)
        if main := self._own_module("main", None):
            # It is compiled in whatever heap main.py has left by then. main.py's other faults are not this file's.
            try:
                if any(need.module == module for need in needs(main)):
                    self._judge_with_modules(main)
            except TooBig:
                raise
            except BitFlowError:
                pass

    def _judge_alone(self, program: Program) -> None:
        wanted = [need for need in needs(program) if not self._own_module(need.module, program)]
        hiding = [name for name in sorted(self._built_in) if f"{name}.py".encode() in self._listing]
        if hiding and any(need.module == LIBRARY for need in wanted):
            raise BitFlowError(
                f"The board has a file {hiding[0]}.py, which hides the built-in module of that name and can break "
                "BitFlow. Run `bitflow flash`, which saves the board's files and clears them."
            )
        self._board.afresh(f"try {program.name}", partial(_attempt, program, wanted, True))

    def _judge_with_modules(self, program: Program) -> None:
        steps = list(self._steps(program, set()))
        if all(owner is program for owner, _ in steps):
            return

        def attempt(repl: Repl) -> None:
            for owner, need in steps:
                _attempt(owner, [need] if need else [], need is None, repl)

        self._board.afresh(f"try {program.name}", attempt)

    def _steps(self, program: Program, seen: set[str]) -> Iterator[tuple[Program, Need | None]]:
        """In the board's order, each import and, as None, each of the user's modules to compile."""
        for need in needs(program):
            if not (module := self._own_module(need.module, program)):
                yield program, need
            elif need.module not in seen:
                seen.add(need.module)
                yield module, None
                yield from self._steps(module, seen)

    def _own_module(self, module: str, importer: Program | None) -> Program | None:
        name = f"{module}.py"
        if module in self._built_in or (name != MAIN and name in firmware_files()):
            return None
        if module in self._arriving:
            return self._arriving[module]
        if fingerprint := self._listing.get(name.encode()):
            return Program(f"The board's {name}", self._read(name.encode(), fingerprint))
        if importer and (path := importer.module_beside(module)):
            self.still_to_put[module] = path
            return Program.read(path)
        return None


def needs(program: Program) -> list[Need]:
    """The imports that are sure to run, and the program's use of BitFlow wherever a failure would not be caught."""
    tree = program.tree
    found: dict[str, Need] = {}

    def add(node: ast.stmt | ast.expr, module: str, statement: str) -> None:
        found.setdefault(statement, Need(node.lineno, module, statement))

    def add_function(node: ast.stmt | ast.expr, name: str) -> None:
        for module in _library_functions().get(name, []):
            # A board has only the modules that its kind of model uses.
            add(node, LIBRARY, f"exec('try:import {module}\\nexcept ImportError:0')")

    names_of_library, has_all_names = set(), False
    checks_for_itself = b"hasattr" in program.source
    for node in _unguarded(tree):
        match node:
            case ast.Import(aliases):
                for alias in aliases:
                    if alias.name == LIBRARY:
                        names_of_library.add(alias.asname or LIBRARY)
                    if node in tree.body or alias.name == LIBRARY:
                        add(node, alias.name, f"import {alias.name}")
            case ast.ImportFrom(module, aliases) if node in tree.body or module == LIBRARY:
                add(node, module or "", ast.unparse(node))
                for alias in aliases if module == LIBRARY else []:
                    has_all_names |= alias.name == "*"
                    add_function(node, alias.name)
    for node in [] if checks_for_itself else _unguarded(tree):
        match node:
            case ast.Attribute(ast.Name(name), attribute, ast.Load()) if name in names_of_library:
                add(node, LIBRARY, f"{LIBRARY}.{attribute}")
                add_function(node, attribute)
            case ast.Call(ast.Name(name)) if has_all_names:
                add_function(node, name)
    return list(found.values())


@cache
def _library_functions() -> dict[str, list[str]]:
    """The functions of `bitflow`, each with the modules that its first call has to compile."""
    tree = ast.parse((FIRMWARE_FOLDER / f"{LIBRARY}.py").read_bytes())
    return {
        function.name: [node.names[0].name for node in ast.walk(function) if isinstance(node, ast.Import)]
        for function in tree.body
        if isinstance(function, ast.FunctionDef)
    }


def _unguarded(tree: ast.AST) -> Iterator[ast.AST]:
    """The nodes outside every `try`, in the order of the source."""
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed([child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.Try)])


def _attempt(program: Program, wanted: list[Need], compiles: bool, repl: Repl) -> None:
    lines = [*(need.statement for need in wanted), snippets.STOP]

    def own_line(line: int) -> int:
        return wanted[line - 1].line if line <= len(wanted) else line - len(lines)

    try:
        repl.run("".join(f"{line}\n" for line in lines).encode() + (program.source if compiles else b""))
    except PythonError as error:
        raise explain(program, error, has_run=False, own_line=own_line) from error


def explain(program: Program, error: PythonError, has_run: bool, own_line: Callable[[int], int] = int) -> BitFlowError:
    """The board's traceback as one sentence, with the program's own line."""
    frames = list(_FRAME.finditer(error.traceback))
    cause = (error.traceback[frames[-1].end() :] if frames else error.traceback).rstrip(":. ")
    last_line = program.source.rstrip().count(b"\n") + 1
    lines = [min(own_line(int(frame[2])), last_line) for frame in frames if frame[1] == _PASTED]
    where = f" on line {lines[-1]}" if lines else ""
    if cause.startswith("MemoryError") and (not lines or _is_in_library(frames) or not has_run):
        needy = "BitFlow" if has_run else "what it imports"
        lack = f"too little is left for {needy}{where}" if lines else "there is too little to compile it"
        return TooBig(f"{program.name} is too big for the board's memory: {lack} (MemoryError). Shorten it.")
    if lines and cause.startswith(("SyntaxError", "IndentationError")) and frames[-1][1] == _PASTED:
        return syntax_error(program.name, lines[-1], f"the board's MicroPython 1.18 says {cause.partition(': ')[2]!r}")
    if frames and frames[-1][1] != _PASTED and not _is_in_library(frames):
        where += f" (in {frames[-1][1]}, line {frames[-1][2]})"
    return BitFlowError(
        f"{program.name} {'stopped' if has_run else 'would stop'}{where}: {cause}.{_remedy(program, cause)}"
    )


def _is_in_library(frames: list[re.Match[str]]) -> bool:
    return any(frame[1] != MAIN and frame[1] in firmware_files() for frame in frames)


def _remedy(program: Program, cause: str) -> str:
    if missing := re.match(r"ImportError: no module named '(\w+)", cause):
        if missing[1] == LIBRARY:
            return " Run `bitflow flash` first."
        name = as_argument(program.module_beside(missing[1]) or f"{missing[1]}.py")
        return f" The board's MicroPython has no such module. If it is your own, run `bitflow put {name} --module`."
    lacking = re.match(r"(?:AttributeError: 'module'|ImportError: can't import).*?(\w+)'?$", cause)
    if lacking and lacking[1] in _library_functions():
        return " If the board has an older BitFlow, run `bitflow flash`."
    return " The input ended while it was waiting for a line." if cause == "EOFError" else ""
