"""Plots of results."""

import base64
import io
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hearts_agents.arena.results import EvaluationFigures, LadderFigures
from hearts_agents.arena.statistics import Interval
from hearts_env.files import write_atomically

_PHONE_INCHES = 3.5  # across a 360-pixel screen, text of 10 points is then 14 pixels high


class Picture(NamedTuple):
    """A plot for a page, as two PNGs in base64."""

    wide: str
    narrow: str


def label(name: str) -> str:
    """A user's text as matplotlib shows it literally: $ would start a formula, and a leading _ hide a legend."""
    text = (name if len(name) <= 40 else "…" + name[-39:]).replace("$", r"\$")
    return " " + text if text.startswith("_") else text


def png_of(figure: Figure, kind: str = "Hearts plot", dpi: int = 110) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=dpi, metadata={"Title": kind})
    return png.getvalue()


def save_figure(figure: Figure, path: Path, kind: str = "Hearts plot") -> None:
    """`kind` goes into the file, where a later command can recognise it."""
    write_atomically(path, png_of(figure, kind))


def picture_of(figure: Figure) -> Picture:
    """It leaves `figure` laid out for a phone."""
    wide = png_of(figure)
    _lay_out_for_a_phone(figure)
    return Picture(*(base64.b64encode(png).decode() for png in (wide, png_of(figure, dpi=200))))


def _lay_out_for_a_phone(figure: Figure) -> None:
    """Shrinking the whole picture would shrink its text, so long text is wrapped and the legend goes below."""
    lines = 0
    legend: dict[str, Any] = {}
    for axes in figure.axes:
        title = textwrap.wrap(axes.get_title(), 30)
        if len(figure.axes) == 1 and title:  # over the whole width, which the axes do not have
            figure.suptitle("\n".join(title), fontsize="large")
        axes.set_title("" if len(figure.axes) == 1 else "\n".join(title))
        lines += len(title[1:])
        names = [tick.get_text() for tick in axes.get_yticklabels()]
        if max(map(len, names), default=0) > 12:
            wrapped = [textwrap.wrap(name, 12) for name in names]
            axes.set_yticks(axes.get_yticks(), ["\n".join(name) for name in wrapped], fontsize="small")
            lines += (max(map(len, wrapped)) - 1) * len(wrapped) * 2 // 3
        if figure.legends or axes.get_legend():
            legend |= dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
        axes.legend_ = None
    figure.legends.clear()
    if legend:
        columns = max(1, 32 // (5 + max(map(len, legend))))
        labels = [textwrap.fill(name, 32) for name in legend]
        figure.legend(list(legend.values()), labels, loc="outside lower center", ncols=columns)
        lines += -(-len(legend) // columns)
    figure.set_size_inches(_PHONE_INCHES, figure.get_figheight() + 0.22 * lines)


def _errors(intervals: Sequence[Interval]) -> list[float]:
    return [(high - low) / 2 if np.isfinite(high) else 0.0 for low, high in intervals]


def _rows(title: str, names: Sequence[str], series: int = 1) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(8, 1.3 + len(names) * (0.25 + 0.15 * series)), layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, yticks=range(len(names)), yticklabels=map(label, names), ylim=(len(names) - 0.5, -0.5))
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.grid(axis="x", alpha=0.3)
    axes.set_axisbelow(True)
    return figure, axes


def evaluation_figures(evaluation: EvaluationFigures) -> dict[str, Figure]:
    """By their descriptions."""
    results, figures = evaluation.results, {}
    names, rows = [result.opponent for result in results], np.arange(len(results))

    title, agent = "Margin in points per hand, with 95% intervals", label(evaluation.agent)
    paired = [r.comparison for r in results if r.comparison]
    series: list[tuple[str, Sequence[Any]]] = [
        (agent, results),
        *([(label(paired[0].agent), paired)] if paired else []),
    ]
    figures[title], axes = _rows(title, names, 2 * len(series) - 1)
    for place, (name, figured) in enumerate(series):
        height, errors = 0.7 / len(series), _errors([r.margin_ci for r in figured])
        axes.barh(
            rows + height * (place + 0.5) - 0.35,
            [r.margin for r in figured],
            height,
            xerr=errors,
            capsize=3,
            label=name,
        )
    axes.set(ylabel="opponent")
    if paired:
        figures[title].legend(loc="outside lower center", ncols=2)
        title = "The first agent's margin less the second's"
        figures[title], axes = _rows(title, names)
        axes.barh(
            rows,
            [c.difference for c in paired],
            0.6,
            xerr=_errors([c.difference_ci for c in paired]),
            capsize=3,
            color="C2",
        )
        axes.set(ylabel="opponent")

    directions = list(results[0].by_pass_direction)
    title = "Margin by pass direction"
    figures[title], axes = _rows(title, names, len(directions))
    for place, direction in enumerate(directions):
        splits = {
            row: r.by_pass_direction[direction] for row, r in enumerate(results) if direction in r.by_pass_direction
        }
        heights = np.array(list(splits)) + 0.8 * (place + 0.5) / len(directions) - 0.4
        errors = _errors([split.margin_ci for split in splits.values()])
        axes.errorbar([split.margin for split in splits.values()], heights, xerr=errors, fmt="o", label=direction)
    figures[title].legend(loc="outside right upper")

    if results[0].games:
        title = "The agent's finishing places in whole games"
        figures[title], axes = _rows(title, names)
        shares = np.array([r.games.rank_distribution for r in results if r.games])
        for place, share in enumerate(shares.T):
            axes.barh(rows, share, 0.6, left=shares[:, :place].sum(1), label=f"place {place + 1}")
        figures[title].legend(loc="outside right upper")
    return figures


def ladder_figure(ladder: LadderFigures) -> Figure:
    """Strength over training, with the other agents as levels; without a run, just the ratings."""
    title = f"Rating in points per hand ({label(ladder.anchor)} = 0), with 95% intervals"
    trained = [rating for rating in ladder.ratings if rating.run and rating.hands is not None]
    if not trained:
        figure, axes = _rows(title, [rating.agent for rating in ladder.ratings])
        errors = _errors([rating.rating_ci for rating in ladder.ratings])
        axes.barh(range(len(errors)), [rating.rating for rating in ladder.ratings], 0.6, xerr=errors, capsize=3)
        return figure
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for run in dict.fromkeys(rating.run for rating in trained):
        points = sorted((rating for rating in trained if rating.run == run), key=lambda rating: rating.hands or 0)
        hands, errors = [point.hands or 0 for point in points], _errors([point.rating_ci for point in points])
        axes.errorbar(hands, [point.rating for point in points], errors, marker="o", capsize=3, label=label(str(run)))
    for rating in ladder.ratings:
        if rating not in trained:
            axes.axhline(rating.rating, color="grey", linestyle="--", linewidth=0.8)
            axes.text(1.01, rating.rating, label(rating.agent), transform=axes.get_yaxis_transform(), va="center")
    axes.set(title=title, xlabel="hands trained")
    axes.legend(loc="lower right")
    return figure
