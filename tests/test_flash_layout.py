"""A model's allowance of flash and heap: what fitted once fits for ever, wherever the regions end."""

import struct
from dataclasses import replace

import pytest

from bitflow_host.build.allowance import Allowance
from bitflow_host.build.assembler import layout
from bitflow_host.build.firmware import Firmware, built_firmware
from bitflow_host.build.fit import estimate_fit
from bitflow_host.build.hexfile import build_hex
from random_models import random_model
from raw_board import TINY, RawBoard


def test_an_allowance_fills_its_regions_in_turn_and_overflows_the_last():
    allowance = Allowance(range(100, 112), range(200, 216))
    assert [allowance.place(bytes(size)) for size in (5, 8, 4, 12)] == [100, 200, 108, 208]
    assert allowance.rooms == [0, -4]


@pytest.mark.parametrize("region", ["LOW", "GAP", "HIGH", "BOOT"])
def test_the_checksum_covers_the_end_of_every_region(region):
    def damage(machine):
        address = getattr(layout(), f"{region}_END") - 4
        (word,) = struct.unpack("<I", machine.read_memory(address, 4))
        machine.write_memory(address, struct.pack("<I", word ^ 1))

    assert RawBoard(random_model(TINY), damage=damage).greeting.startswith(b"ERR:weights missing or damaged")


def test_firmware_that_was_built_beforehand_gives_the_same_hex():
    weights, stored = random_model(TINY), Firmware.from_json(built_firmware().to_json())
    assert build_hex(weights, firmware=stored) == build_hex(weights)
    assert build_hex(weights, firmware=replace(stored, version="9.9")) != build_hex(weights)


def test_the_schedule_is_counted_to_the_byte():
    board = RawBoard(random_model(TINY))
    size = estimate_fit(board.weights).schedule_bytes
    first_word = board.mailbox_word(layout().TRUNK_PART) - 4
    last_part, end = struct.unpack("<2I", board.machine.read_memory(first_word + size - 8, 8))
    assert (last_part, end) == (board.mailbox_word(layout().DRAW_PART), 0)
