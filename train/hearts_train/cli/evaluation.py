"""`hearts eval` and `hearts ladder`."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import click

from hearts_train.cli.options import (
    FILE,
    ManyAfterVs,
    check_new,
    check_writable,
    episode_option,
    force_option,
    json_option,
    print_json,
    progress_bar,
    rules_option,
    seed_option,
    workers_option,
)


@click.command(cls=ManyAfterVs)
@click.argument("agent")
@click.option("--vs", multiple=True, metavar="AGENT...", help="Opponents.  [default: random duck heuristic expert]")
@click.option("--deals", type=int, help="Deals per opponent; with --precision, the most.  [default: 1000]")
@click.option("--lineup", help="2v2, 1v3, 3v1 or all; with other player counts 1v2, 2v3 and so on.  [default: 2v2]")
@episode_option
@rules_option
@seed_option
@click.option("--precision", type=float, help="Play until the 95% interval is the margin ± this.")
@click.option("--compare", metavar="AGENT", help="Play a second agent on the same deals, and show the difference.")
@workers_option
@json_option
@click.option("--csv", "csv_file", type=FILE, help="Also write the figures as CSV.")
@click.option("--html", "html_file", type=FILE, help="Also write a self-contained report with plots.")
@click.option("--record", "record_file", type=FILE, help="Also save every hand or game played, as JSON Lines.")
@force_option
def eval_command(
    agent: str,
    vs: tuple[str, ...],
    as_json: bool,
    csv_file: Path | None,
    html_file: Path | None,
    record_file: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """Measure AGENT against opponents on duplicate deals.

    An agent is a built-in (random, duck, heuristic, expert, shooter, search, champion, champion+search), a checkpoint
    or run folder, or module:factory. Options follow a colon: search:samples=200,noise=0.1.
    """
    from hearts_agents.arena.evaluation import DEFAULT_DEALS, DEFAULT_OPPONENTS, evaluate
    from hearts_env.records import Record, record_writer
    from hearts_train.cli.printing import print_evaluation

    check_writable(csv_file, html_file)
    # What a user's agent prints must not end up in the JSON.
    with progress_bar() as progress, contextlib.redirect_stdout(sys.stderr), contextlib.ExitStack() as stack:
        if record_file:
            check_new(record_file, force)
            write = stack.enter_context(record_writer(record_file))
            options["on_episode"] = lambda names, hands: write(Record.of(hands, names, options["episode"]))
        task = progress.add_task(
            agent, total=None if options["precision"] else options["deals"] or DEFAULT_DEALS, note=""
        )

        def show(opponent: str, done: int) -> None:
            progress.update(task, completed=done, note=f"{done:,} deals against {opponent}")

        evaluation = evaluate(agent, vs or DEFAULT_OPPONENTS, on_progress=show, **options)
    if as_json:
        print_json(evaluation.to_dict())
    else:
        print_evaluation(evaluation, details=True)
    if csv_file:
        evaluation.write_csv(csv_file)
    if html_file:
        evaluation.write_html(html_file)


@click.command()
@click.argument("agents", nargs=-1)
@click.option("--bots/--no-bots", default=True, help="Add random, duck, heuristic, shooter and expert.")
@click.option("--deals", default=300, help="Deals per pairing.")
@click.option("--lineup", help="As in `hearts eval`.  [default: 2v2]")
@rules_option
@seed_option
@workers_option
@json_option
@click.option("--plot", "plot_file", type=FILE, help="Where to draw the ratings.  [default: ladder.png in the run]")
def ladder_command(agents: tuple[str, ...], as_json: bool, plot_file: Path | None, **options: Any) -> None:
    """Play a round robin between AGENTS and the bots. A run folder enters all its checkpoints."""
    from hearts_agents.arena.round_robin import ladder
    from hearts_train.cli.printing import print_ladder

    check_writable(plot_file)
    with progress_bar() as progress, contextlib.redirect_stdout(sys.stderr):
        task = progress.add_task("Round robin", total=1.0, note="")
        result = ladder(agents, on_progress=lambda done: progress.update(task, completed=done), **options)
    if as_json:
        print_json(result.to_dict())
    else:
        print_ladder(result)
    runs = [Path(rating.run, "ladder.png") for rating in result.ratings if rating.run]
    if plot_file := plot_file or next(iter(runs), None):
        result.write_plot(plot_file)
        click.echo(f"The plot is in {plot_file}.", err=True)
