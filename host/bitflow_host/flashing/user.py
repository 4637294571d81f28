"""What flashing needs from whoever started it. `cli.flashing` puts a terminal behind this."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Protocol


class User(Protocol):
    def report(self, result: str) -> None: ...

    def note(self, remark: str) -> None: ...

    def require_consent(self, loss: str, refusal: str) -> None:
        """For what is about to be erased and could not be saved. Raises BitFlowError with `refusal` if not given."""

    def progress(self, steps: range, label: str) -> AbstractContextManager[Iterable[int]]: ...
