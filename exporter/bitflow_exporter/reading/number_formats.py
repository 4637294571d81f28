"""A number as a spreadsheet shows it. Excel's codes are put in Babel's terms, and it writes the digits and dates."""

import decimal
import operator
import re
from datetime import datetime, timedelta
from fractions import Fraction
from functools import lru_cache

from babel.dates import format_datetime
from babel.numbers import format_decimal
from openpyxl.styles.numbers import BUILTIN_FORMATS

# A code has up to four sections. Each is a row of these, and the groups hold what is shown as it stands.
_SECTION = re.compile(r'((?:"[^"]*"|\\.|[^;])*);')
_PART = re.compile(
    r'"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].|general|am/pm|y+|m+|d+|h+|s+|[%@]'
    r"|(?:[#0?]+ +)?[#0?]+/(?:[#0?]+|\d+)|\.?[#0?][#0?,.]*(?:e[-+]0+)?|(.)",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\[(<=|>=|<>|[<>=])(-?\d+\.?\d*)\]")
_TESTS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne}
# These two are shown in the order of whichever country the computer is in, so they get the one that all can read.
_LOCAL_DATES = {BUILTIN_FORMATS[14]: "yyyy-mm-dd", BUILTIN_FORMATS[22]: "yyyy-mm-dd hh:mm:ss"}
_LANGUAGES = {"07": "de", "0A": "es", "0C": "fr"}  # by the end of a code such as [$-407]. The page has only these
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_LAST_DAY = 2_958_465  # of the year 9999

Part = tuple[str, str]  # a code in lower case, or else text


def as_shown(value: float | str, code: str, epoch: datetime) -> str:
    sections = _SECTION.findall(_LOCAL_DATES.get(code, code) + ";")
    if isinstance(value, str):
        parts = _parts(sections[-1]) if len(sections) == 4 or "@" in sections[-1] else [("@", "")]
        return "".join(value if code == "@" else text for code, text in parts)
    section, sign = _section_for(value, sections[:3])
    parts = _parts(section)
    if not any(re.match(r"\[?[ymdhs]+\]?$", code) for code, _ in parts):
        return sign + _number(abs(value), parts)
    if not 0 <= value < _LAST_DAY:
        return general(value)
    language = re.search(r"\[\$-[0-9A-F]*([0-9A-F]{2})\]", section)
    return _date(round(value * 86_400), parts, epoch, _LANGUAGES.get(language[1] if language else "", "en"))


def general(value: float) -> str:
    """With no format, a cell has room for ten digits of a fraction."""
    return f"{value:.15g}" if value == round(value) else f"{value:.{9 + (abs(value) >= 1)}g}"


def _section_for(value: float, sections: list[str]) -> tuple[str, str]:
    """Also returns the sign, which a section for negative numbers writes itself."""
    if _CONDITION.search(sections[0]):
        tests = [_CONDITION.search(section) for section in sections]
        fits = (at for at, test in enumerate(tests) if not test or _TESTS[test[1]](value, float(test[2])))
        return sections[next(fits, 0)], "-" * (value < 0)
    at = 1 if value < 0 else 2 if value == 0 else 0
    return (sections[at], "") if at < len(sections) else (sections[0], "-" * (value < 0))


@lru_cache(256)
def _parts(section: str) -> list[Part]:
    return [("", part[part.lastindex]) if part.lastindex else (part[0].lower(), "") for part in _PART.finditer(section)]


def _number(value: float, parts: list[Part]) -> str:
    codes, shown = [code for code, _ in parts], [text or "%" * (code == "%") for code, text in parts]
    places = [at for at, code in enumerate(codes) if re.match(r"[#0?.@]|general", code)]
    if len(places) == 1:
        shown[places[0]] = _digits(value * 100 ** codes.count("%"), codes[places[0]])
    elif places:  # the digits are dealt out from the right, as for a telephone number
        digits = _digits(value, "".join(codes[at] for at in places))
        for at in reversed(places):
            cut = max(len(digits) - len(codes[at]), 0) if at != places[0] else 0
            digits, shown[at] = digits[:cut], digits[cut:]
    return "".join(shown)


def _digits(value: float, code: str) -> str:
    if code in ("general", "@"):
        return general(value)
    if "/" in code:
        below = code.partition("/")[2]
        over = int(below) if below.isdigit() and int(below) else 0
        near = Fraction(round(value * over), over) if over else Fraction(value).limit_denominator(10 ** len(below) - 1)
        whole, over = int(near) if " " in code else 0, over or near.denominator
        above = (near - whole) * over
        return f"{whole or ''} {above}/{over}".strip() if above else str(whole)
    pattern = code.rstrip(",")  # each comma at the end stands for a thousand
    exact = decimal.Decimal(f"{value:.15g}") / 1000 ** (len(code) - len(pattern))
    if not exact and "0" not in pattern:
        return ""
    with decimal.localcontext(prec=400, rounding=decimal.ROUND_HALF_UP):
        return format_decimal(exact, pattern.replace("?", "#").upper(), "en")


def _date(seconds: int, parts: list[Part], epoch: datetime, language: str) -> str:
    moment = epoch + timedelta(seconds=seconds)
    codes = [code for code, _ in parts if re.match(r"\[?[ymdhs]+\]?$|am/pm", code)]
    letters = f" {''.join(code.strip('[')[0] for code in codes)} "
    shown = []
    for at, code in enumerate(codes, 1):
        letter = letters[at]
        if code[0] == "[":  # all the time that has passed
            shown.append(str(seconds // _SECONDS.get(letter, 1)).zfill(len(code) - 2))
            continue
        is_minute = letters[at - 1] == "h" or letters[at + 1] == "s"
        pattern = {
            "a": "a",
            "y": "yy" if len(code) <= 2 else "yyyy",
            "m": code[:2] if is_minute else code[:5].upper(),
            "d": code if len(code) <= 2 else code[:4].replace("d", "E"),
            "h": code[:2] if "am/pm" in codes else code[:2].upper(),
            "s": code[:2],
        }[letter]
        shown.append(format_datetime(moment, pattern, locale=language))
    fields = iter(shown)
    return "".join(next(fields) if code in codes else text for code, text in parts)
