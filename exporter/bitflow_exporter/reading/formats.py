"""Telling a file's format from its name and its first bytes, and turning it into plain text or tables."""

import codecs
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePath

from bitflow_exporter.reading.delimited import delimited_table
from bitflow_exporter.reading.options import Ambiguous, Reading, too_large
from bitflow_exporter.reading.pairs import RASA_INTENT
from bitflow_exporter.reading.records import json_table
from bitflow_exporter.reading.tables import Table
from bitflow_exporter.reading.word import LARGEST_DOCUMENT, word_content
from bitflow_host.errors import BitFlowError, Remark

_TABLES, _JSON, _YAML = (".csv", ".tsv"), (".json", ".jsonl", ".ndjson"), (".yaml", ".yml")
SUFFIXES = (".txt", ".md", ".docx", *_TABLES, ".xlsx", *_JSON)

_AS_TEXT = "Save it as .docx or as plain text in UTF-8, or paste its words into a .txt file."
_AS_TABLE = "Save it as .xlsx, or as CSV in UTF-8."
_AS_DATA = "Convert it to CSV or JSON Lines."
# What the format is called, the next step, its suffixes, and how its bytes begin.
_MARKUP = [
    ("Rich Text (RTF)", _AS_TEXT + " In TextEdit, choose Format > Make Plain Text.", ".rtf", rb"\{\\rtf"),
    ("a web page (HTML)", _AS_TEXT, ".html .htm .xhtml .mht .mhtml", rb"(?i)\s*<(!doctype html|html|head|body)\b"),
    ("XML", _AS_DATA, ".xml .svg .fodt", rb"<\?xml "),
    ("YAML", _AS_DATA, " ".join(_YAML), None),
    ("a file of subtitles", "Paste its words, without the times, into a .txt file.", ".srt .vtt", rb"WEBVTT\s"),
    ("a notebook", _AS_TEXT, ".ipynb", None),
]
_BINARY = [
    ("a PDF", _AS_TEXT, ".pdf", rb"%PDF-"),
    ("an OpenDocument text (ODT)", _AS_TEXT, ".odt", rb"PK(?s:.){28}mimetypeapplication/vnd.oasis.opendocument.text"),
    ("an OpenDocument spreadsheet (ODS)", _AS_TABLE, ".ods", None),
    ("an old Word document (DOC)", _AS_TEXT, ".doc", None),
    ("an Excel workbook of another kind (XLS)", _AS_TABLE, ".xls .xlsb", None),
    ("a Pages document", _AS_TEXT, ".pages", None),
    ("a Numbers spreadsheet", _AS_TABLE, ".numbers", None),
    ("a presentation", _AS_TEXT, ".pptx .ppt .odp .key", None),
    ("an e-book (EPUB or the like)", _AS_TEXT, ".epub .mobi .azw3", None),
    ("only a link to Google Drive", "There, choose File > Download, as .docx or .xlsx.", ".gdoc .gsheet", None),
    ("a Parquet file or a database", _AS_DATA, ".parquet .arrow .sqlite .db", rb"SQLite format 3"),
    ("a picture", "Type its words into a .txt file.", ".png .jpg .jpeg .gif .webp .heic", rb"\x89PNG|\xff\xd8\xff"),
    ("an old Office file, or has a password", "Save it as .docx or .xlsx, with no password.", "", rb"\xd0\xcf\x11\xe0"),
    (
        "an archive",
        "Unpack it, and name its files or their folder.",
        ".zip .gz .tgz .tar .bz2 .xz .7z .rar",
        rb"\x1f\x8b",
    ),
]
_SAVE_AS_UTF_8 = (
    'Save it again as UTF-8: in Notepad, File > Save as > Encoding: UTF-8; in Excel, as "CSV UTF-8" or .xlsx; '
    "in Word, as .docx."
)
_CODE_FENCE = re.compile(r"\s*```\w*\n")


def contents_of(name: str, data: bytes, reading: Reading, remarks: list[Remark]) -> Mapping[str, str | Table]:
    """By the name of each sheet. Any other file has one content, with no name."""
    suffix = PurePath(name).suffix.lower()
    has_labels = suffix in _YAML and (reading.wanted == "labels" or RASA_INTENT.search(data.decode(errors="replace")))
    _refuse_other_formats(suffix, data, reading.verbatim or bool(has_labels))
    if data.startswith(b"PK\3\4") or (data and suffix in (".docx", ".xlsx")):
        if suffix == ".xlsx" or (b"xl/workbook" in data and b"word/document" not in data):
            from bitflow_exporter.reading.excel import LARGEST_WORKBOOK, excel_tables  # slow to import

            with _unpacking(data, ".xlsx", LARGEST_WORKBOOK):
                return excel_tables(data, reading, remarks)
        with _unpacking(data, ".docx", LARGEST_DOCUMENT):
            return {"": word_content(data, reading, remarks)}
    text = _decoded(data) if reading.verbatim else _without_code_fence(_decoded(data))
    if suffix in _JSON:
        return {"": json_table(text, reading)}
    if suffix in _TABLES:
        return {"": delimited_table(text, reading, "\t" if suffix == ".tsv" and "\t" in text else None)}
    return {"": text}


@contextmanager
def _unpacking(data: bytes, suffix: str, largest: int) -> Iterator[None]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # XML may have any name. Pictures and films, which are not read, hardly shrink when they are packed.
            size = sum(
                part.file_size
                for part in archive.infolist()
                if part.filename.lower().endswith((".xml", ".rels")) or part.file_size > 3 * part.compress_size
            )
        if size > largest:
            raise too_large(largest)
        with warnings.catch_warnings(action="ignore"):  # of styles and such, which we do not use
            yield
    except (BitFlowError, MemoryError):
        raise
    except Exception as error:  # the libraries raise whatever their parsers meet
        message = f"it is damaged, or is no {suffix} file. Open it, and save it again as {suffix}."
        raise BitFlowError(message, "damaged_file") from error


def _refuse_other_formats(suffix: str, data: bytes, takes_markup: bool) -> None:
    start = data[:200].removeprefix(codecs.BOM_UTF8)
    for known in _BINARY + ([] if takes_markup else _MARKUP):
        called, next_step, suffixes, signature = known
        if suffix in suffixes.split() or (signature and re.match(signature, start)):
            message = f"it is {called}, which BitFlow does not read. {next_step}"
            save_as = ".xlsx, .csv" if next_step in (_AS_TABLE, _AS_DATA) else ".docx, .txt"
            error = BitFlowError(message, "other_format", save_as=save_as)
            raise Ambiguous(error, "verbatim", [("", True)]) if known in _MARKUP else error


def _decoded(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BitFlowError(f'it is in UTF-16, which Windows calls "Unicode". {_SAVE_AS_UTF_8}', "not_utf8")
    if b"\0" in data:
        raise BitFlowError(f"it has zero bytes, so it is binary or UTF-16. {_SAVE_AS_UTF_8}", "not_utf8")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BitFlowError(
            f'line {line} is not UTF-8, so it is in another encoding, such as Windows-1252 ("ANSI"). {_SAVE_AS_UTF_8}',
            "not_utf8",
        ) from error


def _without_code_fence(text: str) -> str:
    """The fence comes along when a file is copied from a chat or a README. Line numbers stay as they are."""
    if (opening := _CODE_FENCE.match(text)) and text.count("```") == 2 and text.rstrip().endswith("```"):
        return "\n" * opening[0].count("\n") + text[opening.end() :].rstrip().removesuffix("```")
    return text
