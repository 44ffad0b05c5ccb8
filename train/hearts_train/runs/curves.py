"""A run's metrics as a picture."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from hearts_agents.arena.reports.plots import label
from hearts_train.runs.metrics import HALF_WIDTH, MARGIN, margins_in

Rows = Sequence[Mapping[str, float]]
_PANELS = {
    "entropy": "Policy entropy (nats)",
    "explained_variance": "Variance that the critic explains",
    "moon_rate": "Hands with a moon shot",
}
_NOT_DRAWN = ("update", "hands", "decisions", "seconds")
_MOST_POINTS = 300


def learning_curves(rows: Rows) -> Figure:
    """A Matplotlib figure of the rows from `read_metrics`: the margins with 95% intervals, and three other metrics."""
    figure = Figure(figsize=(10, 7), layout="constrained")
    margins, *others = figure.subplots(2, 2).ravel()
    for name, evaluated in margins_in(rows).items():
        hands, margin, half = np.array(
            [(row["hands"], row[MARGIN + name], row.get(HALF_WIDTH + name, 0)) for row in evaluated]
        ).T
        margins.plot(hands, margin, marker="o", label=label(name))
        margins.fill_between(hands, margin - half, margin + half, alpha=0.2)
    if margins.lines:
        margins.legend(title="against")
    margins.axhline(0, color="grey", linewidth=0.8)
    margins.set_title("Margin (points per hand)")
    # Another algorithm has other metrics, which take the panels that PPO's leave free.
    logged = dict.fromkeys(key for row in rows for key in row if "/" not in key and key not in _NOT_DRAWN)
    keys = sorted(logged, key=lambda key: list(_PANELS).index(key) if key in _PANELS else len(_PANELS))
    for axes, key in zip(others, keys, strict=False):
        points = np.array([(row["hands"], row[key]) for row in rows if key in row])
        axes.plot(*np.array([part.mean(0) for part in np.array_split(points, min(len(points), _MOST_POINTS))]).T)
        axes.set_title(_PANELS.get(key, label(key)))
    for axes in figure.axes:
        axes.set_xlabel("hands played")
        axes.locator_params("x", nbins=5)
        axes.grid(alpha=0.3)
    return figure
