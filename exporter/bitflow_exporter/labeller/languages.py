"""The languages that have a dictionary, and the little of their grammar that a labeller needs."""

from collections.abc import Sequence
from typing import NamedTuple

from bitflow_exporter.labeller.dictionary import NO_DICTIONARY, Dictionary, load_dictionary
from bitflow_exporter.labeller.words import words_of


class Language(NamedTuple):
    """Its lists are of phrases, with commas between them."""

    code: str = ""
    least_known: float = 0.0  # the share of a table's words that its dictionary must have
    common_words: str = ""  # that tell it from the others
    question_words: str = ""
    inquiring: str = ""  # question words that no request begins with
    otherwise: str = ""  # in English, the board has its own
    forbidding: str = ""  # openings that turn a request into its opposite
    negating_requests: str = ""
    negating_statements: str = ""  # in a question, these seldom change what is asked about
    not_negating: str = ""  # though they hold one of those


NO_LANGUAGE = Language()
ENGLISH = Language(
    "en",
    0.6,
    "the, is, it, i, my, you, to, what, how, please, can, of, for, turn, are, we, and",
    "what, when, where, which, who, whose, why, how",
    "who, why",
    "",
    "do not, don't, please don't, never, i don't want you to, no need to, can you not",
    "do not, don't, never, not to, no need, you not, rather not, i don't want, i do not want, we don't want",
    "not, no, i don't, i do not, we don't, we do not, you don't, they don't, i never, isn't, doesn't, shouldn't",
    "don't forget, do not forget, don't let me forget, why don't, why not, never mind, how about, what about",
)
LANGUAGES = (
    ENGLISH,
    Language(
        "es",
        0.8,
        "el, la, los, las, es, qué, por, una, mi, está, hay, puedo, cómo, dónde, cuándo, y, del",
        "qué, cuándo, dónde, cuál, quién, cómo, cuánto, cuántos, cuánta, cuántas",
        "quién, por qué",
        "No lo sé.",
        "no, nunca, por favor no",
        "no quiero, nunca",
        "no",
        "no olvides, por qué no",
    ),
    Language(
        "fr",
        0.8,
        "le, la, les, est, je, il, une, du, des, mon, où, quel, quelle, tu, et, à, l, pour",
        "quand, où, quel, quelle, qui, comment, combien, pourquoi",
        "pourquoi",
        "Je ne sais pas.",
        "ne pas, surtout pas, jamais",
        "ne pas, veux pas",
        "pas, jamais",
        "oublie pas, pourquoi pas",
    ),
    Language(
        "de",
        0.75,
        "der, die, das, ist, ich, ein, eine, wie, wo, wann, bitte, mach, den, und, es, wir",
        "was, wann, wo, welche, welcher, wer, wie, warum, wohin",
        "wer, warum",
        "Das weiß ich nicht.",
        "nicht, bitte nicht, niemals",
        "bitte nicht, niemals",
        "nicht, kein, keine, keinen, nie",
        "vergiss nicht, warum nicht",
    ),
)


def phrases(listed: str) -> list[str]:
    return listed.split(", ") if listed else []


def likeliest_language(lines: Sequence[str]) -> Language:
    """By its common words alone, so that the page need fetch only that one's dictionary."""
    words = [word for line in lines for word in words_of(line)]
    return max(LANGUAGES, key=lambda language: sum(map(set(phrases(language.common_words)).__contains__, words)))


def language_of(lines: Sequence[str]) -> tuple[Language, Dictionary]:
    language = likeliest_language(lines)
    dictionary = load_dictionary(language.code)
    words = [word for line in lines for word in words_of(line) if not word.isdigit()]
    is_known = sum(word in dictionary.rows for word in words) > language.least_known * len(words)
    return (language, dictionary) if is_known else (NO_LANGUAGE, NO_DICTIONARY)
