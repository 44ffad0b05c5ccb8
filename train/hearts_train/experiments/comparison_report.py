"""The figures of a comparison over seeds, and how they are shown."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from hearts_agents.arena.reports.plots import label, save_figure
from hearts_agents.arena.reports.sections import Section, within
from hearts_agents.arena.results import plain
from hearts_agents.arena.statistics import Interval

_ONE_SEED = "cannot tell with one seed"


@dataclass(frozen=True)
class RunMargin:
    path: str
    seed: int
    margin: float


@dataclass(frozen=True)
class Curve:
    """The periodic evaluations: their mean, lowest and highest over the seeds."""

    opponent: str
    axis: str  # "hands" or "seconds"
    points: list[float]
    mean: list[float]
    low: list[float]
    high: list[float]


@dataclass(frozen=True)
class Group:
    name: str
    seeds: int
    margin: float
    margin_ci: Interval  # over the seeds and the deals; unbounded for one seed
    settings: dict[str, Any]  # those in which the groups differ
    runs: list[RunMargin]
    curve: Curve | None


@dataclass(frozen=True)
class Difference:
    first: str
    second: str
    difference: float
    difference_ci: Interval
    clear: bool | None  # whether the interval leaves out 0; None with one seed

    @property
    def verdict(self) -> str:
        return _ONE_SEED if self.clear is None else "the first is better" if self.clear else "no clear difference"


@dataclass(frozen=True)
class Comparison:
    """What `compare` measured."""

    opponent: str
    opponent_version: str
    rules: str
    deals: int
    seed: int
    groups: list[Group]  # best first
    differences: list[Difference]
    provenance: dict[str, Any]

    @property
    def note(self) -> str:
        if any(group.seeds == 1 for group in self.groups):
            return "With one seed we cannot tell a setting's effect from the luck of a run. Train two or more."
        return "Margins are in points per hand, ± the 95% interval over the seeds and the deals."

    def to_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = dataclasses.asdict(self) | {"note": self.note}
        for shown, difference in zip(figures["differences"], self.differences, strict=True):
            shown["verdict"] = difference.verdict
        return plain(figures)

    def write_plot(self, path: str | os.PathLike[str]) -> None:
        _write_figure(self, Path(path))


def comparison_sections(comparison: Comparison) -> list[Section]:
    sections = [
        Section(
            f"Against {comparison.opponent_version}: {comparison.deals:,} deals, {comparison.rules} rules",
            ["group", "seeds", "margin", "each run"],
            [
                [g.name, str(g.seeds), within(g.margin, g.margin_ci), " ".join(f"{run.margin:+.2f}" for run in g.runs)]
                for g in comparison.groups
            ],
            comparison.note,
        ),
        Section(
            "Differences",
            ["first", "second", "first less second", "verdict"],
            [[d.first, d.second, within(d.difference, d.difference_ci), d.verdict] for d in comparison.differences],
            "If no setting matters, there is at most about a 5% chance that any of these is called clear.",
        ),
    ]
    return [section for section in sections if section.rows]


def _write_figure(comparison: Comparison, path: Path) -> None:
    groups, curves = comparison.groups, [group.curve for group in comparison.groups if group.curve]
    heights = [1 + 0.35 * len(groups), *([4] if curves else [])]
    figure = Figure(figsize=(9, sum(heights) + 0.4), layout="constrained")
    final, *learning = (
        part.subplots() for part in figure.subfigures(len(heights), squeeze=False, height_ratios=heights).ravel()
    )
    for row, group in enumerate(groups):
        colour, half_width = f"C{row % 10}", group.margin_ci[1] - group.margin
        final.errorbar(
            group.margin, row, xerr=half_width if group.seeds > 1 else None, fmt="D", color=colour, capsize=4
        )
        final.plot([run.margin for run in group.runs], [row + 0.2] * len(group.runs), ".", color=colour, alpha=0.6)
        if curve := group.curve:
            marker = "o" if len(curve.points) == 1 else None
            learning[0].plot(curve.points, curve.mean, color=colour, marker=marker, label=label(group.name))
            learning[0].fill_between(curve.points, curve.low, curve.high, color=colour, alpha=0.2, linewidth=0)
    spread = "95% intervals, and each run" if min(group.seeds for group in groups) > 1 else _ONE_SEED
    final.set(
        yticks=range(len(groups)), yticklabels=[label(group.name) for group in groups], ylim=(len(groups) - 0.4, -0.5)
    )
    final.set(title=f"Final margin against {label(comparison.opponent_version)} ({spread})", xlabel="points per hand")
    final.title.set_fontsize("medium")
    final.grid(axis="x", alpha=0.3)
    for axes in learning:
        axes.set(xlabel=f"{curves[0].axis} trained", ylabel="points per hand")
        axes.set_title(
            f"Margin against {label(curves[0].opponent)} in training (mean, and range over seeds)", fontsize="medium"
        )
        axes.legend()
        axes.grid(alpha=0.3)
    save_figure(figure, path, "Hearts comparison")
