"""Text with no marks is read as it was meant, and what only tells who wrote it is left out."""

import json

import pytest

from bitflow_exporter.reading import Ambiguous
from bitflow_host.errors import BitFlowError
from reading_samples import (
    ANIMALS,
    FACTS,
    JOKES,
    LABELLED,
    PARAGRAPHS,
    STORY,
    VERSE,
    as_documents,
    each,
    json_lines,
    read,
    table,
)

LISTS = {
    "reasons": """It was too heavy to carry.
We moved house and it is in a box.
My cousin posted it to Peru.
I lent it to a wizard and he vanished.
It is still loading.
My gran thought it was a shopping list, so she took it to town.
We ran out of pens.""",
    "fortunes": """Soon you will meet a very tall dog.
It is a good day for odd socks.
One day you will own a castle.
Your next sandwich will be excellent.
Beware of geese on Tuesday.
Luck is hiding under your bed.
A letter will bring good news.
Someone has saved you a seat.""",
    "characters": """She sells socks to centipedes.
He keeps a volcano in his shed.
She has never lost at chess.
He is afraid of spoons.
They only come out on Thursdays.
She was raised by otters.""",
    "french": """Mon chien a mangé mon cahier.
Il est tombé dans la baignoire.
Ma sœur a dessiné dessus.
Il y a eu une panne de courant.
Un pigeon me l'a volé.
Je croyais que c'était pour demain.""",
    "requests": "what is the time\nhow tall is a giraffe\ni have lost my coat\nwho won\nwhen is lunch\nhello\n"
    "can i go home\nis it raining\nwhere is the hall\nmy tooth hurts",
}
STORIES = {
    "narrow": "A heron lived by the\nmill pond. Every day\nshe stood on one leg and\nwaited for a fish. The\n"
    "fish all knew her and\nkept to the deep end.\nSo the heron went\nhungry until the winter.",
    "german": "Mira hat einen roten Drachen.\nEines Tages reißt die Schnur.\nDer Drachen fliegt über das Dorf.\n"
    "Mira läuft dem Drachen nach.\nDann sieht Mira ihn im Baum.\nAber der Baum ist zu hoch.\nPapa holt die Leiter.",
    "questions": '"Are you my hat?"\nThe cabbage said nothing.\n"Are you my hat, then?"\nThe bucket said nothing.\n'
    '"Is anyone my hat?"\nBut the hat was on his head.',
    "chapters": "\n\n".join(f"Chapter {at}\n\n{PARAGRAPHS[0]}\n\n{PARAGRAPHS[1] * at}" for at in (1, 2, 3)),
}
ASKED = [
    ("Where do we meet?", "At the school gate."),
    ("Do I need boots?", "Yes, it will be muddy."),
    ("What time is lunch?", "At noon. Are you hungry already?"),
    ("Can I bring a kite?", "No, there are too many trees."),
    ("Who is driving?", "Mr Vale is."),
]
UNMARKED = [(prompt.lower().strip("?"), reply.lower().partition(".")[0]) for prompt, reply in ASKED]
TUNES = [f"X:{at}\nT:The {animal}\nK:G\n" + "GABc dedB|\n" * at**2 + "G4:|" for at, animal in enumerate(ANIMALS[:3], 1)]
LETTERS = [f"Dear {animal},\n\n{fact}\n\nLove from us" for animal, fact in zip(ANIMALS[:3], FACTS, strict=False)]
DAYS = [f"Day {at}\n" + "\n".join(FACTS[:at]) for at in (1, 2, 5)]
SHAPES = {
    "alternate": (each("{}\n{}", ASKED), ASKED),
    "titled": ("Our walk\n" + each("{}\n{}", ASKED), ASKED),
    "in blocks": (each("{}\n{}", ASKED, "\n\n"), ASKED),
    "all spaced": (each("{}\n\n{}", ASKED, "\n\n"), ASKED),
    "numbered": (each("{n}. {}\n{}", ASKED), ASKED),
    "headings": (each("## {}\n\n{}", ASKED, "\n\n"), ASKED),
    "no marks": (each("{}\n{}", UNMARKED), UNMARKED),
    "one unanswered": (
        each("{}\n{}", ASKED[:2]) + "\nIs it far?\n" + each("{}\n{}", ASKED[3:]),
        ASKED[:2] + ASKED[3:],
    ),
    "one unanswered, one long": (
        each("{}\n{}", ASKED[:2]) + "\nIs it far?\nWho pays?\nWe do.\nDo not ask.\n" + each("{}\n{}", ASKED[2:]),
        [*ASKED[:2], ("Who pays?", "We do.\nDo not ask."), *ASKED[2:]],
    ),
    "answers at the end": ("Quiz\n" + each("{n}. {0}", ASKED) + "\n\nAnswers\n" + each("{n}. {1}", ASKED), ASKED),
    "titled list": ("Moon facts\n\n" + each("{}", FACTS), FACTS),
    "titled verses": ("\n\n\n".join(poems := [f"The {each}\n\n{VERSE.strip()}" for each in ANIMALS[:4]]), poems),
    "signed": (each("{} Madeup: Why sit? To rest.", map(str.title, ANIMALS)), ["Why sit? To rest."] * 8),
    "cards": (each("Why {0}? No.\tWho is {0}? Me.", ANIMALS[:1] * 2), ["Why owl? No.", "Who is owl? Me."] * 2),
    "named": (each("Ola: {}\nMrs Hill: {}", ASKED), ASKED),
    "named in bold": ("A talk\n\n" + each("**Me:** {}\n\n**Rex:** {}", ASKED, "\n\n"), ASKED),
    "named with dashes": (each("Teacher - {}\nPupil - {}", ASKED), ASKED),
    "named above": (each("OLA:\n{}\n\nREX:\n{}", ASKED, "\n\n"), ASKED),
    "answerer first": ("Rex: Woof.\n" + each("Ola: {}\nRex: {}", ASKED), ASKED),
    "tunes": ("\n\n".join(TUNES), TUNES),
    "tunes with no gaps": ("\n".join(TUNES), TUNES),
    "tunes in bars": ("%abc\n\n" + "\n\n".join(barred := [each.replace(" ", "|") for each in TUNES]), barred),
    "recipes": ("\n\n".join(recipes := [each.replace("Dear", "Recipe:") for each in LETTERS]), recipes),
    "same first word": ("\n\n".join(verses := ["O " + "\n".join(FACTS[:at]) for at in (2, 3, 8)]), verses),
    "small talk": (each("{}\n{}", talk := [("Hello", "Hi there!"), *ASKED[:2], ("Sing", "No."), ASKED[4]]), talk),
    "letters": ("\n\n".join(LETTERS), LETTERS),
    "days": ("\n".join(DAYS), DAYS),
    "spare numbers": (each("{n}. {}", FACTS) + "\n9.\n10.\n11. ____", FACTS),
    "times": (each("{}\n{}", times := [(f"When is the {each} fed?", "About 9:30") for each in ANIMALS]), times),
    "timetable": (day := each("{n}:30 {}: feeding time", ANIMALS), day.split("\n")),
}


