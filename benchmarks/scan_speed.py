"""Training steps with the chunked scan against the plain recurrence, on one core.

python benchmarks/scan_speed.py
"""

import time
import timeit

import torch

from bitflow_exporter.network.model import Model
from bitflow_exporter.network.scan import Scan, chunked_scan, recurrence
from bitflow_exporter.training.devices import Worker
from bitflow_exporter.training.optimiser import Optimiser
from bitflow_exporter.training.presets import LARGEST
from bitflow_host.model.config import ORIGINAL, Config

ROWS, TIME, STEPS = 8, 256, 8


def tokens_a_second(config: Config, scan: Scan, compiled: bool = False) -> float:
    model = Model(config)
    model.scan = scan
    if compiled:
        model.compile_parts()
    optimiser, tensors = Optimiser(config), dict(model.tensors)
    state = optimiser.fresh_state(tensors)
    tokens, positions = torch.randint(config.vocabulary_size, (ROWS, TIME)), torch.arange(TIME).repeat(ROWS, 1)
    seconds = []
    for _ in range(STEPS):
        started = time.process_time()
        with torch.autocast("cpu", enabled=Worker(torch.device("cpu")).has_fast_bfloat16):
            losses, imbalance, _ = model(tokens, positions, tokens.roll(-1, 1))
        gradients = torch.autograd.grad(losses.mean() + imbalance, list(tensors.values()), materialize_grads=True)
        with torch.no_grad():  # the new tensors are dropped, as every step costs the same
            _, state = optimiser.update(tensors, dict(zip(tensors, gradients, strict=True)), state, 0.1)
        seconds.append(time.process_time() - started)
    return ROWS * TIME / min(seconds)


def scan_seconds(config: Config, scan: Scan) -> float:
    """The scan by itself, forward and backward."""
    keys, values = ((ROWS, config.heads, TIME, width // config.heads) for width in (config.key_width, config.values))
    inputs = [torch.rand(shape, requires_grad=True) for shape in (keys, keys, values, keys)]
    return min(timeit.repeat(lambda: scan(*inputs)[0].sum().backward(), timer=time.process_time, number=1))


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name, config in (("largest", LARGEST), ("original", ORIGINAL)):
        alone = scan_seconds(config, recurrence) / scan_seconds(config, chunked_scan)
        print(f"{name}: by itself, the chunked scan is {alone:.1f} times as fast")
        plain = tokens_a_second(config, recurrence)
        print(f"{name}: recurrence {plain:,.0f} tokens a second")
        for compiled in (False, True):
            fast = tokens_a_second(config, chunked_scan, compiled)
            print(f"{name}: chunked scan{', compiled' * compiled} {fast:,.0f}, {fast / plain:.1f} times as fast")
