"""Reading and writing `weights.bin`. docs/formats.md describes the layout."""

import json
import math
import struct
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from bitflow_host.errors import BitFlowError
from bitflow_host.model.config import LARGEST_SETTING, LATER_FIELDS, ORIGINAL, Config
from bitflow_host.model.tensors import Shape, shapes_of
from bitflow_host.model.vocabulary import Markers, Vocabulary

VERSION = 3
LARGEST_FILE = 4_000_000
LARGEST_SCALE = 1000.0  # far above any trained model's, and low enough that logits stay finite
LONGEST_NAME = 32
LONGEST_LABEL = 2000  # a label may be a whole answer
_LONGEST_LABEL_OF_FORMAT_2 = 255
LONGEST_TEMPLATE = 8
_LARGEST_ENTRY = 0xFFFF
_OPTIONAL_KEYS = ("labels", "threshold", "allowed_words", "otherwise", "knows")
_MAGIC = b"BITFLOW\0"


class NewerFormat(BitFlowError):
    """The file is whole, and a later release wrote it."""


@dataclass(frozen=True, eq=False)
class Quantised:
    """A tensor as integers. A weight is its value times `scale` and, at 4 bits, times its row's scale."""

    values: NDArray[np.int8]
    scale: float
    row_scales: NDArray[np.uint8] | None = None

    def __post_init__(self) -> None:
        # As the file holds it, so that a model gives the same hex before and after it is stored.
        object.__setattr__(self, "scale", float(np.float32(self.scale)))

    @property
    def bits(self) -> int:
        return 8 if self.row_scales is None else 4

    def rows(self, rows: list[int]) -> "Quantised":
        return Quantised(self.values[rows], self.scale, None if self.row_scales is None else self.row_scales[rows])

    def dequantise(self) -> NDArray[np.float32]:
        steps = self.values.astype(np.float32)
        if self.row_scales is not None:
            steps *= self.row_scales[:, None]
        return steps * np.float32(self.scale)


@dataclass(frozen=True)
class Template:
    """The ids that go around a prompt."""

    start: tuple[int, ...] = ()  # once, from a fresh state
    after_prompt: tuple[int, ...] = ()

    @classmethod
    def from_json(cls, record: dict[str, list[int]]) -> "Template":
        return cls(tuple(record["start"]), tuple(record["after_prompt"]))


