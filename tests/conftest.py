import os
import random
from types import SimpleNamespace

import pytest
from hypothesis import settings

# Tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("long", deadline=None, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 5000)), database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def seeded_client(monkeypatch):
    """A request without a seed is given one by the client."""
    monkeypatch.setattr("bitflow_host.client.protocol.secrets", SimpleNamespace(randbelow=random.Random(0).randrange))
