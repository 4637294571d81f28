"""A model's allowance of flash and heap: what fitted once fits for ever, wherever the regions end."""

import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflow_host.bench.room import DEMANDING_SHAPES, firmware_room
from bitflow_host.bench.shapes import blank_model
from bitflow_host.bench.stepping import SteppedBoard, find_mailbox
from bitflow_host.build.allowance import Allowance
from bitflow_host.build.assembler import layout
from bitflow_host.build.firmware import Firmware, built_firmware
from bitflow_host.build.fit import estimate_fit
from bitflow_host.build.hexfile import build_hex, kernel_spans
from bitflow_host.build.image import Image
from bitflow_host.model.config import ORIGINAL, Config
from bitflow_host.model.shipped import load_model
from bitflow_host.model.weights import VERSION
from random_models import random_model
from raw_board import TINY, RawBoard, ids_in

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_model_that_filled_both_allowances_still_runs(version):
    """Each has random weights. Make one for a new format when it is released, and never change one."""
    weights = load_model(FIXTURES / f"brim-full-v{version}.bin")
    fit, board = estimate_fit(weights), RawBoard(weights)
    assert weights.version == version and fit.problem is None
    if weights.labels:
        assert board.request("CHOOSE:abc de")[0].startswith(b"C:0.")
    else:
        assert len(ids_in(board.request("GEN:1,2|3|temp=0.5|seed=1")[-1])) == 3
    free = int(RawBoard(weights, b"import bitflow, gc\ngc.collect()\nprint(gc.mem_free())").line())
    assert 0 <= free - fit.heap_free < 2000 and free >= 20_000


@pytest.mark.parametrize(
    "config, heap",
    [
        (Config(512, 4, 7, 1, 63, 16, 1, router_width=32, recall_window=256, tied_head=True), 34_036),
        (Config(512, 1, 1, 1, 4, 16, 3, expert_width=1, recall_window=1024, tied_head=True), 31_800),
        (Config(512, 16, 16, 1, 4, 1, 3, router_width=32, tied_head=True), 25_992),
    ],
)
def test_no_shape_is_charged_more_heap_than_release_0_4_0_charged_it(config, heap):
    assert estimate_fit(blank_model(config)).heap_used <= heap


@settings(max_examples=20)
@given(st.integers(1, 256), st.integers(1, 512), st.integers(1, 3), st.sampled_from([4, 8]))
def test_any_shape_that_is_within_its_allowance_lies_within_the_regions(width, dense_width, layers, bits):
    config = Config(4, width, layers, 1, 8, dense_width, 1, expert_width=8)
    least = Image(blank_model(config, bits))
    # Each eight tokens add a block of rows to both the embedding and the head.
    step = Image(blank_model(replace(config, vocabulary_size=12), bits)).used - least.used
    size = min(max(8 + (least.capacity - least.used - 48) // step * 8, 4), 4096)
    image, at = Image(blank_model(replace(config, vocabulary_size=size), bits)), layout()
    ends = {at.MODEL_START: at.LOW_END, at.HIGH_START: at.HIGH_END, at.BOOT_START + at.VECTOR_TABLE_SIZE: at.BOOT_END}
    assert image.used > image.capacity or all(start + len(image.flash[start]) <= end for start, end in ends.items())
    assert image.used <= image.capacity or least.used + step > least.capacity


@pytest.mark.parametrize("name", DEMANDING_SHAPES)
def test_the_firmware_of_the_most_demanding_shapes_keeps_to_its_allowance(name):
    assert firmware_room(DEMANDING_SHAPES[name]) >= 0


def test_a_model_gets_only_the_kernels_that_it_uses():
    writer, labeller = (kernel_spans(random_model(replace(TINY, labels=labels), bits=4)) for labels in (0, 3))
    assert {"sample", "recall_score"} <= set(writer).difference(labeller) and "running_mean" not in writer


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


@pytest.mark.parametrize("config", [replace(TINY, layers=5, experts=6), replace(ORIGINAL, layers=4, key_width=8)])
def test_the_board_unpacks_the_schedule_that_was_planned(config):
    board = SteppedBoard(weights := random_model(config, bits=4))
    planned, spans = estimate_fit(weights).planned, kernel_spans(weights)
    words = np.frombuffer(board.machine.read_memory(find_mailbox(board.machine), 4 * len(planned.words)), np.uint32)
    moves = {}
    for word, meant in zip(words.tolist(), planned.words, strict=True):
        meant = spans[meant].start + 1 if isinstance(meant, str) else meant
        buffer = next((buffer for buffer in planned.buffers if meant in buffer), None)
        assert word - meant == (moves.setdefault(buffer, word - meant) if buffer else 0)
    assert len(moves) == len(planned.buffers) and all(move > 0x1FF00000 for move in moves.values())
