"""What a budget buys with `hearts train champion`: measure finished runs, and redraw the model card's picture.

hearts train champion --minutes 10 --out runs/10
python benchmarks/champion_budgets.py runs/10 --processor "Zen 5"

The points are kept in champion_budgets.csv. A run replaces the point of the same minutes, cores and processor.
"""

import csv
import json
from pathlib import Path

import click
from matplotlib.figure import Figure

from hearts_agents import evaluate
from hearts_agents.arena.reports.plots import save_figure
from hearts_train import read_metrics
from hearts_train.experiments.staged import saved_recipe
from hearts_train.runs.folder import is_finished

POINTS = Path(__file__).with_suffix(".csv")
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "budgets.png"
OPPONENTS = "champion-v1", "expert-v1"
DEALS, SEED = 20_000, 2001
Point = dict[str, str]


def measured(run: Path, processor: str) -> Point:
    recipe = saved_recipe(run)
    if not (recipe.whole.minutes and all(is_finished(run / stage.name) for stage in recipe.stages)):
        raise click.UsageError(f"{run} is not a finished run with a budget in minutes.")
    provenance = json.loads((run / recipe.stages[0].name / "provenance.json").read_text("utf-8"))
    point = {
        "minutes": f"{recipe.whole.minutes:g}",
        "cores": str(recipe.stages[0].config.threads or provenance["hardware"]["cores"]),
        "processor": processor,
        "hands": f"{sum(read_metrics(run / stage.name)[-1]['hands'] for stage in recipe.stages):.0f}",
    }
    for opponent in OPPONENTS:
        (result,) = evaluate(run, opponent, deals=DEALS, seed=SEED).results
        point |= {opponent: f"{result.margin:+.2f}", f"{opponent} ci": f"{result.margin_ci[1] - result.margin:.2f}"}
    return point


def core_minutes(point: Point) -> float:
    return float(point["minutes"]) * int(point["cores"])


def drawn(points: list[Point]) -> Figure:
    figure = Figure(figsize=(8, 6.5), layout="constrained")
    panels = figure.subplots(len(OPPONENTS), sharex=True)
    for axes, opponent in zip(panels, OPPONENTS, strict=True):
        for processor in sorted({point["processor"] for point in points}):
            own = [point for point in points if point["processor"] == processor]
            margins, halves = ([float(point[key]) for point in own] for key in (opponent, f"{opponent} ci"))
            axes.errorbar(list(map(core_minutes, own)), margins, halves, marker="o", capsize=3, label=processor)
        for point in points:
            text = f"--minutes {point['minutes']}\n{point[opponent].replace('-', '−')} ± {point[f'{opponent} ci']}"
            place = core_minutes(point), float(point[opponent]) + float(point[f"{opponent} ci"])
            axes.annotate(text, place, xytext=(0, 6), textcoords="offset points", ha="center")
        axes.set(xscale="log", ylabel=f"margin against {opponent}\n(points per hand)")
        axes.margins(0.15, 0.4)
        axes.grid(alpha=0.3)
    ticks = sorted(set(map(core_minutes, points)))
    panels[0].axhline(0, color="grey", linewidth=0.8)
    panels[0].set_title("hearts train champion --minutes …")
    panels[-1].set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    panels[-1].set_xticks([], minor=True)
    panels[-1].set_xlabel("core-minutes of training")
    panels[-1].legend(title="processor", loc="lower right")
    return figure


@click.command(help=__doc__)
@click.argument("runs", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--processor", required=True, help="The one that trained the runs, as the legend names it.")
def main(runs: tuple[Path, ...], processor: str) -> None:
    kept = list(csv.DictReader(POINTS.read_text("utf-8").splitlines()))
    new = [measured(run, processor) for run in runs]
    latest = {(point["minutes"], point["cores"], point["processor"]): point for point in kept + new}
    points = sorted(latest.values(), key=core_minutes)
    with POINTS.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(points[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(points)
    save_figure(drawn(points), PICTURE)
    click.echo(POINTS.read_text("utf-8"), nl=False)


if __name__ == "__main__":
    main()
