"""What people call their columns, their JSON keys and the two sides of a conversation."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

# A prompt or a reply; one side of a chat, which gives either; text by itself; its label; and what is only about a row.
Role = Literal["prompt", "reply", "user", "bot", "text", "label", "about"]

# Within a role, an earlier name is the better claim. A _ stands for a space.
_NAMES: dict[Role, str] = {
    "prompt": """instruction prompt question query queries request utterance pattern setup riddle clue front problem
        trigger input frage fragen eingabe pregunta entrada pergunta domanda domande vraag vragen fråga spørsmål
        spørgsmål kysymys pytanie otázka kérdés întrebare pitanje soru cwestiwn ceist swali pertanyaan soalan tanong
        câu_hỏi entrée demande вопрос вопросы запрос питання запитання въпрос ερώτηση שאלה سؤال السؤال سوال प्रश्न
        सवाल প্রশ্ন கேள்வி คำถาม 问题 問題 提问 输入 问 問 質問 入力 질문 입력 src context q""",
    "reply": """correct_answer right_answer correct_option correct answer_key reply replies response answer output
        completion chosen punchline solution target back definition meaning translation antwort antworten ausgabe
        lösung réponse sortie respuesta salida resposta saída risposta risposte antwoord antwoorden svar vastaus
        odpowiedź odpověď válasz răspuns odgovor cevap yanıt ateb freagra jibu jawaban jawapan sagot trả_lời
        câu_trả_lời ответ ответы відповідь отговор απάντηση תשובה جواب الجواب إجابة الإجابة پاسخ उत्तर जवाब উত্তর
        பதில் คำตอบ 回答 答案 回复 输出 答 答え 応答 出力 답변 대답 답 출력 tgt a""",
    "user": """user human prompter customer client student pupil person me you benutzer nutzer mensch utilisateur humain
        usuario humano utente gebruiker użytkownik пользователь 用户 ユーザー 사용자""",
    "bot": """assistant bot chatbot gpt chatgpt model ai agent robot computer microbit micro:bit assistent roboter
        asistente assistente бот ассистент 助手 机器人 アシスタント 챗봇""",
    "text": """text content body story stories document sentence line message command example phrase joke poem quote
        headline tweet review lyric fact paragraph passage article post caption saying texte texto testo tekst teksti
        metin inhalt satz geschichte witz gedicht befehl nachricht histoire blague poème commande frase oración
        historia cuento chiste comando mensaje storia zin verhaal zdanie текст предложение команда 文本 内容 句子
        故事 テキスト 文章 本文 텍스트 문장 title name word term item nom nombre nome naam titel titre título wort mot
        palabra имя название слово 名字 标题 名前 이름""",
    "label": """label intent class category categories tag action sentiment emotion mood kategorie klasse absicht aktion
        étiquette catégorie classe intention etiqueta categoría clase intención etichetta categorie etykieta
        kategoria kategori метка класс категория 标签 类别 意图 ラベル 分類 라벨""",
    "about": """id idx index no nr num number # row unnamed uuid key date time timestamp created created_at year url
        points link source author username email email_address score rating vote like length split language lang note
        comment system system_prompt meta metadata rejected nummer numéro número datum fecha autor auteur номер дата
        序号 编号 番号 번호""",
}
_PLAIN_WORDS = {"the", "my", "your", "our", "its", "s", "expected", "ideal", "sample", "full", "first", "says", "said"}
_EVERYDAY_WORDS = {"a", "no", "you", "me", "like"}  # which are names only by themselves
_WEAKEST = 1000
# These mark a row as a header, but do not tell what a column is for.
_OTHER_HEADINGS = """animal sound country capital city english french german spanish welsh description topic type
    subject speaker role character value column option choice colour color age count number tier geräusch land
    hauptstadt deutsch englisch bedeutung spalte pays capitale français anglais colonne país español inglés columna"""
_GREETINGS = """hi hello hey hiya howdy yo bye goodbye thanks thank good morning yes ok okay help please sorry ping
    hallo tschüss danke guten bonjour salut merci hola adiós gracias buenos ciao olá oi hoi hej hei cześć привет 你好
    こんにちは 안녕"""
# What a form calls the column for whoever filled it in. "Name" alone may be that of anything.
_NAME_WORDS = "name names nom nombre nome naam navn namn nimi imię имя 名字 名前 이름"
_PERSON_WORDS = """surname forename nickname username initials pupil student child learner author writer sender by
    respondent participant user prénom élève auteur apellido apellidos alumno alumna estudiante autor vorname nachname
    schüler schülerin cognome leerling фамилия 姓名 氏名"""
_WHOSE_WORDS = "your first last full family given real display my ton votre tu su dein ihr completo complet"
_FILLING_WORDS = """what is s the of and or please enter type write here submitted written told sent made added class
    optional id number quel est et de du l cual es y del wie und"""
_WHO_ARE_YOU = ("who are you", "comment t appelles tu", "como te llamas", "wie heisst du")
_GROUP_WORDS = """class form group year age school teacher tutor house team phone telephone mobile address postcode
    birthday birth classe école âge téléphone clase curso edad teléfono klasse alter schule telefon"""
_QUESTION = re.compile(
    r".*[?？؟][\W]{,4}$|¿|(?:what|whats|who|whose|where|when|why|how|which|can|could|do(?! not)|does|did|is|are|will"
    r"|would|should|may)\b[^.!]*$",
    re.IGNORECASE,
)


def plain(name: str) -> str:
    """Lower-case words with no accents, without what a heading adds in brackets or after a dash."""
    name = re.sub(r"\(.*?\)|\s[-–]\s.*", "", unicodedata.normalize("NFKD", name[:200]))
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)|[-_.*]|:\s*\d*$", " ", name)
    return " ".join(re.sub("[\u0300-\u036f]", "", name).casefold().split())


_KNOWN = {plain(name): (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}


@lru_cache(4096)
def meaning(name: str) -> tuple[Role | None, int]:
    """The role of a name, and its rank among that role, where lower is better."""
    words = plain(name).split()
    if whole := _look_up(" ".join(words)):
        return whole
    known = [_look_up(word) for word in words if word not in _PLAIN_WORDS]
    roles = [each[0] for each in known if each]
    if len(words) == 2 and (
        words[1] in ("id", "idx", "date", "url") or (words[1] == "no" and words[0] in ("question", "row"))
    ):
        return "about", _WEAKEST
    if not roles or len(roles) < len(known) or not _EVERYDAY_WORDS.isdisjoint(words):
        return None, _WEAKEST
    # "bot message" is a reply, and "question text" a prompt.
    sides: dict[Role, Role] = {"user": "prompt", "bot": "reply"}
    order: tuple[Role, ...] = ("about", "label", "user", "bot", "reply", "prompt", "text")
    role = min(roles, key=order.index)
    return sides.get(role, role), _WEAKEST


def side_of(name: str) -> int | None:
    """0 for a name of the side that asks, 1 for the side that answers."""
    return {"prompt": 0, "user": 0, "reply": 1, "bot": 1}.get(meaning(name)[0] or "")


def is_heading(cell: str) -> bool:
    """Whether this is a word that people put at the top of a column."""
    if len(cell) > 120 or (cell.endswith((".", "!", "?")) and plain(cell) not in ("no", "nr")):
        return False
    return bool(meaning(cell)[0]) or plain(cell).rstrip("0123456789 ").removesuffix("s") in _OTHER_HEADINGS.split()


@lru_cache(4096)
def whose(heading: str) -> Literal["writer", "anyone", "group"] | None:
    """Whether a column is headed as the writer's name, as a name of any sort, or as the writer's class or the like."""
    said = re.findall(r"\w+", plain(heading))
    words = set(said)
    names, persons, owners, fillers, groups = (
        set(_plain_words(each)) for each in (_NAME_WORDS, _PERSON_WORDS, _WHOSE_WORDS, _FILLING_WORDS, _GROUP_WORDS)
    )
    if " ".join(said) in _WHO_ARE_YOU:
        return "writer"
    if words & (names | persons) and words <= names | persons | owners | fillers:
        return "writer" if words & (persons | owners) else "anyone"
    is_group = words & groups and words <= groups | owners | fillers | {"which", "are", "you", "in", "number", "date"}
    return "group" if is_group else None


@lru_cache
def _plain_words(words: str) -> list[str]:
    return [plain(word) for word in words.split()]


def is_question(line: str) -> bool:
    """By its mark or, where a line was typed with none, by its first word."""
    return bool(_QUESTION.match(line))


def is_greeting(cell: str) -> bool:
    return plain(cell).partition(" ")[0] in _plain_words(_GREETINGS)


def _look_up(name: str) -> tuple[Role, int] | None:
    return _KNOWN.get(name) or (_KNOWN.get(name.removesuffix("s")) if len(name) > 3 else None)
