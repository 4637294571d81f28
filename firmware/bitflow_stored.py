"""The file system is for the user's program, so most modules are kept in our own flash.

The file of such a module is one call of `load`, which build/shrink.py writes.
"""

import gc
import sys
from typing import TYPE_CHECKING

from machine import mem32

from bitflow_flash import call, require_intact
from kernels.unpacking import unpack_module

if TYPE_CHECKING:
    from typing import Any

# The engine lends its logits' buffer, as a heap that has been in use may have no gap for a module's source.
spare: "bytearray | None" = None


def load(names: "dict[str, Any]", source_at: int, *ends: int) -> None:
    """Compiling takes six times the source in heap, so the module comes in parts, which end at these places."""
    try:
        require_intact()
        if not mem32[source_at]:
            raise ImportError("not for this model")
        source, start = memoryview(spare or bytearray(ends[-1])), 0
        call(source, mem32[source_at], ends[-1], unpack_module)
        for end in ends:
            gc.collect()  # keeps what lasts low in the heap, leaving one large gap above
            exec(source[start:end], names)
            start = end
    except BaseException:
        del sys.modules[names["__name__"]]  # or the next import would get half a module
        raise
