"""The training loop."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from threading import Event

import torch
from torch import nn

from bitflow_exporter.network.model import Model
from bitflow_exporter.training.batches import Batch, Tokenised
from bitflow_exporter.training.devices import Worker
from bitflow_exporter.training.display import Display, sample_text
from bitflow_exporter.training.evaluate import evaluate
from bitflow_exporter.training.optimiser import Optimiser
from bitflow_exporter.training.run import Checkpoint, Plan, save_checkpoint
from bitflow_host.errors import BitFlowError

_WARM_UP_STEPS = 20
_DECAY_SHARE = 0.7  # the last part of the run, over which the rate falls to zero
_ROUNDING_FROM = 0.3  # where quantisation-aware training starts
_BALANCE_WEIGHT = 0.01
_CHECKS, _CHECKING_SHARE = 16, 0.08  # the most checks in a run, and the most of its time that they may take
_SAVE_EVERY_SECONDS = 20
_TOKENS_WORTH_COMPILING = 4_000_000
_SECONDS_WORTH_COMPILING = 200


class Trainer:
    def __init__(self, folder: Path, plan: Plan, start: Checkpoint, worker: Worker, display: Display) -> None:
        self.folder, self.plan, self.worker, self.display = folder, plan, worker, display
        self.progress, self.best = start.progress, start.best
        self.model = Model(plan.config, start.latest).to(worker.device)
        self.model.router_centre = worker.median
        self.optimiser = Optimiser(self.model)
        self.optimiser.restore(start.optimiser)
        self._replica: nn.Module = self.model
        self._check_seconds = self._next_check = 0.0

    def run(self, text: Tokenised, carry_state: bool, started: float, deadline: float) -> bool:
        """Train until the plan's last step or the deadline. Returns false if Ctrl-C came first."""
        plan, progress = self.plan, self.progress
        tokens_a_step = plan.rows * plan.time
        tokens_left = ((plan.most_steps or math.inf) - progress.steps) * tokens_a_step
        is_long = tokens_left > _TOKENS_WORTH_COMPILING and deadline - time.monotonic() > _SECONDS_WORTH_COMPILING
        if is_long and self.worker.can_compile():
            self.display.say("Compiling the model, which takes about a minute and doubles the speed.")
            self.model.compile_parts()

        rows = islice(text.shuffled_rows(plan.time, plan.options.seed or 0), progress.steps * plan.rows, None)
        seconds_before, first_step = progress.seconds, progress.steps + 1
        with _ctrl_c_as_event() as interrupt, self._replicated(), self.display.bar:
            while progress.fraction < 1:
                loss = self.step(text.batch(list(islice(rows, plan.rows)), plan.time, carry_state))
                now = time.monotonic()
                if progress.steps == first_step:  # which is slow, so the schedule is timed from its end
                    timed_from, last_saved, fraction_then = now, now, progress.fraction
                time_left = deadline - self._check_seconds - timed_from
                by_time = fraction_then + (1 - fraction_then) * (now - timed_from) / time_left if time_left > 0 else 1
                by_steps = progress.steps / (plan.most_steps or math.inf)
                before = progress.fraction
                progress.fraction, stop = self.worker.agree(min(max(by_time, by_steps), 1), interrupt.is_set())
                progress.seconds = seconds_before + now - started

                if progress.fraction > fraction_then and now > timed_from:
                    seconds_left = (now - timed_from) * (1 - progress.fraction) / (progress.fraction - fraction_then)
                    speed = (progress.steps - first_step) * tokens_a_step / (now - timed_from)
                    self.display.show_step(progress.fraction, loss, speed, seconds_left)
                if self.worker.rank == 0:
                    is_due = int(progress.fraction * _CHECKS) > int(before * _CHECKS) and now > self._next_check
                    is_check = is_due or progress.fraction == 1
                    if is_check:
                        self._check()
                    if is_check or stop or now - last_saved > _SAVE_EVERY_SECONDS:
                        self.save()
                        last_saved = now
                if stop:
                    break
        return progress.fraction >= 1

    def step(self, batch: Batch) -> float:
        plan, progress, worker = self.plan, self.progress, self.worker
        is_fine_tuning = plan.options.start_from is not None
        self.model.rounds_to_4_bits = plan.bits == 4 and (is_fine_tuning or progress.fraction >= _ROUNDING_FROM)
        part = batch.part(slice(worker.rank, None, worker.count), worker.device)
        with torch.autocast(worker.device.type, torch.bfloat16, enabled=worker.has_fast_bfloat16):
            losses, imbalance, _ = self._replica(part.tokens, part.positions, part.targets)
        # Scaled so that the mean over the workers is the loss of the whole batch.
        loss = (losses * part.scored).sum() * worker.count / batch.scored.sum().clamp(min=1).item()
        (loss + _BALANCE_WEIGHT * imbalance * worker.count * len(losses) / plan.rows).backward()
        if not math.isfinite(value := float(loss.detach())):
            raise BitFlowError(f"The loss stopped being a number. The best model so far is safe in {self.folder}.")
        progress.steps += 1
        rate = min(progress.steps / _WARM_UP_STEPS, 1, (1 - progress.fraction) / _DECAY_SHARE)
        self.optimiser.step(rate * plan.rate)
        return value

    def save(self) -> None:
        latest = dict(self.model.tensors)
        best = latest if self.progress.best_bits_per_byte is None else self.best
        save_checkpoint(self.folder, Checkpoint(self.progress, latest, best, self.optimiser.state()))

    @contextmanager
    def _replicated(self) -> Iterator[None]:
        if self.worker.count > 1:
            self._replica = nn.parallel.DistributedDataParallel(self.model)
        try:
            yield
        finally:
            # DDP must not outlive its process group: it would end gloo's threads holding the GIL, and they may need it.
            self._replica = self.model

    def _check(self) -> None:
        """Score the model as it would be exported, and keep it if it is the best so far."""
        plan, progress, started = self.plan, self.progress, time.monotonic()
        self.model.rounds_to_4_bits = plan.bits == 4
        training, held_out = (
            evaluate(self.model, documents, plan.vocabulary, plan.template)
            for documents in (plan.calibration[: len(plan.calibration) // 3 + 1], plan.held_out)
        )
        progress.history.append(
            {
                "steps": progress.steps,
                "seconds": round(progress.seconds, 1),
                "training": training.bits_per_byte,
                "held_out": held_out.bits_per_byte,
                "expert_shares": held_out.expert_shares,
            }
        )
        if progress.best_bits_per_byte is None or held_out.bits_per_byte < progress.best_bits_per_byte:
            progress.best_bits_per_byte = held_out.bits_per_byte
            self.best = {name: tensor.detach().clone() for name, tensor in self.model.tensors.items()}
        sample = sample_text(self.model, plan)
        self.display.say(f"step {progress.steps:,}: {held_out.bits_per_byte:.3f} bits per byte. {sample}")
        self._check_seconds = time.monotonic() - started
        if not plan.options.steps:  # a run of so many steps must not depend on the clock
            self._next_check = time.monotonic() + self._check_seconds / _CHECKING_SHARE


@contextmanager
def _ctrl_c_as_event() -> Iterator[Event]:
    """Lets a step finish, so that what is saved can be resumed exactly."""
    interrupt = Event()
    earlier = signal.signal(signal.SIGINT, lambda *_: interrupt.set())
    try:
        yield interrupt
    finally:
        signal.signal(signal.SIGINT, earlier)
