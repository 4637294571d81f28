"""A table of lines and their labels."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bitflow_exporter.reading import Document
from bitflow_host.errors import BitFlowError
from bitflow_host.model.weights import LONGEST_LABEL

MOST_LABELS = 512
# A reply is common if this many rows have it. A table is one of labels if nearly all of its rows have a common reply.
_COMMON_REPLY_ROWS, _NEARLY_ALL, _FEWEST_ROWS = 5, 0.9, 20
_HELD_OUT_SHARE, _MOST_HELD_OUT, _ENOUGH_HELD_OUT = 0.05, 2000, 400
_FEW_LINES, _SHARE_OF_FEW = 4, 0.25


@dataclass(frozen=True)
class Table:
    lines: dict[str, list[str]]  # of each label, in the order of the file

    @classmethod
    def of(cls, documents: Sequence[Document]) -> "Table":
        """Labels that differ only in capitals or spacing are one, and a repeated line counts once."""
        require_pairs(documents)
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        lines: dict[str, dict[str, str]] = defaultdict(dict)
        for line, label in documents:
            if line.strip() and label.strip():
                spellings[plain(label)][" ".join(label.split())] += 1
                lines[plain(label)].setdefault(plain(line).rstrip(".?!"), " ".join(line.split()))
        return cls({spellings[key].most_common(1)[0][0]: list(each.values()) for key, each in lines.items()})

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.lines)

    @property
    def rows(self) -> list[Document]:
        return [(line, label) for label, lines in self.lines.items() for line in lines]

    @property
    def problem(self) -> str | None:
        """Why no model can be trained on it."""
        labels, rows = len(self.lines), len(self.rows)
        if labels < 2:
            return "A model needs at least two labels to choose from. Add lines with another label."
        if rows < 2 * labels:
            return (
                f"The table has {labels:,} labels for {rows:,} different lines. Give each label several lines; 20 work "
                "well. If the labels are in the first column, put them second."
            )
        if labels > MOST_LABELS:
            return f"The table has {labels:,} labels, and a model can have {MOST_LABELS}. Join or remove some."
        if len((longest := max(self.lines, key=lambda label: len(label.encode()))).encode()) > LONGEST_LABEL:
            return f"The label that starts {longest[:30]!r} is over {LONGEST_LABEL} bytes long. Shorten it."
        return None

    def split(self) -> tuple["Table", "Table"]:
        """The lines to learn, and those to hold out.

        In a long list, neighbouring lines are often alike, so the last ones are the fairest test. A short list tends
        to end with its oddest lines, so there they are taken from all along it.
        """
        share, is_large = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(self.rows)), self.can_spare_lines
        few = _FEW_LINES if len(self.lines) * _FEW_LINES < _MOST_HELD_OUT else 1
        learnt, held_out = {}, {}
        for label, lines in self.lines.items():
            count = max(int(share * len(lines)), min(few, int(_SHARE_OF_FEW * len(lines))))
            places = range(len(lines))[:: -1 if is_large or not count else -(len(lines) // count)][:count]
            learnt[label] = [line for place, line in enumerate(lines) if place not in places]
            held_out[label] = [lines[place] for place in reversed(places)]
        return Table(learnt), Table(held_out)

    @property
    def can_spare_lines(self) -> bool:
        """Whether the held-out lines are so small a part that the model need never learn them."""
        return len(self.rows) * _HELD_OUT_SHARE >= _ENOUGH_HELD_OUT


def is_label_table(documents: Sequence[Document]) -> bool:
    """Whether a few replies cover many rows."""
    if len(documents) < _FEWEST_ROWS or any(len(document) != 2 for document in documents):
        return False
    table = Table.of(documents)
    counts = [len(lines) for lines in table.lines.values()]
    covered = sum(count for count in counts if count >= _COMMON_REPLY_ROWS)
    return not table.problem and covered >= _NEARLY_ALL * sum(counts)


def require_pairs(documents: Sequence[Document]) -> None:
    if other := next((document for document in documents if len(document) != 2), None):
        kind = "plain text" if len(other) == 1 else "a conversation of several turns"
        raise BitFlowError(
            f"Labels need a table, and this is {kind}. Give a .csv file with a line and its label in each row."
        )


def plain(text: str) -> str:
    return " ".join(text.casefold().split())
