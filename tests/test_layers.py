"""Which parts of the laptop's code may import which. docs/architecture.md draws the same layers."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = {"bitflow_host": ROOT / "host", "bitflow_exporter": ROOT / "exporter"}
BASE = {"errors", "files", "hardware"}
BOARD = BASE | {"model", "build", "emulator", "client"}
TRAINING = BASE | {"model", "build", "reading", "text", "network", "training", "torch"}
MAY_IMPORT = {
    "bitflow_host": {
        **dict.fromkeys(BASE, BASE),
        "model": BASE | {"export"},  # only to open a run's folder
        "build": BASE | {"model"},
        "emulator": BASE,
        "client": BOARD,
        "bench": BOARD,
        "flashing": BOARD | {"bench"},
        "web": BOARD | {"flashing", "browser"},
    },
    "bitflow_exporter": {
        "reading": BASE,
        "text": BASE | {"model", "reading"},
        "network": BASE | {"model", "torch"},
        "training": TRAINING,
        "writer": TRAINING,
        "labeller": TRAINING,
    },
}


def sources(package, part="**"):
    folder = FOLDERS[package] / package
    return [*folder.glob(f"{part}/**/*.py"), *folder.glob(f"{part}.py")] if part != "**" else [*folder.rglob("*.py")]


def imported_parts(path):
    """Wherever in the file the import is."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                package, part, *_ = f"{getattr(node, 'module', '')}.{alias.name}.".lstrip(".").split(".")
                if (package in FOLDERS and part) or package == "torch":
                    yield part if package in FOLDERS else package


@pytest.mark.parametrize(
    "package, part", sorted((package, part) for package in MAY_IMPORT for part in MAY_IMPORT[package])
)
def test_a_layer_imports_only_those_below_it(package, part):
    assert sources(package, part)
    for path in sources(package, part):
        assert set(imported_parts(path)) <= MAY_IMPORT[package][part] | {part}, path


@pytest.mark.parametrize("package", FOLDERS)
def test_only_the_command_line_talks_to_a_person(package):
    for path in set(sources(package)) - set(sources(package, "cli")):
        calls = {
            ast.unparse(node.func) for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)
        }
        assert not calls & {"print", "input"}, path
        assert path.stem == "__main__" or "cli" not in imported_parts(path), path


def test_a_real_board_needs_neither_the_emulator_nor_torch():
    script = "import sys, bitflow_host.client, bitflow_host.cli; print({'unicorn', 'torch'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
