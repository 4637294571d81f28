"""Tables and Office files give what they show."""

import io
import json
import zipfile
from datetime import date, time, timedelta

import docx
import openpyxl
import pytest
from docx.enum.style import WD_STYLE_TYPE

from bitflow_host.errors import BitFlowError
from reading_samples import ANIMALS, CHAT, FACTS, each, json_lines, read, table, word, workbook

GROUPED = [
    (f"{start} the {animal}?", fact)
    for animal, fact in zip(ANIMALS[:3], FACTS, strict=False)
    for start in ("Is", "Was")
]
SHOWN = [
    (0.5, "0%", "50%"),
    (0.12345, "0.0%", "12.3%"),
    (50, '0"%"', "50%"),
    (50, "0\\%", "50%"),
    (2.5, "£0.00", "£2.50"),
    (1234.5, "#,##0.00\\ [$€-40C]", "1,234.50 €"),
    (-3.255, "[$£-809]#,##0.00;[Red]\\-[$£-809]#,##0.00", "-£3.26"),
    (-1200, '_($* #,##0_);_($* (#,##0);_($* "-"_);_(@_)', "$(1,200)"),
    (0, '0.0;-0.0;"none"', "none"),
    (7, "000", "007"),
    (7700900123, "00000\\ 000000", "07700 900123"),
    (5550100, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "555-0100"),
    (2_500_000, '0.0,," million"', "2.5 million"),
    (12345, "0.00E+00", "1.23E+04"),
    (12, 'General" cm"', "12 cm"),
    (1 / 3, "General", "0.333333333"),
    (0.1 + 0.2, "General", "0.3"),
    (2.75, "# ?/?", "2 3/4"),
    (0.5, "# ?/8", "4/8"),
    (time(14, 5), "h:mm AM/PM", "2:05 PM"),
    (time(0, 1, 30), "mm:ss", "01:30"),
    (timedelta(hours=36), "[h]:mm", "36:00"),
    (date(2026, 3, 4), "dd/mm/yyyy", "04/03/2026"),
    (date(2026, 3, 4), "dddd\\ d\\ mmm", "Wednesday 4 Mar"),
    (date(2026, 3, 4), "[$-407]d\\.\\ mmmm\\ yy;@", "4. März 26"),
    (date(2026, 3, 4), "mm-dd-yy", "2026-03-04"),
    ("0042", "@", "0042"),
]


def sheet_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book.active


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def changed(data, part, old, new, renamed=None):
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(file := io.BytesIO(), "w", 8) as copy:
        for name in source.namelist():
            content = source.read(name).replace(old.encode(), new.encode()) if name == part else source.read(name)
            copy.writestr(renamed if renamed and name == part else name, content)
    return file.getvalue()


def test_values_are_as_their_formats_show_them():
    sheet = sheet_of([("Question", "Answer"), *((code, value) for value, code, _ in SHOWN)])
    for row, (_, code, _) in enumerate(SHOWN, 2):
        sheet.cell(row, 2).number_format = code
    assert read("a.xlsx", saved(sheet.parent)).documents == [(code, shown) for _, code, shown in SHOWN]


def test_what_a_sheet_hides_is_left_out_unless_it_is_asked_for():
    sheet = sheet_of([("Secret", "Code", "Ask", "Tell"), *(("s", "c", *pair) for pair in [*CHAT, ("PIN?", "One.")])])
    sheet.column_dimensions.group("A", "B", hidden=True)
    sheet.row_dimensions[5].hidden = True
    sheet.parent.copy_worksheet(sheet).sheet_state = "hidden"
    corpus = read("a.xlsx", saved(sheet.parent))
    assert corpus.documents == CHAT and "column A, column B, row 5" in corpus.description
    assert read("a.xlsx", saved(sheet.parent), columns="Secret").texts() == ["s"] * 3


