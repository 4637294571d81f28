"""Making the firmware's Python small enough to store and quick to compile on the board."""

import ast
import re
from functools import cache

import python_minifier

from bitflow_host.build.assembler import assemble_kernels, layout
from bitflow_host.files import FIRMWARE_FOLDER

# Kept in our own flash, to leave the file system to the user's program.
_STORED = ("bitflow", "bitflow_answers", "bitflow_engine", "bitflow_guesses")
_SHORTEST_PART = 400
_FARTHEST_REPEAT = 0xFFF


def firmware_files() -> dict[str, bytes]:
    return _files_and_stored()[0]


def stored_source() -> bytes:
    """The packed modules that `firmware/bitflow_stored.py` loads."""
    return _files_and_stored()[1]


@cache
def _files_and_stored() -> tuple[dict[str, bytes], bytes]:
    files, stored = {}, b""
    for path in sorted(path for path in FIRMWARE_FOLDER.glob("*.py") if not path.stem.endswith("layout")):
        source = _shrink(path.read_text(encoding="utf-8"), is_public=path.stem == "bitflow").encode()
        if path.stem in _STORED:
            assert len(source) <= 2 * layout().LONGEST_CONTEXT, (
                f"{path.name} outgrows the buffer that it is unpacked in"
            )
            places = ",".join(map(str, [len(stored), *_ends_of_parts(source)]))
            files[path.name] = f"__import__('bitflow_stored').load(globals(),{places})".encode()
            stored += pack_source(source)
        else:
            files[path.name] = source
    return files, stored


def _ends_of_parts(source: bytes) -> list[int]:
    """Where a module may be cut, between its functions, to be compiled a part at a time."""
    ends = [0]
    for function in re.finditer(rb"^def ", source, re.MULTILINE):
        if function.start() - ends[-1] >= _SHORTEST_PART:
            ends.append(function.start())
    return [*ends[1:], len(source)]


def pack_source(source: bytes) -> bytes:
    """ASCII source, in the format that `firmware/text_layout.py` describes, by the shortest way to do so."""
    assert source.isascii()
    shortest = layout().SHORTEST_REPEAT
    packed_from = {len(source): b""}
    for at in reversed(range(len(source))):
        ways = [source[at : at + 1] + packed_from[at + 1]]
        for length in range(shortest, min(shortest + 7, len(source) - at) + 1):
            earlier = source.rfind(source[at : at + length], max(at - _FARTHEST_REPEAT, 0), at + length - 1)
            if earlier < 0:
                break
            ways.append((0x8000 | length - shortest << 12 | at - earlier).to_bytes(2) + packed_from[at + length])
        packed_from[at] = min(ways, key=len)
    return packed_from[0]


def _shrink(source: str, is_public: bool = False) -> str:
    resolver = _Resolver()
    tree = resolver.visit(ast.parse(source))
    if not is_public:
        _free_parameter_names(tree)
    assigned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    defined = {node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    small = python_minifier.minify(
        ast.unparse(tree),
        remove_literal_statements=True,
        hoist_literals=False,
        rename_globals=True,
        preserve_globals=[name for name in assigned | defined if not name.startswith("_")],
    )
    return "".join(resolver.assembler) + small


def _free_parameter_names(tree: ast.Module) -> None:
    """Within the firmware, only a parameter that has a default is ever named in a call. The rest may be shortened."""
    for node in ast.walk(tree):
        if isinstance(node, ast.arguments):
            required = len(node.args) - len(node.defaults)
            node.posonlyargs, node.args = node.args[:required], node.args[required:]


class _Resolver(ast.NodeTransformer):
    """Writes constants and kernel addresses in as numbers, drops what is only for mypy, and sets assembler aside."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.assembler: list[str] = []

    def visit_Import(self, node: ast.Import) -> ast.AST | None:
        return None if node.names[0].name == "micropython" else node  # the compiler itself knows the decorator

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        names = [alias.name for alias in node.names]
        if node.module and node.module.endswith("layout"):
            self.numbers |= {name: getattr(layout(), name) for name in names}
        elif node.module and node.module.startswith("kernels."):
            self.numbers |= {name: assemble_kernels().entry(name) for name in names}
        elif node.module not in ("typing", "micropython"):
            return node
        return None

    def visit_If(self, node: ast.If) -> ast.AST | None:
        return None if ast.unparse(node.test) == "TYPE_CHECKING" else self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("const"), [ast.Constant(int(value))])):
                self.numbers[name] = value
                return None
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(self.numbers[node.id]) if node.id in self.numbers else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        if not node.decorator_list:
            return self.generic_visit(node)
        # The assembler wants bare parameters and one instruction a line, which the minifier would not leave.
        body = node.body[1:] if ast.get_docstring(node) else node.body
        parameters = ",".join(parameter.arg for parameter in node.args.args)
        lines = "".join(f" {ast.unparse(statement).replace(' ', '')}\n" for statement in body)
        self.assembler.append(f"@micropython.asm_thumb\ndef {node.name}({parameters}):\n{lines}")
        return None
