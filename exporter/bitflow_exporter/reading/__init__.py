"""From users' files to documents. The rest of the project uses only the names here.

1. `formats` turns a file's bytes into plain text or tables, with `delimited`, `records`, `word` and `excel`.
2. `ways` ranks the ways in which each could be meant, by what `shapes` sees in a text and `columns` in a table.
3. The best way makes the documents, with `lines`, `turns` or `tables`.
4. `corpus` gathers those of all the files.
"""

from bitflow_exporter.reading.corpus import Corpus, comparable, read_corpus, read_data, size_in_bytes
from bitflow_exporter.reading.options import Ambiguous, Document, Kind, Reading, Split, quoted

__all__ = [
    "Ambiguous",
    "Corpus",
    "Document",
    "Kind",
    "Reading",
    "Split",
    "comparable",
    "quoted",
    "read_corpus",
    "read_data",
    "size_in_bytes",
]
