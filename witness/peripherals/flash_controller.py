"""NVMC, as Renode runs it for each access: always ready, and able to erase a page."""

# ruff: noqa: F821  (Renode supplies `request` and `self`)

READY, READY_NEXT, ERASE_PAGE = 0x400, 0x408, 0x508

if request.IsRead:
    request.Value = int(request.Offset in (READY, READY_NEXT))
elif request.IsWrite and request.Offset == ERASE_PAGE:
    for offset in range(0, 4096, 4):
        self.GetMachine().SystemBus.WriteDoubleWord(request.Value + offset, 0xFFFFFFFF)
