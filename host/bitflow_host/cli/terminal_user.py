"""The user of `flash`, `put` and `hex`, at a terminal."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import typer

from bitflow_host.errors import BitFlowError


@dataclass(frozen=True)
class TerminalUser:
    yes: bool = False

    def report(self, result: str) -> None:
        typer.echo(result)

    def note(self, remark: str) -> None:
        typer.echo(remark, err=True)

    def require_consent(self, loss: str, refusal: str) -> None:
        if self.yes:
            return
        if not (sys.stdin and sys.stdin.isatty()):
            raise BitFlowError(f"{loss} {refusal} To go ahead anyway, give --yes.")
        if not typer.confirm(f"{loss} Go ahead?", err=True):
            raise BitFlowError(refusal)

    def progress(self, steps: range, label: str) -> AbstractContextManager[Iterable[int]]:
        return typer.progressbar(steps, label=label, file=sys.stderr)
