"""`hearts sweep` and `hearts compare`."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import click

from hearts_train.cli.options import (
    AGENT,
    FILE,
    FOLDER,
    RULES_HELP,
    force_option,
    json_option,
    print_json,
    progress_bar,
    seed_option,
    taking_many,
    workers_option,
)
from hearts_train.cli.outputs import COMPARISON_PLOT, STOPPED, check_outputs
from hearts_train.cli.training import set_option, typed_settings


@click.command(cls=taking_many("--vary", belongs=lambda word: "=" in word))
@click.argument("config_file", metavar="[CONFIG.toml]", required=False, type=FILE)
@click.option(
    "--vary", multiple=True, metavar="KEY=A,B...", help="A config key and the values to try; may be repeated."
)
@click.option("--seeds", default=3, type=click.IntRange(1), help="Runs for each combination.")
@click.option("--out", required=True, type=FOLDER, help="The folder for the runs. The same command goes on with it.")
@click.option("--minutes", type=float, help="Each run's budget in minutes.  [default: 5]")
@click.option("--hands", type=int, help="Each run's budget in hands instead.")
@set_option
@click.option("--workers", type=click.IntRange(1), help="Runs at a time.  [default: one for each core]")
def sweep_command(
    config_file: Path | None,
    vary: tuple[str, ...],
    seeds: int,
    out: Path,
    changes: tuple[str, ...],
    workers: int | None,
    **budget: Any,
) -> None:
    """Train every combination of some settings, each with several seeds."""
    from hearts_agents.neural.checkpoint import open_checkpoint
    from hearts_train import Config, sweep
    from hearts_train.cli.hints import command_line
    from hearts_train.config.typed import parse_value, split_values

    grid = {}
    for key, _, values in (text.partition("=") for text in vary):
        if not split_values(values) or key.strip() in grid:
            raise click.BadParameter(f"write {key!r} once, as KEY=A,B.", param_hint="--vary")
        grid[key.strip()] = [parse_value(key.strip(), value) for value in split_values(values)]
    config = (Config.read(config_file) if config_file else Config()).updated(typed_settings(changes, budget))
    with progress_bar(transient=False) as progress:
        task = progress.add_task(f"Sweeping {out}", total=None, note="")

        def show(run: Path, done: int, total: int) -> None:
            progress.update(task, completed=done, total=total)
            progress.console.print(f"{done} of {total} runs have ended: {run}", highlight=False, soft_wrap=True)

        outcome = sweep(config, grid, seeds, out, workers=workers, on_run=show)
    for run, error in outcome.failed.items():
        click.echo(f"{run} failed: {error}", err=True)
    if outcome.unfinished:
        click.echo(f"Stopped and saved, with {len(outcome.unfinished)} runs to go. The same command goes on.", err=True)
        raise SystemExit(STOPPED)
    if outcome.failed:
        raise click.ClickException(f"{len(outcome.failed)} runs failed, and {len(outcome.finished)} finished.")
    trust = ["--trust"] * any(open_checkpoint(run).network.plugins for run in outcome.finished)
    click.echo(f"All {len(outcome.finished)} runs have finished. Next: {command_line('compare', out, *trust)}")


@click.command()
@click.argument("runs", metavar="FOLDER_OR_RUN...", nargs=-1, required=True)
@click.option("--vs", "opponent", default="expert", type=AGENT, help="The opponent.")
@click.option("--deals", default=2000, help="Deals for each run; all get the same.")
@click.option("--rules", help=f"{RULES_HELP}  [default: the runs' own]")
@seed_option
@click.option("--trust", is_flag=True, help="Run the code of the runs' own networks and observations.")
@workers_option
@json_option
@click.option("--plot", "plot_file", type=FILE, help="The picture.  [default: compare.png in the first folder]")
@force_option
def compare_command(runs: tuple[str, ...], as_json: bool, plot_file: Path | None, force: bool, **options: Any) -> None:
    """Group runs by the settings that differ, and compare the groups over their seeds."""
    from hearts_agents.loading import split_name
    from hearts_train.cli.printing import print_sections
    from hearts_train.experiments.comparison import compare
    from hearts_train.experiments.comparison_report import comparison_sections

    first = Path(split_name(runs[0])[0]).expanduser()
    plot_file = plot_file or (first / "compare.png" if first.is_dir() else None)
    check_outputs((plot_file, COMPARISON_PLOT), force=force)
    with progress_bar() as progress, contextlib.redirect_stdout(sys.stderr):
        task = progress.add_task("Comparing", total=1.0, note="")
        comparison = compare(runs, on_progress=lambda done: progress.update(task, completed=done), **options)
    if plot_file:
        comparison.write_plot(plot_file)
    if as_json:
        print_json(comparison.to_dict())
    else:
        print_sections(comparison_sections(comparison))
    click.echo(f"The plot is in {plot_file}.", err=True)
