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
    """One run of a group."""

    path: str
    """Its folder."""
    seed: int
    """Its training seed."""
    margin: float
    """Its margin against the opponent."""


@dataclass(frozen=True)
class Curve:
    """The periodic evaluations: their mean, lowest and highest over the seeds."""

    opponent: str
    """Whom they were against."""
    axis: str
    """"hands" or "seconds"."""
    points: list[float]
    """Where on that axis each was made."""
    mean: list[float]
    """The mean margin at each."""
    low: list[float]
    """The lowest."""
    high: list[float]
    """The highest."""


@dataclass(frozen=True)
class Group:
    """The runs that differ only in their seeds."""

    name: str
    """Its settings, as text."""
    seeds: int
    """The number of runs."""
    margin: float
    """Their mean margin."""
    margin_ci: Interval
    """Its 95% interval, over the seeds and the deals. Unbounded for one seed."""
    settings: dict[str, Any]
    """Those in which the groups differ."""
    runs: list[RunMargin]
    """Each run."""
    curve: Curve | None
    """Its learning curve, if the runs have one."""


@dataclass(frozen=True)
class Difference:
    """Two groups against each other."""

    first: str
    """One group's name."""
    second: str
    """The other's."""
    difference: float
    """The first's margin less the second's."""
    difference_ci: Interval
    """Its 95% interval, corrected for the number of pairs."""
    clear: bool | None
    """Whether the interval leaves out 0. None with one seed."""

    @property
    def verdict(self) -> str:
        return _ONE_SEED if self.clear is None else "the first is better" if self.clear else "no clear difference"


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns."""

    opponent: str
    """The opponent's name."""
    opponent_version: str
    """A name that will always load that agent: its version, or its checkpoint."""
    rules: str
    """The name of the rules."""
    deals: int
    """For each run."""
    seed: int
    """The seed of the deals."""
    groups: list[Group]
    """Best first."""
    differences: list[Difference]
    """Between the groups."""
    provenance: dict[str, Any]
    """The versions of the package and its libraries, the commit and the hardware."""

    @property
    def note(self) -> str:
        if any(group.seeds == 1 for group in self.groups):
            return "With one seed we cannot tell a setting's effect from the luck of a run. Train two or more."
        return "Margins are in points per hand, ± the 95% interval over the seeds and the deals."

    def to_dict(self) -> dict[str, Any]:
        """The same as plain data, as `--json` prints it."""
        figures: dict[str, Any] = dataclasses.asdict(self) | {"note": self.note}
        for shown, difference in zip(figures["differences"], self.differences, strict=True):
            shown["verdict"] = difference.verdict
        return plain(figures)

    def write_plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the margins and the learning curves as a PNG."""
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
