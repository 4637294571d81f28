"""Ending a command with a message, whatever the user or their computer did to it."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from bitflow_host.errors import FULL_DISK, BitFlowError, explain_os_error

_STOPPED_BY_CTRL_C = 130


@contextmanager
def failures_as_messages() -> Iterator[None]:
    """Only a fault in BitFlow itself still gives a traceback."""
    try:
        yield
    except BitFlowError as error:
        sys.exit(f"error: {error}")
    except (Exception, KeyboardInterrupt) as error:
        # Libraries wrap what interrupts them in errors of their own.
        if any(isinstance(cause, KeyboardInterrupt) for cause in _causes(error)):
            sys.exit(_STOPPED_BY_CTRL_C)
        if isinstance(error, OSError):
            sys.exit(f"error: {explain_os_error(error)}")
        if isinstance(error, MemoryError):
            sys.exit("error: This computer ran out of memory. Close other programs, or give less text.")
        if any(os.strerror(errno.ENOSPC) in str(cause) for cause in _causes(error)):  # as a compiler reports it
            sys.exit(f"error: {os.strerror(errno.ENOSPC)}. {FULL_DISK}")
        raise


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__context__