@pytest.mark.parametrize("name", LISTS)
def test_a_list_is_a_list_whatever_its_lines_begin_with(name):
    corpus = read("a.txt", LISTS[name])
    assert corpus.kind == "list" and corpus.texts() == LISTS[name].split("\n")


@pytest.mark.parametrize("name", STORIES)
def test_prose_stays_prose(name):
    assert read("a.txt", STORIES[name]).kind == "prose"


@pytest.mark.parametrize("name", SHAPES)
def test_pairs_and_blocks_are_found(name):
    text, expected = SHAPES[name]
    assert read("a.txt", text).documents == as_documents(expected)


def test_split_pairs_needs_no_questions():
    assert read("a.txt", each("{}\n{}", LABELLED), split="pairs").documents == LABELLED
    corpus = read("a.txt", each("{}\n{}", LABELLED) + "\nand the yak", split="pairs")
    assert corpus.documents == LABELLED and "'and the yak', with no reply" in corpus.description


@pytest.mark.parametrize(
    "text, kind, rival, option",
    [
        (each("{}", JOKES, "\n\n"), "list", "pairs", "--split pairs"),
        (SHAPES["in blocks"][0], "pairs", "list", "--split paragraphs"),
        (each("{}", FACTS[:4]), "prose", "list", "--split lines"),
        (each("Ola: I see the {0}.\nRex: The {0} sees you.", ANIMALS), "pairs", "prose", "--split passages"),
    ],
)
def test_a_close_reading_is_named_and_can_be_had(text, kind, rival, option):
    corpus = read("a.txt", text)
    assert (corpus.kind, corpus.rival) == (kind, rival) and f"({option})" in corpus.description
    assert "close_reading" in [each.code for each in corpus.remarks]
    assert read("a.txt", text, kind=rival).kind == read("a.txt", text, split=option.split()[1]).kind == rival


def test_a_plain_reading_has_no_rival():
    assert read("a.txt", SHAPES["alternate"][0]).rival is None and read("a.txt", each("{}", ANIMALS)).rival is None


