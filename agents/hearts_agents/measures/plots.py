"""Plots of a diagnosis."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from hearts_agents.arena.reports.plots import label
from hearts_agents.measures.figures import CheckpointGap, DiagnosisFigures, GapPart

_SPLITS = {"parts": "kind of decision", "situations": "situation"}
_GAP = "gap in points a hand"


def separate_figures(diagnosis: DiagnosisFigures) -> dict[str, Figure]:
    """By their descriptions."""
    figures = {}
    for over_training in (False, True) if diagnosis.history else (False,):
        for split in _SPLITS:
            figure = Figure(figsize=(8, 4 if over_training else 2.8), layout="constrained")
            _draw(axes := figure.subplots(), diagnosis, split, over_training)
            figures[axes.get_title()] = figure
    return figures


def overview_figure(diagnosis: DiagnosisFigures) -> Figure:
    """The same plots in one picture."""
    heights = [3.2, 4.3] if diagnosis.history else [3.2]
    figure = Figure(figsize=(11, sum(heights)), layout="constrained")
    figure.suptitle(f"{label(diagnosis.agent)} against {label(diagnosis.reference)}, with 95% intervals")
    for over_training, row in enumerate(figure.subplots(len(heights), 2, squeeze=False, height_ratios=heights)):
        for axes, split in zip(row, _SPLITS, strict=True):
            _draw(axes, diagnosis, split, bool(over_training))
    return figure


def _draw(axes: Axes, diagnosis: DiagnosisFigures, split: str, over_training: bool) -> None:
    if over_training:
        _draw_history(axes, diagnosis.history, split)
    else:
        parts = getattr(diagnosis, split)
        colours = [f"C{number}" for number in range(len(parts))]
        axes.barh([p.name for p in parts], [p.gap for p in parts], 0.6, xerr=_errors(parts), capsize=3, color=colours)
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set(xlabel=_GAP, ylim=(len(parts) - 0.5, -0.5))
    axes.set(title=f"The gap by {_SPLITS[split]}{', over training' * over_training}", axisbelow=True)
    axes.grid(axis="both" if over_training else "x", alpha=0.3)


def _draw_history(axes: Axes, history: Sequence[CheckpointGap], split: str) -> None:
    hands = [step.hands for step in history if step.hands is not None]
    counted = len(hands) == len(history)
    places = hands if counted else range(1, len(history) + 1)
    for parts in zip(*(getattr(step, split) for step in history), strict=True):
        gaps, errors = np.array([part.gap for part in parts]), np.array(_errors(parts))
        (line,) = axes.plot(places, gaps, marker="o", markersize=4, label=parts[0].name)
        axes.fill_between(places, gaps - errors, gaps + errors, color=line.get_color(), alpha=0.1, linewidth=0)
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.set(xlabel="hands trained" if counted else "checkpoint", ylabel=_GAP)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.legend(fontsize="small", ncols=2)


def _errors(parts: Sequence[GapPart]) -> list[float]:
    return [part.gap_ci[1] - part.gap if np.isfinite(part.gap_ci[1]) else 0.0 for part in parts]