@dataclass(frozen=True, eq=False)
class Weights:
    """A whole model. The defaults are the original program's, whose files have no trailer and no vocabulary."""

    config: Config
    tensors: dict[str, Quantised]
    vocabulary: Vocabulary | None = None
    template: Template = Template(after_prompt=(Markers.of(ORIGINAL.vocabulary_size).prompt_end,))
    temperature: float = 0.3
    penalty: float = 2.0
    name: str = "original"
    labels: tuple[str, ...] = ()
    threshold: float = 0.0  # the confidence below which `choose` picks no label
    # The rude words of the model's own text, which it may write. Format 1 does not say, so with None it may write any.
    allowed_words: tuple[str, ...] | None = ()
    otherwise: str = ""  # what a model with labels replies when none fits
    knows: tuple[str, ...] = ()  # what a base has learnt: languages by their ISO 639-1 codes, and "names"

    def __post_init__(self) -> None:
        size = self.config.vocabulary_size
        if self.vocabulary is not None and len(self.vocabulary) != size:
            raise BitFlowError(f"The vocabulary has {len(self.vocabulary)} pieces, but the model has {size}.")
        around = self.template.start + self.template.after_prompt
        if not 0 < len(around) <= LONGEST_TEMPLATE or not all(type(id_) is int and 0 <= id_ < size for id_ in around):
            raise BitFlowError(f"A prompt template must be 1 to {LONGEST_TEMPLATE} ids of the vocabulary.")
        if not (0 <= self.temperature <= LARGEST_SETTING and 0 <= self.penalty <= LARGEST_SETTING):
            raise BitFlowError(f"Temperature and penalty must be from 0 to {LARGEST_SETTING:g}.")
        if not (0 < len(self.name.encode()) <= LONGEST_NAME and self.name.isprintable() and " " not in self.name):
            raise BitFlowError(f"A model's name must be one word of at most {LONGEST_NAME} bytes.")
        if len(self.labels) != self.config.labels or not 0 <= self.threshold <= 1:
            raise BitFlowError("A model must name each of its labels, and its threshold must be from 0 to 1.")
        if not all(0 < len(text.encode()) <= LONGEST_LABEL for text in self.labels + (self.allowed_words or ())):
            raise BitFlowError(f"A label or an allowed word must have 1 to {LONGEST_LABEL} bytes.")
        if len(self.otherwise.encode()) > LONGEST_LABEL:
            raise BitFlowError(f"What a model says when no answer fits must have at most {LONGEST_LABEL} bytes.")
        for name, tensor in self.tensors.items():
            if not abs(tensor.scale) <= LARGEST_SCALE:
                raise BitFlowError(f"The scale of tensor {name} is {tensor.scale:g}; the limit is {LARGEST_SCALE:g}.")

    @property
    def checksum(self) -> str:
        """How a board names the model that it runs. It is taken before compressing, which differs between zlibs."""
        return f"{zlib.crc32(_tensor_bytes(self) + self.description):08x}"

    @cached_property
    def description(self) -> bytes:
        """The trailer's JSON. A model that was read from a file keeps that file's very bytes."""
        return _describe(self)

    @property
    def version(self) -> int:
        """The oldest format that holds this model, so that earlier releases open whatever they can run."""
        switches = self.vocabulary and (self.vocabulary.implies_spaces or self.vocabulary.folds_case)
        has_answers = self.otherwise or any(len(text.encode()) > _LONGEST_LABEL_OF_FORMAT_2 for text in self.labels)
        of_the_shape = [version for name, version in LATER_FIELDS.items() if getattr(self.config, name)]
        is_screened = self.vocabulary and self.allowed_words is not None
        return max([3 if has_answers else 2 if switches or is_screened else 1, *of_the_shape])


def pack(weights: Weights) -> bytes:
    packed = _tensor_bytes(weights)
    if not weights.description:
        return packed
    packed += _MAGIC + struct.pack("<H", weights.version) + zlib.compress(weights.description, 9)
    return packed + struct.pack("<I", zlib.crc32(packed))


def _tensor_bytes(weights: Weights) -> bytes:
    entries = [entry for name in shapes_of(weights.config) for entry in _entries(weights.tensors[name])]
    parts, scales = zip(*entries, strict=True)
    table = struct.pack(f"<{len(parts) + 1}H{len(parts)}f", len(parts), *map(len, parts), *scales)
    return table + b"".join(parts)


def _describe(weights: Weights) -> bytes:
    if weights.vocabulary is None:
        return b""
    shapes = shapes_of(weights.config)
    description = {
        "name": weights.name,
        "config": weights.config.to_json(),
        "tensors": [[name, shape, f"int{weights.tensors[name].bits}"] for name, shape in shapes.items()],
        **weights.vocabulary.to_json(),
        "template": asdict(weights.template),
        "temperature": weights.temperature,
        "penalty": weights.penalty,
        **{name: value for name in _OPTIONAL_KEYS if (value := getattr(weights, name))},
    }
    return json.dumps(description, separators=(",", ":")).encode()


def unpack(data: bytes) -> Weights:
    count = int.from_bytes(data[:2], "little")
    table_end = 2 + 6 * count
    if len(data) < 2:
        raise BitFlowError("The file is empty.")
    if not 0 < count <= 2048:
        raise BitFlowError("The file is not a weights.bin: it does not start with a table of tensors.")
    if len(data) < table_end:
        raise BitFlowError("The file is cut short, inside its table of tensors.")
    lengths = struct.unpack_from(f"<{count}H", data, 2)
    scales = struct.unpack_from(f"<{count}f", data, 2 + 2 * count)
    ends = list(accumulate(lengths, initial=table_end))
    if len(data) < ends[-1]:
        raise BitFlowError(f"The file is cut short: it has {len(data):,} bytes, and its table lists {ends[-1]:,}.")
    entries = zip((data[start:end] for start, end in pairwise(ends)), scales, strict=True)

    if len(data) == ends[-1]:
        shapes = shapes_of(ORIGINAL)
        if lengths != tuple(math.prod(shape) for shape in shapes.values()):
            raise BitFlowError("The file has no trailer, and its tensors are not the original model's 45.")
        return Weights(ORIGINAL, {name: _tensor(entries, shape, "int8") for name, shape in shapes.items()})
    try:
        return _described(*_read_trailer(data, ends[-1]), entries)
    except (KeyError, TypeError, ValueError, AttributeError, StopIteration, RecursionError, zlib.error) as error:
        raise BitFlowError(f"The file's trailer does not describe its tensors ({error!r}).") from error