@pytest.mark.parametrize(
    "kind, text, expected",
    [
        ("list", STORY, STORY.split("\n")),
        ("list", each("{} -> cage", ANIMALS), [f"{animal} -> cage" for animal in ANIMALS]),
        ("list", each("{}", JOKES), JOKES),
        ("list", table(ASKED, ("setup", "punchline")), ["\n".join(pair) for pair in ASKED]),
        ("prose", each("- {}", FACTS), [each("- {}", FACTS)]),
        ("pairs", each("{} {}", ASKED), ASKED),
        ("pairs", each("{} = {}", LABELLED), LABELLED),
        ("pairs", table(LABELLED, ("line", "label")), LABELLED),
        (
            "conversations",
            "Hi\nHello\nLook\nAt what\n\nBye\nBye now",
            [("Hi", "Hello", "Look", "At what"), ("Bye", "Bye now")],
        ),
    ],
)
def test_a_text_is_read_into_the_kind_that_was_chosen(kind, text, expected):
    corpus = read("a.txt", text, kind=kind)
    assert corpus.kind == kind and corpus.documents == as_documents(expected)


@pytest.mark.parametrize("kind", ["pairs", "labels"])
def test_a_text_that_is_not_of_the_chosen_kind_is_refused(kind):
    with pytest.raises(BitFlowError) as refusal:
        read("a.txt", each("{}", LISTS["reasons"].split("\n")), kind=kind)
    assert (refusal.value.code, refusal.value.facts["file"]) == ("no_pairs", "a.txt")


WRITERS = ["Ola Nord", "Rex Vale", "Ola Nord", "Imani Quill", "Rex Vale", "Imani Quill"]
SAID = ["is it on tonight", "yes at six", "who has the ball", "it is in my shed", "see you there", "bring water"]
POSTS = list(zip(WRITERS, SAID, strict=True))
PUPILS = [f"{animal.title()} Madeup" for animal in ANIMALS]


def form(header, *columns):
    cells = [each if isinstance(each, list) else [each.format(at) for at in range(8)] for each in columns]
    return table(zip(*cells, strict=True), header)


