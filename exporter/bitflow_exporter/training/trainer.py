"""The training loop."""

import math
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Any

import torch
from torch import Tensor, nn

from bitflow_exporter.network.model import Model, training_loss
from bitflow_exporter.network.quantise import drawn_to_4_bits
from bitflow_exporter.reading import size_in_bytes
from bitflow_exporter.text.batches import Batch
from bitflow_exporter.training.devices import Worker
from bitflow_exporter.training.display import Display
from bitflow_exporter.training.optimiser import Optimiser
from bitflow_exporter.training.plan import Plan
from bitflow_exporter.training.run import Checkpoint, save_checkpoint
from bitflow_exporter.training.task import Task
from bitflow_host.errors import BitFlowError

_CHECKS, _CHECKING_SHARE = 16, 0.08  # the most checks in a run, and the most of its time that they may take
_CHECKS_ON_TRAINING_TEXT = 5  # in a round. They only show how it goes
_FEWEST_CHECKS, _BYTES_SCORED_IN_NO_TIME = 3, 100_000
_SAVE_EVERY_SECONDS = 20
_TOKENS_WORTH_COMPILING = 4_000_000
_SECONDS_WORTH_COMPILING = 200
_OVERFITTED = 1.02  # times the best held-out score
_COST_OF_SPLICES = 0.25  # bits a byte, against knowing a text by heart


class _Losses(nn.Module):
    """A task's losses as a module, which is what DDP shares among processes."""

    def __init__(self, task: Task, model: Model) -> None:
        super().__init__()
        self._task, self.model = task, model

    def forward(self, *batch: Tensor) -> tuple[Tensor, Tensor]:
        return self._task.losses(self.model, *batch)


