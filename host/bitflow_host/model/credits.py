"""Whose text the shipped models learnt, from the manifest `weights/sources.toml`."""

import tomllib
from typing import NamedTuple

from bitflow_host.files import WEIGHTS_FOLDER


class Source(NamedTuple):
    title: str
    publisher: str
    address: str
    licence: str
    used_by: list[str]
    fetch: str  # how to download it
    files: dict[str, str]  # the SHA-256 of each that it gives the recipes


def sources(model: str | None = None) -> dict[str, Source]:
    """All of them, or those that one model's recipe reads."""
    manifest = tomllib.loads((WEIGHTS_FOLDER / "sources.toml").read_text("utf-8"))
    return {name: Source(**table) for name, table in manifest.items() if model in (None, *table["used_by"])}


def credits_text() -> str:
    opening = (
        "BitFlow's models are under its MIT licence. They learnt from these works, which were shortened, filtered and\n"
        "varied for training. A model that starts from base also owes a debt to all that base learnt."
    )
    entries = (
        f"{source.title}\n  by {source.publisher}\n  {source.address}\n  Licence: {source.licence}\n"
        f"  Used for: {', '.join(source.used_by)}"
        for source in sources().values()
    )
    return "\n\n".join([opening, *entries]) + "\n"