FORMS = {
    "google": form(
        ("Timestamp", "What is your name?", "Class", "Tell us a fact!"),
        "2026/03/14 9:0{}:12 AM GMT",
        PUPILS,
        "5{}",
        FACTS,
    ),
    "microsoft": form(
        ("ID", "Start time", "Email", "Name", "Total points", "Your fact"),
        *("{}", "3/14/26 9:0{}:00", "anonymous", PUPILS, "0", FACTS),
    ),
    "spanish": form(("Marca temporal", "Nombre y apellidos", "Un dato curioso"), "14/03/2026 9:0{}:00", PUPILS, FACTS),
    "finnish": form(("Aikaleima", "Kuka olet", "Kerro jotain"), "14.3.2026 9:0{}:00", PUPILS, FACTS),
    "no header": form((), "14/03/2026 9:0{}:00", PUPILS, FACTS),
    "no times": form(("Your name", "Write something true"), ANIMALS, FACTS),
    "name last": form(("Something true", "Written by"), FACTS, PUPILS),
    "two names": form(("First name", "Surname", "Response"), ANIMALS, PUPILS, FACTS),
    "bare name": form(("Name", "Answer"), PUPILS, FACTS),
    "student": form(("Student", "Response"), PUPILS, FACTS),
    "numbers": form(("Student ID", "Your answer"), [str(1000 + at**5 % 97) for at in range(8)], FACTS),
    "telephone": form(("Mobile", "What they sent"), "+44 7700 90012{}", FACTS),
}
CHATS = {
    "android.txt": '1/3/26, 4:00\u202fPM - Ola Nord created group "Team: B"\n'
    "1/3/26, 4:01\u202fPM - +44 7700 900123: <Media omitted>\n" + each("1/3/26, 4:1{n}\u202fPM - {}: {}", POSTS),
    "iphone.txt": "[01.03.26, 16:00:00] Team: \u200eMessages are encrypted.\n"
    + each("[01.03.26, 16:1{n}:00] {}: {}", POSTS)
    + "\n\u200e[01.03.26, 16:20:00] Rex Vale: \u200eimage omitted",
    "telegram.txt": each("{}, [01.03.2026 16:1{n}]\n{}", POSTS, "\n\n"),
    "discord.txt": each("{} — Today at 16:1{n}\n{}", POSTS),
    "exporter.txt": each("[01/03/2026 16:1{n}] {}\n{}", POSTS, "\n\n"),
    "slack.txt": each("{}  4:1{n} PM\n{}", POSTS),
    "zoom.txt": each("16:1{n}:00 From {} to Everyone:\n\t{}", POSTS),
    "line.txt": "2026/03/01 Sun\n" + each("16:1{n}\t{}\t{}", POSTS),
    "spaced.txt": each(" 01/03/2026,\xa0 16:1{n}\xa0-\xa0{}: {}", POSTS),
    "meet.txt": each("{}\n4:1{n} PM\n{}", POSTS),
    "messages.txt": each("Mar 01, 2026  4:1{n}:02 PM\n{}\n{}", POSTS, "\n\n"),
    "web.txt": each("[16:1{n}, 01/03/2026] {} {n}: {}", POSTS),
    "each once.txt": each("{}  4:1{n} PM\n{}", zip(ANIMALS, SAID, strict=False)),
    "aside.txt": each("16:1{n}:00 From {} to Everyone:\n\t{}", POSTS) + "\n16:20:00 From A to B(Direct Message):\n\tOh",
    "irc.txt": each("[16:1{n}] <{}> {}", POSTS),
    "telegram.json": json.dumps(
        {
            "name": "Team",
            "messages": [
                {"id": 1, "date": "2026-03-01T16:00:00", "actor": "Ola Nord", "action": "create_group", "text": ""},
                *(
                    {
                        "date": "2026-03-01T16:10:00",
                        "from": who,
                        "text": [said[:3], {"type": "bold", "text": said[3:]}] if said[2] == " " else said,
                    }
                    for who, said in POSTS
                ),
            ],
        }
    ),
    "messenger.json": json.dumps(
        {
            "participants": [{"name": who} for who in WRITERS],
            "messages": [{"sender_name": who, "timestamp_ms": 17, "content": said} for who, said in POSTS],
        }
    ),
    "discord.json": json.dumps(
        {
            "messages": [
                {"timestamp": "2026-03-01", "content": said, "author": {"id": "7", "name": who}} for who, said in POSTS
            ]
        }
    ),
    "slack.json": json.dumps(
        [{"type": "message", "user": f"U0{who[0]}", "text": said, "ts": "17.1"} for who, said in POSTS]
    ),
    "discord.csv": table(
        [("7", who, "2026-03-01", said) for who, said in POSTS], ("AuthorID", "Author", "Date", "Content")
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_form_gives_what_was_written_and_not_who_wrote_it(name):
    corpus = read("a.csv", FORMS[name])
    assert corpus.texts() == FACTS and "left_out_private" in [each.code for each in corpus.remarks]
    assert read("a.txt", FORMS[name].replace(",", "\t")).texts() == [fact.replace(",", "\t") for fact in FACTS]


def test_names_are_learnt_when_they_are_asked_for_or_are_what_the_rows_are_about():
    pairs = list(zip(PUPILS, FACTS, strict=True))
    assert read("a.csv", FORMS["bare name"], columns="Name,Answer").documents == pairs
    assert read("a.csv", table(pairs, ("Name", "Description"))).documents == pairs
    assert read("a.csv", table(zip(PUPILS), ["Full name"])).texts() == PUPILS
    first_words = [("What is your name?", "Rex"), *ASKED]
    assert read("a.csv", table(first_words)).documents == first_words
    assert read("a.jsonl", json_lines({"pupil": who, "entry": said} for who, said in pairs)).texts() == FACTS


@pytest.mark.parametrize("header", [(), ("Name", "Pun")])
def test_names_that_may_be_the_writers_are_asked_about(header):
    with pytest.raises(Ambiguous):
        read("a.csv", table(zip(PUPILS, (fact.replace(" we ", " all ") for fact in FACTS), strict=True), header))


@pytest.mark.parametrize("name", CHATS)
def test_a_chat_export_gives_its_messages_alone(name):
    assert read(name, CHATS[name]).documents == as_documents(SAID)


def test_telephone_numbers_are_told_from_other_numbers():
    numbers = ["0171/3920045", "555-0147", "(202) 555-0147", "+33 6 39 98 12 34", "06.39.98.12.34", "612 34 56 78"]
    others = ["1 000 000 000", "04.03.2026 10 sharp", "10 20 30 40 50", "1939-1945", "0.25"]
    corpus = read("a.txt", each("01/03/2026, 16:10 - Ola: it is {}", numbers + others))
    assert corpus.texts() == ["it is"] * len(numbers) + [f"it is {other}" for other in others]


def test_a_message_keeps_its_lines_and_loses_numbers_and_mentions():
    posts = [
        ("Ola Nord", "@Rex Vale ring 07700 900123\nby 16:30"),
        ("Rex Vale", "or mail rex@home.example @447700900123"),
    ]
    text = each("01/03/2026, 16:1{n} - {}: {}", posts)
    assert read("a.txt", text).texts() == read("a.txt", text, split="lines").texts() == ["ring\nby 16:30", "or mail"]
    assert read("a.txt", text, kind="pairs").documents == [("ring\nby 16:30", "or mail")]
