"""Loading torch, for the commands that need it."""

import signal
from importlib import import_module
from importlib.util import find_spec

from bitflow_host.errors import BitFlowError


def require_torch() -> None:
    if not all(map(find_spec, ("torch", "filelock", "safetensors", "matplotlib"))):
        raise BitFlowError('This command needs the training extra. In the BitFlow folder, run: pip install ".[train]"')
    # A KeyboardInterrupt inside torch's start-up aborts it noisily. Nothing is written yet, so Ctrl-C can just end us.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        import_module("torch")
    finally:
        signal.signal(signal.SIGINT, handler)
