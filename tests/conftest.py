import os

from hypothesis import settings

# Tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.register_profile("long", deadline=None, max_examples=int(os.environ.get("FUZZ_EXAMPLES", 5000)), database=None)
settings.load_profile("seeded")
