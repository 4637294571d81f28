"""Loading a packed module. Its file is one call of `load`, which build/shrink.py writes.

The packed source follows that call as a comment or, to leave the file system to the user's program, lies in our flash.
"""

import gc
import sys
from typing import TYPE_CHECKING

from machine import mem32

from bitflow_flash import call, require_intact
from kernels.unpacking import unpack_module
from layout import LARGEST_MODULE

if TYPE_CHECKING:
    from typing import Any

# The engine lends its logits' buffer, as a heap that has been in use may have no gap for a module's source.
spare: "bytearray | None" = None
_unpacked: object = None  # the names of the module whose source was unpacked last


def load(names: "dict[str, Any]", place: int, *ends: int) -> None:
    """`place` is the setting with the packed source's address or, negated, the file's size.

    Compiling takes six times the source in heap, so the module comes in parts, which end at `ends`.
    """
    global _unpacked
    name = names["__name__"]
    try:
        if not _unpacked:
            require_intact()
        source, start = memoryview(spare or bytearray(LARGEST_MODULE)), 0
        for end in ends:
            if _unpacked is not names:  # a part may import another module
                _unpacked, packed = names, source[place:] if place < 0 else mem32[place]
                if place < 0:
                    open(name + ".py", "rb").readinto(packed)  # type: ignore[arg-type]  # noqa: SIM115
                elif not packed:
                    raise ImportError("not for this model")
                call(source, packed, ends[-1], unpack_module)
            gc.collect()  # keeps what lasts low in the heap, leaving one large gap above
            exec(source[start:end], names)
            start = end
    except BaseException:
        del sys.modules[name]  # or the next import would get half a module
        raise
