"""A table of lines and their labels. A label may be a whole answer."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from bitflow_exporter.reading import Corpus, Document, comparable
from bitflow_host.errors import BitFlowError
from bitflow_host.model.weights import LONGEST_LABEL

MOST_LABELS = 512
THOUSANDS = 4000  # of lines, from which a table knows more of its subject than a dictionary does
MOST_LABEL_BYTES = 60_000  # of them all, which leaves room for about 1,500 words
_HELD_OUT_SHARE, _MOST_HELD_OUT, _LARGE_TABLE = 0.03, 1000, 8000
_MOST_CLASHES = 0.2  # as a share of the rows


@dataclass(frozen=True, eq=False)
class Table:
    lines: dict[str, list[str]]  # of each label, in the order of the file

    @classmethod
    def of(cls, corpus: Corpus) -> "Table":
        """A repeated line counts once."""
        lines: dict[str, dict[str, str]] = defaultdict(dict)
        for line, label in corpus.as_labels().documents:
            if line.strip() and label.strip():
                lines[label.strip()].setdefault(comparable(line), " ".join(line.split()))
        return cls({label: list(own.values()) for label, own in lines.items()})

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.lines)

    @cached_property
    def rows(self) -> list[Document]:
        return [(line, label) for label, lines in self.lines.items() for line in lines]

    @property
    def has_one_label_a_line(self) -> bool:
        """Or nearly. A table with twenty replies to "tell me a joke" is one for a writer."""
        return len({comparable(line) for line, _ in self.rows}) >= (1 - _MOST_CLASHES) * len(self.rows)

    @property
    def problem(self) -> BitFlowError | None:
        """Why no model can be trained on it."""
        count, sizes = len(self.lines), {label: len(label.encode()) for label in self.lines}
        if count < 2:
            message = "A model needs at least two labels or answers to choose from. Add a line with another one."
            return BitFlowError(message, "too_few_labels")
        if count > MOST_LABELS:
            message = f"The table has {count:,} labels or answers, and a model can have {MOST_LABELS}. Remove some."
            return BitFlowError(message, "too_many_labels", labels=count, most=MOST_LABELS)
        if sizes[longest := max(sizes, key=sizes.__getitem__)] > LONGEST_LABEL:
            message = f"The label or answer that starts {longest[:30]!r} is over {LONGEST_LABEL:,} bytes. Shorten it."
            return BitFlowError(message, "label_too_long", text=longest[:30], most=LONGEST_LABEL)
        if (total := sum(sizes.values())) > MOST_LABEL_BYTES:
            message = f"The answers have {total:,} bytes, and a board can store {MOST_LABEL_BYTES:,}. Shorten them."
            return BitFlowError(message, "labels_too_long", bytes=total, most=MOST_LABEL_BYTES)
        return None

    def split(self) -> tuple["Table", "Table"]:
        """The lines to learn, and those to hold out, which only a large table can spare.

        Neighbouring lines are often alike, so each label's last ones are the fairest test.
        """
        share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(self.rows)) * (len(self.rows) >= _LARGE_TABLE)
        cuts = {label: len(lines) - int(share * len(lines)) for label, lines in self.lines.items()}
        return (
            Table({label: lines[: cuts[label]] for label, lines in self.lines.items()}),
            Table({label: lines[cuts[label] :] for label, lines in self.lines.items()}),
        )