class Trainer:
    def __init__(
        self,
        folder: Path,
        task: Task,
        plan: Plan,
        start: Checkpoint,
        worker: Worker,
        display: Display,
        glimpse: Callable[[Model], str],
    ) -> None:
        """`glimpse` gives what to show of the model at each check."""
        self.task, self._glimpse = task, glimpse
        self.folder, self.plan, self.worker, self.display = folder, plan, worker, display
        self.progress, self.best = start.progress, start.best
        self.model = Model(plan.config, start.latest).to(worker.device)
        self.model.router_centre = worker.median
        self.optimiser = Optimiser(plan.config, pulls_back=plan.pull > 0)
        state = self.optimiser.restored(start.optimiser) or self.optimiser.fresh_state(start.latest)
        self.optimiser_state = {key: tensor.to(worker.device) for key, tensor in state.items()}
        self._losses = _Losses(task, self.model)
        self._replica: nn.Module = self._losses
        self.has_stopped_learning = False
        self._check_seconds = self._next_check = 0.0

    def run(self, batches: Iterator[Batch], started: float, deadline: float) -> bool:
        """Train until the round's last step or the deadline. Returns false if Ctrl-C came first."""
        plan, progress = self.plan, self.progress
        tokens_a_step = plan.rows * plan.time
        round_steps = plan.steps_in_round(progress.round_start) or math.inf
        tokens_left = (progress.round_start + round_steps - progress.steps) * tokens_a_step
        is_long = tokens_left > _TOKENS_WORTH_COMPILING and deadline - time.monotonic() > _SECONDS_WORTH_COMPILING
        if is_long and self.task.may_run_long and self.worker.can_compile():
            self.display.say("Compiling the model, which takes about a minute and doubles the speed.")
            self.model.compile_parts()

        if plan.is_fine_tuning and not progress.steps and not progress.history and self.worker.rank == 0:
            self._check()  # the score to beat

        batches = islice(batches, progress.steps, None)
        seconds_before, first_step, checks = progress.seconds, progress.steps + 1, _checks_in(plan)
        checks = checks if self.task.has_glimpses else _FEWEST_CHECKS
        with _ctrl_c_as_event() as interrupt, self._replicated(), self.display.bar:
            while progress.fraction < 1:
                loss = self.step(next(batches))
                now = time.monotonic()
                if progress.steps == first_step:  # which is slow, so the schedule is timed from its end
                    timed_from, last_saved, fraction_then = now, now, progress.fraction
                time_left = deadline - self._check_seconds - timed_from
                by_time = fraction_then + (1 - fraction_then) * (now - timed_from) / time_left if time_left > 0 else 1
                by_steps = (progress.steps - progress.round_start) / round_steps
                before = progress.fraction
                fraction = min(max(by_time, by_steps, self.has_stopped_learning), 1)
                progress.fraction, stop = self.worker.agree(fraction, interrupt.is_set())
                progress.seconds = seconds_before + now - started

                if progress.fraction > fraction_then and now > timed_from:
                    seconds_left = (now - timed_from) * (1 - progress.fraction) / (progress.fraction - fraction_then)
                    speed = (progress.steps - first_step) * tokens_a_step / (now - timed_from)
                    self.display.show_step(progress.fraction, loss, speed, seconds_left)
                if self.worker.rank == 0:
                    is_due = int(progress.fraction * checks) > int(before * checks) and now > self._next_check
                    is_check = is_due or progress.fraction == 1
                    if is_check:
                        self._check()
                        may_stop = self.task.may_run_long and plan.holds_out and not plan.options.steps
                        self.has_stopped_learning = may_stop and _is_overfitted(progress.history)
                    if is_check or stop or now - last_saved > _SAVE_EVERY_SECONDS:
                        self.save()
                        last_saved = now
                if stop:
                    break
        return progress.fraction >= 1

    def begin_round(self) -> None:
        self.progress.round_start, self.progress.fraction = self.progress.steps, 0.0

    def step(self, batch: Batch) -> float:
        plan, progress, worker = self.plan, self.progress, self.worker
        self.model.rounds_to_4_bits = plan.rounds_to_4_bits(progress.fraction)
        arrays = (*batch, plan.noise(progress.steps + 1)) if plan.dropout else batch
        tokens, positions, targets, scored, *noise = (
            torch.from_numpy(array[worker.rank :: worker.count]).to(worker.device) for array in arrays
        )
        with torch.autocast(worker.device.type, torch.bfloat16, enabled=worker.has_fast_bfloat16):
            losses, imbalance = self._replica(tokens, positions, targets, *noise)
        # Scaled so that the mean over the workers is the loss of the whole batch.
        share = worker.count * len(losses) / plan.rows
        loss = training_loss(losses, imbalance * share, scored, max(int(batch.scored.sum()), 1) / worker.count)
        loss.backward()
        if not math.isfinite(value := float(loss.detach())):
            raise BitFlowError(f"The loss stopped being a number. The best model so far is safe in {self.folder}.")
        progress.steps += 1
        self._update(plan.learning_rate(progress.steps, progress.fraction))
        return value

    @torch.no_grad()
    def _update(self, rate: float) -> None:
        tensors = dict(self.model.tensors)
        gradients = {name: torch.zeros_like(each) if each.grad is None else each.grad for name, each in tensors.items()}
        updated, self.optimiser_state = self.optimiser.update(
            tensors, gradients, self.optimiser_state, rate, self.plan.pull
        )
        settling = self.plan.settling(self.progress.fraction)
        for name, tensor in tensors.items():
            settles = settling and self.model.declared[name].role.is_packable
            tensor.copy_(drawn_to_4_bits(updated[name], settling) if settles else updated[name])
            tensor.grad = None

    def scores(self) -> dict[str, Any]:
        plan = self.plan
        held_out = training = self.task.loss(self.model, plan.held_out, plan)
        if plan.holds_out:
            training = self.task.loss(self.model, plan.calibration[: len(plan.calibration) // 3 + 1], plan)
        return {"training": training.bits, "held_out": held_out.bits, "expert_shares": held_out.expert_shares}

    def save(self) -> None:
        latest = dict(self.model.tensors)
        best = latest if self.progress.best_bits_per_byte is None else self.best
        save_checkpoint(self.folder, Checkpoint(self.progress, latest, best, self.optimiser_state))

    @contextmanager
    def _replicated(self) -> Iterator[None]:
        if self.worker.count > 1:
            self._replica = nn.parallel.DistributedDataParallel(self._losses)
        try:
            yield
        finally:
            # DDP must not outlive its process group: it would end gloo's threads holding the GIL, and they may need it.
            self._replica = self._losses

    def _check(self) -> None:
        """Score the model as it would be exported, and keep it if it is the best so far."""
        plan, progress, started = self.plan, self.progress, time.monotonic()
        self.model.rounds_to_4_bits = plan.bits == 4
        scores = self.scores()
        progress.history.append({"steps": progress.steps, "seconds": round(progress.seconds, 1), **scores})
        # A model that learns from splices is not meant to do its very best on the text itself.
        is_on_course = plan.splices and scores["held_out"] < progress.history[0]["held_out"] + _COST_OF_SPLICES
        if progress.best_bits_per_byte is None or scores["held_out"] < progress.best_bits_per_byte or is_on_course:
            progress.best_bits_per_byte = scores["held_out"]
            self.best = {name: tensor.detach().clone() for name, tensor in self.model.tensors.items()}
        self.display.say(
            f"step {progress.steps:,}: {scores['held_out']:.3f} {self.task.unit}. {self._glimpse(self.model)}"
        )
        self._check_seconds = time.monotonic() - started
        if not plan.options.steps:  # a run of so many steps must not depend on the clock
            self._next_check = time.monotonic() + self._check_seconds / _CHECKING_SHARE


def _checks_in(plan: Plan) -> int:
    """The clock does not thin out the checks of a run of so many steps, so they score about as much as it trains on."""
    if not plan.holds_out:
        return _CHECKS_ON_TRAINING_TEXT
    if not plan.options.steps:
        return _CHECKS
    budget = max(plan.options.steps * plan.rows * plan.time, _BYTES_SCORED_IN_NO_TIME)
    return min(max(budget // size_in_bytes(plan.held_out), _FEWEST_CHECKS), _CHECKS)


def _is_overfitted(history: list[dict[str, Any]]) -> bool:
    """Whether the last two checks were clearly worse on held-out text than the best, though better on training text."""
    best = min((check for check in history if check["steps"]), key=lambda check: check["held_out"])
    return all(
        check["held_out"] > _OVERFITTED * best["held_out"] and check["training"] < best["training"]
        for check in history[-2:]
    )


@contextmanager
def _ctrl_c_as_event() -> Iterator[Event]:
    """Lets a step finish, so that what is saved can be resumed exactly."""
    interrupt = Event()

    def note(*_: object) -> None:
        if interrupt.is_set():  # a second Ctrl-C does not wait, as a step that compiles takes a minute
            raise KeyboardInterrupt
        interrupt.set()

    earlier = signal.signal(signal.SIGINT, note)
    try:
        yield interrupt
    except Exception:
        if interrupt.is_set():  # Ctrl-C also kills the C++ compiler, which torch reports as a failure
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, earlier)
