"""Charts as SVG in Base64. Names stay out of them: the page writes the legends, in any script and as plain text."""

import base64
import io
from collections.abc import Sequence
from typing import Literal

from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from skulens_training.engine.monitor import Epoch


def colour(i: int) -> str:
    """Return the colour of series `i`, which a chart and its legend share."""
    return to_hex(colormaps["tab20"]((2 * i + i // 10) % 20))


def curves(histories: Sequence[Sequence[Epoch]], key: Literal["loss", "spread", "learning_rate"]) -> str:
    """Return a chart of `key` by epoch, with a line for each history."""
    figure = Figure((3.8, 2.8), layout="constrained")
    axes = figure.subplots()
    for i, history in enumerate(histories):
        marker = "." if len(history) <= 30 else ""
        numbers = [epoch["epoch"] for epoch in history]
        axes.plot(numbers, [epoch[key] for epoch in history], color=colour(i), marker=marker)
    axes.set_xlabel("epoch")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    return _encoded(figure)


def scatter(sets: Sequence[Sequence[Sequence[float]]]) -> str:
    """Return a scatter plot with a colour for each set of points."""
    figure = Figure((7, 5), layout="constrained")
    axes = figure.subplots()
    for i, points in enumerate(sets):
        axes.scatter([x for x, _ in points], [y for _, y in points], s=14, color=colour(i), alpha=0.65, linewidths=0)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_color("#ccc")
    return _encoded(figure)


def _encoded(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg")
    return base64.b64encode(svg.getvalue()).decode()
