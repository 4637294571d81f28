"""The file system is for the user's program, so most modules are kept in our own flash.

The file of such a module is one call of `load`, which build/shrink.py writes.
"""

import gc
import sys
from typing import TYPE_CHECKING

from machine import mem32

from bitflow_flash import call, is_intact
from kernels.text_source import unpack_source
from text_layout import SOURCES_AT

if TYPE_CHECKING:
    from typing import Any


def load(offset: int, size: int, names: "dict[str, Any]") -> None:
    try:
        if not is_intact():
            raise OSError("weights missing or damaged: flash the BitFlow hex again")
        gc.collect()  # keeps what lasts low in the heap, leaving one large gap above
        source = bytearray(size)
        call(source, mem32[SOURCES_AT] + offset, size, unpack_source)
        exec(source, names)
    except BaseException:
        del sys.modules[names["__name__"]]  # or the next import would get half a module
        raise
