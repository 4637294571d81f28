"""The `read` command, and the options of every command that reads text."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bitflow_exporter.reading import Reading, Split, quoted
from bitflow_host.cli.options import Json

TEXTS_HELP = "Text, tables, JSON, .docx or .xlsx files, or folders of them."
SplitOption = Annotated[Split | None, Option(help="How to cut plain text. By default the text decides.")]
Columns = Annotated[
    str | None,
    Option(metavar="PROMPT,REPLY", help="The columns or JSON keys to use, by name or number. One gives documents."),
]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether a table's first row names its columns.")]
Separator = Annotated[str | None, Option(metavar="MARK", help="What stands between a table's cells, such as ; or tab.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The one sheet of a workbook to read.")]
Verbatim = Annotated[
    bool, Option("--verbatim", help="Keep plain text as it is: join no lines, drop no bullets and look for no pairs.")
]


def read(
    texts: Annotated[list[Path], Argument(metavar="TEXT...", help=TEXTS_HELP)],
    split: SplitOption = None,
    columns: Columns = None,
    header: Header = None,
    separator: Separator = None,
    sheet: Sheet = None,
    verbatim: Verbatim = False,
    labels: Annotated[
        bool | None, Option("--labels/--no-labels", help="Whether to read lines and their labels, as `train` would.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show how `train` will read your files: the first documents or, with --json, all of them.

    Example: bitflow read questions.csv
    """
    from bitflow_exporter.reading import read_corpus

    corpus = read_corpus(texts, Reading(split, columns, header, separator, sheet, verbatim, labels))
    if not as_json:
        typer.echo(corpus.description)
        if corpus.kind == "labels":
            sizes = Counter(label for _, label in corpus.documents)
            shown = [f"{quoted(label, 30)} ({size:,})" for label, size in sizes.items()]
            typer.echo(f"It has {len(shown):,} labels: {', '.join(shown[:20])}{', ...' * (len(shown) > 20)}")
        typer.echo(corpus.preview(10, 200))
        return
    typer.echo(corpus.description, err=True)
    if corpus.is_conversation:
        exchanges = [list(zip(turns[::2], turns[1::2], strict=True)) for turns in corpus.documents]
        typer.echo(json.dumps({"kind": "conversations", "documents": exchanges}, ensure_ascii=False))
    else:
        typer.echo(json.dumps({"kind": "documents", "documents": corpus.texts()}, ensure_ascii=False))
