"""From users' files to documents. The rest of the project uses only the names here."""

from bitflow_exporter.reading.corpus import Corpus, read_corpus, read_data, size_in_bytes
from bitflow_exporter.reading.options import Ambiguous, Document, Reading, Split, quoted

__all__ = ["Ambiguous", "Corpus", "Document", "Reading", "Split", "quoted", "read_corpus", "read_data", "size_in_bytes"]
