"""A share of the flash, in several regions, that is filled piece by piece."""


class Allowance:
    def __init__(self, *regions: range) -> None:
        self.size = sum(map(len, regions))
        self.contents = {region.start: bytearray() for region in regions}
        self._regions = regions

    @property
    def rooms(self) -> list[int]:
        """The bytes left in each region. Negative for the last one, if it has overflowed."""
        return [len(region) - len(self.contents[region.start]) for region in self._regions]

    def place(self, data: bytes, in_last: bool = False) -> int:
        """Returns its address, a multiple of four, in the first region with room. Failing that, the last overflows."""
        with_room = [region for region, room in zip(self._regions, self.rooms, strict=True) if len(data) <= room]
        start = (with_room[0] if with_room and not in_last else self._regions[-1]).start
        address = start + len(self.contents[start])
        self.contents[start] += data + bytes(-len(data) % 4)
        return address