def test_merged_cells_belong_to_each_of_their_rows():
    rows = [("Question", "Answer"), *CHAT, *GROUPED[:2]]
    sheet = sheet_of([("Our questions",), *rows])
    sheet.merge_cells("A1:B1")
    sheet.merge_cells("B6:B7")
    assert read("a.xlsx", saved(sheet.parent)).documents == rows[1:]
    document = docx.Document(io.BytesIO(word(rows=[*rows[:-1], (rows[-1][0], "")])))
    document.tables[0].cell(4, 1).merge(document.tables[0].cell(5, 1))
    assert read("a.docx", saved(document)).documents == rows[1:]


def test_empty_cells_repeat_an_answer_only_in_a_table_of_groups():
    once = [(prompt, reply * (at % 2 == 0)) for at, (prompt, reply) in enumerate(GROUPED)]
    assert read("a.csv", table(once, ("Question", "Answer"))).documents == GROUPED
    corpus = read("a.csv", table([*CHAT, ("Can I bring a knife?", ""), *GROUPED], ("Question", "Answer")))
    assert corpus.documents == CHAT + GROUPED and "line 5" in corpus.description


def test_long_answers_come_in_whole():
    rows = [(f"What of the {animal}?", f"{' '.join(FACTS)}\n\nAsk the {animal}; it knows.") for animal in ANIMALS]
    for name, data in {"a.csv": table(rows), "a.xlsx": workbook(A=rows), "a.docx": word(rows=rows)}.items():
        assert read(name, data).documents == rows


NUMBERED = [(at, *pair, 20) for at, pair in enumerate(CHAT, 1)]
TAGGED = [(*CHAT[0], "nature"), CHAT[1], (*CHAT[2], "people")]
DRESSED = [
    ("<b>Where</b> do bees&nbsp;live?", '<div>In a <span style="color: red">hive</span>, mostly.</div>'),
    ("Is snow warm?[sound:snow.mp3]", 'No, it is &quot;icy&quot;.<br><img src="ice.png">'),
    ("Who is Zo&euml;?", "<p>A {{c1::pilot::job}}.</p>"),
]
PIECES = [{"text": "where is my "}, {"text": "ruler", "entity": "thing"}, {"text": "?"}]
TABLES = {
    "spare.csv": table([*NUMBERED, *((at, "", "", "") for at in range(4, 30))], ("No.", "Ask", "Tell", "Seconds")),
    "spare-set.csv": table(
        [*NUMBERED, *((f"{at}.", "", "", 20) for at in range(4, 30))], ("", "Question", "Answer", "Time")
    ),
    "spare.xlsx": workbook(
        A=[("My quiz",), ("#", "Question", "Answer"), *(row[:3] for row in NUMBERED), *zip(range(4, 30))]
    ),
    "spare-noted.csv": table([*NUMBERED, *((at / 1, "", "", "to do") for at in range(4, 30))], ("n", *"QA", "Time")),
    "side-by-side.csv": table([(*CHAT[0], "", *CHAT[1]), CHAT[2]], ("Question", "Answer", "", "Question", "Answer")),
    "alternate.xlsx": workbook(A=[[text] for pair in CHAT for text in pair]),
    "tags.tsv": table(TAGGED, separator="\t"),
    "tags.csv": table(TAGGED),
    "one-tag.csv": table([TAGGED[0], (*CHAT[1], ""), (*CHAT[2], "")]),
    "anki.txt": "#separator:Semicolon\n#deck column:1\n" + table((("Deck", *pair) for pair in CHAT), separator=";"),
    "html.csv": table([pair[::-1] for pair in DRESSED], ("<b>Back</b>", "<b>Front</b>")),
    "html.jsonl": json_lines({"question": prompt, "answer": reply} for prompt, reply in DRESSED),
    "bold.md": "| **Question** | **Answer** |\n|---|---|\n" + each("| **{}** | {} |"),
}


@pytest.mark.parametrize("name", TABLES)
def test_spare_rows_optional_cells_and_markup_make_no_difference(name):
    assert read(name, TABLES[name]).documents == CHAT


