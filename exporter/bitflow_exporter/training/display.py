"""What the trainer shows: a progress bar, and a picture at the end."""

import io
from pathlib import Path

import torch
from rich import progress as bars
from rich.console import Console

from bitflow_exporter.training.run import Progress
from bitflow_host.files import write_whole


class Display:
    def __init__(self, quiet: bool) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = (bars.BarColumn(), bars.TaskProgressColumn(), bars.TextColumn("{task.description}"))
        self.bar = bars.Progress(*columns, console=self._console, refresh_per_second=2, transient=True)
        self._task = self.bar.add_task("starting", total=1)

    def say(self, message: str) -> None:
        self._console.print(message)

    def show_step(self, fraction: float, loss: float, tokens_a_second: float, seconds_left: float) -> None:
        minutes, seconds = divmod(round(seconds_left), 60)
        figures = f"loss {loss:.2f}, {tokens_a_second:,.0f} tokens/s, {minutes}:{seconds:02} left"
        self.bar.update(self._task, completed=fraction, description=figures)


def save_picture(path: Path, progress: Progress, scored_on: str, unit: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), layout="constrained")
    loss, load = figure.subplots(1, 2)
    steps = [point["steps"] for point in progress.history]
    for label, key in {"training text": "training", scored_on: "held_out"}.items():  # one curve if none is held out
        loss.plot(steps, [point[key] for point in progress.history], marker=".", label=label)
    kept = progress.kept
    loss.plot(kept["steps"], kept["held_out"], "k*", markersize=13, label=f"kept: step {kept['steps']:,}")
    loss.set(title="Loss", xlabel="step", ylabel=unit)
    loss.legend()

    shares = torch.tensor(kept["expert_shares"])
    routers = [f"layer {index}" for index in range(len(shares))]
    for expert, (share, end) in enumerate(zip(shares.T, shares.cumsum(1).T, strict=True)):
        load.barh(routers, share, left=end - share, label=f"expert {expert}")
    load.set(title="Experts' load in the kept model", xlabel=f"share of tokens, on {scored_on}", xlim=(0, 1))
    load.invert_yaxis()
    load.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    write_whole(path, picture.getvalue())
