# What the hex step gives the kernels' macros.
from typing import Any, TypeAlias

Register: TypeAlias = Any
Label: TypeAlias = Any

def float_bits(value: float) -> int: ...