def test_a_word_documents_sections_are_no_part_of_its_answers():
    document = docx.Document()
    for at, (prompt, reply) in enumerate(GROUPED):
        if at % 3 == 0:
            document.add_heading("On the day")
        document.add_paragraph(prompt, "List Number")
        document.add_paragraph(reply)
    for item in ("A hat", "A coat"):
        document.add_paragraph(item, "List Bullet")
    expected = [*GROUPED[:-1], (GROUPED[-1][0], f"{GROUPED[-1][1]}\nA hat\nA coat")]
    assert read("a.docx", saved(document)).documents == expected


def test_a_table_about_markup_keeps_it():
    rows = [("What does <br> do?", "It breaks a line."), ("How is bold written in HTML?", "<b>Like this</b>")]
    assert read("a.csv", table(rows, ("Question", "Answer"))).documents == rows


@pytest.mark.parametrize(
    "record",
    [{"data": PIECES}, {"text": ["where is my ", PIECES[1], "?"]}, {"tokens": ["where", "is", "my", "ruler?"]}],
)
def test_a_sentence_in_pieces_is_put_together(record):
    assert read("a.json", json.dumps([record, record])).texts() == ["where is my ruler?"] * 2


def run(text, settings=""):
    return f'<w:r><w:rPr>{settings}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def term(tag, text):
    return f"<m:{tag}><m:r><m:t>{text}</m:t></m:r></m:{tag}>"


@pytest.mark.parametrize(
    "markup, shown, lost",
    [
        (run("secret", "<w:vanish/>"), "", "hidden text"),
        (run("secret", '<w:rStyle w:val="Answer"/>'), "", "hidden text"),
        (run("open", '<w:rStyle w:val="Answer"/><w:vanish w:val="0"/>'), "open", ""),
        (f"<w:del>{run('old')}</w:del><w:ins>{run('new')}</w:ins>", "new", "deleted text"),
        (f'<w:fldSimple w:instr="DATE">{run("today")}</w:fldSimple>', "today", ""),
        (f"<w:r><w:instrText>PAGE</w:instrText></w:r>{run('4')}", "4", ""),
        (f"<m:oMath><m:f>{term('num', 'a+1')}{term('den', '2')}</m:f></m:oMath>", "(a+1)/2", ""),
        (
            f"<w:r><w:ruby><w:rt>{run('やま')}</w:rt><w:rubyBase>{run('山')}</w:rubyBase></w:ruby></w:r>",
            "山",
            "readings",
        ),
        (run("3") + run("2", '<w:vertAlign w:val="superscript"/>'), "3²", ""),
        (f"{run('one')}<w:r><w:cr/></w:r>{run('two')}", "one\ntwo", ""),
        ('<w:r><w:footnoteReference w:id="2"/></w:r>', "", "footnotes"),
        (
            '<w:r><w:sym w:font="Wingdings" w:char="F04A"/><w:sym w:font="Webdings" w:char="F021"/></w:r>',
            "☺",
            "symbols",
        ),
    ],
)
def test_a_word_document_gives_what_its_page_shows_and_says_what_it_loses(markup, shown, lost):
    document = docx.Document(io.BytesIO(word(["Before (HERE) after."])))
    document.styles.add_style("Answer", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    data = changed(saved(document), "word/document.xml", "HERE", f"</w:t></w:r>{markup}<w:r><w:t>")
    corpus = read("a.docx", data)
    assert corpus.texts() == [f"Before ({shown}) after."]
    assert [lost in each.message for each in corpus.remarks] == [True] * bool(lost)


def test_small_office_files_that_stand_for_huge_ones_are_refused():
    sheet = "xl/worksheets/sheet1.xml"
    long_text = sheet_of([("x" * 30_000, at) for at in range(2)] + [(None, at) for at in range(7000)])
    long_text.merge_cells("A2:A7002")
    files = [
        ("a.xlsx", changed(workbook(A=CHAT), sheet.replace("1", "2"), '<row r="3"', '<row r="2000000000"'), "past"),
        ("a.xlsx", saved(long_text.parent), "over 200 MB"),
        ("a.docx", changed(word(["HERE"]), "word/document.xml", "HERE", "a" * 31_000_000, "word/page.png"), "over 30"),
    ]
    for name, data, cause in files:
        with pytest.raises(BitFlowError, match=cause):
            read(name, data)
