from collections.abc import Callable
from typing import TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])

def const(value: int) -> int: ...
def asm_thumb(function: _Function) -> _Function: ...
