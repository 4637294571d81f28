"""A text's trace as one picture, with a row for each token."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch

from bitflow_exporter.network.trace import TokenTrace

_ROW_INCHES, _CELL_INCHES, _RECALL_INCHES, _WORDS_INCHES = 0.24, 0.42, 2.2, 1.6
_FAINTEST_ARROW = 0.05
_MAKER = "bitflow inspect"


def picture_of(tokens: Sequence[TokenTrace]) -> bytes:
    """As a PNG."""
    layers, heads = len(tokens[0].layers), len(tokens[0].layers[0].keeps)
    widths = [max(_CELL_INCHES * layers, 1.7), max(_CELL_INCHES * layers * heads, 2), _RECALL_INCHES]
    figure = Figure(figsize=(sum(widths) + 2 * _WORDS_INCHES, _ROW_INCHES * len(tokens) + 1.2), layout="constrained")
    experts, gates, recall = figure.subplots(1, 3, sharey=True, width_ratios=widths)
    _draw_experts(experts, tokens)
    _draw_gates(gates, tokens)
    _draw_recall(recall, tokens)
    pieces = [token.piece.replace("\n", "¶").replace(" ", "·") for token in tokens]
    for axes in (experts, recall.secondary_yaxis("right")):
        axes.set_yticks(range(len(tokens)), pieces, parse_math=False)
    for axes in (experts, gates, recall):
        axes.xaxis.tick_top()
        axes.tick_params(length=0)
    experts.set_ylim(len(tokens) - 0.5, -0.5)
    picture = io.BytesIO()
    with warnings.catch_warnings(
        action="ignore", category=UserWarning
    ):  # a character that the font lacks shows as a box
        figure.savefig(picture, format="png", dpi=100, metadata={"Software": _MAKER})
    return picture.getvalue()


def is_own_picture(data: bytes) -> bool:
    return data.startswith(b"\x89PNG") and _MAKER.encode() in data


def _draw_experts(axes: Axes, tokens: Sequence[TokenTrace]) -> None:
    chosen = np.array([[layer.expert for layer in token.layers] for token in tokens])
    colours = colormaps["tab10"](chosen % 10)
    colours[..., 3] = [[layer.confidence for layer in token.layers] for token in tokens]
    axes.imshow(colours, aspect="auto")
    for (row, column), expert in np.ndenumerate(chosen):
        axes.text(column, row, str(expert), ha="center", va="center", size=9)
    axes.set_xticks(range(chosen.shape[1]), [f"layer\n{layer}" for layer in range(chosen.shape[1])], size=8)
    axes.set_title("Which expert\n(deeper is surer)", size=11)


def _draw_gates(axes: Axes, tokens: Sequence[TokenTrace]) -> None:
    keeps = np.array([[layer.keeps for layer in token.layers] for token in tokens])
    _, layers, heads = keeps.shape
    cells = keeps.reshape(len(tokens), -1)
    axes.imshow(cells, cmap="Blues", vmin=0, vmax=1.7, aspect="auto")  # pale enough for black figures
    for (row, column), share in np.ndenumerate(cells):
        axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", size=8)
    for layer in range(1, layers):
        axes.axvline(layer * heads - 0.5, color="w", linewidth=3)
    axes.set_xticks(np.arange(layers) * heads + (heads - 1) / 2, [f"layer\n{layer}" for layer in range(layers)], size=8)
    axes.set_title("How much each head keeps\n(per cent)", size=11)


def _draw_recall(axes: Axes, tokens: Sequence[TokenTrace]) -> None:
    for now, token in enumerate(tokens):
        for then, share in token.recalled.items():
            if share >= _FAINTEST_ARROW:
                arrow = FancyArrowPatch((0, now), (1, then), arrowstyle="-|>", mutation_scale=10, color="tab:red")
                arrow.set(linewidth=0.5 + 2.5 * share, alpha=min(0.25 + share, 1))
                axes.add_patch(arrow)
                axes.plot(0, now, "o", color="tab:red", markersize=4, clip_on=False)
    axes.set(xlim=(0, 1), xticks=[])
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    axes.set_title("Recall: what it may copy next\n(thicker is likelier)", size=11)
