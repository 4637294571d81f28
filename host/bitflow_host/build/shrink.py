"""Making the firmware's Python small enough to store and quick to compile on the board."""

import ast
from functools import cache

import python_minifier

from bitflow_host.build.assembler import assemble_kernels, layout
from bitflow_host.files import FIRMWARE_FOLDER


@cache
def firmware_files() -> dict[str, bytes]:
    paths = sorted(path for path in FIRMWARE_FOLDER.glob("*.py") if path.stem != "layout")
    return {path.name: _shrink(path.read_text(encoding="utf-8")).encode() for path in paths}


def _shrink(source: str) -> str:
    resolver = _Resolver()
    tree = resolver.visit(ast.parse(source))
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    defined = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    small = python_minifier.minify(
        ast.unparse(tree),
        remove_literal_statements=True,
        hoist_literals=False,
        rename_globals=True,
        preserve_globals=[name for name in names | defined if not name.startswith("_")],
    )
    return "".join(resolver.assembler) + small


class _Resolver(ast.NodeTransformer):
    """Writes constants and kernel addresses in as numbers, drops what is only for mypy, and sets assembler aside."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self.assembler: list[str] = []

    def visit_Import(self, node: ast.Import) -> ast.AST | None:
        return None if node.names[0].name == "micropython" else node  # the compiler itself knows the decorator

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        names = [alias.name for alias in node.names]
        if node.module == "layout":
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
