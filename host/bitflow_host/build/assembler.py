"""Assembling the kernels.

Each kernel is run once as Python, with names that record its instructions. That unrolls its loops and expands its
macros. `bl(other_kernel)` is left for `linking.py` to fill in.
The instructions that MicroPython lacks become `data(...)`, and MicroPython's own `mpy-cross` does the rest.
"""

import builtins
import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from bitflow_host.build.thumb import ENCODERS, FloatRegister, Register, float_bits
from bitflow_host.files import FIRMWARE_FOLDER

_MARK = b"\xde\xad\xde\xed"  # two undefined instructions, put around each kernel to find it in mpy-cross's output
_CALL = b"\xfe\xde"  # another, which with the callee's number stands for a call between kernels


class Assembled(NamedTuple):
    code: bytes
    used_by: str | None  # as its file says


class _Kernel(NamedTuple):
    function: Callable[..., None]
    placeholder: bytes


class _Name(str):
    """A mnemonic, a label or a condition."""

    listing: list[str]

    def __repr__(self) -> str:
        return str(self)

    def __call__(self, *operands: Any, **options: int) -> None:
        if self == "bl" and isinstance(operands[0], _Kernel):
            self.listing.append(f"data(1, {', '.join(map(str, operands[0].placeholder))})")
        elif self in ENCODERS:
            self.listing.append(f"data(2, {', '.join(map(hex, ENCODERS[self](*operands, **options)))})")
        else:
            self.listing.append(f"{self}({', '.join(map(repr, operands))})")


class _Recorder(dict[str, Any]):
    """The built-in names of firmware modules while they run on the laptop."""

    def __init__(self) -> None:
        super().__init__(vars(builtins), __import__=self._import)
        del self["str"]  # here, the store instruction
        self.update({repr(register): register for register in map(Register, range(16))})
        self.update({repr(register): register for register in map(FloatRegister, range(32))})
        self.update(sp=self["r13"], lr=self["r14"], pc=self["r15"])
        self.listing: list[str] = []
        self.kernels: list[_Kernel] = []
        self.modules: dict[str, Any] = {
            "micropython": SimpleNamespace(const=int, asm_thumb=self._add_kernel),
            "assembler_types": SimpleNamespace(Register=Register, Label=_Name, float_bits=float_bits),
        }

    def __missing__(self, name: str) -> _Name:
        word = _Name(name)
        word.listing = self.listing
        return word

    def load(self, name: str) -> Any:
        if name not in self.modules:
            path = FIRMWARE_FOLDER.joinpath(*name.split(".")).with_suffix(".py")
            module = self.modules[name] = ModuleType(name)
            vars(module)["__builtins__"] = self
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        return self.modules[name]

    def _add_kernel(self, function: Callable[..., None]) -> _Kernel:
        if any(kernel.function.__name__ == function.__name__ for kernel in self.kernels):
            raise RuntimeError(f"Two kernels are named {function.__name__}.")
        self.kernels.append(_Kernel(function, placeholder(len(self.kernels))))
        return self.kernels[-1]

    def _import(self, name: str, *context: Any) -> Any:
        return builtins.__import__(name, *context) if name in ("collections.abc", "math") else self.load(name)


@cache
def layout() -> Any:
    """The constants of `firmware/*layout.py`."""
    modules = [_Recorder().load(path.stem) for path in sorted(FIRMWARE_FOLDER.glob("*layout.py"))]
    return SimpleNamespace(**{name: value for each in modules for name, value in vars(each).items() if name.isupper()})


def placeholder(number: int) -> bytes:
    return _CALL + bytes([number, 0xDE])


@cache
def assemble_kernels() -> dict[str, Assembled]:
    """By name, in the order that numbers their placeholders."""
    recorder = _Recorder()
    for path in sorted((FIRMWARE_FOLDER / "kernels").glob("*.py")):
        recorder.load(f"kernels.{path.stem}")
    mark = f"data(1, {', '.join(map(str, _MARK))})"
    source = ""
    for function, _ in recorder.kernels:
        recorder.listing.clear()
        function(*map(Register, range(function.__code__.co_argcount)))
        lines = [mark, *recorder.listing, *["bx(lr)"] * _can_run_off_the_end(recorder.listing), mark]
        source += f"@micropython.asm_thumb\ndef {function.__name__}():\n" + "".join(f" {line}\n" for line in lines)

    try:
        bodies = compile_micropython(source.encode()).split(_MARK)[1::2]
    except SyntaxError as error:
        error.text = source.splitlines()[(error.lineno or 1) - 1]  # the listing is in no file to look at
        raise
    return {
        function.__name__: Assembled(body, function.__globals__.get("USED_BY"))
        for (function, _), body in zip(recorder.kernels, bodies, strict=True)
    }


def _can_run_off_the_end(listing: list[str]) -> bool:
    may_be_conditional = any(re.match(r"it[te]*\(", line) for line in listing[-5:])
    return may_be_conditional or not re.fullmatch(r"b\(\w+\)|pop\(.*r15.*\)", listing[-1])


def compile_micropython(source: bytes) -> bytes:
    """Raises SyntaxError, with its line, as MicroPython would."""
    import mpy_cross  # a browser has none, and is given firmware that was built beforehand

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "program.py"
        path.write_bytes(source)
        compiler = mpy_cross.run("-march=armv7emsp", path.name, cwd=folder, stderr=subprocess.PIPE)
        complaint = compiler.communicate()[1].decode(errors="replace").strip()
        if compiler.returncode:
            line = re.search(r"line (\d+)", complaint)
            raise SyntaxError(complaint.splitlines()[-1], (None, int(line[1]) if line else None, None, None))
        return path.with_suffix(".mpy").read_bytes()
