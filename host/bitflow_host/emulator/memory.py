"""The nRF52833's flash, RAM and configuration pages, filled from an Intel hex."""

import ctypes
import io
import struct
from functools import lru_cache

from intelhex import IntelHex, IntelHexError
from unicorn import arm_const, unicorn_const
from unicorn.unicorn_py3.unicorn import Uc, uc_tlb_entry

from bitflow_host.errors import BitFlowError

PAGE_SIZE = 4096
FLASH_SIZE = 512 * 1024
RAM_START = 0x2000_0000
RAM_SIZE = 128 * 1024
FICR_START = 0x1000_0000
UICR_START = 0x1000_1000
ROM_TABLE_START = 0xF000_0000
THUMB_STATE = 1 << 24  # in the status register

# Page size, page count, part number, and the two words by which Nordic's errata code tells the chip's revision.
_FACTORY_WORDS = {0x10: PAGE_SIZE, 0x14: FLASH_SIZE // PAGE_SIZE, 0x100: 0x52833, 0x130: 0x0D, 0x134: 1}
_DEVICE_ID = 0x60
_DATA_PERMISSIONS = unicorn_const.UC_PROT_READ | unicorn_const.UC_PROT_WRITE


@lru_cache(maxsize=4)
def _read_hex(hex_text: str) -> tuple[bytes, bytes]:
    """Return the flash and the UICR page as they are after flashing."""
    remedy = "Give a hex for the micro:bit V2 alone, such as `bitflow hex` makes."
    try:
        contents = IntelHex(io.StringIO(hex_text)).todict()
    except (IntelHexError, ValueError) as error:
        raise BitFlowError(f"The hex cannot be read: {error}. {remedy}") from error
    contents.pop("start_addr", None)
    if 0 not in contents:
        raise BitFlowError(f"The hex has no vector table at address 0. {remedy}")
    flash, uicr = bytearray(b"\xff" * FLASH_SIZE), bytearray(b"\xff" * PAGE_SIZE)
    for address, value in contents.items():
        if address < FLASH_SIZE:
            flash[address] = value
        elif UICR_START <= address < UICR_START + PAGE_SIZE:
            uicr[address - UICR_START] = value
        else:
            raise BitFlowError(f"The hex has data at {address:#x}, outside the board's flash. {remedy}")
    return bytes(flash), bytes(uicr)


def clear_it_state(engine: Uc) -> None:
    """Unicorn writes out the IT state before it calls a memory hook, and would apply it again to the next block."""
    engine.reg_write(arm_const.UC_ARM_REG_EPSR, THUMB_STATE)


class Memory:
    """Buffers that Python and Unicorn share, so that neither copies to reach them."""

    def __init__(self, engine: Uc, hex_text: str, device_id: bytes) -> None:
        self._engine = engine
        self._regions: list[tuple[int, memoryview]] = []
        self.flash_version = 0  # goes up whenever the flash changes
        flash, uicr = _read_hex(hex_text)
        ficr = bytearray(b"\xff" * PAGE_SIZE)
        ficr[_DEVICE_ID : _DEVICE_ID + len(device_id)] = device_id
        for offset, word in _FACTORY_WORDS.items():
            struct.pack_into("<I", ficr, offset, word)
        self.ram = self._map(RAM_START, bytearray(RAM_SIZE), unicorn_const.UC_PROT_ALL)
        self._map(0, bytearray(flash), unicorn_const.UC_PROT_READ | unicorn_const.UC_PROT_EXEC)
        self._map(FICR_START, ficr, unicorn_const.UC_PROT_READ)
        self._map(UICR_START, bytearray(uicr), unicorn_const.UC_PROT_READ)
        self._map(ROM_TABLE_START, bytearray(PAGE_SIZE), unicorn_const.UC_PROT_READ)
        self._code_pages: set[int] = set()
        engine.ctl_set_tlb_mode(unicorn_const.UC_TLB_VIRTUAL)
        engine.hook_add(unicorn_const.UC_HOOK_TLB_FILL, self._on_new_page)

    def _on_new_page(self, engine: Uc, page: int, access: int, entry: uc_tlb_entry, _: None) -> bool:
        """Call a page executable only once code has run from it: stores to the others are eight times faster."""
        if access == unicorn_const.UC_MEM_FETCH:
            self._code_pages.add(page)
        else:
            clear_it_state(engine)
        entry.paddr = page
        entry.perms = unicorn_const.UC_PROT_ALL if page in self._code_pages else _DATA_PERMISSIONS
        return True

    def _map(self, start: int, buffer: bytearray, permissions: int) -> memoryview:
        view = memoryview(buffer)
        self._engine.mem_map_ptr(start, len(view), permissions, ctypes.addressof(ctypes.c_char.from_buffer(view)))
        self._engine.mem_protect(start, len(view), permissions)  # only this makes Unicorn drop stores to flash
        self._regions.append((start, view))
        return view

    def view(self, address: int, size: int) -> memoryview:
        """The bytes themselves. Code must be changed through `write`."""
        for start, region in self._regions:
            if start <= address <= address + size <= start + len(region):
                return region[address - start : address - start + size]
        raise BitFlowError(f"The board has no {size} bytes of flash or RAM at {address:#010x}. Check the address.")

    def word(self, address: int) -> int:
        return int.from_bytes(self.view(address, 4), "little")

    def write(self, address: int, data: bytes) -> None:
        self.view(address, len(data))[:] = data
        if data:
            self._engine.ctl_remove_cache(address, address + len(data))
        if address < FLASH_SIZE:
            self.flash_version += 1
