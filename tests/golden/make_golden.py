"""Record what the original program computes, on CPython, for seeded random weights.

    python tests/golden/make_golden.py PATH/TO/bitflow_moe.py

The program runs unchanged. It is sent one request, and its own sampler picks the tokens.
"""

import contextlib
import os
import random
import sys
import tempfile
import time
import types
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent))
from bitflow_host.model.weights import pack
from random_models import random_original

SEEDS = (1, 17)  # whose routers use all three experts
PROMPT, TOKENS = (5, 77, 130, 0, 21), 120


class Finished(Exception):
    pass


def run_original(source, weights_file, request):
    """Returns its reply, and the logits that it sampled each token from."""
    requests, written, logits, names = [request], [], [], {}

    def write(line):
        written.append(line)
        if line.startswith("T:"):
            logits.append(list(names["blg"]))

    def sleep(_):
        raise Finished

    microbit = sys.modules["microbit"] = types.ModuleType("microbit")
    microbit.uart = types.SimpleNamespace(init=id, any=lambda: requests, readline=requests.pop, write=write)
    microbit.sleep = sleep
    sys.modules["gc"] = types.SimpleNamespace(collect=lambda: None, mem_free=lambda: 0)
    time.ticks_ms, time.ticks_diff = lambda: 0, lambda later, earlier: 0
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.suppress(Finished):
        Path("weights.bin").write_bytes(weights_file)
        with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
            exec(source, names)
    return "".join(written), np.array(logits, np.float32)


if __name__ == "__main__":
    program = Path(sys.argv[1]).read_text(encoding="utf-8")
    for seed in SEEDS:
        random.seed(seed)
        request = f"GEN:{','.join(map(str, PROMPT))}|{TOKENS}\n".encode()
        reply, logits = run_original(program, pack(random_original(seed)), request)
        np.savez_compressed(Path(__file__).with_name(f"original-{seed}.npz"), reply=reply, logits=logits)
        print(seed, "experts:", [reply.count(f"E{expert}") for expert in range(3)], "spread:", logits.std())
