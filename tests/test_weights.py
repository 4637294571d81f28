"""weights.bin, and the dump made from it."""

import math
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import ORIGINAL, Config
from bitflow_host.model.dump import dump
from bitflow_host.model.shipped import load_model
from bitflow_host.model.tensors import shapes_of
from bitflow_host.model.vocabulary import Vocabulary
from bitflow_host.model.weights import Quantised, Template, Weights, pack, unpack
from random_models import random_model, random_original
from raw_board import TINY

OURS = pack(random_model(TINY, bits=4))
ORIGINAL_FILE = pack(random_original(0))
configs = st.builds(
    Config,
    vocabulary_size=st.integers(4, 40),
    width=st.integers(1, 9),
    layers=st.integers(1, 2),
    heads=st.just(1),
    key_width=st.integers(1, 5),
    dense_width=st.integers(1, 9),
    experts=st.integers(1, 3),
    expert_width=st.integers(1, 5),
    positions=st.integers(0, 3),
    recall_window=st.integers(0, 2),
    token_shift=st.booleans(),
    tied_head=st.booleans(),
)


def assert_same(first, second):
    assert {**vars(first), "tensors": None} == {**vars(second), "tensors": None}
    assert list(first.tensors) == list(second.tensors)
    for name, tensor in first.tensors.items():
        np.testing.assert_array_equal(tensor.dequantise(), second.tensors[name].dequantise())


def with_checksum(body):
    return body + struct.pack("<I", zlib.crc32(body))


@given(configs, st.sampled_from([4, 8]), st.integers(0, 99))
def test_a_model_comes_back_whole(config, bits, seed):
    weights = random_model(config, seed, bits)
    assert_same(unpack(pack(weights)), weights)


def test_a_tensor_longer_than_one_entry_comes_back_whole():
    weights = random_model(replace(TINY, vocabulary_size=1100, width=64))
    assert weights.tensors["embedding"].values.size > 0xFFFF
    assert_same(unpack(pack(weights)), weights)


def test_an_original_file_has_its_size_and_no_trailer():
    assert len(ORIGINAL_FILE) == 59_403 and ORIGINAL_FILE[:2] == b"\x2d\x00"
    assert unpack(ORIGINAL_FILE).vocabulary is None


def test_our_file_of_the_originals_shape_starts_as_an_original_file():
    assert pack(random_model(ORIGINAL)).startswith(ORIGINAL_FILE)


@given(st.sampled_from([OURS, ORIGINAL_FILE]), st.floats(0, 1, exclude_max=True))
def test_a_file_cut_short_is_refused(data, share):
    with pytest.raises(BitFlowError, match=r"cut short|empty|no trailer"):
        unpack(data[: int(share * len(data))])


@given(st.integers(0, 8 * len(OURS) - 1))
def test_a_flipped_bit_is_refused(bit):
    damaged = bytearray(OURS)
    damaged[bit // 8] ^= 1 << bit % 8
    with pytest.raises(BitFlowError):
        unpack(bytes(damaged))


@given(st.data())
def test_a_wrong_description_with_a_right_checksum_is_refused_or_usable(data):
    start = OURS.index(b"BITFLOW\0") + 10
    text = zlib.decompress(OURS[start:-4])
    at = data.draw(st.integers(0, 260) | st.integers(len(text) - 90, len(text)) | st.integers(0, len(text)))
    patch = data.draw(
        st.sampled_from([b"", b"0", b"-", b"9", b"99999", b'"', b"[", b"null", b"1e999", b".5", b"\\u20ac"])
    )
    try:
        changed = text[:at] + patch + text[at + data.draw(st.integers(0, 3)) :]
        weights = unpack(with_checksum(OURS[:start] + zlib.compress(changed)))
    except BitFlowError:
        return
    assert {name: tensor.values.shape for name, tensor in weights.tensors.items()} == shapes_of(weights.config)
    assert_same(unpack(pack(weights)), weights)


@given(st.binary(max_size=200))
def test_noise_is_refused(data):
    with pytest.raises(BitFlowError):
        unpack(data)


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"Once upon a time" * 5000, "not a weights.bin"),
        (ORIGINAL_FILE + b"\n", "not a BitFlow trailer"),
        (ORIGINAL_FILE[:92] + struct.pack("<f", math.nan) + ORIGINAL_FILE[96:], "scale of tensor embedding is nan"),
        (with_checksum(OURS[:-4].replace(b"BITFLOW\0\2", b"BITFLOW\0\4")), "version 4.*latest release"),
        (bytes(5_000_000), "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, data, cause):
    (tmp_path / "weights.bin").write_bytes(data)
    with pytest.raises(BitFlowError, match=f"weights.bin.*{cause}"):
        load_model(tmp_path / "weights.bin")


def rebuilt(folder):
    """From the dump alone, as docs/formats.md describes it."""
    manifest, tensors = yaml.safe_load((folder / "manifest.yaml").read_text()), {}
    for entry in manifest["tensors"]:
        rows = [[int(cell) for cell in line.split(",")] for line in (folder / entry["file"]).read_text().splitlines()]
        values = np.zeros(entry["shape"], np.int8)
        if entry["layout"] == "dense":
            values[...] = np.reshape(rows, entry["shape"])
        for *index, value in rows if entry["layout"] == "coo" else ():
            values[tuple(index)] = value
        row_scales = np.array(entry["row_scales"], np.uint8) if entry["encoding"] == "int4" else None
        tensors[entry["name"]] = Quantised(values, entry["scale"], row_scales)
    pieces = tuple(piece.encode() if isinstance(piece, str) else bytes(piece) for piece in manifest["vocabulary"])
    template = Template(*map(tuple, manifest["template"].values()))
    settings = (manifest[key] for key in ("temperature", "penalty", "name"))
    return Weights(Config(**manifest["config"]), tensors, Vocabulary(pieces), template, *settings), manifest


def test_a_model_is_rebuilt_from_its_dump(tmp_path):
    weights = random_model(TINY, bits=4)
    weights.tensors["block0_value"].values[1:] = 0
    weights.tensors["final_bias"].values[:] = 0
    dump(weights, tmp_path)
    again, manifest = rebuilt(tmp_path)
    assert pack(again) == pack(weights)
    assert [entry["name"] for entry in manifest["tensors"] if entry["layout"] == "coo"] == [
        "block0_value",
        "final_bias",
    ]
    with pytest.raises(BitFlowError, match="already exists"):
        dump(weights, tmp_path)