def with_name(weights: Weights, name: str) -> Weights:
    """Rename a model after a file or folder, keeping what a name may hold."""
    word = "".join(letter if letter.isprintable() and letter != " " else "-" for letter in name)
    return replace(weights, name=word.encode()[:LONGEST_NAME].decode(errors="ignore") or "model")


def _read_trailer(data: bytes, start: int) -> tuple[int, bytes]:
    trailer = data[start:]
    if not _MAGIC.startswith(trailer[: len(_MAGIC)]):
        raise BitFlowError(f"The file has {len(trailer):,} bytes after its tensors that are not a BitFlow trailer.")
    if zlib.crc32(data[:-4]) != int.from_bytes(data[-4:], "little"):
        raise BitFlowError("The file is damaged or cut short: its checksum is wrong.")
    version = int.from_bytes(trailer[len(_MAGIC) :][:2], "little")
    if version > VERSION:
        raise NewerFormat(f"The file has format version {version}, which needs a newer BitFlow.")
    return version, zlib.decompressobj().decompress(trailer[len(_MAGIC) + 2 : -4], LARGEST_FILE)


def _described(version: int, stored: bytes, entries: Iterator[tuple[bytes, float]]) -> Weights:
    description = json.loads(stored)
    config = Config(**description["config"])
    if [(name, tuple(shape)) for name, shape, _ in description["tensors"]] != list(shapes_of(config).items()):
        raise ValueError("the tensors do not follow from the config")
    tensors = {name: _tensor(entries, tuple(shape), encoding) for name, shape, encoding in description["tensors"]}
    if next(entries, None):
        raise ValueError("the table has entries left over")
    weights = Weights(
        config,
        tensors,
        Vocabulary.from_json(description),
        Template.from_json(description["template"]),
        description["temperature"],
        description["penalty"],
        description["name"],
        tuple(description.get("labels", ())),
        description.get("threshold", 0.0),
        tuple(description.get("allowed_words", ())) if version > 1 else None,
        description.get("otherwise", ""),
        tuple(description.get("knows", ())),
    )
    vars(weights)["description"] = stored
    return weights


def _entries(tensor: Quantised) -> Iterator[tuple[bytes, float]]:
    data = tensor.values.tobytes()
    if tensor.row_scales is not None:
        nibbles = np.frombuffer(data + bytes(len(data) % 2), np.uint8) & 0xF
        data = (nibbles[::2] | nibbles[1::2] << 4).tobytes()
    for start in range(0, len(data), _LARGEST_ENTRY):
        yield data[start : start + _LARGEST_ENTRY], tensor.scale
    if tensor.row_scales is not None:
        yield tensor.row_scales.tobytes(), 1.0


def _tensor(entries: Iterator[tuple[bytes, float]], shape: Shape, encoding: str) -> Quantised:
    count = math.prod(shape)
    size = {"int8": count, "int4": (count + 1) // 2}[encoding]
    parts = [next(entries) for _ in range(0, size, _LARGEST_ENTRY)]
    values, scale = np.frombuffer(b"".join(data for data, _ in parts), np.int8).reshape(size), parts[0][1]
    if encoding == "int8":
        return Quantised(values.reshape(shape), scale)
    rows, _ = shape
    nibbles = np.stack([values << 4, values], axis=1) >> 4
    row_scales = np.frombuffer(next(entries)[0], np.uint8).reshape(rows)
    return Quantised(nibbles.flatten()[:count].reshape(shape), scale, row_scales)
