"""The page's translations: gettext catalogues in the source, and JSON in the site."""

import gettext
import json
from pathlib import Path
from typing import Any

from babel import Locale
from babel.messages import Catalog, pofile

LANGUAGES_FOLDER = Path(__file__).parent / "translations"
WORDED_ATTRIBUTES = ("alt", "aria-label", "placeholder", "title")


def read_catalogues() -> dict[str, Catalog]:
    """By the codes that browsers use, such as "es" and "pt-BR"."""
    paths = sorted(LANGUAGES_FOLDER.glob("*.po"))
    return {path.stem: pofile.read_po(path.read_text(encoding="utf-8").splitlines()) for path in paths}


def language_files() -> tuple[dict[str, Any], dict[str, bytes]]:
    """Returns the manifest's entries, and the files that page/words.js reads."""
    catalogues = read_catalogues()
    listed = [
        {
            "code": code,
            "name": (Locale.parse(code, sep="-").get_display_name() or code).capitalize(),
            "isModelTranslated": code in catalogues and "model" in catalogues[code].last_translator,
        }
        for code in ["en", *catalogues]
    ]
    files = {f"languages/{code}.json": _as_json(catalogue) for code, catalogue in catalogues.items()}
    return {"languages": listed, "wordedAttributes": WORDED_ATTRIBUTES}, files


def _as_json(catalogue: Catalog) -> bytes:
    """What is not translated, or is marked as doubtful, stays in English."""
    messages = {
        message.id[0] if message.pluralizable else message.id: message.string
        for message in catalogue
        if message.id and message.string and all(message.string) and not message.fuzzy
    }
    plural_forms = list(map(gettext.c2py(catalogue.plural_expr), range(200)))
    return json.dumps({"messages": messages, "pluralForms": plural_forms}, ensure_ascii=False).encode()
