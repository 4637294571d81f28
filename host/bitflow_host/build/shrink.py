"""Making the firmware's Python small enough to store and quick to compile on the board."""

import ast
import re
from functools import cache
from typing import NamedTuple

import python_minifier

from bitflow_host.build.assembler import assemble_kernels, layout
from bitflow_host.build.linking import USERS, Linker, with_callees
from bitflow_host.build.packing import pack_source
from bitflow_host.files import FIRMWARE_FOLDER

# These run with no kernel to trust.
_UNPACKED = ("main", "bitflow_damaged", "bitflow_flash", "bitflow_server", "bitflow_stored")
# The rest are packed into their own files, but for these, for which the file system has no room to spare.
_IN_FLASH = ("bitflow_guesses", "bitflow_labeller", "bitflow_numbers")
# Each part of a module costs a collection of garbage. These are compiled at the start, when the heap has room.
_LOADED_FIRST = ("bitflow_engine", "bitflow_requests", "bitflow_serving", "bitflow_stream", "bitflow_writer")
_SHORTEST_PART, _SHORTEST_FIRST_PART = 400, 900


class Module(NamedTuple):
    file: bytes
    used_by: str | None  # as its source says
    stored: dict[int, bytes]  # its packed source, by the setting where `firmware/bitflow_stored.py` looks for that


def firmware_files() -> dict[str, bytes]:
    """The same for every model."""
    return {name: module.file for name, module in firmware_modules().items()}


@cache
def firmware_modules() -> dict[str, Module]:
    modules, settings = {}, iter(range(layout().MODULES_AT, layout().IDENTITY_AT, 4))
    for name, text in _sources().items():
        resolver = _Resolver()
        source = _shrink(text, resolver, is_public=name == "bitflow.py").encode()
        if name[:-3] in _UNPACKED:
            modules[name] = Module(source, resolver.used_by, {})
            continue
        shortest = _SHORTEST_FIRST_PART if name[:-3] in _LOADED_FIRST else _SHORTEST_PART
        packed, ends = pack_source(source), ",".join(map(str, _ends_of_parts(source, shortest)))
        loader = f"__import__('bitflow_stored').load(globals(),%5d,{ends})".encode()
        if name[:-3] in _IN_FLASH:
            setting = next(settings)
            module = Module(loader % setting, resolver.used_by, {setting: packed})
        else:
            module = Module(loader % -len(loader % 0 + packed) + packed, resolver.used_by, {})
        assert len(source) + len(module.file) <= layout().LARGEST_MODULE, f"{name} is too large to unpack"
        modules[name] = module
    return modules


@cache
def _sources() -> dict[str, str]:
    """The modules that run on the board. The others in the folder are for the hex step."""
    paths = [*sorted(FIRMWARE_FOLDER.glob("bitflow*.py")), FIRMWARE_FOLDER / "main.py"]
    return {path.name: path.read_text(encoding="utf-8") for path in paths}


@cache
def resident_kernels(user: str) -> list[str]:
    """Those that Python calls on such a board. Files hold their addresses, so those that all boards have go first."""
    kernels, called = assemble_kernels(), _imported_kernels()
    shared, own = ([name for name in called if kernels[name].used_by == wanted] for wanted in (None, user))
    return list(dict.fromkeys(with_callees(shared, kernel_code()) + with_callees(own, kernel_code())))


@cache
def _imported_kernels() -> list[str]:
    statements = (node for text in _sources().values() for node in ast.parse(text).body)
    imports = (node for node in statements if isinstance(node, ast.ImportFrom) and _is_of_kernels(node))
    return [alias.name for node in imports for alias in node.names]


@cache
def resident_entries() -> dict[str, int]:
    linkers = (Linker(kernel_code(), resident_kernels(user)) for user in USERS)
    return {name: entry for linker in linkers for name, entry in linker.entries.items()}


def kernel_code() -> dict[str, bytes]:
    return {name: kernel.code for name, kernel in assemble_kernels().items()}


def _is_of_kernels(node: ast.ImportFrom) -> bool:
    return (node.module or "").startswith("kernels.")


def _ends_of_parts(source: bytes, shortest: int) -> list[int]:
    """Where a module may be cut, between its functions, to be compiled a part at a time."""
    ends = [0]
    for function in re.finditer(rb"^def ", source, re.MULTILINE):
        if function.start() - ends[-1] >= shortest:
            ends.append(function.start())
    return [*ends[1:], len(source)]


def _shrink(source: str, resolver: "_Resolver", is_public: bool) -> str:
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
        self.used_by: str | None = None

    def visit_Import(self, node: ast.Import) -> ast.AST | None:
        return None if node.names[0].name == "micropython" else node  # the compiler itself knows the decorator

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        names = [alias.name for alias in node.names]
        if node.module and node.module.endswith("layout"):
            self.numbers |= {name: getattr(layout(), name) for name in names}
        elif _is_of_kernels(node):
            self.numbers |= {name: resident_entries()[name] for name in names}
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
            case ast.Assign([ast.Name("USED_BY")], ast.Constant(str(user))):
                self.used_by = user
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
