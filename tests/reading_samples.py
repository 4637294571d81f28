"""Texts for the tests of reading, and the ways in which programs save them."""

import csv
import io
import json
import textwrap

import docx
import openpyxl

from bitflow_exporter.reading import Reading, read_data

CHAT = [
    ("Where do bees live?", "In a hive, mostly."),
    ("Is snow warm?", 'No, it is "icy".'),
    ("Who is Zoë?", "A pilot."),
]
LONG_CHAT = [CHAT[0] + CHAT[1], CHAT[2]]
ANIMALS = ["owl", "newt", "hare", "wasp", "seal", "crab", "mole", "lark"]
HEADLINES = [f"Local {animal} wins the village prize" for animal in ANIMALS]
FACTS = [f"No {animal} has ever been to the moon, as far as we know." for animal in ANIMALS]
JOKES = [f"Why did the {animal} sit down?\nIt was tired." for animal in ANIMALS[:4]]
LABELLED = [(f"please feed the {animal}", ("feed", "wait")[at % 2]) for at, animal in enumerate(ANIMALS)]
PARAGRAPHS = [
    " ".join(f"The {animal} went down to the water and waited there until {hour} o'clock." for hour in range(3 + at))
    for at, animal in enumerate(ANIMALS[:2])
]
VERSE = "  The tide comes in,\n  the tide goes out."
WRAPPED = "\n\n".join(textwrap.fill(paragraph, 70) for paragraph in PARAGRAPHS)
STORY = "\n".join(f"{start} found a shell on the beach." for start in ["Ola", "She", "Then Tom", "He", "Mum", "They"])


def table(rows, header=(), separator=","):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows([*([header] if header else []), *rows])
    return file.getvalue()


def json_lines(records):
    return "\n".join(map(json.dumps, records))


def each(form, rows=CHAT, between="\n"):
    return between.join(form.format(*([row] if isinstance(row, str) else row), n=n) for n, row in enumerate(rows, 1))


def messages(turns, speaker="role", said="content", sides=("user", "assistant"), wrap=str):
    return [{speaker: sides[at % 2], said: wrap(text)} for at, text in enumerate(turns)]


def read(name, text, **options):
    return read_data([(name, text if isinstance(text, bytes) else text.encode())], Reading(**options))


def as_documents(expected):
    return [(document,) if isinstance(document, str) else document for document in expected]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def word(paragraphs=(), rows=(), style=None):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph, style)
    cells = document.add_table(len(rows), 2)
    for at, row in enumerate(rows):
        cells.cell(at, 0).text, cells.cell(at, 1).text = row
    document.save(file := io.BytesIO())
    return file.getvalue()
